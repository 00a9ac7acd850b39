"""Pooling. Windows, strides and padding are given for every axis; negative padding crops."""

import math
from typing import Any

from regrad.graph import Example, Node, Shape, Type, constant, identical, op, primitive, require
from regrad.ops.elementwise import converted, maximum, minimum
from regrad.ops.shape import INDEX, Widths, positions

_OVERLAPPING = {"window": (1, 3, 2), "strides": (1, 2, 2), "padding": ((0, 0), (1, 1), (0, -1))}
_WIDE = {"window": (1, 6, 6), "strides": (1, 1, 1), "padding": ((0, 0),) * 3}


def window_counts(sizes: Shape, window: Shape, strides: Shape, padding: Widths) -> Shape:
    axes = zip(sizes, window, strides, padding, strict=True)
    return tuple(max((n + sum(pair) - size) // step + 1, 0) for n, size, step, pair in axes)


def _pooled(x: Type, **geometry: Any) -> Type:
    return x.like(window_counts(x.shape, **geometry))


@primitive(Example((2, 5, 5), **_OVERLAPPING), Example((1, 7, 6), **_WIDE))
def max_pool(x: Type, *, window: Shape, strides: Shape, padding: Widths) -> Type:
    """Padding never wins, and the first of equal elements gets the gradient."""
    return _pooled(x, window=window, strides=strides, padding=padding)


@primitive(Example((2, 3, 2), (2, 5, 5), **_OVERLAPPING))
def to_maxima(values: Type, x: Type, **geometry: Any) -> Type:
    """Add each window's value where that window of `x` has its first maximum."""
    return values.like(x.shape)


@primitive(Example((2, 5, 5), (2, 5, 5), **_OVERLAPPING))
def at_maxima(values: Type, x: Type, **geometry: Any) -> Type:
    """The transpose of `to_maxima`."""
    return _pooled(values, **geometry)


@primitive(
    Example((2, 2), (2, 4), window=(1, 2), strides=(1, 2), padding=((0, 0), (0, 0))),
    Example((2, 2), (2, 5), window=(1, 2), strides=(1, 3), padding=((0, 0), (0, 0))),
)
def max_unpool(pooled: Type, x: Type, **geometry: Any) -> Type:
    """Put each pooled value where the maximum of its window of `x` is, and zero elsewhere.

    An element that wins several windows takes the value of the last, and gives all its gradient.
    """
    fits = pooled.shape == _pooled(x, **geometry).shape
    require(fits, "the values do not match the windows", fix="Pool with the same settings.")
    return pooled.like(x.shape)


max_pool.slopes(lambda g, y, x, **geometry: to_maxima(g, x, **geometry))
to_maxima.slopes(lambda g, y, values, x, **geometry: at_maxima(g, x, **geometry))
at_maxima.slopes(lambda g, y, values, x, **geometry: to_maxima(g, x, **geometry))
max_unpool.slopes(lambda g, y, pooled, x, **geometry: at_maxima(g, x, **geometry))


@primitive(Example((2, 5, 5), **_OVERLAPPING))
def sum_pool(x: Type, **geometry: Any) -> Type:
    return _pooled(x, **geometry)


@primitive(Example((2, 3, 2), shape=(2, 5, 5), **_OVERLAPPING))
def spread_windows(values: Type, *, shape: Shape, **geometry: Any) -> Type:
    """The transpose of `sum_pool`."""
    return values.like(shape)


sum_pool.slopes(lambda g, y, x, **geometry: spread_windows(g, shape=x.shape, **geometry))
spread_windows.slopes(lambda g, y, values, shape, **geometry: sum_pool(g, **geometry))


@op(Example((2, 5, 5), count_padding=False, **_OVERLAPPING), Example((1, 6, 6), **_WIDE))
def average_pool(
    x: Node, *, window: Shape, strides: Shape, padding: Widths, count_padding: bool = True
) -> Node:
    sums = sum_pool(x, window=window, strides=strides, padding=padding)
    if count_padding:
        return sums / math.prod(window)
    counts = constant(1, INDEX)
    for axis, (size, pair) in enumerate(zip(window, padding)):
        if identical(pair, (0, 0)):
            counts = counts * size
        else:
            starts = positions(sums.shape[axis], axis, x.ndim) * strides[axis] - pair[0]
            counts = counts * maximum(minimum(starts + size, x.shape[axis]) - maximum(starts, 0), 1)
    return sums / converted(counts, x.dtype)


@primitive(Example((1, 2, 5, 5), [[[0, 0, 2, 3], [1, 2, 9, 4]]], grid=(2, 2), scale=1.0))
def region_max_pool(images: Type, boxes: Type, *, grid: Shape, scale: float) -> Type:
    """Pool boxes (batch, box, [x1, y1, x2, y2]) of images to (batch, box, channel, *grid).

    Corners are inclusive, and are rounded after scaling. A cell outside the image gives zero.
    """
    _, channels, _, _ = images.shape
    return images.like((*boxes.shape[:2], channels, *grid))
