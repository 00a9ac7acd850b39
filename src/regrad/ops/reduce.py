"""Reductions, and the functions that normalise along axes."""

import functools
import math
from collections.abc import Callable

import jax
import jax.numpy as jnp
from jax import Array

from regrad.graph import Example, Op, op
from regrad.ops.elementwise import divide

Axes = tuple[int, ...]


def _reduction(name: str, function: Callable[..., Array], operand: object = (2, 3, 2)) -> Op:
    def body(x: Array, *, axes: Axes, keepdims: bool = False) -> Array:
        return function(x, axes, keepdims=keepdims)

    body.__name__ = name
    return op(Example(operand, axes=(0,)), Example(operand, axes=(0, 1), keepdims=True))(body)


@functools.partial(jax.custom_jvp, nondiff_argnums=(1, 2))
def _extreme(x: Array, axes: Axes, largest: bool) -> Array:
    return (jnp.max if largest else jnp.min)(x, axes, keepdims=True)


@_extreme.defjvp
def _extreme_tangent(
    axes: Axes, largest: bool, primals: tuple[Array], tangents: tuple[Array]
) -> tuple[Array, Array]:
    # Every tied element gets the whole gradient, where JAX would share it out.
    y = _extreme(primals[0], axes, largest)
    return y, jnp.sum(jnp.where(primals[0] == y, tangents[0], 0), axes, keepdims=True)


def _tied(x: Array, axes: Axes, *, keepdims: bool, largest: bool) -> Array:
    y = _extreme(x, axes, largest)
    return y if keepdims else jnp.squeeze(y, axes)


def _sum(x: Array, axes: Axes, *, keepdims: bool) -> Array:
    return jnp.sum(x, axes, keepdims=keepdims, promote_integers=False)


def _mean(x: Array, axes: Axes, *, keepdims: bool) -> Array:
    result = jax.eval_shape(jnp.mean, x).dtype
    total = jnp.sum(x, axes, jnp.promote_types(result, jnp.float32), keepdims=keepdims)
    count = jnp.asarray(math.prod(x.shape[axis] for axis in axes), total.dtype)
    return divide.function(total, count).astype(result)


reduce_sum = _reduction("reduce_sum", _sum)
reduce_mean = _reduction("reduce_mean", _mean)
reduce_prod = _reduction("reduce_prod", jnp.prod)
reduce_max = _reduction("reduce_max", functools.partial(_tied, largest=True))
reduce_min = _reduction("reduce_min", functools.partial(_tied, largest=False))
reduce_all = _reduction("reduce_all", jnp.all, [[True, False], [True, True]])


def _log_sum_exp(x: Array, axes: Axes, *, keepdims: bool) -> Array:
    wide = x.astype(jnp.promote_types(x.dtype, jnp.float32))  # the sum would overflow float16
    return jax.nn.logsumexp(wide, axes, keepdims=keepdims).astype(x.dtype)


log_sum_exp = _reduction("log_sum_exp", _log_sum_exp)


def _position(x: Array, axes: Axes, *, keepdims: bool, largest: bool) -> Array:
    """The first extreme's index, counted row by row over the reduced axes."""
    rest = [axis for axis in range(x.ndim) if axis not in axes]
    shape = [x.shape[axis] for axis in rest]
    flat = x.transpose(*rest, *sorted(axes)).reshape(*shape, math.prod(x.shape[a] for a in axes))
    index = (jnp.argmax if largest else jnp.argmin)(flat, -1).astype(jnp.int32)
    return jnp.expand_dims(index, axes) if keepdims else index


argmax = _reduction("argmax", functools.partial(_position, largest=True))
argmin = _reduction("argmin", functools.partial(_position, largest=False))


@op(Example((2, 3), axis=1))
def cumulative_sum(x: Array, *, axis: int) -> Array:
    return jnp.cumsum(x, axis, x.dtype)


@op(Example((2, 3), axes=(1,)))
def softmax(x: Array, *, axes: Axes) -> Array:
    return jax.nn.softmax(x, axes)


@op(Example((2, 3), axes=(1,)))
def log_softmax(x: Array, *, axes: Axes) -> Array:
    return jax.nn.log_softmax(x, axes)


@op(Example((2, 3, 2), start=1))
def hardmax(x: Array, *, start: int) -> Array:
    """One at the first maximum over the axes from `start` on, and zero elsewhere."""
    flat = x.reshape(*x.shape[:start], -1)
    return jax.nn.one_hot(jnp.argmax(flat, -1), flat.shape[-1], dtype=x.dtype).reshape(x.shape)
