"""Rules for elementwise ops, reductions and random draws."""

import math

import numpy as np

from cntk._graph import axes
from cntk._graph.primitive import Primitive
from cntk._lower.context import Context, rule
from cntk._lower.tensor import STATIC, Tensor, cast
from cntk.axis import ALL, BATCH
from regrad import ops

_FUNCTIONS = {
    "Negate": ops.negative,
    "Sigmoid": ops.sigmoid,
    "StableSigmoid": ops.sigmoid,
    "Tanh": ops.tanh,
    "ReLU": ops.relu,
    "Exp": ops.exp,
    "Log": ops.floored_log,
    "Sqrt": ops.floored_sqrt,
    "Floor": ops.floor,
    "Abs": ops.absolute,
    "Reciprocal": ops.reciprocal_or_zero,
    "Sin": ops.sin,
    "Cos": ops.cos,
    "Tan": ops.tan_sloped_at_result,
    "Asin": ops.asin,
    "Acos": ops.acos,
    "Atan": ops.atan,
    "Sinh": ops.sinh,
    "Cosh": ops.cosh,
    "Asinh": ops.asinh,
    "Atanh": ops.atanh,
    "ELU": ops.elu,
    "StraightThrough": ops.straight_through_sign,
    "Plus": ops.add,
    "Minus": ops.subtract,
    "ElementTimes": ops.multiply,
    "LogPlus": ops.log_add_exp,
    "Pow": ops.power_or_zero,
    "Clip": ops.clip,
    "Equal": ops.equal,
    "NotEqual": ops.not_equal,
    "Less": ops.less,
    "LessEqual": ops.less_equal,
    "Greater": ops.greater,
    "GreaterEqual": ops.greater_equal,
}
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


@rule(*_FUNCTIONS)
def _function(context: Context, p: Primitive, *operands: Tensor) -> Tensor:
    layout, nodes = context.align(p, operands)
    return Tensor(cast(_FUNCTIONS[p.op](*nodes), p.outputs[0].dtype), layout)


@rule("Select")
def _select(context: Context, p: Primitive, *operands: Tensor) -> Tensor:
    layout, (flag, if_true, if_false) = context.align(p, operands)
    return Tensor(ops.where(ops.not_equal(flag, 0), if_true, if_false), layout)


@rule("NoOp", "Pass", "LabelsToGraph", sparse=True)
def _same(context: Context, p: Primitive, x: Tensor) -> Tensor:
    return x


@rule("StopGradient", sparse=True)
def _stop_gradient(context: Context, p: Primitive, x: Tensor) -> Tensor:
    return Tensor(ops.stop_gradient(x.node), x.layout, x.indices, x.size)


@rule("Cast")
def _cast(context: Context, p: Primitive, x: Tensor) -> Tensor:
    return x.like(cast(x.node, p.outputs[0].dtype))


@rule("ConstantOp", sparse=True)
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
    if not any(axis in (ALL, BATCH) for axis in axes.listed_axes(p.attributes)):
        return x.like(cast(function(x.node, axes=over, keepdims=keep), x.node.dtype))
    live, everything = x.layout.masked(x.node, neutral), (*range(x.lead), *over)
    if name == "Mean" and x.layout.mask is not None:
        each = math.prod(x.node.shape[axis] for axis in over)
        count = ops.multiply(x.layout.count(x.node.dtype), each)
        result = ops.divide(ops.reduce_sum(live, axes=everything, keepdims=keep), count)
    else:
        result = cast(function(live, axes=everything, keepdims=keep), x.node.dtype)
    return Tensor(ops.reshape(result, shape=result.shape[x.lead :]) if keep else result)


@rule("Dropout")
def _dropout(context: Context, p: Primitive, x: Tensor) -> Tensor:
    rate = p.attributes["dropoutRate"]
    if not (context.training and rate):
        return x
    if not 0 < rate < 1:
        raise p.error(ValueError, f"The rate is {rate}.", "Set one from 0 up to 1.")
    stream = context.stream(p, x.layout, math.prod(x.node.shape))
    noise = ops.draw(stream, kind="uniform", shape=x.node.shape, dtype=np.dtype(np.float32))
    return x.like(ops.where(ops.less(noise, rate), 0, ops.multiply(x.node, 1 / (1 - rate))))


@rule("RandomDistribution", sparse=True)
def _random(context: Context, p: Primitive, like: Tensor | None = None) -> Tensor:
    kind, settings = p.attributes["randomDistributionType"], p.attributes["randomDistributionArgs"]
    layout, dtype = like.layout if like else STATIC, np.dtype(p.outputs[0].dtype)
    shape = layout.dims + (like.shape if like else p.outputs[0].shape)
    standard = "uniform" if kind == "bernoulli" else kind
    noise = ops.draw(
        context.stream(p, layout, math.prod(shape)), kind=standard, shape=shape, dtype=dtype
    )
    if kind == "bernoulli":
        return Tensor(cast(ops.less(noise, settings[0]), dtype), layout)
    scale = settings[1] - settings[0] if kind == "uniform" else settings[1]
    return Tensor(ops.add(ops.multiply(noise, scale), settings[0]), layout)


@rule("RandomSample", "RandomSampleInclusionFrequency")
def _sample(context: Context, p: Primitive, weights: Tensor) -> Tensor:
    count, replace = p.attributes["numSamples"], p.attributes["allowDuplicates"]
    flat = ops.stop_gradient(ops.reshape(weights.node, shape=(-1,)))
    if not replace and count >= flat.shape[0]:
        fix = "Draw fewer samples than there are classes, or allow duplicates."
        raise p.error(ValueError, f"Cannot draw {count} distinct classes.", fix)
    fix = "Pass weights that are zero or more."
    context.check(p, ops.greater_equal(flat, 0), ValueError, "A weight is negative.", fix)
    if p.op != "RandomSample":
        expected = ops.expected_picks(flat, count=count, replace=replace)
        return Tensor(expected).reshaped(weights.shape)
    picks = ops.choose(
        context.stream(p, STATIC, count if replace else flat.shape[0]),
        flat,
        count=count,
        replace=replace,
    )
    ones = ops.full(shape=(count, 1), value=1, dtype=flat.dtype)
    return Tensor(ones, STATIC, ops.reshape(picks, shape=(count, 1)), flat.shape[0])
