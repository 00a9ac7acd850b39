"""Operators that make values, or move their elements."""

import itertools
import math
from typing import Any

import numpy as np

from cntk import ops
from cntk._onnx import tensors
from cntk._onnx.arithmetic import LIMIT, Tensor, divide, modulo, proxy, require, typed
from cntk._onnx.node import INT64, Item, OnnxNode, numpy_type, rule
from cntk._onnx.tensors import Dim, Size, Unsupported, count, expanded, flipped, reshaped, scalar

_FAR = 2**31 - 1  # exporters write this or more for the end of an axis


@rule("Constant")
def _constant(node: OnnxNode) -> Item:
    (key,) = node.attributes
    array = np.asarray(node.get(key), np.float32 if "float" in key else None)
    if array.dtype.kind not in "iubfV":
        raise Unsupported("it is not a dense array of numbers")
    return Item(array.dtype, array=array)


def _sizes_item(sizes: Any) -> Item:
    symbolic = any(isinstance(n, Dim) for n in np.ravel(np.array(sizes, object)))
    return Item(INT64, array=np.array(sizes, object if symbolic else np.int64))


@rule("Shape")
def _shape(node: OnnxNode) -> Item:
    return _sizes_item(node.sizes()[node.get("start") : node.get("end")])


@rule("Size")
def _size(node: OnnxNode) -> Item:
    return _sizes_item(math.prod(node.sizes()))


@rule("ConstantOfShape", "ConstantLike")
def _filled(node: OnnxNode) -> Item:
    if node.kind == "ConstantLike":
        return Item(node.item(0).dtype, ops.zeros_like(node[0]) + node.get("value", 0.0))
    array = node.get("value", np.float32(0)).reshape(())
    value = Item(array.dtype, array=np.asarray(array))
    if value.oversized:
        raise Unsupported("its value is 2**53 or more")
    return Item(value.dtype, tensors.broadcast(value.live(), node.amounts(0)))


@rule("Range")
def _range(node: OnnxNode) -> Tensor:
    start, stop, step = node.operands()
    size: Size
    if node.item(0).whole and node.amounts(2) == [1]:
        size = node.amounts(1)[0] - node.amounts(0)[0]
    else:
        size = Dim(ops.ceil(divide(typed(stop - start, np.float64), typed(step, np.float64))))
    return typed(tensors.positions(size), start.dtype) * step + start


@rule("Expand")
def _expand(node: OnnxNode) -> Tensor:
    return tensors.broadcast(node[0], node.amounts(1))


@rule("Reshape")
def _reshape(node: OnnxNode) -> Tensor:
    have, want = node.sizes(), node.amounts(1, "shape")
    if node.get("allowzero") and 0 in want:
        raise Unsupported("CNTK has no empty tensors")
    return reshaped(node[0], have, [have[i] if n == 0 else n for i, n in enumerate(want)])


@rule("Flatten")
def _flatten(node: OnnxNode) -> Tensor:
    have, axis = node.sizes(), node.get("axis", 1)
    axis += len(have) * (axis < 0)
    if not 0 <= axis <= len(have):
        raise ValueError(f"there is no axis {node.get('axis')}")
    x = reshaped(node[0], have, [*have[:axis], -1])
    return x if axis == 1 else ops.reshape(x, -1 if axis else 1, 0, axis)


@rule("Squeeze")
def _squeeze(node: OnnxNode) -> Tensor:
    x, axes, sizes = node[0], node.known(1, "axes"), node.sizes()
    if not axes:
        axes = [i for i, n in enumerate(sizes) if n == 1]
        problem = f"A free axis has size 1, so {node.title} would drop it, but ranks are fixed"
        for size in (n for n in sizes if isinstance(n, Dim)):
            x = require(x, ops.not_equal(size.count, 1), problem)
    return ops.squeeze(x, axes) if axes else x


@rule("Unsqueeze")
def _unsqueeze(node: OnnxNode) -> Tensor:
    return expanded(node[0], np.ravel(node.known(1, "axes")).tolist())


@rule("Transpose")
def _transpose(node: OnnxNode) -> Tensor:
    return tensors.transposed(node[0], node.get("perm", range(len(node[0].shape))[::-1]))


@rule("Concat")
def _concat(node: OnnxNode) -> Tensor:
    parts = node.operands(*filter(node.has, range(len(node.inputs))))
    return ops.splice(*parts, axis=node.get("axis", 1)) if parts[1:] else parts[0]


@rule("Tile")
def _tile(node: OnnxNode) -> Tensor:
    x = node[0]
    for axis, times in enumerate(node.amounts(1)):
        if times != 1:
            copies = tensors.broadcast(expanded(x, [axis]), [times] + [1] * (len(x.shape) - axis))
            x = ops.reshape(copies, -1, axis, axis + 2)
    return x


def sliced(x: Tensor, axis: int, start: Size, stop: Size, step: int = 1) -> Tensor:
    """Python's slice. On a free axis it goes forwards, and fixed bounds must lie in the data."""
    length = x.shape[axis]
    if isinstance(start, Dim) or isinstance(stop, Dim):
        if step != 1:
            raise Unsupported("it has both a stride and computed bounds")
        total = count(tensors.sizes_of(x)[axis])
        first, last = (
            ops.clip(n + ops.less(n, 0) * total, 0, total) for n in map(scalar, (start, stop))
        )
        return tensors.take(x, tensors.positions(Dim(last - first)) + first, axis)
    if length >= 0:
        picked = range(length)[start:stop:step]
        if not picked:
            raise Unsupported("CNTK has no empty tensors")
        begin, end = min(picked[0], picked[-1]), max(picked[0], picked[-1]) + 1
    elif stop == 0 or stop <= -_FAR or start >= _FAR:
        raise Unsupported("CNTK has no empty tensors")
    else:
        begin, end = start * (start > -_FAR), stop * (stop < _FAR)
    return (
        x
        if (begin, step) == (0, 1) and end in (0, length)
        else ops.slice(x, axis, begin, end, step)
    )


