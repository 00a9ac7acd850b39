"""Operators on single elements."""

import functools
import inspect
import math
from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Any

import numpy as np

from cntk import ops, random
from cntk._onnx.node import Item, Node, numpy_type, rule, storage_type
from cntk._onnx.tensors import Tensor, expanded, quotient, sign, typed

_ERF_TERMS = (1.061405429, -1.453152027, 1.421413741, -0.284496736, 0.254829592)


def _erf(x: Tensor) -> Tensor:
    """Abramowitz and Stegun's 7.1.26, which is within 1.5e-7."""
    side = ops.element_select(ops.less(x, 0), -1, 1)  # unlike abs, this has a slope at zero
    t = ops.reciprocal(1 + 0.3275911 * side * x)
    series: Any = 0
    for term in _ERF_TERMS:
        series = (series + term) * t
    return side * (1 - series * ops.exp(-x * x))


def _round(x: Tensor) -> Tensor:
    up = ops.floor(x + 0.5)
    return up - ops.equal(up - x, 0.5) * (up - 2 * ops.floor(up * 0.5))


_PLAIN: dict[str, Callable[..., Any]] = {
    name: getattr(ops, name.lower())
    for name in (
        "Abs Exp Log Sqrt Reciprocal Floor Ceil Sin Cos Tan Asin Acos Atan Sinh Cosh Tanh Asinh "
        "Atanh Sigmoid Relu Softplus Softsign Equal Less Greater Pow"
    ).split()
} | {
    "Neg": ops.negate,
    "Add": ops.plus,
    "Sub": ops.minus,
    "Mul": ops.element_times,
    "LessOrEqual": ops.less_equal,
    "GreaterOrEqual": ops.greater_equal,
    "And": ops.element_and,
    "Or": ops.element_or,
    "Xor": ops.element_xor,
    "Not": ops.element_not,
    "Where": ops.element_select,
    "Sum": ops.sum,
    "Mean": ops.mean,
    "Max": lambda *parts: functools.reduce(ops.element_max, parts),
    "Min": lambda *parts: functools.reduce(ops.element_min, parts),
    "Sign": sign,
    "Erf": _erf,
    "Round": _round,
    "Acosh": lambda x: ops.log(x + ops.sqrt(x * x - 1)),
    "IsNaN": lambda x: ops.not_equal(x, x),
    "HardSwish": lambda x: x * ops.hard_sigmoid(x, 1 / 6, 0.5),
    "Mish": lambda x: x * ops.tanh(ops.softplus(x)),
}

# Each takes the operand and the attributes. Recurrent cells use them too.
ACTIVATIONS: dict[str, Any] = {
    "Elu": lambda x, alpha=1.0: ops.elu(x, alpha),
    "Celu": lambda x, alpha=1.0: alpha * ops.elu(x * (1 / alpha)),
    "Selu": lambda x, alpha=1.6732632423543772, gamma=1.0507009873554805: ops.selu(x, gamma, alpha),
    "LeakyRelu": lambda x, alpha=0.01: ops.leaky_relu(x, alpha),
    "HardSigmoid": lambda x, alpha=0.2, beta=0.5: ops.hard_sigmoid(x, alpha, beta),
    "ThresholdedRelu": lambda x, alpha=1.0: ops.element_select(ops.greater(x, alpha), x, 0),
    "Affine": lambda x, alpha=1.0, beta=0.0: x * alpha + beta,
    "ScaledTanh": lambda x, alpha=1.0, beta=1.0: alpha * ops.tanh(x * beta),
    "Scale": lambda x, scale=1.0: x * scale,
    **{name: _PLAIN[name] for name in ("Sigmoid", "Tanh", "Relu", "Softplus", "Softsign")},
}


def _given(node: Node, names: Iterable[str]) -> dict[str, Any]:
    return {name: node.get(name) for name in names if name in node.attributes}


def _operands(node: Node) -> list[Tensor]:
    """Before opset 7, `axis` told where the second operand's axes lie in the first."""
    found = node.operands()
    if node.get("broadcast") and node.get("axis") is not None:
        first, second = (len(x.shape) for x in found)
        found[1] = expanded(found[1], range(second, first - node.get("axis") % first))
    return found


