"""Standard recurrences as LSTM, GRU and RNN nodes."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from regrad.export.onnx.builder import Builder, Value
from regrad.export.onnx.walk import rule

PACKED = "packed_recurrent"  # `ops.recurrent` with ONNX's W, R, B and P for weights
# By the number of gates, where ONNX's are among the engine's.
_ORDERS = {4: [0, 3, 1, 2], 3: [1, 0, 2], 1: [0]}
_PEEPHOLES = [0, 2, 1]


def laid_out(weights: Sequence[Any]) -> list[Any]:
    """W, R, B and perhaps P, from the arrays that `ops.recurrent` takes."""
    rows, size = weights[1].shape
    w, r, first, second, *peepholes = (
        x.reshape(-1, size, *x.shape[1:])[order].reshape(1, *x.shape)
        for x, order in zip(weights, [_ORDERS[rows // size]] * 4 + [_PEEPHOLES])
    )
    return [w, r, np.hstack([first, second]), *peepholes]


@rule(PACKED)
def _recurrent(
    b: Builder, x: Value, *operands: Value, kind: str, reverse: bool, given: Sequence[str]
) -> list[Value]:
    named, (family, _, detail) = dict(zip(given, operands)), kind.partition("_")
    if "lengths" in named:
        named["lengths"] = b.cast(named["lengths"], np.int32)
    named |= {name: b.Unsqueeze(named[name], [0]) for name in ("hidden", "cell") if name in named}
    inputs = [x, *map(named.get, ("W", "R", "B", "lengths", "hidden", "cell", "P"))]
    while inputs[-1] is None:
        inputs.pop()
    settings = {"hidden_size": b.shape[-1], "direction": "reverse" if reverse else "forward"}
    if family == "rnn":
        settings["activations"] = [detail.title()]
    elif family == "gru":
        settings["linear_before_reset"] = int(not detail)
    every, *last = b.node(family.upper(), inputs, [x.dtype] * len(b.results), **settings)
    return [b.Squeeze(every, [1]), *(b.Squeeze(state, [0]) for state in last)]
