"""Loops and gradients: the nodes whose meaning is another part of the graph."""

from collections.abc import Callable, Hashable, Sequence
from typing import Any

import numpy as np

from regrad.graph import (
    Graph,
    GraphError,
    Node,
    Type,
    ancestors,
    argument,
    dependents,
    explain,
    items,
    user_line,
)
from regrad.ops.indexing import take
from regrad.ops.shape import concatenate, reshape

Step = Callable[[list[Node], list[Node]], tuple[Sequence[Node], Sequence[Node]]]


def _refuse(problem: str, nodes: Sequence[Node], fix: str) -> GraphError:
    found = [(f"{x.name or x.op} is {x.type}", x.source) for x in nodes]
    return GraphError(explain(problem, user_line(), found, fix))


class _Before:
    """The nodes made before a given one."""

    def __init__(self, node: Node) -> None:
        self.serial = node.serial

    def __contains__(self, node: object) -> bool:
        return isinstance(node, Node) and node.serial < self.serial


def scan(
    step: Step, initial: Sequence[Node], sequences: Sequence[Node], *, reverse: bool = False
) -> tuple[list[Node], list[Node]]:
    """Run `step(state, slices) -> (state, outputs)` along the first axis of the sequences.

    Returns the last state and the stacked outputs. `step` may use any outer node, and whatever it
    computes from outer nodes alone is moved out of the loop.
    """
    if len({x.shape[:1] for x in sequences}) != 1 or not sequences[0].shape:
        raise _refuse("scan needs one length.", sequences, "Pass sequences of equal length.")
    state = [argument(x.shape, x.dtype) for x in initial]
    slices = [argument(x.shape[1:], x.dtype) for x in sequences]
    new_state, outputs = step(state, slices)
    if [x.type for x in new_state] != [x.type for x in state]:
        fix = "Return a state with the shapes and types of the initial one."
        raise _refuse("The state of a scan changes its type.", [*initial, *new_state], fix)
    own, results = state + slices, [*new_state, *outputs]
    inside = dependents(ancestors(results, _Before(own[0])), set(own))
    used = [x for node in inside for x in node.inputs] + results
    captured = list(dict.fromkeys(x for x in used if x not in inside and x.op != "constant"))
    length = sequences[0].shape[0]
    types = [x.single for x in initial] + [Type((length, *x.shape), x.dtype) for x in outputs]
    attributes = {
        "body": Graph(own + captured, results),
        "states": len(state),
        "sequences": len(slices),
        "reverse": reverse,
    }
    found = items(Node("scan", (*initial, *sequences, *captured), attributes, types))
    return found[: len(state)], found[len(state) :]


def grad(
    targets: Sequence[Node], wrt: Sequence[Node], seeds: Sequence[Node] | None = None
) -> list[Node]:
    """The gradient of the sum of `targets * seeds` for each node of `wrt`. Seeds default to one.

    `wrt` may hold intermediate nodes, and the results can be differentiated again.
    """
    if wrong := [x for x in (*targets, *wrt) if not np.issubdtype(x.dtype, np.floating)]:
        raise _refuse("Only floats have gradients.", wrong, "Cast these values to a float type.")
    if seeds is not None and [x.type for x in seeds] != [x.type for x in targets]:
        fix = "Give each target a seed of its own shape and type."
        raise _refuse("The seeds do not match the targets.", [*targets, *seeds], fix)
    attributes = {"targets": len(targets), "seeds": len(seeds or ())}
    return items(
        Node("grad", (*targets, *(seeds or ()), *wrt), attributes, [x.single for x in wrt])
    )


def row_grad(
    targets: Sequence[Node], wrt: Sequence[Node], seeds: Sequence[Node] | None = None
) -> list[Node | tuple[Node, Node]]:
    """Like `grad`, but a table that is only read through `take` gets (indices, rows).

    The indices may repeat, and those past the end of the table stand for nothing.
    """
    users: dict[Node, list[Node]] = {x: [] for x in wrt}
    for node in ancestors(targets):
        for x in node.inputs:
            if x in users:
                users[x].append(node)
    lookups = {
        x: nodes
        for x, nodes in users.items()
        if nodes and x not in targets and all(node.op is take for node in nodes)
    }
    stand_ins = [node for x in wrt for node in lookups.get(x, [x])]
    found = dict(zip(stand_ins, grad(targets, stand_ins, seeds)))

    def rows(table: Node) -> tuple[Node, Node]:
        indices = [reshape(node.inputs[1], shape=(-1,)) for node in lookups[table]]
        parts = [reshape(found[node], shape=(-1, *table.shape[1:])) for node in lookups[table]]
        return concatenate(*indices, axis=0), concatenate(*parts, axis=0)

    return [rows(x) if x in lookups else found[x] for x in wrt]


def transform(
    function: Callable[..., Sequence[Any]],
    inputs: Sequence[Node],
    outputs: Sequence[Node],
    operands: Sequence[Node],
    types: Sequence[Type],
    **settings: Hashable,
) -> list[Node]:
    """The results of the JAX function `function(f, *operands, **settings)`, of the given types.

    `f` computes `outputs` with its arguments in the place of `inputs`, which may be any nodes.
    This is how a solver evaluates and differentiates part of a graph as often as it likes.
    """
    own = set(inputs)
    inside = dependents([*inputs, *ancestors(outputs, own)], own)
    used = [x for node in inside if node not in own for x in node.inputs] + list(outputs)
    captured = list(dict.fromkeys(x for x in used if x not in inside and x.op != "constant"))
    attributes = {
        "function": function,
        "body": Graph([*inputs, *captured], outputs),
        "count": len(operands),
        "settings": tuple(settings.items()),
    }
    return items(Node("transform", (*operands, *captured), attributes, list(types)))
