"""Random draws.

A stream is a seed and a position, as unsigned 64-bit integers. Element `i` of a draw is number
`position + i` of that seed, so two draws in a row equal one of twice the size.
"""

import math
from typing import Any

import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from regrad.graph import Example, op, require

_STREAM = np.array([1, 2], np.uint64)
_DRAW = {"shape": (2, 3), "dtype": np.dtype("float32")}


def _uniform(stream: Array, shape: tuple[int, ...], dtype: Any) -> Array:
    """Strictly between 0 and 1."""
    algorithm, digits = lax.RandomAlgorithm.RNG_THREE_FRY, jnp.finfo(dtype).nmant
    bits = lax.rng_bit_generator(stream, (math.prod(shape),), jnp.uint64, algorithm)[1]
    top = (bits >> (64 - digits)).astype(jnp.int32 if digits < 32 else jnp.int64)
    return ((top.astype(dtype) + 0.5) / 2**digits).reshape(shape)


@op(Example(_STREAM, 3))
def substream(stream: Array, index: Array) -> Array:
    """An unrelated stream for each index."""
    odd = jnp.uint64(0x9E3779B97F4A7C15)
    return stream.at[0].add((index.astype(jnp.uint64) + 1) * odd)


@op(*(Example(_STREAM, kind=k, **_DRAW) for k in ("uniform", "normal", "gumbel")))
def draw(stream: Array, *, kind: str, shape: tuple[int, ...], dtype: np.dtype[Any]) -> Array:
    """Numbers from the standard uniform, normal or Gumbel distribution."""
    values = _uniform(stream, shape, jnp.promote_types(dtype, jnp.float32))
    if kind == "normal":
        values = math.sqrt(2) * lax.erf_inv(2 * values - 1)
    elif kind == "gumbel":
        values = -jnp.log(-jnp.log(values))
    return values.astype(dtype)


@op(
    Example((2, 3), _STREAM, 0.5),
    Example((2, 3, 4), _STREAM, 0.25, shared=(1,), order=(2, 0, 1), rescale=False),
)
def dropout(
    x: Array,
    stream: Array,
    rate: Array,
    *,
    shared: tuple[int, ...] = (),
    order: tuple[int, ...] | None = None,
    rescale: bool = True,
) -> Array:
    """Zero each element with the chance `rate`, and if `rescale`, keep the expected value.

    One mask serves all along the `shared` axes. It takes its numbers with its axes in `order`.
    """
    require(rate.dtype.kind == "f", "the rate is no float", fix="Pass it as a node of floats.")
    order = order or tuple(range(x.ndim))
    sizes = tuple(1 if axis in shared else x.shape[axis] for axis in order)
    noise = _uniform(stream, sizes, jnp.float32).transpose(np.argsort(order))
    rate = lax.stop_gradient(rate)
    if rescale:  # a rate of one keeps nothing, and must not make the gradient NaN
        x = x * jnp.where(rate < 1, 1 / (1 - rate), 0).astype(x.dtype)
    return jnp.where(noise < rate.astype(jnp.float32), 0, x)


@op(*(Example(_STREAM, [1.0, 0.0, 3.0], count=2, replace=flag) for flag in (True, False)))
def choose(stream: Array, weights: Array, *, count: int, replace: bool) -> Array:
    """Indices drawn in proportion to their weights. It uses `count` numbers, or one per weight."""
    if replace:
        ends = jnp.cumsum(weights.astype(jnp.float64))
        points = _uniform(stream, (count,), jnp.float64) * ends[-1]
        return jnp.searchsorted(ends, points, "right").astype(jnp.int32)
    noise = draw.function(stream, kind="gumbel", shape=weights.shape, dtype=weights.dtype)
    return lax.top_k(jnp.log(weights) + noise, count)[1]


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
    return included(lax.fori_loop(0, 40, halve, bounds)[1])


RANDOM = frozenset((draw, dropout, choose))
