"""Updating many small parameters as one vector.

A rule such as Adam's takes a dozen calls of NumPy for each parameter, and on a small one the calls
cost more than the arithmetic. Each element still goes through the same steps.
"""

import math
from collections import Counter
from collections.abc import Hashable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from regrad.direct import cost
from regrad.direct.code import Value
from regrad.direct.writer import Writer
from regrad.graph import Node, Op, Type, argument, expansion, identical, is_open

_LARGEST, _MOST = 2**12, 2**15  # elements of one array, and of a vector that stays in the cache


class Joined(NamedTuple):
    """Parameters of a graph that are also given end to end, as `old`, and replaced by `new`."""

    parameters: tuple[Node, ...]
    old: Value
    new: Value


def write_joined(
    w: Writer,
    nodes: Sequence[Node],
    outputs: Sequence[Node],
    values: dict[Node, Any],
    replacing: Mapping[Node, Node],
) -> list[Joined]:
    """Write the nodes into `values`, but for the outputs that become part of a vector.

    `replacing` has the parameter that an output is the next value of.
    """
    uses = Counter([*outputs, *(x for node in nodes for x in node.inputs)])
    picks: dict[Node, dict[int, Node]] = {}
    for x in replacing:
        if x.op == "item" and uses[x] == 1:
            picks.setdefault(x.inputs[0], {})[x.attributes["index"]] = x
    rules = {x: y for x, y in picks.items() if uses[x] == len(y) and _can_join(x, len(y))}
    late = {*rules, *(y for results in rules.values() for y in results.values())}
    w.write([x for x in nodes if x not in late], (), values)

    groups: dict[Hashable, list[Node]] = {}
    for node in rules:
        operands = (x.dtype if x.shape else values[x] for x in node.inputs)
        groups.setdefault((node.op, *operands, *node.attributes.items()), []).append(node)
    joined = []
    for members in (portion for group in groups.values() for portion in _portions(group)):
        results = [[rules[x][index] for x in members] for index in range(len(rules[members[0]]))]
        if members[1:]:
            joined += _join(w, members, [tuple(replacing[y] for y in x) for x in results], values)
        else:
            w.write([*members, *(y for (y,) in results)], (), values)
    return joined


def _shape(node: Node) -> tuple[int, ...]:
    assert isinstance(node.type, list)
    return node.type[0].shape


def _can_join(node: Node, stored: int) -> bool:
    """Whether the op works element by element on small arrays, and all its results are stored."""
    assert isinstance(node.type, list)
    if not (isinstance(node.op, Op) and node.op.composite and stored == len(node.type)):
        return False
    shape, arrays = _shape(node), [*(x.single for x in node.inputs if x.shape), *node.type]
    if not shape or is_open(shape) or not 0 < math.prod(shape) <= _LARGEST:
        return False
    return all(identical(x.shape, shape) for x in arrays) and all(
        x.op.elementwise if isinstance(x.op, Op) else x.op == "constant" and not x.shape
        for x in expansion(node).nodes
    )


def _portions(group: list[Node]) -> Iterator[list[Node]]:
    members, size = list[Node](), 0
    for node in group:
        if size > _MOST:
            yield members
            members, size = [], 0
        members.append(node)
        size += math.prod(_shape(node))
    yield members


def _join(
    w: Writer, members: list[Node], states: list[tuple[Node, ...]], values: dict[Node, Any]
) -> list[Joined]:
    shape = (sum(math.prod(_shape(x)) for x in members),)
    vectors = {state: w.value(shape, state[0].dtype) for state in states}
    operands = []
    for column in zip(*(x.inputs for x in members)):
        parts = [values[x] for x in column]
        if column in vectors or not parts[0].shape:
            operands.append(vectors.get(column, parts[0]))
        else:
            source, work = f"end_to_end({', '.join(map(str, parts))})", cost.fused(shape)
            operands.append(w.let(Type(shape, parts[0].dtype), source, *parts, work=work))
    rule = members[0]
    assert isinstance(rule.op, Op)
    whole = rule.op(*(argument(x.shape, x.dtype) for x in operands), **rule.attributes)
    return list(map(Joined, states, vectors.values(), w.inline(expansion(whole), operands)))
