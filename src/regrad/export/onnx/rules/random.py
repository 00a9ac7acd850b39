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


@rule(ops.dropout)
def _dropout(
    b: Builder,
    x: Value,
    stream: Value,
    rate: Value,
    *,
    shared: tuple[int, ...] = (),
    order: tuple[int, ...] | None = None,
    rescale: bool = True,
) -> Value:
    shape = tuple(1 if axis in shared else n for axis, n in enumerate(x.shape))
    noise = _draw(b, stream, kind="uniform", shape=shape, dtype=np.float32)
    kept = b.Div(x, b.cast(b.Sub(1, rate), x.dtype)) if rescale else x
    return b.Where(b.Less(noise, b.cast(rate, np.float32)), 0, kept)
