"""Ops that move elements without computing on them."""

from typing import Any

import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from regrad.graph import Example, op


@op(Example((2, 3, 4), shape=(12,), keep=1))
def reshape(x: Array, *, shape: tuple[int, ...], keep: int = 0) -> Array:
    """Give the axes after the first `keep` a new shape."""
    return x.reshape(x.shape[:keep] + shape)


@op(Example((2, 3), axes=(0, 2)))
def expand_dims(x: Array, *, axes: tuple[int, ...]) -> Array:
    return jnp.expand_dims(x, axes)


@op(Example((2, 3, 4), order=(2, 0, 1)))
def transpose(x: Array, *, order: tuple[int, ...]) -> Array:
    return jnp.transpose(x, order)


@op(Example((3,), shape=(2, 3)))
def broadcast(x: Array, *, shape: tuple[int, ...]) -> Array:
    return jnp.broadcast_to(x, shape)


@op(Example((2, 5), axis=1, start=1, stop=5, step=2))
def slice_axis(x: Array, *, axis: int, start: int, stop: int, step: int = 1) -> Array:
    return lax.slice_in_dim(x, start, stop, step, axis)


@op(Example((2, 3), axis=1))
def flip(x: Array, *, axis: int) -> Array:
    return jnp.flip(x, axis)


@op(Example((2, 3), (1, 3), axis=0))
def concatenate(*parts: Array, axis: int) -> Array:
    return jnp.concatenate(parts, axis)


@op(Example((2, 3), widths=((0, 1), (2, 0))), Example((4,), widths=((1, 2),), mode="reflect"))
def pad(
    x: Array, *, widths: tuple[tuple[int, int], ...], mode: str = "constant", value: float = 0
) -> Array:
    if mode == "constant":
        return jnp.pad(x, widths, constant_values=value)
    return jnp.pad(x, widths, mode)


@op(Example(size=3))
def iota(*, size: int) -> Array:
    return jnp.arange(size, dtype=jnp.int32)


@op(Example(2, size=3))
def count_up(count: Array, *, size: int) -> Array:
    """`iota`, except that a format with shapes that depend on data stops it at `count`."""
    return jnp.arange(size, dtype=jnp.int32)


@op(Example((2, 3), size=4), Example((2, 3), size=1))
def fit_length(x: Array, *, size: int) -> Array:
    """Cut the first axis, or fill it up with zeros."""
    return lax.pad(x, jnp.zeros((), x.dtype), [(0, size - len(x), 0)] + [(0, 0, 0)] * (x.ndim - 1))


@op(Example((4, 2), start=1, stop=-1), Example((4,), start=-3, stop=None))
def step_range(x: Array, *, start: int, stop: int | None) -> Array:
    """A slice of the first axis by Python's rules, which hold for any length."""
    return x[start:stop]


@op(Example(shape=(2, 3), value=1.5, dtype=np.dtype("float32")))
def full(*, shape: tuple[int, ...], value: float, dtype: np.dtype[Any]) -> Array:
    return jnp.full(shape, value, dtype)


@op(Example((2, 3)))
def unstack(x: Array) -> tuple[Array, ...]:
    return tuple(x)
