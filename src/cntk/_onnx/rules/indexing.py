"""Operators driven by indices, which CNTK holds as floats."""

from typing import Any

import numpy as np

from cntk import ops
from cntk._onnx import tensors
from cntk._onnx.arithmetic import Tensor, proxy, require, truncated, typed
from cntk._onnx.node import INT64, Item, OnnxNode, rule
from cntk._onnx.rules.shapes import sliced
from cntk._onnx.tensors import Size, count, expanded, index_type, moved, positions, take
from cntk.variables import Constant


def _wrapped(indices: Tensor, length: Size) -> Tensor:
    indices = typed(indices, np.float64)
    return indices + ops.less(indices, 0) * count(length)


def _inside(node: OnnxNode, indices: Tensor, length: Size) -> Tensor:
    """Once axes are joined, a stray index would land in another row."""
    indices = _wrapped(indices, length)
    holds = ops.greater_equal(indices, 0) * ops.less(indices, count(length))
    return require(indices, holds, f"In {node.title}, an index is outside its axis")


@rule("Gather")
def _gather(node: OnnxNode) -> Tensor:
    axis, picks = node.get("axis", 0), node.item(1).array
    length = node.sizes()[axis]
    if picks is not None and picks.dtype != object:
        if isinstance(length, int) and np.any((picks < -length) | (picks >= length)):
            raise ValueError(f"an index is outside its axis of {length}")
        if not picks.ndim:
            return ops.squeeze(sliced(node[0], axis, int(picks), int(picks) + 1 or 2**31), [axis])
        if isinstance(length, int) and picks.size:
            return take(node[0], Constant(picks % length, dtype=index_type("f4", length)), axis)
    return take(node[0], _wrapped(node[1], length), axis)


def _flat_places(sizes: list[Size], coordinates: list[Tensor]) -> Tensor:
    places = coordinates[0]
    for size, coordinate in zip(sizes[1:], coordinates[1:]):
        places = places * count(size) + coordinate
    return places


def _grid(sizes: list[Size], rank: int) -> list[Tensor]:
    return [expanded(positions(n), range(1, rank - axis)) for axis, n in enumerate(sizes)]


def _element_places(node: OnnxNode) -> Tensor:
    sizes, axis = node.sizes(), node.get("axis", 0)
    coordinates = _grid(node.sizes(1), len(sizes))
    coordinates[axis] = _inside(node, node[1], sizes[axis])
    return _flat_places(sizes, coordinates)


def _row_places(node: OnnxNode, shared: int = 0) -> tuple[Tensor, int]:
    """Which rows the index tuples name, and how many axes they cover."""
    sizes, indices = node.sizes(), node[1]
    coordinates = _grid(node.sizes(1)[:shared], len(indices.shape) - 1)
    for place in range(indices.shape[-1]):
        column = ops.squeeze(ops.slice(indices, -1, place, place + 1), [-1])
        coordinates.append(_inside(node, column, sizes[shared + place]))
    return _flat_places(sizes, coordinates), len(coordinates)


@rule("GatherElements")
def _gather_elements(node: OnnxNode) -> Tensor:
    return take(ops.reshape(node[0], -1), _element_places(node))


@rule("GatherND")
def _gather_rows(node: OnnxNode) -> Tensor:
    places, covered = _row_places(node, node.get("batch_dims", 0))
    return take(ops.reshape(node[0], -1, 0, covered), places)


@rule("ScatterElements", "Scatter", "ScatterND")
def _scatter(node: OnnxNode) -> Tensor:
    adds, sizes = node.choice("reduction", "none", "add") == "add", node.sizes()
    places, covered = (
        _row_places(node) if node.kind == "ScatterND" else (_element_places(node), len(sizes))
    )
    table, updates = node.operands(0, 2)
    updates = ops.reshape(ops.reshape(updates, -1, 0, len(places.shape)), -1, 1)
    flat = ops.reshape(ops.reshape(table, -1, 0, covered), -1, 1)
    wide = index_type(table.dtype, flat.shape[0])
    operands = (typed(x, wide) for x in (flat, ops.reshape(places, -1), updates))
    result = proxy("Scatter", *operands, adds=adds)
    return tensors.reshaped(result, tensors.sizes_of(result), sizes)


@rule("OneHot")
def _one_hot(node: OnnxNode) -> Item:
    depth, values = node.amounts(1)[0], node[2]
    depth = depth if isinstance(depth, int) else tensors.Dim(truncated(depth.count))
    hot = ops.equal(expanded(_wrapped(truncated(node[0]), depth), [-1]), positions(depth))
    hot = typed(moved(hot, -1, node.get("axis", -1)), values.dtype)
    return Item(node.item(2).dtype, ops.element_select(hot, values[1], values[0]))


@rule("TopK")
def _top_k(node: OnnxNode) -> list[Any]:
    axis, side = node.get("axis", -1), 1 if node.get("largest", 1) else -1
    # Among equal values CNTK lists the later one first, and ONNX the earlier one.
    mirrored = tensors.flipped(moved(node[0], axis, -1), -1) * side
    mirrored = typed(mirrored, index_type(mirrored.dtype, mirrored.shape[-1]))
    values, places = ops.top_k(mirrored, np.ravel(node.known(1, "k")).item()).outputs
    places = count(node.sizes()[axis]) - 1 - typed(places, np.float64)
    return [moved(values * side, -1, axis), Item(INT64, moved(places, -1, axis))]


@rule("ReverseSequence")
def _reverse(node: OnnxNode) -> Tensor:
    swap = (node.get("time_axis", 0), node.get("batch_axis", 1)) == (1, 0)
    x = ops.swapaxes(node[0]) if swap else node[0]
    steps, batch = node.sizes()[1::-1] if swap else node.sizes()[:2]
    now, lengths = expanded(positions(steps), [1]), typed(node[1], np.float64)
    source = ops.element_select(ops.less(now, lengths), lengths - 1 - now, now)
    x = take(ops.reshape(x, -1, 0, 2), source * count(batch) + positions(batch))
    return ops.swapaxes(x) if swap else x
