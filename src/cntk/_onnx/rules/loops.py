"""Loops, which become recurrences, and branches."""

import inspect
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from cntk import ops
from cntk._onnx import tensors
from cntk._onnx.arithmetic import Tensor, require, typed
from cntk._onnx.node import Item, OnnxNode, rule
from cntk._onnx.rules.elementwise import ACTIVATIONS
from cntk._onnx.tensors import Unsupported, expanded, flipped, moved
from cntk.variables import Constant

Cell = Callable[[list[Tensor], Tensor], list[Tensor]]
_USUAL = {"RNN": ["Tanh"], "GRU": ["Sigmoid", "Tanh"], "LSTM": ["Sigmoid", "Tanh", "Tanh"]}


@rule("If")
def _branch(node: OnnxNode) -> list[Item]:
    taken = "then_branch" if np.ravel(node.known(0)).item() else "else_branch"
    return node.subgraph(node.get(taken), [])


@rule("Scan")
def _scan(node: OnnxNode) -> list[Item]:
    if node.opset < 9:
        raise Unsupported("it has the batched form of opset 8")
    items = [node.item(index) for index in range(len(node.inputs))]
    states, results = len(items) - node.get("num_scan_inputs"), list[Item]()

    def settings(side: str, count: int) -> Any:
        return zip(*(node.get(f"scan_{side}_{key}", [0] * count) for key in ("axes", "directions")))

    def step(state: list[Tensor], slices: list[Tensor]) -> tuple[list[Tensor], list[Tensor]]:
        given = [Item(item.dtype, x) for item, x in zip(items, state + slices)]
        results.extend(node.subgraph(node.get("body"), given))
        return [x.live() for x in results[:states]], [x.live() for x in results[states:]]

    inputs = [
        flipped(moved(x.live(), axis, 0)) if backwards else moved(x.live(), axis, 0)
        for x, (axis, backwards) in zip(items[states:], settings("input", len(items) - states))
    ]
    last, stacked = tensors.scan(step, [x.live() for x in items[:states]], inputs)
    for x, (axis, backwards) in zip(stacked, settings("output", len(stacked))):
        last.append(moved(flipped(x) if backwards else x, 0, axis))
    return [Item(item.dtype, x) for item, x in zip(results, last)]


def _activations(node: OnnxNode, ways: int) -> list[Callable[[Tensor], Tensor]]:
    numbers = {key: list(node.get(f"activation_{key}", ())) for key in ("alpha", "beta")}

    def bound(index: int, name: str) -> Callable[[Tensor], Tensor]:
        if name not in ACTIVATIONS:
            raise Unsupported(f"it has the activation {name!r}")
        function, limit = ACTIVATIONS[name], node.get("clip")
        if node.kind == "LSTM" and index % 3 == 2:  # only the gates are clipped, not the cell
            limit = None
        takes = inspect.signature(function).parameters
        settings = {key: left.pop(0) for key, left in numbers.items() if left and key in takes}
        return lambda x: function(ops.clip(x, -limit, limit) if limit else x, **settings)

    return [bound(*pair) for pair in enumerate(node.get("activations", _USUAL[node.kind] * ways))]


def _pieces(x: Tensor, count: int) -> list[Tensor]:
    size = x.shape[-1] // count
    return [ops.slice(x, -1, i * size, (i + 1) * size) for i in range(count)]


