"""Sums over the ranks that send a few bits for each number, with error feedback.

The method is that of Seide et al., "1-bit stochastic gradient descent" (2014). Each rank receives
one stripe of everybody's numbers, adds them up, and sends the sum to all. Both legs are quantised,
and what each leg loses is added to the next sum, so over time nothing is lost.
"""

from collections.abc import Sequence

import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from numpy.typing import NDArray

from regrad.distributed.collectives import RANKS

_RUN = 512  # numbers that share their levels, which take two float32 more


def _runs(lengths: Sequence[int], ranks: int) -> NDArray[np.int32]:
    """How many numbers each run holds, by stripe. No run spans two vectors, whose scales differ."""
    counts = np.concatenate([np.minimum(np.arange(n, 0, -_RUN), _RUN) for n in lengths])
    return np.pad(counts, (0, -len(counts) % ranks)).reshape(ranks, -1).astype(np.int32)


def error_lengths(lengths: Sequence[int], ranks: int) -> tuple[int, int]:
    """The lengths of the two float32 vectors that carry the errors. They start as zeros."""
    total = _runs(lengths, ranks).size * _RUN
    return total, total // ranks


def encode(runs: Array, live: Array, bits: int) -> Array:
    """Words that hold each run's lowest level, its step between levels, and its codes."""
    if bits == 1:
        codes = runs > 0
        low, high = (
            jnp.sum(runs, -1, keepdims=True, where=side)
            / jnp.maximum(jnp.sum(side, -1, np.float32, keepdims=True), 1)
            for side in (live & ~codes, live & codes)
        )
        step = high - low
    else:
        filled = jnp.where(live, runs, runs[..., :1])
        low, top = jnp.min(filled, -1, keepdims=True), 2**bits - 1
        step = (jnp.max(filled, -1, keepdims=True) - low) / top
        codes = jnp.clip(jnp.round((filled - low) / jnp.where(step > 0, step, 1)), 0, top)
    fields = codes.astype(np.uint32).reshape(*runs.shape[:-1], -1, 32 // bits)
    words = jnp.sum(fields << np.arange(0, 32, bits, dtype=np.uint32), -1, np.uint32)
    levels = lax.bitcast_convert_type(jnp.concatenate([low, step], -1), np.uint32)
    return jnp.concatenate([levels, words], -1)


def decode(words: Array, live: Array, bits: int) -> Array:
    levels = lax.bitcast_convert_type(words[..., :2], np.float32)
    fields = (words[..., 2:, None] >> np.arange(0, 32, bits, dtype=np.uint32)) & (2**bits - 1)
    codes = fields.reshape(*words.shape[:-1], -1).astype(np.float32)
    return jnp.where(live, levels[..., :1] + codes * levels[..., 1:], 0)


def quantized_sum(sent: Array, returned: Array, *vectors: Array, bits: int) -> list[Array]:
    """The two new errors, and then each vector's approximate sum, which all ranks agree on."""
    counts = _runs([len(x) for x in vectors], lax.axis_size(RANKS))
    live = jnp.arange(_RUN) < counts[..., None]
    own = live[lax.axis_index(RANKS)]
    parts = [jnp.pad(x.astype(np.float32), (0, -len(x) % _RUN)) for x in vectors]
    flat = jnp.concatenate(parts)
    runs = (jnp.pad(flat, (0, len(sent) - len(flat))) + sent).reshape(live.shape)
    words = encode(runs, live, bits)
    stripe = decode(lax.all_to_all(words, RANKS, 0, 0), own, bits).sum(0)
    stripe += returned.reshape(own.shape)
    answer = encode(stripe, own, bits)
    total = decode(lax.all_gather(answer, RANKS), live, bits).ravel()
    starts = np.cumsum([0] + [len(x) for x in parts])
    return [
        (runs - decode(words, live, bits)).ravel(),
        (stripe - decode(answer, own, bits)).ravel(),
        *(total[start : start + len(x)].astype(x.dtype) for start, x in zip(starts, vectors)),
    ]
