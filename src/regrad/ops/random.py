"""Random draws. A stream is an unsigned 32-bit vector, and equal streams give equal numbers."""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from regrad.graph import Example, op

_STREAM = np.array([1, 2, 3], np.uint32)
_DRAW = {"shape": (2, 3), "dtype": np.dtype("float32")}


def _key(stream: Array) -> Array:
    key = jax.random.wrap_key_data(stream[:2], impl="threefry2x32")
    for counter in stream[2:]:
        key = jax.random.fold_in(key, counter)
    return key


@op(*(Example(_STREAM, kind=k, **_DRAW) for k in ("uniform", "normal", "gumbel")))
def draw(stream: Array, *, kind: str, shape: tuple[int, ...], dtype: np.dtype[Any]) -> Array:
    """Numbers from the standard uniform, normal or Gumbel distribution."""
    sampler = {
        "uniform": jax.random.uniform,
        "normal": jax.random.normal,
        "gumbel": jax.random.gumbel,
    }[kind]
    return sampler(_key(stream), shape, jnp.promote_types(dtype, jnp.float32)).astype(dtype)


@op(*(Example(_STREAM, [1.0, 0.0, 3.0], count=2, replace=flag) for flag in (True, False)))
def choose(stream: Array, weights: Array, *, count: int, replace: bool) -> Array:
    """Indices drawn in proportion to their weights."""
    chances = weights / weights.sum()
    picks = jax.random.choice(_key(stream), len(weights), (count,), replace, chances)
    return picks.astype(jnp.int32)


@op(Example([1.0, 2.0, 3.0], count=2, replace=True))
def expected_picks(weights: Array, *, count: int, replace: bool) -> Array:
    """How often `choose` picks each index on average. Without replacement it is an estimate.

    The estimate draws with replacement for as many tries as give `count` distinct indices.
    """
    chances = weights / weights.sum()
    if replace:
        return count * chances
    misses = jnp.log1p(-chances)

    def included(tries: Array) -> Array:
        return -jnp.expm1(tries * misses)

    def halve(_: int, bounds: tuple[Array, Array]) -> tuple[Array, Array]:
        middle = jnp.sqrt(bounds[0] * bounds[1])
        enough = included(middle).sum() >= count
        return jnp.where(enough, bounds[0], middle), jnp.where(enough, middle, bounds[1])

    bounds = jnp.asarray(count, weights.dtype), jnp.asarray(1e15, weights.dtype)
    return included(jax.lax.fori_loop(0, 40, halve, bounds)[1])
