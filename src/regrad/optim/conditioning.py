"""What happens to a gradient before an update rule, and to the weights after it."""

from regrad import ops
from regrad.graph import Example, Node, op


@op(Example((2, 3), 0.5))
def clip_elements(g: Node, limit: Node) -> Node:
    return ops.minimum(ops.maximum(g, -limit), limit)


@op(Example((2, 3), 0.5))
def clip_norm(g: Node, limit: Node) -> Node:
    norm = ops.sqrt(ops.total(g * g))
    return g * ops.where(norm > limit, limit / norm, 1)


@op(Example((2, 3), (2, 3), 0.5))
def add_decay(g: Node, w: Node, strength: Node) -> Node:
    """Add the gradient of an L2 penalty."""
    return g + strength * w


@op(Example((2, 3), 0.2))
def shrink(w: Node, amount: Node) -> Node:
    """Move towards zero and stop there: the proximal step of an L1 penalty."""
    return w - ops.minimum(ops.maximum(w, -amount), amount)
