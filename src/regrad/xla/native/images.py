"""Cutting work on images into tasks for `c/convolution.h` and `c/pooling.h`.

Images have their channels last. Filters are (out, in, *window), as the ops have them.
"""

from typing import Any

import jax.numpy as jnp
from jax import Array

from regrad.xla.kernels import correlation
from regrad.xla.kernels.correlation import Geometry
from regrad.xla.native import library
from regrad.xla.native.library import blocks, tasks_for
from regrad.xla.native.windows import Windows, windows

_COMPARED = 16  # multiply-adds that take as long as looking at one element of a window


def _in_pairs(where: Windows, filters: int) -> bool:
    """Whether two channels are taken at a time."""
    return filters <= library.sizes().lanes and where.channels % 2 == 0


def _correlate(
    x: Array,
    kernel: Array,
    where: Windows,
    bias: Array | None = None,
    addend: Array | None = None,
    rectify: bool = False,
    gate: Array | None = None,
) -> Array:
    """The kernel is (*window, in, out)."""
    (lanes, panel, _), filters = library.sizes(), kernel.shape[-1]
    width, panels = min(blocks(filters, lanes) * lanes, panel), blocks(filters, panel)
    kernel = jnp.pad(kernel.reshape(-1, filters), ((0, 0), (0, panels * width - filters)))
    if pairs := _in_pairs(where, filters):
        kernel = kernel.reshape(-1, 2, lanes // 4, 2, 2).transpose(0, 3, 2, 4, 1)
    else:
        kernel = kernel.reshape(-1, panels, width).swapaxes(0, 1)
    work = where.work * panels * width
    band = where.band(blocks(where.rows, blocks(tasks_for(work), panels)))
    return library.call(
        "convolve",
        [x, kernel, bias, addend, gate],
        where.result(filters),
        tasks=blocks(where.rows, band) * panels,
        work=work,
        settings=(*where.settings, filters, band, 0, rectify, pairs),
    )


def convolve(x: Array, filters: Array, *, where: Windows, **stages: Any) -> Array:
    return _correlate(x, jnp.moveaxis(filters, (1, 0), (-2, -1)), where, **stages)


def convolve_mirrored(x: Array, filters: Array, **settings: Any) -> Array:
    """A transposed convolution without strides."""
    return convolve(x, jnp.flip(filters.swapaxes(0, 1), range(2, filters.ndim)), **settings)


def spread(x: Array, filters: Array, *, geometry: Geometry) -> Array:
    """A transposed convolution with strides."""

    def dense(x: Array, kernel: Array, geometry: Geometry) -> Array:
        where = windows(x.shape, kernel.shape[:-2], geometry)
        if where is None:
            return correlation.correlate(x, kernel, geometry)
        y = _correlate(x, kernel, where)
        return y if x.ndim == y.ndim else y[:, 0]

    return correlation.spread(x, jnp.moveaxis(filters, (0, 1), (-2, -1)), geometry, dense)


def kernel_slope(x: Array, g: Array, *, where: Windows) -> Array:
    (lanes, panel, _), filters = library.sizes(), g.shape[-1]
    panels, pairs = blocks(filters, panel), _in_pairs(where, filters)
    work = where.work * blocks(filters, lanes) * lanes
    parts = min(blocks(tasks_for(work), panels), where.rows)
    shape = (where.weights // 2, 2, lanes // 4, 2, 2) if pairs else (where.weights, filters)
    total = library.call(
        "kernel_slope",
        [x, g],
        (parts, *shape),
        tasks=parts * panels,
        work=work,
        settings=(*where.settings, filters, where.summed_band(), parts, False, pairs),
    ).sum(0)
    if pairs:
        total = total.transpose(0, 4, 2, 1, 3).reshape(-1, lanes)[:, :filters]
    return total.reshape(-1, where.channels, filters).transpose(2, 1, 0)


def _pooling(name: str, shape: tuple[int, ...], where: Windows, *operands: Array | None) -> Array:
    work = _COMPARED * where.work
    images = blocks(where.batch, tasks_for(work))
    tasks, settings = blocks(where.batch, images), (*where.settings, images)
    return library.call(name, operands, shape, tasks=tasks, work=work, settings=settings)


def max_pool(x: Array, *, where: Windows) -> Array:
    return _pooling("max_pool", where.result(where.channels), where, x)


def to_maxima(values: Array, x: Array, *, where: Windows, gate: Array | None = None) -> Array:
    return _pooling("to_maxima", x.shape, where, values, x, gate)
