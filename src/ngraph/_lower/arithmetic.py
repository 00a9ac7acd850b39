"""Rules for elementwise ops, reductions and products."""

import functools
import math
from collections.abc import Callable
from typing import Any

import numpy as np

from ngraph._errors import refuse
from ngraph._lower.arranged import Arranged, common_order, number, plain
from ngraph._lower.context import Lowering, rule
from ngraph.op_graph import _elementwise as each
from ngraph.op_graph import _reduce
from regrad import ops
from regrad.graph import Node


def _flat(function: Callable[..., Node]) -> Callable[..., Node]:
    return lambda *nodes: function(*map(ops.stop_gradient, nodes))


def _extreme(wins: Any, either: Any) -> Callable[[Node, Node], Node]:
    def choose(x: Node, y: Node) -> Node:
        # At a tie, and for NaN, the value comes from the branch that has no derivative.
        rest = _flat(either)(x, y)
        if y.op != "constant":
            rest = ops.where(wins(y, x), y, rest)
        return ops.where(wins(x, y), x, rest)

    return choose


_UNARY: dict[type, Callable[[Node], Node]] = {
    each.NegativeOp: ops.negative,
    each.AbsoluteOp: ops.absolute,
    each.SinOp: ops.sin,
    each.CosOp: ops.cos,
    each.TanhOp: ops.tanh,
    each.ExpOp: ops.exp,
    each.ReciprocalOp: ops.reciprocal,
    each.SignOp: ops.sign,
    each.SquareOp: lambda x: ops.multiply(x, x),
    each.SqrtOp: ops.sqrt,
    each.SigmoidOp: ops.sigmoid,
    each.SigmoidAtomicOp: ops.sigmoid,
    each.StopGradient: ops.stop_gradient,
}
_BINARY: dict[type, Callable[[Node, Node], Node]] = {
    each.Add: ops.add,
    each.Subtract: ops.subtract,
    each.Multiply: ops.multiply,
    each.Divide: ops.divide,
    each.FloorDivide: _flat(ops.floor_divide),
    each.Mod: _flat(ops.remainder),
    each.Power: ops.power,
    each.Maximum: _extreme(ops.greater, ops.maximum),
    each.Minimum: _extreme(ops.less, ops.minimum),
    each.Equal: ops.equal,
    each.NotEqual: ops.not_equal,
    each.Greater: ops.greater,
    each.GreaterEqual: ops.greater_equal,
    each.Less: ops.less,
    each.LessEqual: ops.less_equal,
    each.SurrogateOp: lambda x, y: ops.add(
        ops.stop_gradient(x), ops.subtract(y, ops.stop_gradient(y))
    ),
}


def _unary(function: Callable[[Node], Node], lowering: Lowering, op: Any, x: Arranged) -> Arranged:
    return x.holding(function(x.real().node))


@rule(each.EngineOp)
def _engine(lowering: Lowering, op: Any, x: Arranged) -> Arranged:
    return _unary(op.function, lowering, op, x)


def _combined(function: Callable[..., Node], x: Arranged, y: Arranged) -> Arranged:
    order = common_order([x, y])
    return Arranged(function(x.aligned(order), y.aligned(order)), order, x.shape)


def _shortcut(op: Any, x: Arranged, y: Arranged) -> Arranged | None:
    """As in the original, a product with a constant zero is zero even where the other is NaN."""
    if isinstance(op, each.Multiply) and y.literal in (0, 1):
        return x if y.literal else y
    if isinstance(op, each.Add | each.Subtract) and y.literal == 0:
        return x
    if isinstance(op, each.Divide | each.Power) and y.literal == 1:
        return x
    if isinstance(op, each.Power) and y.literal == 2:
        return x.holding(ops.multiply(x.node, x.node))
    if isinstance(op, each.Maximum) and y.literal == 0:
        return x.holding(ops.relu(x.node))
    return None


def _binary(function: Any, lowering: Lowering, op: Any, x: Arranged, y: Arranged) -> Arranged:
    kinds = x.node.dtype, y.node.dtype
    # Doubles hold every 32-bit integer exactly.
    wide = np.float64 in (*kinds, op.dtype) or "f" not in (kinds[0].kind, kinds[1].kind)
    x, y = (value.cast(np.float64 if wide else np.float32) for value in (x, y))
    if op.is_commutative and x.literal is not None:
        x, y = y, x
    return _shortcut(op, x, y) or _combined(function, x, y)


for _kind, _function in _UNARY.items():
    rule(_kind)(functools.partial(_unary, _function))
for _kind, _pairwise in _BINARY.items():
    rule(_kind)(functools.partial(_binary, _pairwise))


def _along(x: Arranged, op: Any, axes: Any) -> tuple[Node, tuple[int, ...], tuple[int, ...]]:
    """The operand with all of `axes` present, its positions, and where those axes are in it."""
    places = [op.args[0].axes.index(axis) for axis in axes]
    order = tuple(i for i in x.order if i in x.dims or i in places)
    return x.dense(order), order, tuple(sorted(order.index(i) for i in places))


