"""Reductions, products, and normalisation along axes."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from cntk import ops
from cntk._onnx import tensors
from cntk._onnx.node import Node, rule
from cntk._onnx.tensors import Tensor, expanded, flipped, moved

_REDUCTIONS: dict[str, Callable[..., Any]] = {
    "ReduceSum": ops.reduce_sum,
    "ReduceMean": ops.reduce_mean,
    "ReduceMax": ops.reduce_max,
    "ReduceMin": ops.reduce_min,
    "ReduceProd": ops.reduce_prod,
    "ReduceL1": ops.reduce_l1,
    "ReduceL2": ops.reduce_l2,
    "ReduceSumSquare": ops.reduce_sum_square,
    "ReduceLogSumExp": ops.reduce_log_sum_exp,
    "ReduceLogSum": lambda *arguments: ops.log(ops.reduce_sum(*arguments)),
}


@rule(*_REDUCTIONS)
def _reduce(node: Node) -> Tensor:
    x, axes = node[0], node.known(1, "axes")
    if not x.shape or (not axes and node.get("noop_with_empty_axes")):
        return ops.squeeze(_REDUCTIONS[node.kind](expanded(x, [0]), [0], True), [0])
    return _REDUCTIONS[node.kind](
        x, axes or list(range(len(x.shape))), bool(node.get("keepdims", 1))
    )


@rule("ArgMax", "ArgMin")
def _position(node: Node) -> Tensor:
    axis, find = node.get("axis", 0), ops.argmax if node.kind == "ArgMax" else ops.argmin
    backwards = node.get("select_last_index")
    found = tensors.typed(find(flipped(node[0], axis) if backwards else node[0], axis), np.float32)
    found = tensors.count(node.sizes()[axis]) - 1 - found if backwards else found
    return found if node.get("keepdims", 1) else ops.squeeze(found, [axis])


@rule("Softmax", "LogSoftmax", "Hardmax")
def _normalized(node: Node) -> Tensor:
    x, rank = node[0], len(node[0].shape)
    axis = node.get("axis", 1 if node.opset < 13 else -1) % rank
    axes = list(range(axis, rank)) if node.opset < 13 else [axis]
    if node.kind == "Softmax" and axes == [rank - 1] and not x.dynamic_axes:
        return ops.softmax(x)
    if node.kind != "Hardmax":
        x = x - ops.stop_gradient(ops.reduce_max(x, axes))
        logarithms = x - ops.reduce_log_sum_exp(x, axes)
        return logarithms if node.kind == "LogSoftmax" else ops.exp(logarithms)
    places = tensors.flat_places([node.sizes()[i] for i in axes])
    places = tensors.typed(expanded(places, range(len(axes), rank - axis)), x.dtype)
    best = ops.element_select(ops.equal(x, ops.reduce_max(x, axes)), places, np.inf)
    return ops.equal(places, ops.reduce_min(best, axes))


@rule("CumSum")
def _running_sum(node: Node) -> Tensor:
    axis, backwards = np.ravel(node.known(1)).item(), node.get("reverse")
    x = moved(node[0], axis, 0)
    x = flipped(tensors.running_sum(flipped(x))) if backwards else tensors.running_sum(x)
    return moved(x, 0, axis) - node[0] if node.get("exclusive") else moved(x, 0, axis)


def matrix_product(left: Tensor, right: Tensor) -> Tensor:
    if len(right.shape) == 1:
        return ops.squeeze(matrix_product(left, expanded(right, [1])), [-1])
    if len(right.shape) == 2:
        return ops.times(left, right)
    if len(left.shape) == 1:
        return ops.squeeze(matrix_product(expanded(left, [0]), right), [-2])
    if left.dynamic_axes or right.dynamic_axes:
        return ops.reduce_sum(expanded(left, [-1]) * expanded(right, [-3]), -2, False)
    # Only the batch axis pairs matrices up, so the leading axes pass through it.
    corners = [ops.zeros_like(ops.slice(x, [-2, -1], [0, 0], [1, 1])) for x in (left, right)]
    common = corners[0] + corners[1]
    lead = tensors.sizes_of(common)[:-2]
    left, right = (ops.to_batch(ops.reshape(x + common, -1, 0, len(lead))) for x in (left, right))
    product = ops.unpack_batch(ops.times(left, right))
    if sum(isinstance(n, tensors.Dim) for n in lead) > 1:
        return tensors.take(product, tensors.flat_places(lead))
    return ops.reshape(product, [n if isinstance(n, int) else -1 for n in lead], 0, 1)


@rule("MatMul")
def _matmul(node: Node) -> Tensor:
    return matrix_product(*node.operands())


@rule("Gemm")
def _gemm(node: Node) -> Tensor:
    left, right = node.operands(0, 1)
    if len(left.shape) > 2 and node.get("transA"):
        raise tensors.Unsupported("it transposes more than two axes")
    times = ops.times_transpose if node.get("transB") else ops.times
    if node.opset < 7 and len(left.shape) > 2:  # old exporters meant it to be flattened
        left = ops.reshape(left, -1, 1)
    result = times(
        ops.swapaxes(left) if node.get("transA") else left,
        right,
    )
    result = result if node.get("alpha", 1) == 1 else result * node.get("alpha")
    if not node.has(2):
        return result
    return result + (node[2] if node.get("beta", 1) == 1 else node[2] * node.get("beta"))


def standardised(x: Tensor, axes: Sequence[int], epsilon: float) -> tuple[Tensor, Tensor, Tensor]:
    """Also gives the mean and the inverse deviation."""
    mean = ops.reduce_mean(x, list(axes))
    centred = x - mean
    inverse = ops.reciprocal(ops.sqrt(ops.reduce_mean(centred * centred, list(axes)) + epsilon))
    return centred * inverse, mean, inverse


@rule("LayerNormalization")
def _layer_normalization(node: Node) -> list[Tensor]:
    rank = len(node[0].shape)
    axes = range(node.get("axis", -1) % rank, rank)
    y, *statistics = standardised(node[0], axes, node.get("epsilon", 1e-5))
    return [y * node[1] + node[2] if node.has(2) else y * node[1], *statistics]


@rule("LpNormalization")
def _unit_norm(node: Node) -> Tensor:
    norm = ops.reduce_l1 if node.get("p", 2) == 1 else ops.reduce_l2
    return node[0] / norm(node[0], node.get("axis", -1))


@rule("MeanVarianceNormalization")
def _mean_variance(node: Node) -> Tensor:
    x, axes = node[0], node.get("axes", [0, 2, 3])
    if node.opset < 9:
        axes = list(range(1 if node.get("across_channels") else 2, len(x.shape)))
    centred = x - ops.reduce_mean(x, axes)
    if not node.get("normalize_variance", 1):
        return centred
    return centred / (
        ops.sqrt(ops.reduce_mean(centred * centred, axes)) + node.get("epsilon", 1e-9)
    )
