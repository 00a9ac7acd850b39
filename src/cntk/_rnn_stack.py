"""cuDNN's recurrent stacks, spelled out with ordinary operators."""

import math
from collections.abc import Callable
from typing import Any

from cntk import ops
from cntk._graph.primitive import Primitive
from cntk._graph.shapes import GATES
from cntk.ops.functions import Function
from cntk.variables import Variable


def expand(
    p: Primitive, piece: Callable[[int, tuple[int, ...], str], Any] | None = None
) -> Function:
    """An equivalent of an OptimizedRNNStack. `piece(start, shape, name)` gives part of the weights.

    The weights hold an input and a recurrent matrix for each layer and direction, and after all of
    those, two bias vectors for each.
    """
    x: Any
    x, weights = p.inputs
    hidden, kind = p.attributes["hiddenSize"], p.attributes["recurrentOp"]
    ways, rows = 1 + p.attributes["bidirectional"], GATES[kind] * hidden
    widths = [x.shape[0]] + [hidden * ways] * (p.attributes["numLayers"] - 1)
    flat = ops.reshape(weights, -1)
    cursors = {"matrix": 0, "bias": ways * rows * sum(width + hidden for width in widths)}

    def take(shape: tuple[int, ...], name: str) -> Any:
        section = "matrix" if len(shape) > 1 else "bias"
        start = cursors[section]
        cursors[section] += math.prod(shape)
        if piece:
            return piece(start, shape, name)
        return ops.reshape(ops.slice(flat, 0, start, cursors[section]), shape)

    for width in widths:
        directions = []
        for backwards in range(ways):
            w, h = take((rows, width), "W"), take((rows, hidden), "H")
            from_input = ops.times_transpose(x, w) + take((rows,), "b")
            directions.append(_recur(kind, from_input, h, take((rows,), "b1"), hidden, backwards))
        x = ops.splice(*directions)
    return ops.alias(x, p.name)


def _recur(
    kind: str, from_input: Function, matrix: Any, bias: Any, hidden: int, backwards: int
) -> Function:
    later: list[Variable] = [
        ops.placeholder(hidden, from_input.dynamic_axes) for _ in range(1 + (kind == "lstm"))
    ]
    h, *cell = (ops.sequence.delay(x, time_step=-1 if backwards else 1) for x in later)
    from_state = ops.times_transpose(h, matrix) + bias

    def gates(x: Function) -> list[Function]:
        return [ops.slice(x, 0, i * hidden, (i + 1) * hidden) for i in range(GATES[kind])]

    if kind == "lstm":
        enter, forget, candidate, leave = gates(from_input + from_state)
        c = ops.sigmoid(forget) * cell[0] + ops.sigmoid(enter) * ops.tanh(candidate)
        states = [ops.sigmoid(leave) * ops.tanh(c), c]
    elif kind == "gru":
        (r1, z1, n1), (r2, z2, n2) = gates(from_input), gates(from_state)
        keep = ops.sigmoid(z1 + z2)
        states = [(1 - keep) * ops.tanh(n1 + ops.sigmoid(r1 + r2) * n2) + keep * h]
    else:
        states = [(ops.tanh if kind == "rnnTanh" else ops.relu)(from_input + from_state)]
    return states[0].replace_placeholders(dict(zip(later, states)))
