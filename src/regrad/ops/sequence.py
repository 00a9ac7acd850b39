"""Ops on padded, time-major batches of sequences: (time, batch, ...) with lengths (batch,)."""

import jax.numpy as jnp
from jax import Array, lax

from regrad.graph import Example, op


@op(Example([2, 0, 3], steps=3))
def length_mask(lengths: Array, *, steps: int) -> Array:
    """Which (time, batch) positions hold data."""
    return jnp.arange(steps, dtype=lengths.dtype)[:, None] < lengths


@op(Example((4, 2), offset=1), Example((2, 2), offset=-3))
def shift(x: Array, *, offset: int) -> Array:
    """Move later in time by `offset`, and fill with zeros."""
    offset = max(-len(x), min(len(x), offset))
    return lax.pad(x, jnp.zeros((), x.dtype), [(offset, -offset, 0)] + [(0, 0, 0)] * (x.ndim - 1))


def _columns(steps: Array) -> Array:
    return jnp.arange(steps.shape[-1], dtype=steps.dtype)


@op(Example((3, 2, 2), [[2, 0], [1, 3]]), Example((3, 2), [1, 2]))
def take_steps(x: Array, steps: Array) -> Array:
    """From each sequence, the steps named in its column. One outside the array gives zero."""
    steps = jnp.where(steps < 0, len(x), steps)
    return x.at[steps, _columns(steps)].get(mode="fill", fill_value=0)


@op(Example((2, 2, 2), [[2, 0], [2, 3]], length=3))
def put_steps(x: Array, steps: Array, *, length: int) -> Array:
    """The transpose of `take_steps`: add each step of `x` at its place in a new array."""
    empty = jnp.zeros((length, *x.shape[steps.ndim - 1 :]), x.dtype)
    return empty.at[steps, _columns(steps)].add(x, mode="drop")


@op(Example([[False, True], [True, False], [True, True]]))
def true_positions(flags: Array) -> Array:
    """For each sequence, the steps at which the flag holds, followed by the others."""
    return jnp.argsort(~flags, axis=0, stable=True).astype(jnp.int32)
