"""Random draws. The runtime chooses the numbers, so the stream is not exported."""

from typing import Any

import numpy as np

from regrad import ops
from regrad.export.onnx.builder import Builder, Value
from regrad.export.onnx.rules.shape import broadcast
from regrad.export.onnx.walk import rule
from regrad.export.sizes import Dim


@rule(ops.substream)
def _substream(b: Builder, stream: Value, index: Value) -> Value:
    return stream


@rule(ops.draw)
def _draw(b: Builder, stream: Value, *, kind: str, shape: tuple[Dim, ...], dtype: Any) -> Value:
    like = broadcast(b, b.value(0, np.promote_types(dtype, np.float32)), shape=shape)
    if kind == "normal":
        return b.RandomNormalLike(like)
    noise = b.RandomUniformLike(like)
    return noise if kind == "uniform" else b.Neg(b.Log(b.Neg(b.Log(b.Max(noise, 1e-30)))))
