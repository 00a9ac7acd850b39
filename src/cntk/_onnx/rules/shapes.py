"""Operators that make values, or move their elements."""

import itertools
import math
from typing import Any

import numpy as np

from cntk import ops
from cntk._onnx import tensors
from cntk._onnx.node import Item, Node, numpy_type, rule, storage_type
from cntk._onnx.tensors import Dim, Size, Tensor, Unsupported, count, expanded, reshaped, typed
from cntk.variables import Constant

_FAR = 2**31 - 1  # exporters write this or more for the end of an axis


@rule("Constant")
def _constant(node: Node) -> Item:
    (key,) = node.attributes
    array = np.asarray(node.get(key), np.float32 if "float" in key else None)
    if array.dtype.kind not in "iubf":
        raise Unsupported("it is not a dense array of numbers")
    return Item(array.dtype.kind != "f", array=array)


def _sizes_item(sizes: Any) -> Item:
    symbolic = any(isinstance(n, Dim) for n in np.ravel(np.array(sizes, object)))
    return Item(True, array=np.array(sizes, object if symbolic else np.int64))


@rule("Shape")
def _shape(node: Node) -> Item:
    return _sizes_item(node.sizes()[node.get("start") : node.get("end")])


@rule("Size")
def _size(node: Node) -> Item:
    return _sizes_item(math.prod(node.sizes()))


@rule("ConstantOfShape", "ConstantLike")
def _filled(node: Node) -> Item:
    value = np.asarray(node.get("value", 0.0), None if node.kind == "ConstantOfShape" else "f4")
    if node.kind == "ConstantLike":
        return Item(False, ops.zeros_like(node[0]) + value.item())
    dtype = storage_type(value.dtype) if "value" in node.attributes else np.float32
    filled = tensors.broadcast(Constant(value.item(), dtype=dtype), node.amounts(0))
    return Item(value.dtype.kind != "f", filled)


@rule("Range")
def _range(node: Node) -> Tensor:
    start, stop, step = node.operands()
    if not node.item(0).whole:
        size: Size = Dim(typed(ops.ceil((stop - start) / step), np.float32))
    else:
        first, last, stride = (node.amounts(i)[0] for i in range(3))
        exact = stride == 1
        size = (
            last - first
            if exact
            else Dim(tensors.quotient(stop - start + step - tensors.sign(step), step))
        )
    return typed(tensors.positions(size), start.dtype) * step + start


@rule("Expand")
def _expand(node: Node) -> Tensor:
    return tensors.broadcast(node[0], node.amounts(1))


@rule("Reshape")
def _reshape(node: Node) -> Tensor:
    have, want = node.sizes(), node.amounts(1, "shape")
    if node.get("allowzero") and 0 in want:
        raise Unsupported("CNTK has no empty tensors")
    return reshaped(node[0], have, [have[i] if n == 0 else n for i, n in enumerate(want)])


@rule("Flatten")
def _flatten(node: Node) -> Tensor:
    have, axis = node.sizes(), node.get("axis", 1)
    axis += len(have) * (axis < 0)
    if not 0 <= axis <= len(have):
        raise ValueError(f"there is no axis {node.get('axis')}")
    x = reshaped(node[0], have, [*have[:axis], -1])
    return x if axis == 1 else ops.reshape(x, -1 if axis else 1, 0, axis)


@rule("Squeeze")
def _squeeze(node: Node) -> Tensor:
    axes = node.known(1, "axes") or [i for i, n in enumerate(node.sizes()) if n == 1]
    return ops.squeeze(node[0], axes) if axes else node[0]


@rule("Unsqueeze")
def _unsqueeze(node: Node) -> Tensor:
    return expanded(node[0], np.ravel(node.known(1, "axes")).tolist())


@rule("Transpose")
def _transpose(node: Node) -> Tensor:
    return tensors.transposed(node[0], node.get("perm", range(len(node[0].shape))[::-1]))


@rule("Concat")
def _concat(node: Node) -> Tensor:
    parts = node.operands(*filter(node.has, range(len(node.inputs))))
    return ops.splice(*parts, axis=node.get("axis", 1)) if parts[1:] else parts[0]


@rule("Tile")
def _tile(node: Node) -> Tensor:
    x = node[0]
    for axis, times in enumerate(node.amounts(1)):
        if times != 1:
            copies = tensors.broadcast(expanded(x, [axis]), [times] + [1] * (len(x.shape) - axis))
            x = ops.reshape(copies, -1, axis, axis + 2)
    return x


