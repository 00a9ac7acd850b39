"""Pooling layers."""

from typing import Any

from cntk import ops
from cntk._base.types import UNKNOWN_SHAPE, as_shape
from cntk.default_options import default_override_or
from cntk.layers._shared import options, per_axis
from cntk.ops.functions import BlockFunction, Function


def _window(filter_shape: Any, strides: Any, pad: Any) -> tuple[Any, ...]:
    window = as_shape(filter_shape)
    return window, per_axis(strides, len(window), "strides"), per_axis(pad, len(window), "pad")


def _pooling(op_name: str, kind: int, window: tuple[Any, ...], name: str) -> Function:
    return BlockFunction(op_name, name)(lambda x: ops.pooling(x, kind, *window))


def MaxPooling(
    filter_shape: Any, strides: Any = 1, pad: Any = default_override_or(False), name: str = ""
) -> Function:
    """The maximum of each window over the last axes.

    >>> C.layers.MaxPooling((2, 2), strides=2)(C.input_variable((3, 8, 8))).shape
    (3, 4, 4)
    """
    window = _window(filter_shape, strides, *options(MaxPooling, pad=pad))
    return _pooling("MaxPooling", ops.MAX_POOLING, window, name)


def AveragePooling(
    filter_shape: Any, strides: Any = 1, pad: Any = default_override_or(False), name: str = ""
) -> Function:
    """The mean of each window over the last axes. Padding does not count."""
    window = _window(filter_shape, strides, *options(AveragePooling, pad=pad))
    return _pooling("AveragePooling", ops.AVG_POOLING, window, name)


def GlobalMaxPooling(name: str = "") -> Function:
    """The maximum of each channel. The other axes keep size 1."""
    return _pooling("GlobalMaxPooling", ops.MAX_POOLING, (UNKNOWN_SHAPE,), name)


def GlobalAveragePooling(name: str = "") -> Function:
    """The mean of each channel. The other axes keep size 1."""
    return _pooling("GlobalAveragePooling", ops.AVG_POOLING, (UNKNOWN_SHAPE,), name)


def MaxUnpooling(filter_shape: Any, strides: Any = 1, pad: Any = False, name: str = "") -> Function:
    """A function `(x, y)` that puts pooled values `x` back where `y` has its maxima."""
    window = _window(filter_shape, strides, pad)
    return BlockFunction("MaxUnpooling", name)(
        lambda x, y: ops.unpooling(x, y, ops.MAX_UNPOOLING, *window)
    )
