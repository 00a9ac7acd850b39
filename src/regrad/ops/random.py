"""Random draws.

A stream is a seed and a position, as unsigned 64-bit integers. Element `i` of a draw is number
`position + i` of that seed, so two draws in a row equal one of twice the size. The numbers are
those of SplitMix64 (Steele, Lea and Flood, 2014), which is integer arithmetic in any executor.
"""

import math
from typing import Any

import numpy as np

from regrad.graph import Example, Node, Shape, constant, items, op, require
from regrad.ops.control import scan
from regrad.ops.elementwise import (
    converted,
    cos,
    expm1,
    log,
    log1p,
    shift_right,
    sqrt,
    stop_gradient,
    where,
    xor,
)
from regrad.ops.indexing import search_sorted, top_k
from regrad.ops.reduce import cumulative_sum, total
from regrad.ops.shape import iota, reshape, step_range, transpose, unstack

_STREAM = np.array([1, 2], np.uint64)
_DRAW = {"shape": (2, 3), "dtype": np.dtype("float32")}
_GOLDEN = 0x9E3779B97F4A7C15


def _mixed(x: Node) -> Node:
    x = xor(x, shift_right(x, 30)) * 0xBF58476D1CE4E5B9
    x = xor(x, shift_right(x, 27)) * 0x94D049BB133111EB
    return xor(x, shift_right(x, 31))


def _bits(stream: Node, shape: Shape) -> Node:
    seed, position = items(unstack(stream))
    steps = converted(iota(size=math.prod(shape)), np.uint64) * _GOLDEN
    return reshape(_mixed(steps + (_mixed(seed) + (position + 1) * _GOLDEN)), shape=shape)


def _fraction(bits: Node, dtype: Any) -> Node:
    """Strictly between 0 and 1."""
    digits = np.finfo(dtype).nmant
    top = converted(shift_right(bits, 64 - digits), np.int32 if digits < 32 else np.int64)
    return (converted(top, dtype) + 0.5) * 2.0**-digits


@op(Example(_STREAM, 3))
def substream(stream: Node, index: Node) -> Node:
    """An unrelated stream for each index."""
    return stream + (converted(index, np.uint64) + 1) * constant([_GOLDEN, 0], np.uint64)


@op(*(Example(_STREAM, kind=k, **_DRAW) for k in ("uniform", "normal", "gumbel")))
def draw(stream: Node, *, kind: str, shape: Shape, dtype: np.dtype[Any]) -> Node:
    """Numbers from the standard uniform, normal or Gumbel distribution."""
    bits, wide = _bits(stream, shape), np.promote_types(dtype, np.float32)
    values = _fraction(bits, wide)
    if kind == "normal":  # Box and Muller's
        values = sqrt(-2 * log(values)) * cos(math.pi * _fraction(_mixed(bits), wide))
    elif kind == "gumbel":
        values = -log(-log(values))
    return converted(values, dtype)


@op(
    Example((2, 3), _STREAM, 0.5),
    Example((2, 3, 4), _STREAM, 0.25, shared=(1,), order=(2, 0, 1), rescale=False),
)
def dropout(
    x: Node,
    stream: Node,
    rate: Node,
    *,
    shared: tuple[int, ...] = (),
    order: tuple[int, ...] | None = None,
    rescale: bool = True,
) -> Node:
    """Zero each element with the chance `rate`, and if `rescale`, keep the expected value.

    One mask serves all along the `shared` axes. It takes its numbers with its axes in `order`.
    """
    require(rate.dtype.kind == "f", "the rate is no float", fix="Pass it as a node of floats.")
    order = order or tuple(range(x.ndim))
    sizes = tuple(1 if axis in shared else x.shape[axis] for axis in order)
    noise = _fraction(_bits(stream, sizes), np.float32)
    noise = transpose(noise, order=tuple(map(order.index, range(x.ndim))))
    rate = stop_gradient(rate)
    if rescale:  # a rate of one keeps nothing, and must not make the gradient NaN
        x = x * converted(where(rate < 1, 1 / (1 - rate), 0), x.dtype)
    return where(noise >= converted(rate, np.float32), x, 0)


@op(*(Example(_STREAM, [1.0, 0.0, 3.0], count=2, replace=flag) for flag in (True, False)))
def choose(stream: Node, weights: Node, *, count: int, replace: bool) -> Node:
    """Indices drawn in proportion to their weights. It uses `count` numbers, or one per weight."""
    if replace:
        ends = cumulative_sum(converted(weights, np.float64), axis=0)
        points = _fraction(_bits(stream, (count,)), np.float64)
        return search_sorted(ends, points * step_range(ends, start=-1, stop=None))
    noise = draw(stream, kind="gumbel", shape=weights.shape, dtype=weights.dtype)
    return items(top_k(log(weights) + noise, k=count))[1]


@op(*(Example([1.0, 2.0, 3.0], count=2, replace=flag) for flag in (True, False)))
def expected_picks(weights: Node, *, count: int, replace: bool) -> Node:
    """How often `choose` picks each index on average. Without replacement it is an estimate.

    The estimate draws with replacement for as many tries as give `count` distinct indices.
    """
    weights = stop_gradient(weights)
    chances = weights / total(weights)
    if replace:
        return count * chances
    misses = log1p(-chances)

    def included(tries: Node) -> Node:
        return -expm1(tries * misses)

    def halve(bounds: list[Node], _: list[Node]) -> tuple[list[Node], list[Node]]:
        middle = sqrt(bounds[0] * bounds[1])
        enough = total(included(middle)) >= count
        return [where(enough, bounds[0], middle), where(enough, middle, bounds[1])], []

    bounds = [constant(count, weights.dtype), constant(1e15, weights.dtype)]
    return included(scan(halve, bounds, [iota(size=40)])[0][1])


RANDOM = frozenset((draw, dropout, choose))