def _softmax(function: Any, lowering: Lowering, op: Any, x: Arranged) -> Arranged:
    node, order, axes = _along(x.real(), op, op.normalization_axes)
    return Arranged(function(node, axes=axes), order, x.shape)


rule(_reduce.SoftmaxOp)(functools.partial(_softmax, ops.softmax))


@rule(each.LogOp)
def _log(lowering: Lowering, op: Any, x: Arranged) -> Arranged:
    """The original undoes an exponential under a logarithm, which keeps log(softmax) finite."""
    inner, known = op.args[0], lowering.values
    top = inner.args[0] if isinstance(inner, each.Divide) else inner
    if inner in lowering.points or top in lowering.points:
        return _unary(ops.log, lowering, op, x)
    if isinstance(inner, _reduce.SoftmaxOp):
        return _softmax(ops.log_softmax, lowering, inner, known[inner.args[0]])
    if not isinstance(top, each.ExpOp):
        return _unary(ops.log, lowering, op, x)
    exponent = known[top.args[0]].real()
    if top is inner:
        return exponent
    return _combined(ops.subtract, exponent, _unary(ops.log, lowering, op, known[inner.args[1]]))


def _reduction(function: Any, lowering: Lowering, op: Any, x: Arranged) -> Arranged:
    own = op.args[0].axes
    if function in (ops.argmax, ops.argmin):
        x = plain(x.dense()) if len(op.reduction_axes) > 1 else x
    else:
        x = x.cast(op.dtype)
    node, order, axes = _along(x, op, op.reduction_axes)
    dims = tuple(op.axes.index(own[i]) for at, i in enumerate(order) if at not in axes)
    if axes or function in (ops.argmax, ops.argmin):
        node = function(node, axes=axes)
    return Arranged(node, dims, tuple(x.shape[own.index(axis)] for axis in op.axes))


for _kind, _reducer in {
    _reduce.Sum: ops.reduce_sum,
    _reduce.Prod: ops.reduce_prod,
    _reduce.Max: ops.reduce_max,
    _reduce.Min: ops.reduce_min,
    _reduce.Argmax: ops.argmax,
    _reduce.Argmin: ops.argmin,
}.items():
    rule(_kind)(functools.partial(_reduction, _reducer))


@rule(_reduce.TensorSizeOp)
def _size(lowering: Lowering, op: Any, x: Arranged) -> Arranged:
    counted = op.reduction_axes
    if any(axis.is_batch for axis in counted.as_flattened_list(counted)):
        lowering.fix_batch()
    return number(counted.size, op.dtype)


@rule(_reduce.DotOp)
def _dot(lowering: Lowering, op: Any, x: Arranged, y: Arranged) -> Arranged:
    left, right = (arg.axes for arg in op.args)
    shared = [(left.index(a), right.index(a)) for a in op.x_out_axes & op.y_out_axes]
    if any(x.shape[i] != y.shape[j] for i, j in op.pairs + shared):
        raise refuse("dot finds an axis with two lengths.", op.args, "Make the lengths agree.")
    sides = [(x.cast(op.dtype), left, 0), (y.cast(op.dtype), right, 1)]
    # Loops want time first. Otherwise weights stay on the left, where XLA's fastest kernel serves
    # both the product and their gradient.
    if op.y_out_axes.recurrent_axis() and not op.x_out_axes.recurrent_axis():
        sides.reverse()
    largest, _, lead = max(sides, key=lambda side: math.prod(side[0].shape))
    pairs = sorted(op.pairs, key=lambda pair: largest.order.index(pair[lead]))
    nodes: list[Node] = []
    dims = [op.axes.index(left[i]) for i, _ in shared]
    for value, axes, side in sides:
        batch, summed = ([pair[side] for pair in group] for group in (shared, pairs))
        free = [i for i in value.order if i not in batch + summed]
        nodes.append(value.dense(batch + (summed + free if nodes else free + summed)))
        dims += [op.axes.index(axes[i]) for i in free]
    node = ops.contract(*nodes, count=len(pairs), batch=len(shared))
    return Arranged(node, tuple(dims), tuple(node.shape[dims.index(i)] for i in range(len(dims))))


@rule(each.RngOp)
def _draw(lowering: Lowering, op: Any, x: Arranged) -> Arranged:
    """The numbers are drawn on the host, so a seeded program gets those it always got."""
    draw = functools.partial(getattr(np.random, op.distribution), size=x.shape, **op.params)
    return plain(lowering.supplied(x.shape, op.dtype, draw))


@rule(each.StreamOp)
def _stream(lowering: Lowering, op: Any) -> Node:
    return lowering.stream()


@rule(each.DropoutOp)
def _dropout(lowering: Lowering, op: Any, x: Arranged, rate: Arranged, stream: Node) -> Arranged:
    order, chance = x.order, rate.real().aligned(x.order)
    if rate.literal is not None and not lowering.marking:
        chance = lowering.supplied((), np.float32, lambda: rate.literal)
    # The mask follows the op's own order of axes, however this operand happens to be laid out.
    own = tuple(map(order.index, range(len(order))))
    node = ops.dropout(x.real().dense(order), stream, chance, order=own, rescale=False)
    return Arranged(node, order, x.shape)
