"""Refusing, at once and with the state intact, what no machine could run."""

import math

import numpy as np

from regrad.graph import Graph, Node, Type, explain

MOST_ELEMENTS = 2**36
MOST_DEPTH = 200_000


def require_within_limits(graph: Graph) -> None:
    depths: dict[Node, int] = {}
    for node in graph.walk():
        depths[node] = 1 + max((depths.get(x, 0) for x in node.inputs), default=0)
        if depths[node] > MOST_DEPTH:
            problem = f"The graph is more than {MOST_DEPTH:,} operations deep."
            fix = "Write the repeated part as a recurrence, or evaluate it in pieces."
            raise ValueError(explain(problem, node.source, fix=fix))
        if isinstance(node.type, Type) and math.prod(node.shape) > MOST_ELEMENTS:
            problem = f"A value of shape {node.shape} has more than {MOST_ELEMENTS:,} elements."
            fix = "Check the shapes that are broadcast here, or use a smaller minibatch."
            raise MemoryError(explain(problem, node.source, fix=fix))


def reserve(size: int) -> None:
    """See that `size` bytes can be had. XLA would find out after it has consumed the state."""
    try:
        np.empty(size, np.uint8)  # no page of it is touched
    except MemoryError:
        raise MemoryError(
            f"This call needs {size / 1e9:.1f} GB of memory more, which the process cannot get. "
            "Use a smaller minibatch. The model is unchanged."
        ) from None
