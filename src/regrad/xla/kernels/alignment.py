"""Comparing sequences that are not aligned. Inputs are padded and time-major."""

import jax
import jax.numpy as jnp
from jax import Array, lax

from regrad import ops
from regrad.xla.kernels.table import kernel

_IMPOSSIBLE = -1e30


def _compact(values: Array, keep: Array, fill: Array | int) -> Array:
    return jnp.where(jnp.sort(~keep), fill, values[jnp.argsort(~keep, stable=True)])


@kernel(ops.ctc_loss)
def ctc_loss(
    scores: Array, labels: Array, starts: Array, lengths: Array, *, blank: int, delay: int
) -> Array:

    def one(scores: Array, labels: Array, starts: Array, length: Array) -> Array:
        frames = jnp.arange(len(labels), dtype=jnp.int32)
        starts = starts & (frames < length)
        count = starts.sum()
        # States alternate: blank, label, blank, ..., blank.
        symbols = jnp.full(2 * len(labels) + 1, blank).at[1::2].set(_compact(labels, starts, blank))
        states = jnp.arange(len(symbols))
        begins = jnp.append(_compact(frames, starts, length), jnp.stack([length, length]))
        deadline = begins[states // 2 + 1] + delay - (symbols == blank)
        skips = (symbols != blank) & (symbols != jnp.roll(symbols, 2))
        live = (frames < length)[:, None]
        chances = jax.nn.log_softmax(jnp.where(live, scores, 0))[:, symbols]

        def advance(alpha: Array, now: tuple[Array, Array]) -> tuple[Array, None]:
            frame, chance = now
            before = jnp.pad(alpha, (2, 0), constant_values=_IMPOSSIBLE)
            ways = jnp.stack([alpha, before[1:-1], jnp.where(skips, before[:-2], _IMPOSSIBLE)])
            new = jax.nn.logsumexp(ways, 0) + chance
            if delay >= 0:
                new = jnp.where(frame > deadline, _IMPOSSIBLE, new)
            return jnp.where(frame < length, new, alpha), None

        opening = jnp.where(states < 2, chances[0], _IMPOSSIBLE)
        alpha = lax.scan(advance, opening, (frames[1:], chances[1:]))[0]
        ending = (states == 2 * count) | (states == 2 * count - 1)
        return jnp.where(length > 0, -jax.nn.logsumexp(jnp.where(ending, alpha, _IMPOSSIBLE)), 0)

    return jax.vmap(one, (1, 1, 1, 0))(scores, labels, starts, lengths)


@kernel(ops.edit_distance)
def edit_distance(
    left: Array,
    left_lengths: Array,
    right: Array,
    right_lengths: Array,
    *,
    penalties: tuple[float, float, float],
    squash: bool,
    ignore: tuple[int, ...],
) -> tuple[Array, Array]:
    substitute, delete, insert = penalties

    def tidy(tokens: Array, length: Array) -> tuple[Array, Array]:
        keep = (jnp.arange(len(tokens)) < length) & ~jnp.isin(tokens, jnp.array(ignore, jnp.int32))
        if squash:
            keep &= (tokens != jnp.roll(tokens, 1)).at[0].set(True)
        return _compact(tokens, keep, -1), keep.sum(dtype=jnp.int32)

    def step(price: float) -> Array:
        return jnp.array([price, 1], jnp.float32)  # a cell of the table is (cost, edits)

    def one(a: Array, a_length: Array, b: Array, b_length: Array) -> tuple[Array, Array]:
        (a, rows), (b, columns) = tidy(a, a_length), tidy(b, b_length)

        def cell(before: Array, now: tuple[Array, Array, Array]) -> tuple[Array, Array]:
            same, corner, above = now
            s, d, i = corner + step(substitute), above + step(delete), before + step(insert)
            best = jnp.where((s[0] <= d[0]) & (s[0] <= i[0]), s, jnp.where(d[0] < i[0], d, i))
            best = jnp.where(same, corner, best)
            return best, best

        def row(above: Array, token: Array) -> tuple[Array, Array]:
            edge = above[0] + step(delete)
            rest = lax.scan(cell, edge, (b == token, above[:-1], above[1:]))[1]
            return jnp.concatenate([edge[None], rest]), jnp.append(edge[1], rest[:, 1])[columns]

        top = jnp.arange(len(b) + 1, dtype=jnp.float32)[:, None] * step(insert)
        return jnp.append(top[columns, 1], lax.scan(row, top, a)[1])[rows], columns

    return jax.vmap(one, (1, 0, 1, 0))(left, left_lengths, right, right_lengths)
