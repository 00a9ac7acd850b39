"""One graph out of its builds at several sizes."""

from __future__ import annotations

import operator
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from regrad import ops
from regrad.graph import Graph, Node, Op, Source, Type, explain


@dataclass(frozen=True)
class Size:
    """A number that depends on the input's sizes, given by its value in each build."""

    values: tuple[int, ...]

    def _with(self, other: Dim, function: Callable[[int, int], int]) -> Dim:
        others = other.values if isinstance(other, Size) else (other,) * len(self.values)
        return size_of(list(map(function, self.values, others)))

    def __add__(self, other: Dim) -> Dim:
        return self._with(other, operator.add)

    def __sub__(self, other: Dim) -> Dim:
        return self._with(other, operator.sub)

    def __rsub__(self, other: Dim) -> Dim:
        return self._with(other, lambda a, b: b - a)

    def __mul__(self, other: Dim) -> Dim:
        return self._with(other, operator.mul)

    __radd__, __rmul__ = __add__, __mul__


Dim = int | Size


def size_of(values: Sequence[int]) -> Dim:
    return int(values[0]) if len(set(values)) == 1 else Size(tuple(map(int, values)))


@dataclass(eq=False)
class Step:
    """A node whose types and attributes may hold a `Size`, and a `Body` in place of a graph."""

    op: Op | str
    inputs: list[Step]
    attributes: dict[str, Any]
    types: list[Type]
    source: Source | None


@dataclass(eq=False)
class Body:
    parameters: list[Step]
    steps: list[Step]
    outputs: list[Step]


def _unsteady(node: Node) -> NotImplementedError:
    problem = f"{node.op} depends on a dynamic size in a way that an export cannot follow."
    return NotImplementedError(explain(problem, node.source, fix="Give the inputs fixed sizes."))


def _merged(values: Sequence[Any], node: Node) -> Any:
    first = values[0]
    if isinstance(first, Graph):
        return merge(values)
    if isinstance(first, tuple):
        if any(len(x) != len(first) for x in values):
            raise _unsteady(node)
        parts = [_merged(column, node) for column in zip(*values)]
        return tuple.__new__(type(first), parts)
    if node.op is ops.checked and isinstance(first, str):  # a message may name a size
        words = zip(*(text.split(" ") for text in values))
        return " ".join(word[0] if len(set(word)) == 1 else "N" for word in words)
    if isinstance(first, np.ndarray):
        if all(x.shape == first.shape and x.tobytes() == first.tobytes() for x in values):
            return first
        if first.ndim == 1 and first.dtype.kind == "i" and len(set(map(np.shape, values))) == 1:
            return tuple(map(size_of, zip(*values)))  # part of a shape
    elif all(x is first or x == first for x in values):
        return first
    if all(np.ndim(x) == 0 and np.asarray(x).dtype.kind in "iuf" and x % 1 == 0 for x in values):
        return size_of([int(x) for x in values])
    raise _unsteady(node)


def merge(graphs: Sequence[Graph]) -> Body:
    """Lay graphs of one structure over each other."""
    steps: dict[Node, Step] = {}
    lists = [(*graph.parameters, *graph.nodes) for graph in graphs]
    for nodes in zip(*lists):
        first = nodes[0]
        inputs = [steps[x] for x in first.inputs]
        if any(x.op != first.op or [steps[y] for y in x.inputs] != inputs for x in nodes):
            raise _unsteady(first)
        attributes = {
            key: _merged([x.attributes[key] for x in nodes], first) for key in first.attributes
        }
        types = [tuple(x.type) if isinstance(x.type, list) else (x.type,) for x in nodes]
        step = Step(first.op, inputs, attributes, list(_merged(types, first)), first.source)
        steps.update(dict.fromkeys(nodes, step))
    graph = graphs[0]
    if len(set(map(len, lists))) > 1:
        raise _unsteady(graph.outputs[0])
    return Body(
        *([steps[x] for x in part] for part in (graph.parameters, graph.nodes, graph.outputs))
    )
