"""What the body of a loop computes, as sums of products, however its front end spelled it.

Brackets are multiplied out, and slices, transposes and axes of size 1 are seen through. So
`h + z * (n - h)` and `(1 - z) * h + z * n` read the same.
"""

from __future__ import annotations

import math
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from regrad import ops
from regrad.graph import Node, Op, identical, is_open

# For each axis "time", "reversed time", "batch" or "feature", and "" if its size is 1.
Roles = tuple[str, ...]
Term = frozenset["Factor"]
Formula = frozenset[tuple[Term, float]]

_MOST_VISITS, _DEEPEST, _MOST_TERMS = 5000, 100, 64  # far above any standard cell's
_SAME_ORDER = (ops.reshape, ops.expand_dims)


class Unusual(Exception):
    """The loop is not a standard one."""


def need(condition: object) -> None:
    if not condition:
        raise Unusual


@dataclass(frozen=True)
class State:
    index: int


@dataclass(frozen=True)
class Vector:
    """Weights from `start` on, or one number for all features if that is None."""

    node: Node
    start: int | None
    in_loop: bool


@dataclass(frozen=True)
class Matrix:
    """The columns from `start` on, once the axes of `node` are in `order` and make (in, out)."""

    node: Node
    order: tuple[int, ...]
    rows: int
    start: int


@dataclass(frozen=True)
class Projection:
    """A sequence from outside the loop, times a matrix. Its axes without a role are summed."""

    source: Node
    roles: Roles
    matrix: Matrix


@dataclass(frozen=True)
class Product:
    of: Formula
    matrix: Matrix


@dataclass(frozen=True)
class Activation:
    op: Op
    of: Formula


Factor = State | Vector | Projection | Product | Activation


def formula(terms: Iterable[tuple[Term, float]]) -> Formula:
    totals: dict[Term, float] = {}
    for term, factor in terms:
        totals[term] = totals.get(term, 0) + factor
    need(len(totals) <= _MOST_TERMS)
    return frozenset(pair for pair in totals.items() if pair[1])


def alone(*factors: Factor) -> Formula:
    return formula([(frozenset(factors), 1)])


def negated(x: Formula) -> Formula:
    return formula((term, -factor) for term, factor in x)


def plus(*parts: Formula) -> Formula:
    return formula(pair for x in parts for pair in x)


def times(x: Formula, y: Formula) -> Formula:
    need(all(a.isdisjoint(b) for a, _ in x for b, _ in y))
    return formula((a | b, j * k) for a, j in x for b, k in y)


def long_sizes(shape: Iterable[int]) -> tuple[int, ...]:
    return tuple(n for n in shape if not identical(n, 1))


def fitted(roles: Iterable[str], x: Node) -> Roles:
    """These roles, in their order, for the axes of `x` that are longer than 1."""
    left = [role for role in roles if role]
    need(len(left) == len(long_sizes(x.shape)))
    return tuple("" if identical(n, 1) else left.pop(0) for n in x.shape)


def _broadcast(roles: Roles, x: Node) -> Roles:
    pairs = zip(roles[len(roles) - x.ndim :], x.shape)
    return tuple("" if identical(n, 1) else role for role, n in pairs)


def _keeps_elements(node: Node) -> bool:
    if node.op in (*_SAME_ORDER, ops.slice_axis, ops.label):
        return identical(long_sizes(node.shape), long_sizes(node.inputs[0].shape))
    return False


def uniform_value(node: Node) -> float | None:
    """The number that fills a constant, if there is one."""
    while node.op in (*_SAME_ORDER, ops.broadcast, ops.transpose, ops.cast, ops.label):
        if node.op is ops.cast and node.dtype.kind != "f":
            return None
        node = node.inputs[0]
    if node.op not in ("constant", ops.full) or is_open(node.attributes["value"]):
        return None
    values = np.unique(node.attributes["value"])
    return float(values[0]) if len(values) == 1 else None


