"""Blockwise model-update filtering (Chen and Huo, 2016): merging models that trained apart."""

from regrad.graph import Example, Node, op


@op(Example((2, 3), (2, 3), (2, 3), 0.5, 1.0, nesterov=True))
def block_momentum(
    start: Node, descent: Node, smoothed: Node, momentum: Node, rate: Node, *, nesterov: bool
) -> tuple[Node, Node]:
    """The new weights and smoothed descent. `descent` sums `start - weights` over the workers."""
    smoothed = momentum * smoothed + (1 - momentum) * rate * descent
    weights = start - smoothed
    return weights - momentum * smoothed if nesterov else weights, smoothed