def sliced(x: Tensor, axis: int, start: Size, stop: Size, step: int = 1) -> Tensor:
    """Python's slice. On a free axis, fixed bounds must lie inside the data or at its far end."""
    length = x.shape[axis]
    if isinstance(start, Dim) or isinstance(stop, Dim):
        if step != 1:
            raise Unsupported("it has both a stride and computed bounds")
        total = count(tensors.sizes_of(x)[axis])
        first, last = (
            ops.clip(n + ops.less(n, 0) * total, 0, total) for n in map(count, (start, stop))
        )
        return tensors.take(x, tensors.positions(Dim(last - first)) + first, axis)
    if length >= 0:
        picked = range(length)[start:stop:step]
        if not picked:
            raise Unsupported("CNTK has no empty tensors")
        begin, end = min(picked[0], picked[-1]), max(picked[0], picked[-1]) + 1
    elif step > 0:
        begin, end = start * (start > -_FAR), stop * (stop < _FAR)
    else:
        begin, end = (stop + 1) * (stop > -_FAR), (start + 1) * (start < _FAR)
    return (
        x
        if (begin, step) == (0, 1) and end in (0, length)
        else ops.slice(x, axis, begin, end, step)
    )


@rule("Slice", "DynamicSlice")
def _slice(node: Node) -> Tensor:
    x, starts, stops = node[0], node.amounts(1, "starts"), node.amounts(2, "ends")
    axes, steps = node.known(3, "axes", range(len(starts))), node.known(4, "", [1] * len(starts))
    for bounds in zip(axes, starts, stops, steps, strict=True):
        x = sliced(x, *bounds)
    return x


@rule("Split")
def _split(node: Node) -> list[Tensor]:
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
    if isinstance(low, Dim) or isinstance(high, Dim) or mode in ("edge", "wrap"):
        length = tensors.sizes_of(x)[axis]
        places, last = tensors.positions(length + low + high) - count(low), count(length) - 1
        if mode == "wrap":
            places = places + count(length) * (ops.less(places, 0) - ops.greater(places, last))
        elif mode == "reflect":
            places = last - ops.abs(last - ops.abs(places))
        nearest = ops.clip(places, 0, last)
        inside = typed(expanded(ops.equal(nearest, places), range(1, len(x.shape) - axis)), x.dtype)
        x = tensors.take(x, nearest, axis)
        return ops.element_select(inside, x, value) if mode == "constant" else x
    pattern = [(low, high) if i == axis else (0, 0) for i in range(len(x.shape))]
    return ops.pad(x, pattern, int(mode == "reflect"), value) if low or high else x


def padded(
    x: Tensor, axes: Any, widths: list[Any], mode: str = "constant", value: Any = 0
) -> Tensor:
    for axis, low, high in zip(axes, widths, widths[len(widths) // 2 :]):
        if (low, high) != (0, 0):
            x = _padded_axis(x, axis % len(x.shape), low, high, mode, value)
    return x


@rule("Pad")
def _pad(node: Node) -> Tensor:
    widths = node.amounts(1, "paddings" if "paddings" in node.attributes else "pads")
    value = np.ravel(node.known(2, "value", 0.0)).item()
    axes = node.known(3, "", range(len(widths) // 2))
    return padded(node[0], axes, widths, node.get("mode", "constant"), value)


@rule("DepthToSpace", "SpaceToDepth")
def _blocks(node: Node) -> Tensor:
    x, size = node[0], node.get("blocksize")

    def regrouped(images: Tensor, groups: tuple[int, int]) -> Tensor:
        if node.get("mode") != "CRD":
            return images
        return ops.reshape(ops.swapaxes(ops.reshape(images, groups, 1, 2), 1, 2), -1, 1, 3)

    if node.kind == "SpaceToDepth":
        deep = tensors.per_image(x, lambda image: ops.space_to_depth(image, size))
        return regrouped(deep, (size * size, -1))
    x = regrouped(x, (-1, size * size))
    return tensors.per_image(x, lambda image: ops.depth_to_space(image, size))


def _diagonals(node: Node) -> Tensor:
    """For the last two axes, each element's column less its row."""
    rows, columns = map(tensors.positions, node.sizes()[-2:])
    return typed(columns - expanded(rows, [1]), node[0].dtype)


@rule("EyeLike")
def _eye(node: Node) -> Tensor:
    dtype = storage_type(numpy_type(node.get("dtype"))) if node.get("dtype") else node[0].dtype
    return typed(ops.equal(_diagonals(node), node.get("k", 0)), dtype)


@rule("Trilu")
def _triangle(node: Node) -> Tensor:
    side = ops.greater_equal if node.get("upper", 1) else ops.less_equal
    return ops.element_select(side(_diagonals(node), node.known(1, "", 0)), node[0], 0)
