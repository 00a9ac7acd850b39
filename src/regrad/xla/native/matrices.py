"""Cutting work on matrices into tasks for `c/product.h` and `c/sums.h`."""

import math

from jax import Array

from regrad import machine
from regrad.xla.native import library
from regrad.xla.native.library import blocks, tasks_for

_WIDEST_BLOCK = 256  # columns, whose copy stays in the second-level cache
_LOW_BLOCK, _LOWEST_BLOCK = 240, 12  # rows: those that earn back that copy, and the least
_TILE = 6  # rows
_SUMMED = 16  # multiply-adds that take as long as reading an element


def _block(rows: int, columns: int, wanted: int) -> tuple[int, int]:
    """A block's height and width. Each copies its columns of b, and reads its rows of a."""
    panel = library.sizes().panel
    panels, across, down = blocks(columns, panel), blocks(columns, _WIDEST_BLOCK), 1
    while across * down < wanted:
        few = across * down < len(machine.cores())
        if rows // down >= 2 * _LOW_BLOCK:
            down *= 2
        elif across < panels and (few or columns // across >= _WIDEST_BLOCK):
            across = min(2 * across, panels)
        elif few and rows // down >= 2 * _LOWEST_BLOCK:
            down *= 2
        else:
            break
    return blocks(rows, _TILE * down) * _TILE, blocks(panels, across) * panel


def product(
    a: Array,
    b: Array,
    *,
    sizes: tuple[int, int, int, int],
    turned: tuple[bool, bool],
    bias: Array | None = None,
    addend: Array | None = None,
    rectify: bool = False,
    gate: Array | None = None,
) -> Array:
    """`sizes` are the number of products, and the rows, columns and depth of each.

    The operands may have any shape. One that is `turned` holds its matrices transposed.
    """
    (count, rows, columns, depth), work = sizes, math.prod(sizes)
    height, width = _block(rows, columns, blocks(tasks_for(work), count))
    return library.call(
        "product",
        [a, b, bias, addend, gate],
        (count, rows, columns),
        tasks=count * blocks(rows, height) * blocks(columns, width),
        work=work,
        settings=(rows, columns, depth, *turned, height, width, rectify),
    )


def column_sums(
    *,
    columns: int,
    a: Array,
    a_centre: Array | None = None,
    b: Array | None = None,
    b_centre: Array | None = None,
) -> Array:
    """The sum over rows of `(a - a_centre) * (b - b_centre)`."""
    rows, work = a.size // columns, _SUMMED * a.size
    parts = min(tasks_for(work), rows)
    operands, settings = [a, a_centre, b, b_centre], (rows, columns, parts)
    shape = parts, columns
    return library.call(
        "column_sums", operands, shape, tasks=parts, work=work, settings=settings
    ).sum(0)
