"""Batch normalisation, in the form that keeps the least in memory for the backward pass."""

import functools

import jax
import jax.numpy as jnp
from jax import Array, lax

from regrad import ops
from regrad.xla.kernels.table import kernel


def _along(vector: Array, x: Array, axis: int) -> Array:
    return vector.reshape([-1 if index == axis else 1 for index in range(x.ndim)])


def _total(x: Array, axis: int) -> Array:
    return jnp.sum(x, tuple(index for index in range(x.ndim) if index != axis))


def _live(x: Array, mask: Array | None) -> Array:
    return x if mask is None else jnp.where(mask.reshape(-1, *[1] * (x.ndim - 1)), x, 0)


def _count(x: Array, mask: Array | None, axis: int) -> Array | int:
    each = x.size // (x.shape[axis] * len(x))
    return each * (len(x) if mask is None else mask.sum(dtype=x.dtype))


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


@kernel(ops.batch_norm)
def batch_norm(
    x: Array, scale: Array, bias: Array, mask: Array | None = None, *, axis: int, epsilon: float
) -> tuple[Array, Array, Array]:
    wide = jnp.promote_types(x.dtype, jnp.float32)
    parts = (part.astype(wide) for part in (x, scale, bias))
    y, *statistics = _batch_norm(*parts, mask, axis, epsilon)
    mean, variance = (lax.stop_gradient(part).astype(scale.dtype) for part in statistics)
    return y.astype(x.dtype), mean, variance
