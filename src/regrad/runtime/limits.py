"""Refusing at once what no machine could run."""

import math

from regrad.graph import Graph, Node, Type, explain, hint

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
        if isinstance(node.type, Type) and math.prod(map(hint, node.shape)) > MOST_ELEMENTS:
            problem = f"A value of shape {node.shape} has more than {MOST_ELEMENTS:,} elements."
            fix = "Check the shapes that are broadcast here, or use a smaller minibatch."
            raise MemoryError(explain(problem, node.source, fix=fix))