class Reader:
    """Reads the values in a scan's body. `data` holds the outer nodes that are not weights."""

    def __init__(self, scan: Node, data: dict[Node, None], folding: bool) -> None:
        self.scan, self.data, self.folding = scan, data, folding
        self.body, self.states = scan.attributes["body"], scan.attributes["states"]
        self.own = self.states + scan.attributes["sequences"]
        self.places = {x: index for index, x in enumerate(self.body.parameters)}
        self.inner = {x for x in self.body.nodes if x.op != "constant"}
        self.lengths: Node | None = None
        self.live = True  # whether the step that is read lies within its sequence
        self._visits = 0

    def whole(self, node: Node) -> Formula:
        """A value of the shape (batch, features), with any axes of size 1."""
        roles = self.roles(node)
        size = node.shape[roles.index("feature")] if "feature" in roles else 1
        return self._read(node, roles, 0, size, 0, True)

    @property
    def batch(self) -> int:
        return math.prod(self.scan.inputs[0].shape[:-1])

    def roles(self, node: Node) -> Roles:
        sizes = self.batch, self.scan.inputs[0].shape[-1]
        need(identical(long_sizes(node.shape), long_sizes(sizes)))
        pairs = zip(("batch", "feature"), sizes)
        return fitted((role for role, n in pairs if not identical(n, 1)), node)

    def _weights(self, node: Node) -> Node | None:
        """The outer node that holds this value, if it is the same for all data."""
        if self.places.get(node, -1) >= self.own:
            node = self.scan.inputs[self.places[node]]
        return None if node in self.data or node in self.inner or node in self.places else node

    def _read(
        self, node: Node, roles: Roles, start: int, size: int, depth: int, in_loop: bool
    ) -> Formula:
        """`size` features from `start` on."""
        self._visits += 1
        need(self._visits < _MOST_VISITS and depth < _DEEPEST)
        need(node.dtype == self.scan.inputs[0].dtype)

        def read(x: Node, roles: Roles, start: int = start, size: int = size) -> Formula:
            return self._read(x, roles, start, size, depth + 1, node in self.inner)

        def operand(index: int) -> Formula:
            return read(node.inputs[index], _broadcast(roles, node.inputs[index]))

        weights, along = self._weights(node), "feature" in roles
        if weights and (number := uniform_value(weights)) is not None:
            return formula([(frozenset(), number)])
        if weights and {*roles} <= {"", "feature"}:
            return alone(Vector(weights, start if along else None, in_loop))
        if node in self.places:
            index = self.places[node]
            if index < self.states:
                need(roles == self.roles(node) and identical(size, node.shape[-1]))
                return alone(State(index))
            need(index < self.own)
            outer = self.scan.inputs[index]
            time = "" if identical(outer.shape[0], 1) else "time"
            return read(outer, (time, *roles))
        if _keeps_elements(node):
            return read(node.inputs[0], fitted(roles, node.inputs[0]))
        if node.op is ops.broadcast or (node.op is ops.clip_gradient and self.folding):
            return operand(0)
        if node.op is ops.transpose:
            order = [axis % node.ndim for axis in node.attributes["order"]]
            return read(node.inputs[0], tuple(roles[order.index(i)] for i in range(node.ndim)))
        if node.op is ops.flip and roles[node.attributes["axis"]] == "time":
            return read(node.inputs[0], tuple("reversed time" if x == "time" else x for x in roles))
        if node.op in (ops.slice_axis, "item", ops.concatenate):
            x, axis, offset = self._piece(node, roles, start, size)
            need(roles[axis] == "feature" or not (along or roles[axis]))
            need(along or identical(size, 1))
            role = "" if identical(x.shape[axis], 1) else "feature"
            return read(x, (*roles[:axis], role, *roles[axis + 1 :]), start + offset)
        if node.op is ops.add:
            return plus(operand(0), operand(1))
        if node.op is ops.contract:
            x, axes, matrix = self._product(node, roles, start)
            need(along or identical(size, 1))
            if node not in self.inner:
                return alone(Projection(x, axes, matrix))
            need(len(long_sizes(n for n, role in zip(x.shape, axes) if not role)) <= 1)
            axes = tuple(r or ("" if identical(n, 1) else "feature") for r, n in zip(axes, x.shape))
            return alone(Product(read(x, axes, 0, matrix.rows), matrix))
        need(node in self.inner)
        if node.op is ops.subtract:
            return plus(operand(0), negated(operand(1)))
        if node.op is ops.negative:
            return negated(operand(0))
        if node.op is ops.multiply:
            return times(operand(0), operand(1))
        if node.op in (ops.sigmoid, ops.tanh, ops.relu):
            return alone(Activation(node.op, operand(0)))
        if node.op is ops.maximum and not operand(1):
            return alone(Activation(ops.relu, operand(0)))
        need(node.op is ops.where)
        self._note_mask(node.inputs[0], _broadcast(roles, node.inputs[0]))
        return operand(1 if self.live else 2)

    def _piece(self, node: Node, roles: Roles, start: int, size: int) -> tuple[Node, int, int]:
        """The node that has these features too, their axis, and how much later they come there."""
        source, settings = node.inputs[0], node.attributes
        if node.op is ops.slice_axis:
            need(settings.get("step", 1) == 1)
            return source, settings["axis"] % node.ndim, settings["start"]
        if node.op == "item":
            need(source.op is ops.split)
            axis, edges = source.attributes["axis"], source.attributes["edges"]
            return source.inputs[0], axis % node.ndim, edges[settings["index"]]
        axis, edge = settings["axis"] % node.ndim, 0
        need(roles[axis] == "feature")
        for part in node.inputs:
            if edge <= start and start + size <= edge + part.shape[axis]:
                return part, axis, -edge
            edge += part.shape[axis]
        raise Unusual

    def _product(self, node: Node, roles: Roles, start: int) -> tuple[Node, Roles, Matrix]:
        (left, right), count = node.inputs, node.attributes["count"]
        need(not node.attributes.get("batch"))
        split, summed = left.ndim - count, ("",) * count
        if weights := self._weights(right):
            x, axes, free = left, roles[:split] + summed, roles[split:]
            order = tuple(range(right.ndim))
        else:
            x, axes, free = right, summed + roles[split:], roles[:split]
            weights, order = self._weights(left), (*range(split, left.ndim), *range(split))
        need(weights and {*free} <= {"", "feature"} and "feature" not in axes)
        assert weights is not None
        need(x.dtype == weights.dtype == node.dtype)
        return x, axes, Matrix(weights, order, math.prod(right.shape[:count]), start)

    def _note_mask(self, flag: Node, roles: Roles) -> None:
        while _keeps_elements(flag):
            flag = flag.inputs[0]
        need({*roles} <= {"", "batch"} and self.states <= self.places.get(flag, -1) < self.own)
        mask = self.scan.inputs[self.places[flag]]
        need(mask.op is ops.length_mask and self.lengths in (None, mask.inputs[0]))
        self.lengths = mask.inputs[0]
