"""Convolution and pooling."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from regrad import ops
from regrad.export.onnx.builder import INT64, Builder, Unsupported, Value
from regrad.export.onnx.rules.shape import padded
from regrad.export.onnx.walk import rule
from regrad.export.sizes import Dim, Size
from regrad.ops.convolution import Centred, Trailing
from regrad.runtime import Program

Sizes = Sequence[int]
Padding = Sequence[Any]
_FIXED_SIZES = "Give the image fixed sizes."


def _varies(pair: Any, length: Dim, stride: int) -> bool:
    automatic = isinstance(pair, Centred | Trailing) and isinstance(length, Size) and stride > 1
    if not automatic and any(isinstance(n, Size) for n in pair):
        raise Unsupported("its padding depends on a dynamic size", _FIXED_SIZES)
    return automatic


def _even(pair: Any, length: Dim, span: int, stride: int) -> tuple[int, int]:
    """Equal padding at both ends, as PyTorch has it, where that gives the same windows."""
    low, high = pair
    if isinstance(length, Size) or low < high:
        return low, high
    same = (length + low + high - span) // stride == (length + 2 * low - span) // stride
    return low, low if same else high


def _widths(b: Builder, pair: Any, length: Dim, span: int, stride: int) -> list[Value]:
    """`ops.same_padding`, computed when the model runs."""
    if not _varies(pair, length, stride):
        return [b.value([n]) for n in pair]
    spare = b.Mod(b.Sub(b.value([length]), [1]), [stride])
    total = b.Sub([span - 1], spare)
    if isinstance(pair, Centred):
        low = b.Sub([(span - 1) // 2], b.Div(spare, [2]))
    else:
        total = b.Max(total, [0])
        low = b.Div(total, [2])
    return [low, b.Sub(total, low)]


def _padding(
    b: Builder, x: Value, padding: Padding, spans: Sizes, strides: Sizes, uneven: bool = True
) -> dict[str, Any] | Callable[[Value, float], Value]:
    """Attributes that pad as asked, or else a function that does it with a separate node."""
    axes = list(zip(padding, x.shape[2:], spans, strides))
    # With a window of one cell and a stride of two, the only padding is a crop of an unread cell.
    if all(
        span == 1 and stride <= 2 and isinstance(pair, Centred | Trailing)
        for pair, _, span, stride in axes
    ):
        return {}
    if any([_varies(pair, length, stride) for pair, length, _, stride in axes]):  # noqa: C419
        # Not `auto_pad`, which onnx2torch lacks and OpenCV puts on the wrong side.
        lows, highs = zip(*(_widths(b, *axis) for axis in axes))
        widths = b.Concat([0, 0], *lows, [0, 0], *highs, axis=0)
        return lambda image, fill: b.Pad(image, widths, fill)
    if all(0 <= n < span for pair, span in zip(padding, spans) for n in pair):
        lows, highs = zip(*(_even(*axis) for axis in axes))
        if uneven or lows == highs:
            return {"pads": [*lows, *highs]}
    return lambda image, fill: padded(b, image, [(0, 0), (0, 0), *padding], fill)


def _channels_first(b: Builder, x: Value, last: bool, function: Callable[[Value], Value]) -> Value:
    if not last:
        return function(x)
    result = function(b.transpose(x, [0, x.ndim - 1, *range(1, x.ndim - 1)]))
    return b.Transpose(result, perm=[0, *range(2, x.ndim), 1])


@rule(ops.convolve, single=True)
def _convolve(
    b: Builder,
    x: Value,
    kernel: Value,
    *,
    strides: Sizes,
    padding: Padding,
    dilation: Sizes,
    groups: int = 1,
    channels_last: bool = False,
) -> Value:
    if x.ndim == 2:
        flat = (b.Unsqueeze(part, [2]) for part in (x, kernel))
        return b.Squeeze(b.Conv(*flat, group=groups), [2])
    spans = [(size - 1) * gap + 1 for size, gap in zip(kernel.shape[2:], dilation)]
    settings = {"kernel_shape": kernel.shape[2:], "strides": strides, "dilations": dilation}

    def convolve(image: Value) -> Value:
        pads = _padding(b, image, padding, spans, strides)
        if callable(pads):
            image, pads = pads(image, 0), {}
        return b.Conv(image, kernel, group=groups, **settings, **pads)

    return _channels_first(b, x, channels_last, convolve)


@rule(ops.convolve_transposed, single=True)
def _convolve_transposed(
    b: Builder,
    x: Value,
    kernel: Value,
    *,
    strides: Sizes,
    padding: Padding,
    dilation: Sizes,
    groups: int = 1,
    channels_last: bool = False,
) -> Value:
    if x.ndim == 2 and groups == 1:
        return b.MatMul(x, kernel)
    if any(isinstance(n, Size) for pair in padding for n in pair):
        raise Unsupported("its padding depends on a dynamic size", _FIXED_SIZES)
    settings = {"kernel_shape": kernel.shape[2:], "strides": strides, "dilations": dilation}
    pads = [max(pair[side], 0) for side in (0, 1) for pair in padding]
    margins = [(0, 0), (0, 0), *((max(-low, 0), max(-high, 0)) for low, high in padding)]

    def spread(image: Value) -> Value:
        whole = b.ConvTranspose(image, kernel, pads=pads, group=groups, **settings)
        return padded(b, whole, margins)

    return _channels_first(b, x, channels_last, spread)


def _pooled(
    b: Builder,
    x: Value,
    average: bool,
    window: Sizes,
    strides: Sizes,
    padding: Padding,
    count: bool,
) -> Value:
    shape, plain = b.shape, [tuple(pair) == (0, 0) for pair in padding]
    active = [i for i in range(x.ndim) if (window[i], strides[i], plain[i]) != (1, 1, True)]
    if all(window[i] == x.shape[i] and plain[i] for i in active):
        if active and active == [*range(2, x.ndim)] and average:
            return b.GlobalAveragePool(x)
        return b.reduce("ReduceMean" if average else "ReduceMax", x, active, True) if active else x
    if any(isinstance(n, Size) for n in (*window, *strides)):
        raise Unsupported("its window depends on a dynamic size", _FIXED_SIZES)
    if min(active) >= 2 and x.ndim <= 5:
        return _pool(b, x, average, window[2:], strides[2:], padding[2:], count)
    if len(active) > 3:
        raise Unsupported("it pools more than three axes", "Pool in two steps.")
    rest = [i for i in range(x.ndim) if i not in active]
    lead = [x.shape[i] for i in rest]
    lead = lead if len(lead) == 2 else [math.prod(lead), 1]
    images = b.reshape(b.transpose(x, rest + active), (*lead, *(x.shape[i] for i in active)))
    settings = ([part[i] for i in active] for part in (window, strides, padding))
    result = _pool(b, images, average, *settings, count)  # type: ignore[call-arg, arg-type]
    result = result._replace(shape=(*lead, *(shape[i] for i in active)))
    b.remember(result)
    result = b.reshape(result, [shape[i] for i in rest + active])
    return b.transpose(result, np.argsort(rest + active).tolist())


def _pool(
    b: Builder,
    x: Value,
    average: bool,
    window: Sizes,
    strides: Sizes,
    padding: Padding,
    count: bool,
) -> Value:
    settings = {"kernel_shape": window, "strides": strides}
    # onnx2torch refuses an uneven average, and fills an uneven maximum with zeros.
    pads = _padding(b, x, padding, window, strides, uneven=False)
    if not callable(pads):
        if average:
            return b.AveragePool(x, count_include_pad=int(count), **settings, **pads)
        return b.MaxPool(x, **settings, **pads)
    if not average:
        return b.MaxPool(pads(x, -np.inf), **settings)
    total = b.AveragePool(pads(x, 0), **settings)
    if count:
        return total
    if not any(isinstance(n, Size) for n in x.shape[2:]):
        image = ops.full(shape=x.shape[2:], value=1, dtype=x.dtype)
        geometry = {"window": tuple(window), "strides": tuple(strides), "padding": tuple(padding)}
        (share,) = Program([], [ops.average_pool(image, **geometry)])()
        return b.Div(total, np.maximum(share, x.dtype.type(1 / math.prod(window)))[None, None])
    ones = b.Expand(b.value(1, x.dtype), [1, 1, *x.shape[2:]])
    return b.Div(total, b.Max(b.AveragePool(pads(ones, 0), **settings), 1 / math.prod(window)))


@rule(ops.max_pool)
def _max_pool(b: Builder, x: Value, *, window: Sizes, strides: Sizes, padding: Padding) -> Value:
    return _pooled(b, x, False, window, strides, padding, False)


@rule(ops.average_pool, single=True)
def _average_pool(
    b: Builder,
    x: Value,
    *,
    window: Sizes,
    strides: Sizes,
    padding: Padding,
    count_padding: bool = True,
) -> Value:
    return _pooled(b, x, True, window, strides, padding, count_padding)


@rule(ops.max_unpool, single=True)
def _max_unpool(
    b: Builder, pooled: Value, x: Value, *, window: Sizes, strides: Sizes, padding: Padding
) -> Value:
    # Axes before the first pooled one become the batch and one channel, as MaxPool wants them.
    first = next((i for i in range(x.ndim) if (window[i], strides[i]) != (1, 1)), x.ndim - 1)
    images = b.reshape(x, (math.prod(x.shape[:first]), 1, *x.shape[first:]))
    pads = _padding(b, images, padding[first:], window[first:], strides[first:])
    if callable(pads) or images.ndim > 5:
        raise Unsupported("its windows skip part of the image", "Use strides within the window.")
    settings = {"kernel_shape": window[first:], "strides": strides[first:], **pads}
    winners = b.node("MaxPool", [images], [x.dtype, INT64], **settings)[1]
    empty = b.Expand(b.value(0, x.dtype), [math.prod(x.shape)])
    filled = b.ScatterElements(empty, b.Reshape(winners, [-1]), b.Reshape(pooled, [-1]))
    return b.reshape(filled._replace(shape=(math.prod(x.shape),)), x.shape)


@rule(ops.region_max_pool, single=True)
def _region_max_pool(
    b: Builder, images: Value, boxes: Value, *, grid: Sizes, scale: float
) -> Value:
    batch, count = boxes.shape[:2]
    owners = b.Expand(b.positions(batch, 2, boxes.dtype), [1, count, 1])
    regions = b.Reshape(b.Concat(owners, boxes, axis=2), [-1, 5])
    found = b.MaxRoiPool(images, regions, pooled_shape=grid, spatial_scale=float(scale))
    return b.reshape(found._replace(shape=(batch * count, *b.shape[2:])), b.shape)
