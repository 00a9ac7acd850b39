"""Learning to rank. Items are in a row, and neighbours of one group form a query."""

from collections.abc import Callable
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array, lax

from regrad import ops
from regrad.xla.kernels.table import kernel


class _Queries(NamedTuple):
    first: Array  # which items open a query
    start: Array  # where each item's query opens
    live: Array

    def total(self, term: Callable[[Array], Array]) -> Array:
        """For each item, the sum of `term(other)` over its query. `other` has an index per item."""
        places = jnp.arange(len(self.live))
        longest = jnp.where(self.live, places - self.start + 1, 0).max()

        def add(offset: Array, total: Array) -> Array:
            other = jnp.minimum(self.start + offset, places[-1])
            member = (self.start[other] + offset == other) & (self.start[other] == self.start)
            return total + jnp.where(member & self.live & self.live[other], term(other), 0)

        return lax.fori_loop(0, longest, add, jnp.zeros_like(term(places)))


def _queries(groups: Array, live: Array) -> _Queries:
    first = live & (groups != jnp.roll(groups, 1)).at[0].set(True)
    return _Queries(first, lax.cummax(jnp.where(first, jnp.arange(len(first)), 0)), live)


def _places(queries: _Queries, scores: Array, gains: Array) -> Array:
    """Each item's place in its query, as the scores have it."""

    def ahead(other: Array) -> Array:
        # Among equal scores the lower gain comes first, so a constant model earns nothing.
        earlier = other < jnp.arange(len(other))
        worse = (gains[other] < gains) | ((gains[other] == gains) & earlier)
        return ((scores[other] > scores) | ((scores[other] == scores) & worse)).astype(jnp.int32)

    return queries.total(ahead).astype(scores.dtype)


def _mean_ratio(queries: _Queries, reached: Array, ideal: Array) -> Array:
    counted = queries.first & (ideal != 0)
    ratios = jnp.where(counted, reached / jnp.where(counted, ideal, 1), 0)
    return ratios.sum() / queries.first.sum(dtype=ratios.dtype)


@kernel(ops.ndcg_at_1)
def ndcg_at_1(scores: Array, gains: Array, groups: Array, live: Array) -> Array:
    scores, gains, groups = lax.stop_gradient((scores, gains, groups))
    queries = _queries(groups, live)
    top = queries.total(jnp.where(_places(queries, scores, gains) == 0, gains, 0).take)
    return 100 * live.sum(dtype=scores.dtype) * _mean_ratio(queries, top, gains)


@kernel(ops.lambda_rank)
def lambda_rank(scores: Array, gains: Array, groups: Array, live: Array) -> Array:
    fixed, gains = lax.stop_gradient((scores, gains))
    queries = _queries(groups, live)
    given = queries.total(lambda other: (other < jnp.arange(len(other))).astype(fixed.dtype))
    discount = 1 / jnp.log(2 + _places(queries, fixed, gains))
    ideal = queries.total((gains / jnp.log(2 + given)).take)
    reached = _mean_ratio(queries, queries.total((gains * discount).take), ideal)

    def pull(other: Array) -> Array:
        lead = gains[other] - gains
        doubt = jax.nn.sigmoid(jnp.sign(lead) * (fixed - fixed[other]))
        return jnp.where(ideal != 0, lead * jnp.abs(discount[other] - discount) / ideal * doubt, 0)

    slope = queries.total(pull)
    nothing = jnp.sum(slope * jnp.where(live, scores - fixed, 0))
    return 100 * live.sum(dtype=scores.dtype) * (1 - reached) + nothing