@rule(*_PLAIN)
def _plain(node: Node) -> Tensor:
    return _PLAIN[node.kind](*_operands(node))


@rule(*(name for name in ACTIVATIONS if name not in _PLAIN))
def _activation(node: Node) -> Tensor:
    function = ACTIVATIONS[node.kind]
    if node.kind == "Selu" and node.opset < 6:
        function = functools.partial(function, alpha=1.6732, gamma=1.0507)
    return function(node[0], **_given(node, inspect.signature(function).parameters))


@rule("Div")
def _divide(node: Node) -> Tensor:
    return (quotient if node.item(0).whole else ops.element_divide)(*_operands(node))


@rule("Mod")
def _remainder(node: Node) -> Tensor:
    x, y = node.operands()
    ratio = x / y
    rest = x - y * (
        quotient(x, y) if node.item(0).whole else sign(ratio) * ops.floor(ops.abs(ratio))
    )
    rest = ops.element_select(ops.less(ops.abs(x), ops.abs(y)), x, rest)  # y may be infinite
    rest = ops.element_select(y, rest, 0 if node.item(0).whole else math.nan)
    return rest if node.get("fmod") else ops.element_select(ops.less(rest * y, 0), rest + y, rest)


@rule("Gelu")
def _gelu(node: Node) -> Tensor:
    x = node[0]
    if node.get("approximate") == "tanh":
        return 0.5 * x * (1 + ops.tanh(math.sqrt(2 / math.pi) * (x + 0.044715 * x * x * x)))
    return 0.5 * x * (1 + _erf(x * math.sqrt(0.5)))


@rule("PRelu")
def _parametric_relu(node: Node) -> Tensor:
    x, slope = node.operands()
    if node.opset < 7 and len(slope.shape) == 1 and x.shape[1:2] == slope.shape:
        slope = expanded(slope, range(1, len(x.shape) - 1))
    return ops.param_relu(slope, x)


@rule("Clip")
def _clip(node: Node) -> Tensor:
    x = node[0]
    low, high = (
        typed(node[index], x.dtype) if node.has(index) else node.get(name, side * math.inf)
        for index, name, side in ((1, "min", -1), (2, "max", 1))
    )
    return ops.element_min(ops.element_max(x, low), high)


@rule("IsInf")
def _infinite(node: Node) -> Tensor:
    above, below = (ops.equal(node[0], side * math.inf) for side in (1, -1))
    return above * node.get("detect_positive", 1) + below * node.get("detect_negative", 1)


@rule("Identity")
def _identity(node: Node) -> Item:
    # PyTorch stores equal weights once and copies them with Identity, but they train apart.
    item = node.item(0)
    return replace(item, tensor=None if item.trainable else node[0])


@rule("Dropout")
def _dropout(node: Node) -> list[Any]:
    rate, seed = node.known(1, "ratio", 0.5), node.get("seed", random.auto_select)
    return [ops.dropout(node[0], rate, seed), Item(True, ops.ones_like(node[0]))]


@rule("Cast", "CastLike")
def _cast(node: Node) -> Item:
    x = node[0]
    if node.kind == "CastLike":
        dtype = np.dtype(np.int64 if node.item(1).whole else node[1].dtype)
    else:
        dtype = numpy_type(node.get("to"))
    if dtype.kind == "b":
        x = ops.not_equal(x, 0)
    elif dtype.kind in "iu" and not node.item(0).whole:
        x = sign(x) * ops.floor(ops.abs(x))
    return Item(dtype.kind in "iub", typed(x, storage_type(dtype)))


@rule("RandomUniform", "RandomUniformLike", "RandomNormal", "RandomNormalLike")
def _random(node: Node) -> Item:
    settings = _given(node, ("low", "high", "mean", "scale"))
    settings["seed"] = int(node.get("seed", random.auto_select))
    name = "uniform" if "Uniform" in node.kind else "normal"
    dtype = storage_type(numpy_type(node.get("dtype", 1)))
    if not node.inputs:
        return Item(False, getattr(random, name)(node.get("shape"), dtype, **settings))
    like = typed(node[0], dtype) if "dtype" in node.attributes else node[0]
    return Item(False, getattr(random, f"{name}_like")(like, **settings))
