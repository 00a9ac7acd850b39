"""Reductions, and the functions that normalise along axes."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index, normalize_axis_tuple

from regrad.graph import Example, Node, Op, Type, op, primitive, require
from regrad.ops.elementwise import (
    BOOL,
    absolute,
    converted,
    equal,
    exp,
    floating,
    log,
    stop_gradient,
    where,
    widened,
)
from regrad.ops.indexing import one_hot
from regrad.ops.shape import INDEX, broadcast, flip, reshape

Axes = tuple[int, ...]


def _examples(operand: object = (2, 3, 2)) -> list[Example]:
    return [Example(operand, axes=(0,)), Example(operand, axes=(0, 1), keepdims=True)]


def _reduced(x: Type, axes: Axes, keepdims: bool) -> Type:
    gone = normalize_axis_tuple(axes, x.ndim)
    if keepdims:
        return x.like([1 if axis in gone else n for axis, n in enumerate(x.shape)])
    return x.like([n for axis, n in enumerate(x.shape) if axis not in gone])


def _reduction(
    name: str,
    slope: Callable[[Node, Node, Node, Axes], Node] | None = None,
    dtype: np.dtype[Any] | None = None,
    picks: bool = False,
) -> Op:
    """`slope` gets the result and its gradient with the reduced axes kept."""

    def types(x: Type, *, axes: Axes, keepdims: bool = False) -> Type:
        result = _reduced(x, axes, keepdims)
        empty = picks and not all(x.shape[axis] for axis in axes)
        require(not empty, "an axis is empty", fix="Reduce over at least one element.")
        return Type(result.shape, dtype or x.dtype)

    def pullback(g: Node, y: Node, x: Node, *, axes: Axes, keepdims: bool = False) -> Node | None:
        shape = _reduced(x.single, axes, True).shape
        return slope and slope(reshape(g, shape=shape), reshape(y, shape=shape), x, axes)

    types.__name__ = name
    examples = _examples([[True, False], [True, True]]) if dtype is BOOL else _examples()
    return primitive(*examples)(types).slopes(pullback)


def _of_the_others(g: Node, y: Node, x: Node, axes: Axes) -> Node:
    """Each element's slope is the product of the others."""
    zero = converted(equal(x, 0), x.dtype)
    safe, others = x + zero, reduce_sum(zero, axes=axes, keepdims=True) - zero
    return g * where(others > 0, 0, reduce_prod(safe, axes=axes, keepdims=True) / safe)


def _to_every_tie(g: Node, y: Node, x: Node, axes: Axes) -> Node:
    return where(equal(x, y), g, 0)


reduce_sum = _reduction("reduce_sum", lambda g, y, x, axes: broadcast(g, shape=x.shape))
reduce_prod = _reduction("reduce_prod", _of_the_others)
reduce_max = _reduction("reduce_max", _to_every_tie, picks=True)
reduce_min = _reduction("reduce_min", _to_every_tie, picks=True)
reduce_all = _reduction("reduce_all", dtype=BOOL)
# The first extreme's index, counted row by row over the reduced axes.
argmax = _reduction("argmax", dtype=INDEX, picks=True)
argmin = _reduction("argmin", dtype=INDEX, picks=True)


def total(x: Node) -> Node:
    return reduce_sum(x, axes=tuple(range(x.ndim)))


@op(*_examples())
def reduce_mean(x: Node, *, axes: Axes, keepdims: bool = False) -> Node:
    count = math.prod(x.shape[axis] for axis in axes)
    mean = reduce_sum(widened(x), axes=axes, keepdims=keepdims) / count
    return converted(mean, floating(x.dtype))


def _peak(x: Node, axes: Axes) -> Node:
    return reduce_max(stop_gradient(x), axes=axes, keepdims=True)


@op(*_examples())
def log_sum_exp(x: Node, *, axes: Axes, keepdims: bool = False) -> Node:
    wide = widened(x)
    peak = _peak(wide, axes)
    peak = where(absolute(peak) < np.inf, peak, 0)
    y = log(reduce_sum(exp(wide - peak), axes=axes, keepdims=True)) + peak
    return converted(reshape(y, shape=_reduced(x.single, axes, keepdims).shape), floating(x.dtype))


@op(Example((2, 3), axes=(1,)))
def softmax(x: Node, *, axes: Axes) -> Node:
    weights = exp(x - _peak(x, axes))
    return weights / reduce_sum(weights, axes=axes, keepdims=True)


@op(Example((2, 3), axes=(1,)))
def log_softmax(x: Node, *, axes: Axes) -> Node:
    shifted = x - _peak(x, axes)
    return shifted - log(reduce_sum(exp(shifted), axes=axes, keepdims=True))


@softmax.slopes
def _(g: Node, y: Node, x: Node, *, axes: Axes) -> Node:
    # The slopes sum to zero. Where one weight is nearly 1, what they lack of that is its rounding.
    rough = y * (g - reduce_sum(g * y, axes=axes, keepdims=True))
    return rough - y * reduce_sum(rough, axes=axes, keepdims=True)


log_softmax.slopes(lambda g, y, x, axes: g - exp(y) * reduce_sum(g, axes=axes, keepdims=True))


@op(Example((2, 3, 2), start=1))
def hardmax(x: Node, *, start: int) -> Node:
    """One at the first maximum over the axes from `start` on, and zero elsewhere."""
    first, size = argmax(x, axes=tuple(range(start, x.ndim))), math.prod(x.shape[start:])
    return reshape(one_hot(first, size=size, axis=start, dtype=x.dtype), shape=x.shape)


@primitive(Example((2, 3), axis=1))
def cumulative_sum(x: Type, *, axis: int) -> Type:
    normalize_axis_index(axis, x.ndim)
    return x


cumulative_sum.slopes(
    lambda g, y, x, axis: flip(cumulative_sum(flip(g, axis=axis), axis=axis), axis=axis)
)
