"""cuDNN's recurrent stacks, spelled out with ordinary primitives."""

import math
from collections.abc import Callable
from typing import Any

from cntk._base.axes import stored_axis
from cntk._base.types import Shape, VariableType
from cntk._graph import edit
from cntk._graph.infer import infer_new
from cntk._graph.primitive import Primitive
from cntk._graph.shapes import GATES
from cntk.axis import END, Axis
from cntk.variables import Constant, Kind, Variable


def _op(op: str, *operands: Variable, **attributes: Any) -> Variable:
    return infer_new(Primitive(op, operands, attributes)).outputs[0]


def _reshaped(x: Variable, shape: Shape) -> Variable:
    return _op("Reshape", x, newShape=shape, beginAxis=Axis(0), endAxis=END)


def _part(x: Variable, start: int, size: int) -> Variable:
    ends = {"beginIndex": start, "endIndex": start + size, "sliceStrides": 1}
    return _op("Slice", x, axis=stored_axis(0), **ends)


def _affine(x: Variable, matrix: Variable, bias: Variable) -> Variable:
    return _op("Plus", _op("TransposeTimes", x, matrix, outputRank=1), bias)


def _mixed(a: Variable, x: Variable, b: Variable, y: Variable) -> Variable:
    return _op("Plus", _op("ElementTimes", a, x), _op("ElementTimes", b, y))


def expand(p: Primitive, piece: Callable[[int, Shape, str], Variable] | None = None) -> Primitive:
    """An equivalent of an OptimizedRNNStack. `piece(start, shape, name)` gives part of the weights.

    The weights hold an input and a recurrent matrix for each layer and direction, and after all of
    those, two bias vectors for each.
    """
    x, weights = p.inputs
    hidden, kind = p.attributes["hiddenSize"], p.attributes["recurrentOp"]
    ways, rows = 1 + p.attributes["bidirectional"], GATES[kind] * hidden
    widths = [x.shape[0]] + [hidden * ways] * (p.attributes["numLayers"] - 1)
    flat = _reshaped(weights, (-1,))
    cursors = {"matrix": 0, "bias": ways * rows * sum(width + hidden for width in widths)}

    def take(shape: Shape, name: str) -> Variable:
        section, size = "matrix" if len(shape) > 1 else "bias", math.prod(shape)
        start = cursors[section]
        cursors[section] += size
        return piece(start, shape, name) if piece else _reshaped(_part(flat, start, size), shape)

    for width in widths:
        directions = []
        for delay in ("PastValue", "FutureValue")[:ways]:
            w, h = take((rows, width), "W"), take((rows, hidden), "H")
            from_input = _affine(x, w, take((rows,), "b"))
            directions.append(_recur(kind, from_input, h, take((rows,), "b1"), delay))
        x = _op("Splice", *directions, axis=stored_axis(-1)) if ways > 1 else directions[0]
    return infer_new(Primitive("NoOp", [x], name=p.name))


def _recur(
    kind: str, from_input: Variable, matrix: Variable, bias: Variable, delay: str
) -> Variable:
    hidden, dtype = matrix.shape[1], from_input.dtype
    like = VariableType((hidden,), dtype, from_input.dynamic_axes)
    later = [Variable._make(Kind.Placeholder, like) for _ in range(1 + (kind == "lstm"))]
    h, *cell = (_op(delay, x, Constant(0, dtype=dtype), offset=1) for x in later)
    from_state = _affine(h, matrix, bias)

    def gates(x: Variable) -> list[Variable]:
        return [_part(x, i * hidden, hidden) for i in range(GATES[kind])]

    if kind == "lstm":
        enter, forget, candidate, leave = gates(_op("Plus", from_input, from_state))
        enter, forget, leave = (_op("StableSigmoid", x) for x in (enter, forget, leave))
        c = _mixed(forget, cell[0], enter, _op("Tanh", candidate))
        states = [_op("ElementTimes", leave, _op("Tanh", c)), c]
    elif kind == "gru":
        (*first, n1), (*second, n2) = gates(from_input), gates(from_state)
        reset, keep = (_op("StableSigmoid", _op("Plus", *pair)) for pair in zip(first, second))
        candidate = _op("Tanh", _op("Plus", n1, _op("ElementTimes", reset, n2)))
        states = [_mixed(_op("Minus", Constant(1, dtype=dtype), keep), candidate, keep, h)]
    else:
        states = [_op("Tanh" if kind == "rnnTanh" else "ReLU", _op("Plus", from_input, from_state))]
    edit.substitute(Primitive("Combine", states), dict(zip(later, states)))
    return states[0]
