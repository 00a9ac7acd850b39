"""Graphs with explicit parameters: loop bodies and whole programs."""

import functools
import hashlib
from collections.abc import Hashable, Iterator, Sequence

from regrad.graph.listing import lines
from regrad.graph.node import Node, argument
from regrad.graph.traversal import ancestors


class Graph:
    """A function from `parameters` to `outputs`. Two graphs that compute alike are equal.

    Any nodes can serve as parameters. The graph is cut there, and keeps nothing behind them alive.
    """

    def __init__(self, parameters: Sequence[Node], outputs: Sequence[Node]) -> None:
        self.parameters = tuple(argument(x.shape, x.dtype, x.name) for x in parameters)
        new = dict(zip(parameters, self.parameters))
        place = {node: index for index, node in enumerate(parameters)}
        steps: list[Hashable] = [tuple(x.type for x in parameters)]
        nodes: list[Node] = []
        for node in ancestors(outputs, new):
            if node.op in ("argument", "read"):
                raise ValueError(f"{node!r}, made at {node.source}, is not among the arguments.")
            new[node] = node.with_inputs([new[x] for x in node.inputs])
            place[node] = len(parameters) + len(nodes)
            nodes.append(new[node])
            steps.append((node.op, tuple(place[x] for x in node.inputs), _settings(node)))
        self.nodes = tuple(nodes)
        self.outputs = tuple(new[x] for x in outputs)
        self._key = (tuple(steps), tuple(place[x] for x in outputs))
        self._hash = hash(self._key)

    def __str__(self) -> str:
        """A line for each node, with its name, scope and source."""
        return "\n".join(lines(self, origins=True))

    @functools.cached_property
    def digest(self) -> str:
        """A hash of what is computed, without names, scopes or sources.

        It is the same in every process, unless the graph calls back into a Python object.
        """
        return hashlib.sha256("\n".join(lines(self, origins=False)).encode()).hexdigest()

    def walk(self) -> Iterator[Node]:
        """The nodes, and those of the bodies within them."""
        for node in self.nodes:
            yield node
            if "body" in node.attributes:
                yield from node.attributes["body"].walk()

    def __hash__(self) -> int:
        return self._hash

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Graph) and self._key == other._key


def _settings(node: Node) -> Hashable:
    if node.op == "constant":
        return node.shape, node.dtype, node.attributes["value"].tobytes()
    return tuple(node.attributes.items())
