"""Convolution, pooling, and normalisation of channels."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from cntk import ops
from cntk._onnx import arithmetic, tensors
from cntk._onnx.arithmetic import Tensor
from cntk._onnx.node import OnnxNode, rule
from cntk._onnx.rules.reduce import standardised
from cntk._onnx.rules.shapes import padded, sliced
from cntk._onnx.tensors import Unsupported, expanded, per_image
from cntk.ops._build import call
from cntk.variables import Constant
from regrad.ops import same_padding

_PADDINGS = ("NOTSET", "VALID", "SAME_UPPER", "SAME_LOWER")


def _per_channel(vector: Tensor, x: Tensor) -> Tensor:
    return expanded(vector, range(1, len(x.shape) - 1))


def _geometry(node: OnnxNode, window: Sequence[int]) -> tuple[list[int], list[int], list[int]]:
    """The strides, the dilations, and the cells that a window spans."""
    strides, gaps = (node.get(key, [1] * len(window)) for key in ("strides", "dilations"))
    return strides, gaps, [(size - 1) * gap + 1 for size, gap in zip(window, gaps, strict=True)]


def _padding(node: OnnxNode, spans: Sequence[int], strides: Sequence[int]) -> dict[str, Any]:
    """CNTK's attributes for a node's padding. They begin with the channel axis."""
    mode, rank = node.choice("auto_pad", *_PADDINGS), len(spans)
    pads, centred = node.get("pads", [0] * 2 * rank), [False] * rank
    pairs = list(zip(pads[:rank], pads[rank:], strict=True))
    for axis, length in enumerate(node.sizes()[2:] if mode.startswith("SAME") else ()):
        span, stride = spans[axis], strides[axis]
        if isinstance(length, int) or stride == 1:
            pair = same_padding(length if isinstance(length, int) else 1, span, stride)
            pairs[axis] = (pair[1], pair[0]) if mode == "SAME_LOWER" else pair
        elif span >= stride and (mode == "SAME_LOWER") == bool(span % 2):
            centred[axis] = True
        else:
            raise Unsupported(f"CNTK cannot pad an axis of free size as {mode} does here")
    low, high = zip((0, 0), *pairs)
    return {"autoPadding": [False, *centred], "lowerPad": low, "upperPad": high}


def _convolved(image: Tensor, kernel: Tensor, strides: Any, gaps: Any, **settings: Any) -> Tensor:
    usual: dict[str, Any] = {
        "transpose": False,
        "outputShape": (0,),
        "groups": 1,
        "maxTempMemSizeInSamples": 0,
    }
    return call(
        *("Convolution", kernel, image),
        strides=(image.shape[0], *strides),
        dilation=(1, *gaps),
        sharing=[True] * len(image.shape),
        sequential=False,
        **usual | settings,
    )


@rule("Conv")
def _convolution(node: OnnxNode) -> Tensor:
    x, kernel = node.operands(0, 1)
    if len(kernel.shape) < len(x.shape):  # the original left out a single filter's axis
        kernel = expanded(kernel, [0])
    strides, gaps, spans = _geometry(node, kernel.shape[2:])
    settings = _padding(node, spans, strides) | {"groups": node.get("group", 1)}
    y = per_image(x, lambda image: _convolved(image, kernel, strides, gaps, **settings))
    return y + _per_channel(node[2], y) if node.has(2) else y


@rule("ConvTranspose")
def _transposed_convolution(node: OnnxNode) -> Tensor:
    x, kernel = node.operands(0, 1)
    rank, groups, mode = len(x.shape) - 2, node.get("group", 1), node.choice("auto_pad", *_PADDINGS)
    strides, gaps, spans = _geometry(node, kernel.shape[2:])
    plain = {"autoPadding": [False], "lowerPad": (0,), "upperPad": (0,), "transpose": True}

    def spread(image: Tensor) -> Tensor:
        size, parts = kernel.shape[0] // groups, []
        for at in range(0, kernel.shape[0], size):
            channels, own = (sliced(whole, 0, at, at + size) for whole in (image, kernel))
            parts.append(_convolved(channels, own, strides, gaps, **plain))
        return ops.splice(*parts, axis=0) if parts[1:] else parts[0]

    pads, extra = node.get("pads", [0] * 2 * rank), node.get("output_padding", [0] * rank)
    lows, highs = pads[:rank], pads[rank:]
    wanted = node.get("output_shape", [None] * rank)[-rank:]
    for axis, length in enumerate(node.sizes()[2:]):
        if wanted[axis] is not None or mode.startswith("SAME"):
            total = spans[axis] - strides[axis] + extra[axis]
            total = total if wanted[axis] is None else length * strides[axis] + total - wanted[axis]
            lows[axis] = (
                0 if isinstance(total, int) and total < 0 else (total + (mode != "SAME_UPPER")) // 2
            )
            highs[axis] = total - lows[axis]
    widths = [0 - n for n in lows] + [more - n for more, n in zip(extra, highs)]
    y = padded(per_image(x, spread), range(2, rank + 2), widths)
    return y + _per_channel(node[2], y) if node.has(2) else y


def _pooled(node: OnnxNode, x: Tensor, average: bool, count_padding: bool) -> Tensor:
    window = node.get("kernel_shape")
    strides, _, spans = _geometry(node, window)
    if spans != window:
        raise Unsupported("CNTK's pooling has no dilation")
    settings = _padding(node, window, strides)
    if node.get("ceil_mode") and not node.get("auto_pad", "").startswith("SAME"):
        # Rounding up is more padding, short of a window that would start behind the data.
        lows, highs = settings["lowerPad"][1:], settings["upperPad"][1:]
        extra = [max(min(s - 1, k - 1 - n), 0) for s, k, n in zip(strides, window, highs)]
        if count_padding:  # those cells do not count, but the padding does
            x, count_padding = padded(x, range(2, len(x.shape)), [*lows, *highs]), False
            settings |= {"lowerPad": (0,), "upperPad": (0, *extra)}
        else:
            settings["upperPad"] = (0, *(n + more for n, more in zip(highs, extra)))

    def pool(image: Tensor) -> Tensor:
        return call(
            *("Pooling", image),
            **settings,
            poolingType=int(average),
            poolingWindowShape=(1, *window),
            strides=(1, *strides),
            ceilOutDim=False,
            includePad=count_padding,
        )

    return per_image(x, pool)


@rule("MaxPool", "AveragePool")
def _pooling(node: OnnxNode) -> Tensor:
    if node.outputs > 1:
        raise Unsupported("CNTK's pooling does not tell where the maxima are")
    return _pooled(node, node[0], node.kind == "AveragePool", bool(node.get("count_include_pad")))


@rule("LpPool")
def _norm_pooling(node: OnnxNode) -> Tensor:
    power, cells = node.get("p", 2), int(np.prod(node.get("kernel_shape")))
    if node.get("ceil_mode"):
        raise Unsupported("it rounds its size up")
    return ops.pow(_pooled(node, ops.pow(ops.abs(node[0]), power), True, True) * cells, 1 / power)


@rule("GlobalAveragePool", "GlobalMaxPool")
def _global_pooling(node: OnnxNode) -> Tensor:
    reduce = ops.reduce_max if node.kind == "GlobalMaxPool" else ops.reduce_mean
    return per_image(node[0], lambda image: reduce(image, list(range(1, len(image.shape)))))


@rule("MaxRoiPool")
def _region_pooling(node: OnnxNode) -> Tensor:
    x, regions = node.operands()
    images = tensors.take(x, ops.reshape(regions[:, 0], -1))
    boxes = ops.reconcile_dynamic_axes(ops.to_batch(regions[:, 1:]), ops.to_batch(images))
    settings = ops.MAX_POOLING, node.get("pooled_shape"), node.get("spatial_scale", 1.0)
    return per_image(
        images, lambda image: ops.squeeze(ops.roipooling(image, boxes, *settings), [0])
    )


@rule("BatchNormalization")
def _batch_normalization(node: OnnxNode) -> Tensor:
    if node.get("training_mode") or node.outputs > 1:
        raise Unsupported("it was exported in training mode")
    statistics = (node.item(index) for index in (3, 4))
    mean, variance = (
        (replace(x, tensor=None, trainable=False) if x.trainable else x).live() for x in statistics
    )

    def normalised(image: Tensor) -> Tensor:
        return ops.batch_normalization(
            *(image, node[1], node[2], mean, variance, bool(node.get("spatial", 1))),
            epsilon=node.get("epsilon", 1e-5),
            # A count of zero would have the first minibatch replace the statistics.
            running_count=Constant(1, dtype=node[1].dtype),
        )

    return per_image(node[0], normalised)


@rule("InstanceNormalization", "GroupNormalization")
def _instance_normalization(node: OnnxNode) -> Tensor:
    x, scale, bias = node.operands()
    groups = ops.reshape(x, (node.get("num_groups", x.shape[1]), -1), 1, 2)
    y = standardised(groups, range(2, len(groups.shape)), node.get("epsilon", 1e-5))[0]
    y = y if scale.shape != x.shape[1:2] else ops.reshape(y, -1, 1, 3)
    y = y * _per_channel(scale, y) + _per_channel(bias, y)
    return y if len(y.shape) == len(x.shape) else ops.reshape(y, -1, 1, 3)


@rule("LRN")
def _response_normalization(node: OnnxNode) -> Tensor:
    size = node.get("size")

    def damped(image: Tensor) -> Tensor:
        squares = padded(image * image, [0], [(size - 1) // 2, size // 2])
        energy = ops.pooling(squares, ops.AVG_POOLING, (size,) + (1,) * (len(image.shape) - 1))
        base = node.get("bias", 1.0) + node.get("alpha", 1e-4) * energy
        return image * arithmetic.power(base, -node.get("beta", 0.75))

    return per_image(node[0], damped)


@rule("ImageScaler")
def _image_scaler(node: OnnxNode) -> Tensor:
    return per_image(
        node[0], lambda x: ops.image_scaler(x, node.get("scale", 1.0), node.get("bias"))
    )


@rule("Crop")
def _crop(node: OnnxNode) -> Tensor:
    left, top, right, bottom = node.get("border")
    ends = [-bottom or 2**31, -right or 2**31]
    if node.get("scale"):
        ends = [top + node.get("scale")[0], left + node.get("scale")[1]]
    return per_image(node[0], lambda x: sliced(sliced(x, 1, top, ends[0]), 2, left, ends[1]))
