"""Batch normalisation. Statistics and parameters are vectors along one axis of the input."""

import functools

import jax
import jax.numpy as jnp
from jax import Array, lax

from regrad.graph import Example, op, require


def _along(vector: Array, x: Array, axis: int) -> Array:
    return vector.reshape([-1 if index == axis else 1 for index in range(x.ndim)])


def _total(x: Array, axis: int) -> Array:
    return jnp.sum(x, tuple(index for index in range(x.ndim) if index != axis))


def _live(x: Array, mask: Array | None) -> Array:
    return x if mask is None else jnp.where(mask.reshape(-1, *[1] * (x.ndim - 1)), x, 0)


def _count(x: Array, mask: Array | None, axis: int) -> Array | int:
    each = x.size // (x.shape[axis] * len(x))
    return each * (len(x) if mask is None else mask.sum(dtype=x.dtype))


@op(Example((3, 2, 2), (2,), (2,), (2,), [0.5, 2.0], axis=1, epsilon=0.1))
def normalize(
    x: Array, scale: Array, bias: Array, mean: Array, variance: Array, *, axis: int, epsilon: float
) -> Array:
    """Standardise with given statistics, then scale and shift."""
    factor = scale * lax.rsqrt(variance + epsilon)
    y = (x - _along(mean, x, axis)) * _along(factor, x, axis) + _along(bias, x, axis)
    return y.astype(x.dtype)


def _forward(
    x: Array, scale: Array, bias: Array, mask: Array | None, axis: int, epsilon: float
) -> tuple[tuple[Array, Array, Array], tuple[Array, Array, Array, Array | None]]:
    count = _count(x, mask, axis)
    mean = _total(_live(x, mask), axis) / count
    # The barrier has both passes share one array, which takes the place of x in memory.
    centred = lax.optimization_barrier(_live(x - _along(mean, x, axis), mask))
    variance = _total(jnp.square(centred), axis) / count
    inverse = lax.rsqrt(variance + epsilon)
    y = centred * _along(scale * inverse, x, axis) + _along(bias, x, axis)
    return (y, mean, variance), (centred, scale, inverse, mask)


def _backward(
    axis: int,
    epsilon: float,
    saved: tuple[Array, Array, Array, Array | None],
    cotangents: tuple[Array, Array, Array],
) -> tuple[Array, Array, Array, None]:
    # Two sums over the batch, where differentiating the forward pass would take four.
    centred, scale, inverse, mask = saved
    g, count = _live(cotangents[0], mask), _count(centred, mask, axis)
    d_bias, d_scale = _total(g, axis), _total(g * centred, axis) * inverse
    drift = _along(d_bias / count, g, axis) + centred * _along(d_scale * inverse / count, g, axis)
    return _live((g - drift) * _along(scale * inverse, g, axis), mask), d_scale, d_bias, None


@functools.partial(jax.custom_vjp, nondiff_argnums=(4, 5))
def _batch_norm(
    x: Array, scale: Array, bias: Array, mask: Array | None, axis: int, epsilon: float
) -> tuple[Array, Array, Array]:
    return _forward(x, scale, bias, mask, axis, epsilon)[0]


_batch_norm.defvjp(_forward, _backward)


@op(
    Example((3, 2, 2), (2,), (2,), axis=1, epsilon=0.1),
    Example((4, 2), (2,), (2,), [True, True, True, True], axis=1, epsilon=0.1),
)
def batch_norm(
    x: Array, scale: Array, bias: Array, mask: Array | None = None, *, axis: int, epsilon: float
) -> tuple[Array, Array, Array]:
    """Normalise with the statistics of the rows that `mask` keeps, or of all rows.

    Also returns the mean and the biased variance, which carry no gradient.
    """
    require(axis != 0, "the features lie on the first axis", fix="Put the rows first.")
    wide = jnp.promote_types(x.dtype, jnp.float32)
    parts = (part.astype(wide) for part in (x, scale, bias))
    y, *statistics = _batch_norm(*parts, mask, axis, epsilon)
    mean, variance = (lax.stop_gradient(part).astype(scale.dtype) for part in statistics)
    return y.astype(x.dtype), mean, variance


@op(Example((2,), [1.0, 2.0], 5.0, (2,), [0.5, 1.5], 4.0, pixels=3, time_constant=10.0))
def track_statistics(
    mean: Array,
    variance: Array,
    count: Array,
    batch_mean: Array,
    batch_variance: Array,
    samples: Array,
    *,
    pixels: int,
    time_constant: float,
) -> tuple[Array, Array, Array]:
    """Move running statistics towards a batch's, with the unbiased variance.

    The past fades with `time_constant` in samples. A negative one averages over all samples.
    """
    if time_constant < 0:
        share = samples / (count + samples)
    else:
        share = -jnp.expm1(-samples / time_constant) if time_constant else jnp.ones_like(samples)
    share = jnp.where(count == 0, 1, share).reshape(())
    unbiased = batch_variance * (samples * pixels) / jnp.maximum(samples * pixels - 1, 1)
    return (
        (1 - share) * mean + share * batch_mean,
        (1 - share) * variance + share * unbiased,
        count + samples,
    )
