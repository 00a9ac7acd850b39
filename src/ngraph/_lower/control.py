"""Rules for state, order, loops and derivatives."""

import functools
import math
from collections import defaultdict
from typing import Any

import numpy as np

from ngraph._lower.arranged import Arranged, number, plain, reshaped
from ngraph._lower.context import Lowering, rule, rule_for
from ngraph._lower.views import by_name
from ngraph.op_graph import _state
from ngraph.op_graph._deriv import DerivOp
from ngraph.op_graph._loops import RecurrenceOp, ResultOp
from ngraph.op_graph.ctc import CTCOp
from ngraph.op_graph.debug import PrintOp
from regrad import ops
from regrad.graph import Node


@rule(_state.TensorValueOp)
def _read(lowering: Lowering, op: Any) -> Arranged:
    return lowering.read(op.tensor)


@rule(_state.AssignableTensorOp)
def _stored(lowering: Lowering, op: Any) -> Arranged:
    return lowering.read(op)


@rule(_state.SequentialOp)
def _last(lowering: Lowering, op: Any) -> Any:
    return lowering.values[op.value_tensor]


@rule(_state.ParallelOp)
def _nothing(lowering: Lowering, op: Any) -> None:
    return None


@rule(_state.AssignOp)
def _assign(lowering: Lowering, op: Any, old: Arranged, new: Arranged) -> None:
    views, tensor = [], op.args[0].tensor
    while not tensor.is_state_op:
        views.append(tensor)
        tensor = tensor.args[0].tensor
    new = new.cast(tensor.dtype)
    if views:
        # The same views of the numbers 0, 1, 2... tell which elements are meant.
        whole = lowering.read(tensor).cast(tensor.dtype)
        places = plain(reshaped(ops.iota(size=math.prod(whole.shape)), whole.shape))
        for view in reversed(views):
            places = rule_for(view)(lowering, view, places)
        flat = (ops.reshape(x.dense(), shape=(-1,)) for x in (whole, places, new))
        new = plain(reshaped(ops.set_rows(*flat), whole.shape))
    lowering.written[tensor] = new


@rule(PrintOp)
def _print(lowering: Lowering, op: Any, x: Arranged) -> Arranged:
    lowering.prints.append((op.prefix, x.dense()))
    return x


@rule(ResultOp)
def _result(lowering: Lowering, op: Any, results: list[Arranged]) -> Arranged:
    return results[op.index]


@rule(DerivOp)
def _deriv(
    lowering: Lowering, op: Any, target: Arranged, error: Arranged | None = None
) -> Arranged:
    points, shape = lowering.points[op.independent], lowering.shape(op)
    if not points:
        return number(0, op.dtype, shape)
    # Derivatives with the same target and seed nodes share one backward pass.
    key = op.dependent.tensor, target, error, error and op.args[1].axes.names
    if key not in lowering.memo:
        node = target.real().dense(target.order)
        seeds = None
        if error is not None:
            seed = by_name(error, op.args[1].axes, op.dependent.axes, target.shape)
            seeds = [seed.cast(node.dtype).dense(target.order)]
        lowering.memo[key] = [node], seeds
    targets, seeds = lowering.memo[key]
    slopes = ops.grad(targets, [x.node for x in points], seeds)
    order = points[0].dims
    nodes = [x.holding(slope).dense(order) for x, slope in zip(points, slopes)]
    return Arranged(functools.reduce(ops.add, nodes), order, shape)


@rule(RecurrenceOp)
def _recur(lowering: Lowering, op: Any, weights: Arranged, *operands: Arranged) -> list[Arranged]:
    *initial, x, bias = (each.cast(np.float32) for each in operands[: len(op.results) + 2])

    def cell(total: Node, states: list[Node]) -> list[Node]:
        inputs = (Arranged(node, (1, 0), node.shape[::-1]) for node in (total, *states))
        lowering.values.update(zip(op.inputs, inputs))
        # A condition on a value inside the loop has no meaning outside it.
        conditions, lowering.conditions = lowering.conditions, defaultdict(list)
        for inner in op.body:
            lowering.translate(inner)
        lowering.conditions = conditions
        return [lowering.values[y].cast(np.float32).dense((1, 0)) for y in op.results]

    matrix = weights.cast(np.float32).dense((1, 0))

    def step(states: list[Node], slices: list[Node]) -> tuple[list[Node], list[Node]]:
        fed = ops.contract(states[0], matrix, count=1)
        new = cell(ops.add(fed, slices[0]), states)
        return new, new

    first = [state.dense((1, 0)) for state in initial]
    inputs = ops.add(x.dense((1, 2, 0)), bias.dense())
    last, every = ops.scan(step, first, [inputs], reverse=op.backward)
    return [Arranged(y, (1, 0), y.shape[::-1]) for y in last] + [
        Arranged(y, (1, 2, 0), (y.shape[2], *y.shape[:2])) for y in every
    ]


@rule(CTCOp)
def _ctc(lowering: Lowering, op: Any, x: Arranged, *vectors: Arranged) -> Arranged:
    axes = op.args[0].axes
    roles = axes.recurrent_axis(), axes.batch_axis(), axes.feature_axes()[0]
    scores = x.real().dense([axes.index(axis) for axis in roles])
    labels, percent, counts = (each.cast(np.int32).dense() for each in vectors)
    steps = scores.shape[0]
    frames = ops.floor_divide(ops.multiply(percent, steps), 100)
    column = ops.expand_dims(ops.iota(size=steps), axes=(1,))
    starts = ops.subtract(ops.cumulative_sum(counts, axis=0), counts)
    own = ops.take(labels, ops.add(starts, column))
    losses = ops.ctc_loss(scores, own, ops.less(column, counts), frames, blank=0, delay=-1)
    # Labels that cannot fit into their frames cost nothing and teach nothing, as in warp-ctc.
    possible = ops.logical_and(ops.less_equal(counts, frames), ops.less(losses, 1e29))
    return plain(ops.where(possible, losses, 0.0))
