"""Similarity and learning to rank. Items are in a row, and neighbours of one group form a query."""

from regrad.graph import Example, Node, Type, op, primitive
from regrad.ops.elementwise import sqrt
from regrad.ops.reduce import reduce_sum

_QUERIES = Example((4,), [3.0, 1.0, 2.0, 0.0], [1.0, 1.0, 2.0, 2.0], [True] * 4)


@op(Example((2, 3), (2, 3), axes=(1,)))
def cosine_similarity(x: Node, y: Node, *, axes: tuple[int, ...]) -> Node:
    lengths = sqrt(reduce_sum(x * x, axes=axes)) * sqrt(reduce_sum(y * y, axes=axes))
    return reduce_sum(x * y, axes=axes) / lengths


@primitive(_QUERIES)
def ndcg_at_1(scores: Type, gains: Type, groups: Type, live: Type) -> Type:
    """The top item's gain in percent of the first item's, averaged and times the item count."""
    return scores.like(())


@primitive(_QUERIES)
def lambda_rank(scores: Type, gains: Type, groups: Type, live: Type) -> Type:
    """The shortfall in NDCG, scaled like `ndcg_at_1`, with LambdaRank's pairwise gradient.

    Each query lists its items in the ideal order.
    """
    return scores.like(())
