"""Directed graphs, as dicts from each node to a list of its successors."""

from collections.abc import Iterable
from typing import Any

Edges = dict[Any, list[Any]]


def filter_graph(dictionary: Edges, include_keys: Iterable[Any]) -> Edges:
    kept = set(include_keys)
    return {
        node: [x for x in ends if x in kept] for node, ends in dictionary.items() if node in kept
    }


def find_outputs_in_graph(graph: Edges) -> list[Any]:
    return [node for node, ends in graph.items() if not ends]


def reverse(graph: Edges) -> Edges:
    turned: Edges = {node: [] for node in graph}
    for node, ends in graph.items():
        for end in ends:
            turned[end].append(node)
    return turned


def reachable(graph: Edges, starts: Iterable[Any]) -> set[Any]:
    found, pending = set(), list(starts)
    while pending:
        if (node := pending.pop()) not in found:
            found.add(node)
            pending += graph[node]
    return found


def _sweep(graph: Edges) -> list[Any]:
    # Files are matched to layers in this order, so it has to be NeuPy's: sweep after sweep.
    done: dict[Any, None] = {}
    waiting = list(graph)
    while True:
        for node in waiting:
            if all(x in done or x not in graph for x in graph[node]):
                done[node] = None
        left = [node for node in waiting if node not in done]
        if len(left) == len(waiting):
            return list(done)
        waiting = left


def is_cyclic(graph: Edges) -> bool:
    return len(_sweep(graph)) < len(graph)


def topological_sort(graph: Edges) -> list[Any]:
    """Each node after all its successors."""
    order = _sweep(graph)
    if len(order) < len(graph):
        raise RuntimeError("Cannot apply topological sort to the graphs with cycles.")
    return order