def _cell(
    node: OnnxNode, matrix: Tensor, bias: Tensor, peepholes: Any, acts: Sequence[Any]
) -> Cell:
    def plain(state: list[Tensor], x: Tensor) -> list[Tensor]:
        return [acts[0](x + ops.times_transpose(state[0], matrix) + bias)]

    def gated(state: list[Tensor], x: Tensor) -> list[Tensor]:
        h, given = state[0], _pieces(x, 3)
        own = _pieces(ops.times_transpose(h, matrix) + bias, 3)
        keep, reset = (acts[0](given[i] + own[i]) for i in (0, 1))
        if node.get("linear_before_reset"):
            recurrent = reset * own[2]
        else:
            last = 2 * h.shape[-1]
            recurrent = ops.times_transpose(reset * h, matrix[last:]) + bias[last:]
        return [(1 - keep) * acts[1](given[2] + recurrent) + keep * h]

    def long_term(state: list[Tensor], x: Tensor) -> list[Tensor]:
        h, c = state
        enter, leave, forget, new = _pieces(x + ops.times_transpose(h, matrix) + bias, 4)
        if peepholes:
            enter, forget = enter + peepholes[0] * c, forget + peepholes[2] * c
        enter = acts[0](enter)
        c = (1 - enter if node.get("input_forget") else acts[0](forget)) * c + enter * acts[1](new)
        return [acts[0](leave + peepholes[1] * c if peepholes else leave) * acts[2](c), c]

    return {"RNN": plain, "GRU": gated, "LSTM": long_term}[node.kind]


def _run(cell: Cell, initial: list[Tensor], inputs: list[Tensor]) -> tuple[list[Tensor], Tensor]:
    """A second input flags the steps that lie inside their sequence."""

    def step(state: list[Tensor], slices: list[Tensor]) -> tuple[list[Tensor], list[Tensor]]:
        new = cell(state, slices[0])
        if len(slices) == 1:
            return new, new[:1]
        kept = [ops.element_select(slices[1], *pair) for pair in zip(new, state)]
        return kept, [ops.element_select(slices[1], new[0], 0)]

    last, (outputs,) = tensors.scan(step, initial, inputs)
    return last, outputs


@rule(*_USUAL)
def _recurrent(node: OnnxNode) -> list[Tensor]:
    batch_first = node.choice("layout", 0, 1)
    direction = node.choice("direction", "forward", "reverse", "bidirectional")
    x = ops.swapaxes(node[0]) if batch_first else node[0]
    steps, batch = node.sizes()[1::-1] if batch_first else node.sizes()[:2]
    ways, rows, hidden = node[2].shape
    acts, each = _activations(node, ways), len(_USUAL[node.kind])
    live = []
    if node.has(4):
        lengths = typed(node[4], np.float64)
        fits = ops.equal(lengths, ops.clip(lengths, 0, tensors.count(steps)))
        lengths = require(lengths, fits, f"In {node.title}, a length is outside the steps")
        inside = ops.less(expanded(tensors.positions(steps), [1]), lengths)
        live = [typed(expanded(inside, [2]), x.dtype)]

    def part(index: int, way: int, axis: int = 0) -> Tensor:
        return ops.squeeze(ops.slice(node[index], axis, way, way + 1), [axis])

    found = []
    for way in range(ways):
        biases = _pieces(part(3, way), 2) if node.has(3) else [Constant(0, rows, x.dtype)] * 2
        peepholes = _pieces(part(7, way), 3) if node.has(7) else None
        given = ops.times_transpose(x, part(1, way))
        if node.kind == "RNN":  # in the order of the specification, and of `RNNStep`
            bias = biases[0] + biases[1]
        else:
            given, bias = given + biases[0], biases[1]
        cell = _cell(node, part(2, way), bias, peepholes, acts[way * each :])
        zeros = tensors.broadcast(Constant(0, hidden, x.dtype), [batch, hidden])
        initial = [
            part(index, way, batch_first) if node.has(index) else zeros
            for index in ((5, 6) if node.kind == "LSTM" else (5,))
        ]
        order: Any = flipped if way or direction == "reverse" else lambda steps: steps
        inputs = [given, *live]
        last, outputs = _run(cell, initial, list(map(order, inputs)))
        found.append([expanded(order(outputs), [1]), *(expanded(y, [0]) for y in last)])
    outputs, *last = (
        ops.splice(*parts, axis=int(index == 0)) if ways > 1 else parts[0]
        for index, parts in enumerate(zip(*found))
    )
    if batch_first:
        return [moved(outputs, 2, 0), *map(ops.swapaxes, last)]
    return [outputs, *last]
