"""Batch normalisation. Statistics and parameters are vectors along one axis of the input."""

import math
from collections.abc import Sequence

from regrad.graph import Example, Node, constant, op, require
from regrad.ops.elementwise import (
    converted,
    equal,
    expm1,
    maximum,
    rsqrt,
    stop_gradient,
    where,
    widened,
)
from regrad.ops.reduce import reduce_sum, total
from regrad.ops.shape import reshape, with_size


def _along(vector: Node, x: Node, axis: int) -> Node:
    return reshape(vector, shape=with_size((1,) * x.ndim, axis, -1))


def _total(x: Node, axis: int) -> Node:
    return reduce_sum(x, axes=tuple(index for index in range(x.ndim) if index != axis))


def _live(x: Node, mask: Node | None) -> Node:
    return x if mask is None else where(_along(mask, x, 0), x, 0)


@op(Example((3, 2, 2), (2,), (2,), (2,), [0.5, 2.0], axis=1, epsilon=0.1))
def normalize(
    x: Node, scale: Node, bias: Node, mean: Node, variance: Node, *, axis: int, epsilon: float
) -> Node:
    """Standardise with given statistics, then scale and shift."""
    factor = scale * rsqrt(variance + epsilon)
    y = (x - _along(mean, x, axis)) * _along(factor, x, axis) + _along(bias, x, axis)
    return converted(y, x.dtype)


def _moments(x: Node, mask: Node | None, axis: int) -> tuple[Node, Node, Node, Node]:
    """The count, mean and variance of each feature, and the centred input."""
    rows = x.shape[0] if mask is None else total(converted(mask, x.dtype))
    count = constant(math.prod(with_size(x.shape, axis, 1)[1:]), x.dtype) * rows
    mean = _total(_live(x, mask), axis) / count
    centred = _live(x - _along(mean, x, axis), mask)
    return count, mean, _total(centred * centred, axis) / count, centred


@op(
    Example((3, 2, 2), (2,), (2,), axis=1, epsilon=0.1),
    Example((4, 2), (2,), (2,), [True, True, True, True], axis=1, epsilon=0.1),
)
def batch_norm(
    x: Node, scale: Node, bias: Node, mask: Node | None = None, *, axis: int, epsilon: float
) -> list[Node]:
    """Normalise with the statistics of the rows that `mask` keeps, or of all rows.

    Also returns the mean and the biased variance, which carry no gradient.
    """
    require(axis != 0, "the features lie on the first axis", fix="Put the rows first.")
    _, mean, variance, centred = _moments(widened(x), mask, axis)
    y = centred * _along(scale * rsqrt(variance + epsilon), x, axis) + _along(bias, x, axis)
    statistics = (converted(stop_gradient(part), scale.dtype) for part in (mean, variance))
    return [converted(y, x.dtype), *statistics]


@batch_norm.slope
def _(
    index: int,
    slopes: Sequence[Node | None],
    y: None,
    x: Node,
    scale: Node,
    bias: Node,
    mask: Node | None = None,
    *,
    axis: int,
    epsilon: float,
) -> Node | None:
    # Two sums over the batch, where differentiating the forward pass would take four.
    if slopes[0] is None:
        return None
    count, _, variance, centred = _moments(widened(x), mask, axis)
    g, inverse = _live(widened(slopes[0]), mask), rsqrt(variance + epsilon)
    d_bias, d_scale = _total(g, axis), _total(g * centred, axis) * inverse
    drift = centred * _along(d_scale * inverse / count, g, axis) + _along(d_bias / count, g, axis)
    return (_live((g - drift) * _along(scale * inverse, g, axis), mask), d_scale, d_bias)[index]


@op(Example((2,), [1.0, 2.0], 5.0, (2,), [0.5, 1.5], 4.0, pixels=3, time_constant=10.0))
def track_statistics(
    mean: Node,
    variance: Node,
    count: Node,
    batch_mean: Node,
    batch_variance: Node,
    samples: Node,
    *,
    pixels: int,
    time_constant: float,
) -> tuple[Node, Node, Node]:
    """Move running statistics towards a batch's, with the unbiased variance.

    The past fades with `time_constant` in samples. A negative one averages over all samples.
    """
    if time_constant < 0:
        share = samples / (count + samples)
    else:
        share = -expm1(-samples / time_constant) if time_constant else constant(1, samples.dtype)
    share = reshape(where(equal(count, 0), 1, share), shape=())
    unbiased = batch_variance * (samples * pixels) / maximum(samples * pixels - 1, 1)
    return (
        (1 - share) * mean + share * batch_mean,
        (1 - share) * variance + share * unbiased,
        count + samples,
    )
