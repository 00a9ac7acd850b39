"""The node that calls a native kernel, and the ops after it that the kernel can take over."""

import math
from collections.abc import Callable, Container, Mapping
from typing import Any, NamedTuple

from jax import Array

from regrad import ops
from regrad.graph import Node, Shape
from regrad.xla.kernels import KERNELS

NATIVE = "native"
STAGES = "bias", "addend", "rectify", "gate"  # in the order that a kernel applies them


class Call(NamedTuple):
    function: Callable[..., Array]
    settings: tuple[tuple[str, Any], ...]
    shape: Shape
    named: tuple[str, ...] = ()  # the last operands go by these keywords
    stages: tuple[str, ...] = ()  # those that may still be added
    row: Shape = ()  # the last axes of the result, which a bias covers
    gate: int | None = None  # the operand that a gate must be, if not any will do


def native(
    like: Node,
    function: Callable[..., Array],
    *operands: Node,
    named: Mapping[str, Node] | None = None,
    stages: tuple[str, ...] = (),
    row: Shape = (),
    gate: int | None = None,
    **settings: Any,
) -> Node:
    named = named or {}
    call = Call(function, tuple(settings.items()), like.shape, tuple(named), stages, row, gate)
    return Node(NATIVE, (*operands, *named.values()), {"call": call}, like.type)


def _run(*arrays: Array, call: Call) -> Array:
    own = len(arrays) - len(call.named)
    keywords = dict(zip(call.named, arrays[own:])) | dict(call.settings)
    return call.function(*arrays[:own], **keywords).reshape(call.shape)


KERNELS[NATIVE] = _run


def is_row(x: Node, row: Shape) -> bool:
    """Whether `x` has these last axes, and no others."""
    return bool(row) and x.shape[-len(row) :] == row and math.prod(x.shape) == math.prod(row)


def _is_zero(x: Node) -> bool:
    return x.op == "constant" and x.attributes["value"].tobytes() == bytes(4)


def joined(node: Node, only_here: Container[Node]) -> Node | None:
    """The kernel that gives one of the node's operands, made to do the node's work too."""
    # A kernel that took a later addend would have to wait for it.
    for x in sorted(node.inputs, key=lambda x: -x.serial):
        if x.op != NATIVE or x not in only_here or x.type != node.type:
            continue
        call: Call = x.attributes["call"]
        first, last = node.inputs[0], node.inputs[-1]
        if node.op is ops.relu:
            return _with_stage(x, "rectify")
        if node.op is ops.add and first.dtype == last.dtype:
            other = last if x is first else first
            if is_row(other, call.row):
                return _with_stage(x, "bias", other)
            if other.type == x.type and other.serial < x.serial:
                return _with_stage(x, "addend", other)
        elif node.op is ops.where and first.op is ops.greater and _is_zero(last):
            gate, edge = first.inputs
            allowed = call.gate is None or x.inputs[call.gate] is gate
            if allowed and gate.type == x.type and _is_zero(edge):
                return _with_stage(x, "gate", gate)
    return None


def _with_stage(kernel: Node, stage: str, *operands: Node) -> Node | None:
    call: Call = kernel.attributes["call"]
    if stage not in call.stages:
        return None
    call = call._replace(stages=call.stages[call.stages.index(stage) + 1 :])
    if operands:
        call = call._replace(named=(*call.named, stage))
    else:
        call = call._replace(settings=(*call.settings, (stage, True)))
    return Node(NATIVE, (*kernel.inputs, *operands), {"call": call}, kernel.type)
