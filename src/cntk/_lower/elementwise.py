"""Rules for elementwise ops, reductions and random draws."""

import math

import numpy as np

from cntk._base import axes
from cntk._graph import op_table
from cntk._graph.primitive import Primitive
from cntk._lower.context import Context, rule
from cntk._lower.indices import as_numbers
from cntk._lower.tensor import STATIC, Tensor, cast, trailing, widened
from cntk.axis import ALL, BATCH
from regrad import ops

# Each reduction with the value that leaves it unchanged.
_REDUCTIONS = {
    "Sum": (ops.reduce_sum, 0.0),
    "Mean": (ops.reduce_mean, 0.0),
    "Prod": (ops.reduce_prod, 1.0),
    "Max": (ops.reduce_max, -math.inf),
    "Min": (ops.reduce_min, math.inf),
    "LogSum": (ops.log_sum_exp, -math.inf),
    "Argmax": (ops.argmax, -math.inf),
    "Argmin": (ops.argmin, math.inf),
}


@rule(*op_table.names(lambda row: row.function))
def _function(context: Context, p: Primitive, *operands: Tensor) -> Tensor:
    assert p.info.function
    layout, nodes = context.align(p, operands)
    return Tensor(cast(p.info.function(*nodes), p.outputs[0].dtype), layout)


@rule("Log", "Sqrt")
def _floored(context: Context, p: Primitive, x: Tensor) -> Tensor:
    # Both are flat below zero, where the slope that they have at zero would ruin the weights.
    node = ops.where(ops.less(x.node, 0), 0, x.node) if context.differentiating else x.node
    return x.like((ops.floored_log if p.op == "Log" else ops.floored_sqrt)(node))


@rule("Clip")
def _clip(context: Context, p: Primitive, *operands: Tensor) -> Tensor:
    layout, (x, low, high) = context.align(p, operands)
    if context.differentiating and any(v.needs_gradient for v in p.inputs[1:]):
        under = ops.where(ops.greater(x, high), high, x)
        return Tensor(ops.where(ops.less(x, low), low, under), layout)
    return Tensor(ops.clip(x, low, high), layout)


@rule("Select")
def _select(context: Context, p: Primitive, *operands: Tensor) -> Tensor:
    layout, (flag, if_true, if_false) = context.align(p, operands)
    return Tensor(ops.where(ops.not_equal(flag, 0), if_true, if_false), layout)


@rule("NoOp", "Pass", "LabelsToGraph")
def _same(context: Context, p: Primitive, x: Tensor) -> Tensor:
    return x


@rule("StopGradient")
def _stop_gradient(context: Context, p: Primitive, x: Tensor) -> Tensor:
    return Tensor(ops.stop_gradient(x.node), x.layout, x.indices, x.size)


@rule("Cast")
def _cast(context: Context, p: Primitive, x: Tensor) -> Tensor:
    return x.like(cast(x.node, p.outputs[0].dtype))


@rule("ConstantOp")
def _filled(context: Context, p: Primitive, x: Tensor) -> Tensor:
    shape = x.layout.dims + x.shape
    return x.like(ops.full(shape=shape, value=p.attributes["fillValue"], dtype=x.node.dtype))


@rule("Assign")
def _assign(context: Context, p: Primitive, target: Tensor, value: Tensor) -> Tensor:
    result = Tensor(ops.stop_gradient(value.reshaped(target.shape).node))
    context.assignments[context.graph.operands[p][0]._stored()._cell] = result.node
    return result


@rule("Softmax", "LogSoftmax", "Hardmax")
def _normalized(context: Context, p: Primitive, x: Tensor) -> Tensor:
    # A value without dynamic axes is taken as rows of samples, and any other as one sample.
    over = x.static_axes if x.lead else x.static_axes[-1:]
    if p.op == "Hardmax":
        return x.like(ops.hardmax(x.node, start=x.node.ndim - len(over)))
    return x.like((ops.softmax if p.op == "Softmax" else ops.log_softmax)(x.node, axes=over))


