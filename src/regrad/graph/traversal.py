"""Walks over a graph. None of them recurses, so depth is no limit."""

from collections.abc import Callable, Container, Iterable, Sequence
from operator import attrgetter

from regrad.graph.node import Node


def ancestors(outputs: Iterable[Node], known: Container[Node] = ()) -> list[Node]:
    """The outputs and all they need, inputs first. The walk leaves out and stops at `known`."""
    found: set[Node] = set()
    pending = list(outputs)
    while pending:
        node = pending.pop()
        if node not in found and node not in known:
            found.add(node)
            pending.extend(node.inputs)
    return sorted(found, key=attrgetter("serial"))


def dependents(order: Iterable[Node], sources: Container[Node]) -> dict[Node, None]:
    """Those of the ordered nodes that are sources or depend on one, as an ordered set."""
    found: dict[Node, None] = {}
    for node in order:
        if node in sources or any(x in found for x in node.inputs):
            found[node] = None
    return found


def rewrite(outputs: Sequence[Node], rule: Callable[[Node, list[Node]], Node]) -> list[Node]:
    """Rebuild a graph. `rule` gets each old node with its new inputs, and returns its stand-in."""
    new: dict[Node, Node] = {}
    for node in ancestors(outputs):
        new[node] = rule(node, [new[x] for x in node.inputs])
    return [new[node] for node in outputs]
