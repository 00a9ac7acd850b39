"""Ops driven by integer indices.

A negative index counts from the end. One that is then outside reads zero and writes nothing.
"""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from regrad.graph import Example, Node, Shape, Type, broadcast_shapes, items, op, primitive, require
from regrad.ops.elementwise import converted, equal, where
from regrad.ops.shape import (
    INDEX,
    Widths,
    broadcast,
    expand_dims,
    iota,
    moved,
    pad,
    positions,
    reshape,
    with_size,
    zeros,
)


def _require_integers(indices: Type) -> None:
    require(indices.dtype.kind in "iu", "the indices are no integers", fix="Cast them.")


@primitive(Example((4, 3), [[0, 3], [-1, 4]]))
def take(table: Type, indices: Type) -> Type:
    """Rows of a table."""
    _require_integers(indices)
    return table.like(indices.shape + table.shape[1:])


def _written(table: Type, indices: Type, rows: Type) -> Type:
    _require_integers(indices)
    shape = indices.shape + table.shape[1:]
    fits = broadcast_shapes(shape, rows.shape) == shape
    require(fits, "the rows do not fit", fix="Give one row of the table's shape for each index.")
    return table


@primitive(Example((4, 3), [1, 1, 4], (3, 3)))
def add_rows(table: Type, indices: Type, rows: Type) -> Type:
    return _written(table, indices, rows)


@primitive(Example((4, 3), [1, 2, 4], (3, 3)))
def set_rows(table: Type, indices: Type, rows: Type) -> Type:
    return _written(table, indices, rows)


take.slopes(lambda g, y, table, indices: add_rows(zeros(table.single), indices, g))
add_rows.slopes(lambda g, *_: g, None, lambda g, y, table, indices, rows: take(g, indices))
set_rows.slopes(
    lambda g, y, table, indices, rows: set_rows(g, indices, zeros(rows.single)),
    None,
    lambda g, y, table, indices, rows: take(g, indices),
)


@primitive(Example((4, 3), [[0, 3, 1]], axis=0), Example((1, 3), [[0, 3], [2, 2]], axis=1))
def take_along(x: Type, indices: Type, *, axis: int) -> Type:
    _require_integers(indices)
    require(x.ndim == indices.ndim, "the ranks differ", fix="Give the indices the array's rank.")
    return x.like(broadcast_shapes(indices.shape, with_size(x.shape, axis, 1)))


@primitive(Example((2, 2), [[0, 3], [2, 2]], axis=1, size=3))
def add_along(values: Type, indices: Type, *, axis: int, size: int) -> Type:
    """The transpose of `take_along`. The indices have the shape of the values."""
    return values.like(with_size(values.shape, axis, size))


@take_along.slopes
def _(g: Node, y: Node, x: Node, indices: Node, *, axis: int) -> Node:
    return add_along(g, broadcast(indices, shape=g.shape), axis=axis, size=x.shape[axis])


add_along.slopes(lambda g, y, values, indices, axis, size: take_along(g, indices, axis=axis))


@pad.slopes
def _(g: Node, y: Node, x: Node, *, widths: Widths, mode: str = "constant", **_: Any) -> Node:
    if mode == "constant":
        return pad(g, widths=tuple((-low, -high) for low, high in widths))
    for axis, (size, pair) in enumerate(zip(x.shape, widths)):
        if any(pair):
            rows, sources = moved(g, axis, 0), pad(iota(size=size), widths=(pair,), mode=mode)
            empty = zeros(Type((size, *rows.shape[1:]), g.dtype))
            g = moved(add_rows(empty, sources, rows), 0, axis)
    return g


@primitive(Example([2, 0, 2], size=4))
def unique(indices: Type, *, size: int) -> list[Type]:
    """The different values in rising order, filled up with `size`, and where each index went."""
    return [indices, Type(indices.shape, INDEX)]


@op(Example([2, 0, 2], (3, 2), size=4))
def merge_rows(indices: Node, rows: Node, *, size: int) -> tuple[Node, Node]:
    """Add up rows with equal indices. The places that fall free get the index `size`, and zeros."""
    different, places = items(unique(indices, size=size))
    places = where(indices < size, places, indices.shape[0])
    return different, add_rows(zeros(rows.single), places, rows)


@op(Example([[0, 2], [1, 3]], (2, 2), size=3), Example([[0], [3]], (2, 1), size=3))
def densify(indices: Node, values: Node, *, size: int) -> Node:
    """Spread the values along a last axis of length `size`."""
    if indices.shape[-1] == 1:
        return where(equal(indices, iota(size=size)), values, 0)
    return add_along(values, indices, axis=values.ndim - 1, size=size)


@op(Example([0, 2, 5], size=3, axis=0, dtype=np.dtype("float32")))
def one_hot(indices: Node, *, size: int, axis: int, dtype: np.dtype[Any]) -> Node:
    spread = expand_dims(indices, axes=(axis,))
    return converted(equal(spread, positions(size, axis, spread.ndim)), dtype)


@primitive(Example((2, 5), k=2))
def top_k(x: Type, *, k: int) -> list[Type]:
    """The largest values along the last axis, in falling order, and their positions."""
    require(0 < k <= x.shape[-1], f"k is {k} of {x.shape[-1]!r}", fix="Ask for 1 up to all.")
    shape = with_size(x.shape, -1, k)
    return [x.like(shape), Type(shape, INDEX)]


@top_k.slopes
def _(g: Sequence[Node], y: None, x: Node, *, k: int) -> Node:
    return add_along(g[0], items(top_k(x, k=k))[1], axis=x.ndim - 1, size=x.shape[-1])


@primitive(Example([1.0, 2.0, 2.0, 4.0], [0.5, 2.0, 5.0]))
def search_sorted(edges: Type, points: Type) -> Type:
    """For each point, how many of the rising edges are not above it."""
    return Type(points.shape, INDEX)


def _rows(shape: Shape, count: int) -> Shape:
    return (math.prod(shape[:count]), *shape[count:])


@op(Example((3, 2), [2, 3, 0, 3], [2, 4, 0]))
def move(x: Node, sources: Node, places: Node) -> Node:
    """`take` of rows that are each used at most once, so that its gradient needs no scatter.

    `places` has the shape of the leading axes of `x`, and tells where each of them goes.
    """
    return take(reshape(x, shape=_rows(x.shape, places.ndim)), sources)


move.slopes(lambda g, y, x, sources, places: move(g, places, sources))
