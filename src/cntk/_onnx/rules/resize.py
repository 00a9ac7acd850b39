"""Resizing. Sizes and places are worked out in float32, as onnxruntime and PyTorch do."""

from typing import Any

import numpy as np

from cntk import ops
from cntk._onnx import tensors
from cntk._onnx.arithmetic import Tensor, divide, typed
from cntk._onnx.node import OnnxNode, rule
from cntk._onnx.tensors import Dim, Size, Unsupported, expanded
from cntk.variables import Constant

_PLACINGS = ("half_pixel", "pytorch_half_pixel", "asymmetric", "align_corners")
_ROUNDINGS = ("round_prefer_floor", "round_prefer_ceil", "floor", "ceil")


def _modern(node: OnnxNode) -> bool:
    return node.kind == "Resize" and node.opset >= 11


def _sources(node: OnnxNode, old: Size, new: Size, scale: float | None) -> Any:
    """Where on the old axis each new element lies: an array if the sizes are fixed."""
    if isinstance(old, int) and isinstance(new, int):
        over: Any = np.divide
        targets, before, after = np.arange(new, dtype="f4"), np.float32(old), np.float32(new)
        several: Any = np.float32(new > 1)
    else:
        over, parts = divide, (tensors.positions(new), tensors.scalar(old), tensors.scalar(new))
        targets, before, after = (typed(x, np.float32) for x in parts)
        several = ops.greater(after, 1)
    mode = node.choice("coordinate_transformation_mode", *_PLACINGS) if _modern(node) else ""
    ratio = over(after, before) if scale is None else scale
    if mode == "align_corners":
        return over(targets * (before - 1), after - several)
    if "half_pixel" not in mode:
        return over(targets, ratio)
    at = over(targets + 0.5, ratio) - 0.5
    return at * several if mode == "pytorch_half_pixel" else at


def _resized(node: OnnxNode, x: Tensor, axis: int, old: Size, new: Size, scale: Any) -> Tensor:
    at = _sources(node, old, new, scale)
    fixed = isinstance(at, np.ndarray)
    lib: Any = np if fixed else ops
    last = old - 1 if isinstance(old, int) else typed(old.count - 1, np.float32)
    at = lib.clip(at, 0, last)

    def picked(places: Any) -> Tensor:
        return tensors.take(x, Constant(places, dtype=np.float32) if fixed else places, axis)

    below, above = lib.floor(at), lib.ceil(at)
    if node.get("mode", "nearest") == "nearest":
        older = "ceil" if scale is not None and scale < 1 else "floor"
        way = node.choice("nearest_mode", *_ROUNDINGS) if _modern(node) else older
        rounded = lib.ceil(at - 0.5), lib.floor(at + 0.5), below, above
        return picked(rounded[_ROUNDINGS.index(way)])
    share = Constant(at - below, dtype=x.dtype) if fixed else typed(at - below, x.dtype)
    share = expanded(share, range(1, len(x.shape) - axis))
    return picked(below) * (1 - share) + picked(above) * share


@rule("Resize", "Upsample")
def _resize(node: OnnxNode) -> Tensor:
    if node.choice("mode", "nearest", "linear", "bilinear") != "nearest" and node.item(0).whole:
        raise Unsupported("ONNX does not say how it rounds the integers that it interpolates")
    x, sizes = node[0], node.sizes()
    axes = [axis % len(sizes) for axis in node.get("axes", range(len(sizes)))]
    scales = node.known(2 if _modern(node) else 1, "scales")
    if node.kind == "Upsample" and node.opset < 7 and not scales:
        scales = [1, 1, node.get("height_scale"), node.get("width_scale")]
    for place, axis in enumerate(axes):
        old, scale = sizes[axis], scales[place] if scales else None
        if scale is None:
            new = node.amounts(3)[place]
        elif isinstance(old, int):
            new = int(np.float32(old) * np.float32(scale))
        else:
            new = Dim(ops.floor(typed(old.count, np.float32) * scale))
        if new == 0:
            raise Unsupported("CNTK has no empty tensors")
        if not (scale == 1 if scales else tensors.same(old, new)):
            x = _resized(node, x, axis, old, new, scale)
    return x
