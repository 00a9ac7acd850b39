"""Graphs with explicit parameters: loop bodies and whole programs."""

import functools
import hashlib
from collections.abc import Container, Hashable, Iterator, Sequence

from regrad.graph.listing import lines
from regrad.graph.node import Node
from regrad.graph.traversal import ancestors


class Graph:
    """A function from `parameters` to `outputs`. Two graphs that compute alike are equal.

    Any nodes can serve as parameters. The graph is cut there, and keeps nothing behind them alive.
    A list of nodes serves as one parameter.
    """

    def __init__(self, parameters: Sequence[Node | list[Node]], outputs: Sequence[Node]) -> None:
        groups = [x if isinstance(x, list) else [x] for x in parameters]
        self.parameters = tuple(
            x if x.op == "argument" else Node("argument", (), {}, x.single, x.name, x.source)
            for x, *_ in groups
        )
        new = {x: parameter for group, parameter in zip(groups, self.parameters) for x in group}
        nodes: list[Node] = []
        for node in ancestors(outputs, new):
            if node.op in ("argument", "read"):
                raise ValueError(f"{node!r}, made at {node.source}, is not among the arguments.")
            new[node] = node.with_inputs([new[x] for x in node.inputs])
            nodes.append(new[node])
        self.nodes = tuple(nodes)
        self.outputs = tuple(new[x] for x in outputs)

    @functools.cached_property
    def _key(self) -> tuple[object, ...]:
        return self.outline(())

    def outline(self, blank: Container[Node]) -> tuple[object, ...]:
        """A key that graphs share if they differ only in the values of the `blank` constants."""
        place = {node: index for index, node in enumerate((*self.parameters, *self.nodes))}
        steps = [
            x.type if x in blank else (x.op, tuple([place[y] for y in x.inputs]), _settings(x))
            for x in self.nodes
        ]
        return tuple(x.type for x in self.parameters), *steps, tuple(place[x] for x in self.outputs)

    @functools.cached_property
    def _hash(self) -> int:
        return hash(self._key)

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
        return self is other or (isinstance(other, Graph) and self._key == other._key)


def _settings(node: Node) -> Hashable:
    if node.op == "constant":
        return node.shape, node.dtype, node.attributes["value"].tobytes()
    return tuple(node.attributes.items())
