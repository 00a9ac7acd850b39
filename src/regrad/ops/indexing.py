"""Ops driven by integer indices. An index past the end reads zero and writes nothing."""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from regrad.graph import Example, op, require


@op(Example((4, 3), [[0, 3], [3, 4]]))
def take(table: Array, indices: Array) -> Array:
    """Rows of a table."""
    return jnp.take(table, indices, axis=0, mode="fill", fill_value=0)


@op(Example((4, 3), [[0, 3, 1]], axis=0))
def take_along(x: Array, indices: Array, *, axis: int) -> Array:
    return jnp.take_along_axis(x, indices, axis, mode="fill", fill_value=0)


@op(Example((4, 3), [1, 1, 4], (3, 3)))
def add_rows(table: Array, indices: Array, rows: Array) -> Array:
    return table.at[indices].add(rows, mode="drop")


@op(Example((4, 3), [1, 2, 4], (3, 3)))
def set_rows(table: Array, indices: Array, rows: Array) -> Array:
    return table.at[indices].set(rows, mode="drop")


@op(Example([2, 0, 2], (3, 2), size=4))
def merge_rows(indices: Array, rows: Array, *, size: int) -> tuple[Array, Array]:
    """Add up rows with equal indices. The places that fall free get the index `size`."""
    unique, place = jnp.unique(indices, return_inverse=True, size=len(indices), fill_value=size)
    return unique, jnp.zeros_like(rows).at[place.ravel()].add(rows)


@op(Example([[0, 2], [1, 3]], (2, 2), size=3))
def densify(indices: Array, values: Array, *, size: int) -> Array:
    """Spread the values along a last axis of length `size`."""
    width = indices.shape[-1]
    if width == 1:
        return jnp.where(indices == jnp.arange(size, dtype=indices.dtype), values, 0)
    flat = indices.reshape(-1, width)
    rows = jnp.arange(len(flat), dtype=flat.dtype)[:, None]
    dense = jnp.zeros((len(flat), size), values.dtype)
    dense = dense.at[rows, flat].add(values.reshape(flat.shape), mode="drop")
    return dense.reshape(*indices.shape[:-1], size)


@op(Example([0, 2, 5], size=3, axis=0, dtype=np.dtype("float32")))
def one_hot(indices: Array, *, size: int, axis: int, dtype: np.dtype[Any]) -> Array:
    spread = jnp.expand_dims(indices, axis)
    shape = [1] * spread.ndim
    shape[axis] = size
    return (spread == jnp.arange(size, dtype=indices.dtype).reshape(shape)).astype(dtype)


@op(Example((2, 5), k=2))
def top_k(x: Array, *, k: int) -> tuple[Array, Array]:
    """The largest values along the last axis, in falling order, and their positions."""
    require(0 < k <= x.shape[-1], f"k is {k}", fix=f"Ask for 1 to {x.shape[-1]} values.")
    values, indices = lax.top_k(x, k)
    return values, indices


@jax.custom_vjp
def _move(x: Array, sources: Array, places: Array) -> Array:
    rows = x.reshape(places.size, *x.shape[places.ndim :])
    return take.function(rows, sources)


_move.defvjp(
    lambda x, sources, places: (_move(x, sources, places), (sources, places)),
    lambda maps, slope: (_move(slope, maps[1], maps[0]), None, None),
)


@op(Example((3, 2), [2, 3, 0, 3], [2, 4, 0]))
def move(x: Array, sources: Array, places: Array) -> Array:
    """`take` of rows that are each used at most once, so that its gradient needs no scatter.

    `places` has the shape of the leading axes of `x`, and tells where each of them goes.
    """
    return _move(x, sources, places)
