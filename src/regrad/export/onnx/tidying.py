"""Plainer forms of what some tools stumble over. They change no value."""

from collections.abc import Sequence
from typing import TypeGuard

import numpy as np

from regrad import ops
from regrad.export.sizes import Body, Step
from regrad.graph import Node, Op, constant, rewrite
from regrad.runtime import Program

_REDUCTIONS = (ops.reduce_sum, ops.reduce_mean, ops.reduce_max, ops.reduce_min)
_LONGEST = 12  # operators between a reduction and the return of its axes


def _is_arithmetic(op: Op | str) -> TypeGuard[Op]:
    return isinstance(op, Op) and op.elementwise and op is not ops.label


def keeping_axes(outputs: Sequence[Node]) -> list[Node]:
    """A reduction keeps the axes that would be put back later. OpenCV 4 has no vectors."""

    def kept(x: Node, axes: tuple[int, ...], depth: int) -> Node | None:
        if x.op in _REDUCTIONS and not x.attributes.get("keepdims"):
            if sorted(x.attributes["axes"]) == sorted(axes):
                return x.op(x.inputs[0], axes=axes, keepdims=True)
        elif _is_arithmetic(x.op) and depth:
            wide = [y for y in x.inputs if y.ndim]
            if len(wide) == 1 and (inner := kept(wide[0], axes, depth - 1)):
                return x.op(*(inner if y.ndim else y for y in x.inputs), **x.attributes)
        return None

    def rule(node: Node, inputs: list[Node]) -> Node:
        found = node.op is ops.expand_dims and kept(inputs[0], node.attributes["axes"], _LONGEST)
        return found or node.with_inputs(inputs)

    return rewrite(outputs, rule)


def fold_numbers(body: Body) -> None:
    """Work out the arithmetic on single numbers that hold at every size."""

    def is_number(x: Step) -> bool:
        value = x.attributes.get("value")
        return x.op == "constant" and isinstance(value, np.ndarray) and value.size == 1

    for step in body.steps:
        if "body" in step.attributes:
            fold_numbers(step.attributes["body"])
        if _is_arithmetic(step.op) and all(map(is_number, step.inputs)):
            numbers = (constant(x.attributes["value"]) for x in step.inputs)
            (value,) = Program([], [step.op(*numbers, **step.attributes)])()
            step.op, step.inputs, step.attributes = "constant", [], {"value": np.asarray(value)}
