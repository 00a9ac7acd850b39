"""Similarity and learning to rank. Items are in a row, and neighbours of one group form a query."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array, lax

from regrad.graph import Example, op

_QUERIES = Example((4,), [3.0, 1.0, 2.0, 0.0], [1.0, 1.0, 2.0, 2.0], [True] * 4)


@op(Example((2, 3), (2, 3), axes=(1,)))
def cosine_similarity(x: Array, y: Array, *, axes: tuple[int, ...]) -> Array:
    return jnp.sum(x * y, axes) / (jnp.sqrt(jnp.sum(x * x, axes)) * jnp.sqrt(jnp.sum(y * y, axes)))


class _Ranking(NamedTuple):
    together: Array  # which pairs of items share a query
    first: Array  # which items open a query
    given: Array  # each item's place in its query, as it was given
    scored: Array  # and as the scores have it


def _rank(scores: Array, gains: Array, groups: Array, live: Array) -> _Ranking:
    first = live & (groups != jnp.roll(groups, 1)).at[0].set(True)
    query = jnp.cumsum(first)
    together = (query[:, None] == query) & live & live[:, None]
    earlier = jnp.tri(len(scores), k=-1, dtype=bool)
    # Among equal scores the lower gain comes first, so a constant model earns nothing.
    worse = (gains < gains[:, None]) | ((gains == gains[:, None]) & earlier)
    ahead = (scores > scores[:, None]) | ((scores == scores[:, None]) & worse)
    given, scored = ((together & order).sum(1).astype(scores.dtype) for order in (earlier, ahead))
    return _Ranking(together, first, given, scored)


def _mean_ratio(ranking: _Ranking, reached: Array, ideal: Array) -> Array:
    counted = ranking.first & (ideal != 0)
    ratios = jnp.where(counted, reached / jnp.where(counted, ideal, 1), 0)
    return ratios.sum() / ranking.first.sum(dtype=ratios.dtype)


def _per_query(ranking: _Ranking, values: Array) -> Array:
    return jnp.where(ranking.together, values, 0).sum(1)


@op(_QUERIES)
def ndcg_at_1(scores: Array, gains: Array, groups: Array, live: Array) -> Array:
    """The top item's gain in percent of the first item's, averaged and times the item count."""
    scores, gains = lax.stop_gradient((scores, gains))
    ranking = _rank(scores, gains, groups, live)
    top = _per_query(ranking, jnp.where(ranking.scored == 0, gains, 0))
    return 100 * live.sum(dtype=scores.dtype) * _mean_ratio(ranking, top, gains)


@op(_QUERIES)
def lambda_rank(scores: Array, gains: Array, groups: Array, live: Array) -> Array:
    """The shortfall in NDCG, scaled like `ndcg_at_1`, with LambdaRank's pairwise gradient.

    Each query lists its items in the ideal order.
    """
    fixed, gains = lax.stop_gradient((scores, gains))
    ranking = _rank(fixed, gains, groups, live)
    discount = 1 / jnp.log(2 + ranking.scored)
    ideal = _per_query(ranking, gains / jnp.log(2 + ranking.given))
    reached = _mean_ratio(ranking, _per_query(ranking, gains * discount), ideal)
    lead = gains[:, None] - gains
    pulls = lead * jnp.abs(discount[:, None] - discount) / ideal
    pulls *= jax.nn.sigmoid(fixed - fixed[:, None])
    pulls = jnp.where(ranking.together & (lead > 0) & (ideal != 0), pulls, 0)
    slope = pulls.sum(0) - pulls.sum(1)
    nothing = jnp.sum(slope * jnp.where(live, scores - fixed, 0))
    return 100 * live.sum(dtype=scores.dtype) * (1 - reached) + nothing