@rule("ReduceElements")
def _reduce(context: Context, p: Primitive, x: Tensor) -> Tensor:
    name, keep = p.attributes["reductionOpName"], axes.keeps_reduced(p.attributes)
    function, neutral = _REDUCTIONS[name]
    over = tuple(x.lead + place for place in axes.reduced_positions(p.attributes, len(x.shape)))
    layout, node, dtype = x.layout, x.node, x.node.dtype
    if across := any(axis in (ALL, BATCH) for axis in axes.listed_axes(p.attributes)):
        node, over = layout.masked(node, neutral), (*range(x.lead), *over)
        if name.startswith("Arg") and layout.mask and layout.has_gaps:  # it counts live positions
            node = layout.gathered(node)
            node = ops.where(trailing(layout.gathered(layout.mask), len(x.shape)), node, neutral)
    if across and name == "Mean" and layout.mask is not None:
        total = ops.reduce_sum(widened(node), axes=over, keepdims=keep)
        each = math.prod(node.shape[axis] for axis in over[x.lead :])
        result = ops.divide(total, ops.multiply(layout.count(total.dtype), each))
    else:
        result = function(node, axes=over, keepdims=keep)
    if across:
        layout = STATIC
        result = ops.reshape(result, shape=result.shape[x.lead :]) if keep else result
    if name.startswith("Arg"):
        size = math.prod(node.shape[axis] for axis in over)
        return as_numbers(context, p, Tensor(result, layout), size)
    return Tensor(cast(result, dtype), layout)


@rule("Dropout")
def _dropout(context: Context, p: Primitive, x: Tensor) -> Tensor:
    rate = p.attributes["dropoutRate"]
    if not ((context.training or context.marking) and rate):
        return x
    if not 0 < rate < 1:
        raise p.error(ValueError, f"The rate is {rate}.", "Set one from 0 up to 1.")
    given = context.setting((p, "rate"), (), np.float64, lambda: p.attributes["dropoutRate"])
    if context.marking:
        kept = ops.dropout(x.node, context.stream(p, x.layout, x.shape), given)
        return x.like(ops.either(x.node, kept))
    kept = ops.dropout(x.layout.gathered(x.node), context.stream(p, x.layout, x.shape), given)
    return x.like(x.layout.scattered(kept))


@rule("RandomDistribution")
def _random(context: Context, p: Primitive, like: Tensor | None = None) -> Tensor:
    kind, settings = p.attributes["randomDistributionType"], p.attributes["randomDistributionArgs"]
    layout, dtype = like.layout if like else STATIC, np.dtype(p.outputs[0].dtype)
    shape = like.shape if like else p.outputs[0].shape
    noise = ops.draw(
        context.stream(p, layout, shape),
        kind="uniform" if kind == "bernoulli" else kind,
        shape=layout.dims + shape,
        dtype=np.promote_types(dtype, np.float32),
    )
    noise = noise if context.marking else layout.scattered(noise)
    if kind == "bernoulli":
        return Tensor(cast(ops.less(noise, settings[0]), dtype), layout)
    scale = settings[1] - settings[0] if kind == "uniform" else settings[1]
    return Tensor(cast(ops.add(ops.multiply(noise, scale), settings[0]), dtype), layout)


@rule("RandomSample", "RandomSampleInclusionFrequency")
def _sample(context: Context, p: Primitive, weights: Tensor) -> Tensor:
    count, replace = p.attributes["numSamples"], p.attributes["allowDuplicates"]
    flat = widened(ops.stop_gradient(ops.reshape(weights.node, shape=(-1,))))
    if not replace and count >= flat.shape[0]:
        fix = "Draw fewer samples than there are classes, or allow duplicates."
        raise p.error(ValueError, f"Cannot draw {count} distinct classes.", fix)
    fix = "Pass weights that are zero or more."
    context.check(p, ops.greater_equal(flat, 0), ValueError, "A weight is negative.", fix)
    if p.op != "RandomSample":
        expected = ops.expected_picks(flat, count=count, replace=replace)
        return Tensor(cast(expected, weights.node.dtype)).reshaped(weights.shape)
    picks = ops.choose(
        context.stream(p, STATIC, (count,) if replace else flat.shape),
        flat,
        count=count,
        replace=replace,
    )
    ones = ops.full(shape=(count, 1), value=1, dtype=weights.node.dtype)
    return Tensor(ones, STATIC, ops.reshape(picks, shape=(count, 1)), flat.shape[0])
