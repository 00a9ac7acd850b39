"""Rules for convolution, pooling and batch normalisation. The engine's images are (N, C, ...)."""

import math
from typing import Any

from ngraph._errors import refuse
from ngraph._lower.arranged import Arranged, reshaped
from ngraph._lower.context import Lowering, rule
from ngraph.op_graph._batch_norm import BatchNormOp
from ngraph.op_graph.convolution import ConvolutionOp, DeconvolutionOp
from ngraph.op_graph.pooling import PoolingOp
from regrad import ops
from regrad.graph import items


def _margins(op: Any, length: int, count: int, span: int, step: int, low: int) -> tuple[int, int]:
    """The padding that gives `count` windows. The axes that the user named decide how many."""
    if count < 1 or (count - 1) * step - low >= length + low:
        problem = f"Windows of {span} with the stride {step} cannot give the axes ({op.axes})."
        raise refuse(problem, op.args, "Compute the lengths with conv_output_dim.")
    if (length + 2 * low - span) // step + 1 == count:
        return low, low
    return low, (count - 1) * step + span - length - low


def _only(x: Arranged, order: list[int]) -> Any:
    """The node with these positions. The others have length one."""
    others = [i for i in x.dims if i not in order]
    return reshaped(x.real().dense(order + others), [x.shape[i] for i in order])


@rule(ConvolutionOp, DeconvolutionOp)
def _convolve(lowering: Lowering, op: Any, x: Arranged, filters: Arranged) -> Arranged:
    shape = lowering.shape(op)
    trivial = [
        i
        for i in (1, 2, 3)
        if x.shape[i] == filters.shape[i] == shape[i] == 1 + op.padding[i - 1] == 1
    ]
    space = [i for i in (1, 2, 3) if i not in trivial] or [3]
    transposed = isinstance(op, DeconvolutionOp)
    padding = []
    for i in space:
        span = (filters.shape[i] - 1) * op.dilation[i - 1] + 1
        step, low = op.strides[i - 1], op.padding[i - 1]
        if transposed:
            padding.append((low, (x.shape[i] - 1) * step + span - low - shape[i]))
        else:
            padding.append(_margins(op, x.shape[i], shape[i], span, step, low))
    order = [4, 0, *space]
    node = (ops.convolve_transposed if transposed else ops.convolve)(
        _only(x, order),
        _only(filters, order),
        strides=tuple(op.strides[i - 1] for i in space),
        padding=tuple(padding),
        dilation=tuple(op.dilation[i - 1] for i in space),
    )
    return Arranged(node, tuple(order), (node.shape[1], *shape[1:4], node.shape[0]))


@rule(PoolingOp)
def _pool(lowering: Lowering, op: Any, x: Arranged) -> Arranged:
    shape = lowering.shape(op)
    space = [i for i in (1, 2, 3) if (x.shape[i], shape[i], op.padding[i]) != (1, 1, 0)] or [3]
    moving = [0, *space]
    window = {
        "window": (1, *(op.window[i] for i in moving)),
        "strides": (1, *(op.strides[i] for i in moving)),
        "padding": (
            (0, 0),
            *(
                _margins(op, x.shape[i], shape[i], op.window[i], op.strides[i], op.padding[i])
                for i in moving
            ),
        ),
    }
    node = _only(x, [4, *moving])
    if op.pool_params["op"] == "max":
        node = ops.max_pool(node, **window)
    else:
        node = ops.average_pool(node, count_padding=False, **window)
    return Arranged(node, (4, *moving), (*shape[:4], x.shape[4]))


@rule(BatchNormOp)
def _batch_norm(lowering: Lowering, op: Any, x: Arranged, *vectors: Arranged) -> list[Arranged]:
    places = [op.args[0].axes.index(axis) for axis in op.args[1].axes]
    order = [i for i in x.order if i in x.dims or x.shape[i] > 1 or i in places]
    if len(places) != 1:
        order = [i for i in order if i not in places] + places
    node = whole = x.real().dense(order)
    features = vectors[0].shape
    if len(places) == 1:
        axis = order.index(places[0])
        if axis == 0:  # the engine counts samples along the first axis
            node, axis = ops.expand_dims(whole, axes=(0,)), 1
    else:
        node, axis = ops.reshape(whole, shape=(-1, math.prod(features))), 1
    flat = [reshaped(v.real().dense(), [math.prod(features)]) for v in vectors]
    normalize = ops.batch_norm if len(flat) == 2 else ops.normalize
    y, *statistics = items(normalize(node, *flat, axis=axis, epsilon=float(op.epsilon)))
    in_order = tuple(range(len(features)))
    return [
        Arranged(reshaped(y, whole.shape), tuple(order), x.shape),
        *(Arranged(reshaped(each, features), in_order, features) for each in statistics),
    ]
