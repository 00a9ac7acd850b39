"""Reductions, products, and normalisation along axes."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from cntk import ops
from cntk._onnx import arithmetic, tensors
from cntk._onnx.arithmetic import Tensor, divide, truncated, typed
from cntk._onnx.node import Item, OnnxNode, numpy_type, rule
from cntk._onnx.rules.shapes import padded
from cntk._onnx.tensors import expanded, flipped, moved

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
    "ReduceLogSum": lambda *arguments: arithmetic.log(ops.reduce_sum(*arguments)),
}


@rule(*_REDUCTIONS)
def _reduce(node: OnnxNode) -> Tensor:
    x, axes, keep = node[0], node.known(1, "axes"), bool(node.get("keepdims", 1))
    sizes, function = node.sizes(), _REDUCTIONS[node.kind]
    if (node.get("noop_with_empty_axes") and not axes) or not sizes:
        x, sizes, axes, keep = expanded(x, [0]), [1], [0], False
    axes = axes or list(range(len(sizes)))
    if node.item(0).dtype.kind not in "iu":
        return function(x, axes, keep)
    if node.kind == "ReduceMean":
        count = tensors.count(math.prod(sizes[axis] for axis in axes))
        return arithmetic.quotient(ops.reduce_sum(x, axes, keep), count)
    return truncated(function(x, axes, keep))


@rule("ArgMax", "ArgMin")
def _position(node: OnnxNode) -> Tensor:
    axis, find = node.get("axis", 0), ops.argmax if node.kind == "ArgMax" else ops.argmin
    backwards = node.get("select_last_index")
    x = typed(node[0], tensors.index_type(node[0].dtype, node[0].shape[axis]))
    found = typed(find(flipped(x, axis) if backwards else x, axis), np.float64)
    found = tensors.count(node.sizes()[axis]) - 1 - found if backwards else found
    return found if node.get("keepdims", 1) else ops.squeeze(found, [axis])


@rule("Softmax", "LogSoftmax", "Hardmax")
def _normalized(node: OnnxNode) -> Tensor:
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
    places, x = expanded(places, range(len(axes), rank - axis)), typed(x, np.float64)
    best = ops.element_select(ops.equal(x, ops.reduce_max(x, axes)), places, np.inf)
    return ops.equal(places, ops.reduce_min(best, axes))


@rule("CumSum")
def _running_sum(node: OnnxNode) -> Tensor:
    axis, backwards = np.ravel(node.known(1)).item(), node.get("reverse")
    x = moved(node[0], axis, 0)
    x = flipped(x) if backwards else x
    if node.get("exclusive"):
        x = ops.slice(padded(x, [0], [1, 0]), 0, 0, -1)
    x = arithmetic.proxy("CumSum", x)
    return moved(flipped(x) if backwards else x, 0, axis)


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
def _matmul(node: OnnxNode) -> Tensor:
    return matrix_product(*node.operands())


@rule("Gemm")
def _gemm(node: OnnxNode) -> Tensor:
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
    beta = node.get("beta", 1)
    if node.has(2) and beta:
        result = result + (node[2] if beta == 1 else node[2] * beta)
    return truncated(result) if node.item(0).whole else result


def standardised(x: Tensor, axes: Sequence[int], epsilon: float) -> tuple[Tensor, Tensor, Tensor]:
    """Also gives the mean and the inverse deviation."""
    mean = ops.reduce_mean(x, list(axes))
    centred = x - mean
    inverse = arithmetic.reciprocal(
        ops.sqrt(ops.reduce_mean(centred * centred, list(axes)) + epsilon)
    )
    return centred * inverse, mean, inverse


@rule("LayerNormalization")
def _layer_normalization(node: OnnxNode) -> list[Any]:
    rank, stash = len(node[0].shape), numpy_type(node.choice("stash_type", 1, 11))
    axes = range(node.get("axis", -1) % rank, rank)
    y, *statistics = standardised(node[0], axes, node.get("epsilon", 1e-5))
    y = y * node[1] + node[2] if node.has(2) else y * node[1]
    return [y, *(Item(stash, x) for x in statistics)]


@rule("LpNormalization")
def _unit_norm(node: OnnxNode) -> Tensor:
    measure = ops.reduce_l1 if node.choice("p", 2, 1) == 1 else ops.reduce_l2
    norm = measure(node[0], node.get("axis", -1))
    return divide(node[0], norm + ops.equal(norm, 0))


@rule("MeanVarianceNormalization")
def _mean_variance(node: OnnxNode) -> Tensor:
    x, axes = node[0], node.get("axes", [0, 2, 3])
    if node.opset < 9:
        axes = list(range(1 if node.get("across_channels") else 2, len(x.shape)))
    centred = x - ops.reduce_mean(x, axes)
    if not node.get("normalize_variance", 1):
        return centred
    deviation = ops.sqrt(ops.reduce_mean(centred * centred, axes))
    return divide(centred, deviation + node.get("epsilon", 1e-9))