@rule("Slice", "DynamicSlice")
def _slice(node: OnnxNode) -> Tensor:
    x, starts, stops = node[0], node.amounts(1, "starts"), node.amounts(2, "ends")
    axes, steps = node.known(3, "axes", range(len(starts))), node.known(4, "", [1] * len(starts))
    for axis, start, stop, step in zip(axes, starts, stops, steps, strict=True):
        if x.shape[axis] < 0 and isinstance(start, int) and isinstance(stop, int):
            if step < 0:
                x, start, stop, step = flipped(x, axis), ~start, ~stop, -step
            if (-_FAR < start < -1 or 0 < stop < _FAR) and stop not in (0, start + 1):
                bounds = {
                    "beginIndex": max(start, -_FAR),
                    "endIndex": max(stop, -_FAR) * (stop < _FAR),
                }
                cut = proxy("Slice", tensors.moved(x, axis, 0), **bounds)  # they may lie outside
                x, start, stop = tensors.moved(cut, 0, axis), 0, _FAR
        x = sliced(x, axis, start, stop, step)
    return x


@rule("Split")
def _split(node: OnnxNode) -> list[Tensor]:
    axis = node.get("axis", 0)
    sizes, length = node.known(1, "split"), node.sizes()[axis]
    if sizes is None:
        sizes = [(length + node.outputs - 1) // node.outputs] * node.outputs
    ends = np.cumsum(np.array([0, *sizes], object)).tolist()
    return [sliced(node[0], axis, start, stop) for start, stop in itertools.pairwise(ends)]


def _padded_axis(x: Tensor, axis: int, low: Size, high: Size, mode: str, value: Any) -> Tensor:
    if isinstance(low, int) and isinstance(high, int):  # cropping comes first
        x = sliced(x, axis, max(-low, 0), high if high < 0 else _FAR)
        low, high = max(low, 0), max(high, 0)
    length = tensors.sizes_of(x)[axis]
    computed = isinstance(low, Dim) or isinstance(high, Dim)
    wide = any(isinstance(n, int) and 0 <= x.shape[axis] <= n for n in (low, high))
    if computed or mode in ("edge", "wrap") or (wide and mode == "reflect"):
        places, last = tensors.positions(length + low + high) - count(low), scalar(length - 1)
        if mode == "wrap":
            places = modulo(places, count(length))
        elif mode == "reflect":
            places = last - ops.abs(last - modulo(places, 2 * last + ops.equal(last, 0)))
        nearest = ops.clip(places, 0, last)
        inside = typed(expanded(ops.equal(nearest, places), range(1, len(x.shape) - axis)), x.dtype)
        x = tensors.take(x, nearest, axis)
        return ops.element_select(inside, x, value) if mode == "constant" else x
    pattern: Any = [(low, high) if i == axis else (0, 0) for i in range(len(x.shape))]
    return ops.pad(x, pattern, int(mode == "reflect"), value) if low or high else x


def padded(
    x: Tensor, axes: Any, widths: list[Any], mode: str = "constant", value: Any = 0
) -> Tensor:
    for axis, low, high in zip(axes, widths, widths[len(widths) // 2 :]):
        if (low, high) != (0, 0):
            x = _padded_axis(x, axis % len(x.shape), low, high, mode, value)
    return x


@rule("Pad")
def _pad(node: OnnxNode) -> Tensor:
    widths = node.amounts(1, "paddings" if "paddings" in node.attributes else "pads")
    value = np.ravel(node.known(2, "value", 0.0)).item()
    axes = node.known(3, "", range(len(widths) // 2))
    if node.item(0).whole and abs(value) >= LIMIT:
        raise Unsupported("its value is 2**53 or more")
    mode = node.choice("mode", "constant", "reflect", "edge", "wrap")
    return padded(node[0], axes, widths, mode, value)


@rule("DepthToSpace", "SpaceToDepth")
def _blocks(node: OnnxNode) -> Tensor:
    x, size = node[0], node.get("blocksize")

    def regrouped(images: Tensor, groups: tuple[int, int]) -> Tensor:
        if node.choice("mode", "DCR", "CRD") == "DCR":
            return images
        return ops.reshape(ops.swapaxes(ops.reshape(images, groups, 1, 2), 1, 2), -1, 1, 3)

    if node.kind == "SpaceToDepth":
        deep = tensors.per_image(x, lambda image: ops.space_to_depth(image, size))
        return regrouped(deep, (size * size, -1))
    x = regrouped(x, (-1, size * size))
    return tensors.per_image(x, lambda image: ops.depth_to_space(image, size))


def _diagonals(node: OnnxNode) -> Tensor:
    """For the last two axes, each element's column less its row."""
    rows, columns = map(tensors.positions, node.sizes()[-2:])
    return columns - expanded(rows, [1])


@rule("EyeLike")
def _eye(node: OnnxNode) -> Item:
    dtype = numpy_type(node.get("dtype")) if node.get("dtype") else node.item(0).dtype
    return Item(dtype, ops.equal(_diagonals(node), node.get("k", 0)))


@rule("Trilu")
def _triangle(node: OnnxNode) -> Tensor:
    side = ops.greater_equal if node.get("upper", 1) else ops.less_equal
    kept = side(_diagonals(node), count(node.amounts(1)[0]) if node.has(1) else 0)
    return ops.element_select(typed(kept, node[0].dtype), node[0], 0)
