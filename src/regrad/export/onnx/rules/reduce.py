"""Reductions, and the functions that normalise along axes."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from regrad import ops
from regrad.export.onnx.builder import Builder, Value
from regrad.export.onnx.walk import rule
from regrad.graph import Op

Axes = Sequence[int]
_REDUCTIONS = {
    ops.reduce_sum: "ReduceSum",
    ops.reduce_mean: "ReduceMean",
    ops.reduce_max: "ReduceMax",
    ops.reduce_min: "ReduceMin",
    ops.reduce_all: "ReduceMin",
    ops.reduce_prod: "ReduceProd",
    ops.log_sum_exp: "ReduceLogSumExp",
}


def _register(which: Op, kind: str) -> None:
    @rule(which, single=which is ops.reduce_prod)
    def reduction(b: Builder, x: Value, *, axes: Axes, keepdims: bool = False) -> Value:
        if which is ops.reduce_mean and x.dtype.kind != "f":
            x = b.cast(x, b.results[0].dtype)
        x = b.cast(x, np.int32) if x.dtype == bool else x
        return b.reduce(kind, x, axes, keepdims) if axes else x


for _pair in _REDUCTIONS.items():
    _register(*_pair)


def _joined(b: Builder, x: Value, axes: Axes) -> tuple[Value, list[int]]:
    """These axes as one at the end, and the order into which all axes were put for that."""
    axes = sorted(axis % x.ndim for axis in axes)
    rest = [axis for axis in range(x.ndim) if axis not in axes]
    shape = (*(x.shape[axis] for axis in rest), math.prod(x.shape[axis] for axis in axes))
    return b.reshape(b.transpose(x, rest + axes), shape), rest + axes


def _position(which: Op, kind: str) -> None:
    @rule(which)
    def position(b: Builder, x: Value, *, axes: Axes, keepdims: bool = False) -> Value:
        x = b.cast(x, np.int32) if x.dtype == bool else x
        if len(axes) == 1:
            return getattr(b, kind)(x, axis=axes[0], keepdims=int(keepdims))
        found = getattr(b, kind)(_joined(b, x, axes)[0], axis=-1, keepdims=0)
        return b.Unsqueeze(found, axes) if keepdims and axes else found


def _normalizer(which: Op, kind: str) -> None:
    @rule(which)
    def normalizer(b: Builder, x: Value, *, axes: Axes) -> Value:
        if len(axes) == 1:
            return getattr(b, kind)(x, axis=axes[0])
        flat, order = _joined(b, x, axes)
        result = getattr(b, kind)(flat, axis=-1)._replace(shape=flat.shape)
        result = b.reshape(result, [x.shape[axis] for axis in order])
        return b.transpose(result, np.argsort(order).tolist())


_position(ops.argmax, "ArgMax")
_position(ops.argmin, "ArgMin")
_normalizer(ops.softmax, "Softmax")
_normalizer(ops.log_softmax, "LogSoftmax")


@rule(ops.cumulative_sum)
def _cumulative_sum(b: Builder, x: Value, *, axis: int) -> Value:
    return b.CumSum(x, np.array(axis))


@rule(ops.normalize)
def _normalize(b: Builder, x: Value, *vectors: Value, axis: int, epsilon: float) -> Value:
    wide = np.result_type(x.dtype, vectors[0].dtype)
    x, *others = (b.cast(part, wide) for part in (x, *vectors))
    x = b.reshape(x, (1, *x.shape)) if x.ndim == 1 else x
    order: list[Any] = list(range(x.ndim))
    if len(b.shape) > 1:
        order[1], order[axis] = order[axis], order[1]
    y = b.BatchNormalization(b.transpose(x, order), *others, epsilon=float(epsilon))
    return b.reshape(b.transpose(y, order)._replace(shape=x.shape), b.shape)
