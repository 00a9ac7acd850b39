"""Operators on single elements."""

import functools
import inspect
import math
from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Any

import numpy as np

from cntk import ops, random
from cntk._onnx import arithmetic
from cntk._onnx.arithmetic import Tensor, divide, maximum, minimum, proxy, sign, truncated, typed
from cntk._onnx.node import FLAG, Item, OnnxNode, numpy_type, rule, storage_type
from cntk._onnx.tensors import Unsupported, expanded


def _round(x: Tensor) -> Tensor:
    """Halves go to the even side."""
    below = ops.floor(x)
    odd = below - 2 * ops.floor(below * 0.5)
    up = ops.greater(x - below, 0.5) + ops.equal(x - below, 0.5) * ops.equal(odd, 1)
    return ops.element_select(below + up, below + up, x * 0)  # a zero keeps its sign


def _hard_sigmoid(x: Tensor, alpha: float = 0.2, beta: float = 0.5) -> Tensor:
    return ops.clip(x * alpha + beta, 0, 1)


_PLAIN: dict[str, Callable[..., Any]] = {
    name: getattr(ops, name.lower())
    for name in (
        "Abs Exp Floor Ceil Sin Cos Tan Asin Acos Atan Sinh Cosh Tanh Asinh Atanh Sigmoid Relu "
        "Softplus Equal Less Greater"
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
    "Log": arithmetic.log,
    "Sqrt": arithmetic.sqrt,
    "Reciprocal": arithmetic.reciprocal,
    "Mean": lambda *parts: divide(ops.sum(*parts), len(parts)),
    "Max": lambda *parts: functools.reduce(maximum, parts),
    "Min": lambda *parts: functools.reduce(minimum, parts),
    "Sign": lambda x: ops.element_select(ops.equal(x, x), sign(x), math.nan),
    "Softsign": lambda x: divide(x, ops.abs(x) + 1),
    "Erf": functools.partial(proxy, "Erf"),
    "Round": _round,
    "Acosh": lambda x: ops.asinh(arithmetic.sqrt(x - 1) * arithmetic.sqrt(x + 1)),
    "IsNaN": lambda x: ops.not_equal(x, x),
    "HardSwish": lambda x: x * _hard_sigmoid(x, 1 / 6),
    "Mish": lambda x: x * ops.tanh(ops.softplus(x)),
}

# Each takes the operand and the attributes. Recurrent cells use them too.
ACTIVATIONS: dict[str, Any] = {
    "Elu": lambda x, alpha=1.0: ops.elu(x, alpha),
    "Celu": lambda x, alpha=1.0: alpha * ops.elu(x * (1 / alpha)),
    "Selu": lambda x, alpha=1.6732632423543772, gamma=1.0507009873554805: ops.selu(x, gamma, alpha),
    "LeakyRelu": lambda x, alpha=0.01: ops.leaky_relu(x, alpha),
    "HardSigmoid": _hard_sigmoid,
    "ThresholdedRelu": lambda x, alpha=1.0: ops.element_select(ops.greater(x, alpha), x, 0),
    "Affine": lambda x, alpha=1.0, beta=0.0: x * alpha + beta,
    "ScaledTanh": lambda x, alpha=1.0, beta=1.0: alpha * ops.tanh(x * beta),
    "Scale": lambda x, scale=1.0: x * scale,
    **{name: _PLAIN[name] for name in ("Sigmoid", "Tanh", "Relu", "Softplus", "Softsign")},
}


def _given(node: OnnxNode, names: Iterable[str]) -> dict[str, Any]:
    return {name: node.get(name) for name in names if name in node.attributes}


def _operands(node: OnnxNode) -> list[Tensor]:
    """Before opset 7, `axis` told where the second operand's axes lie in the first."""
    found = node.operands()
    if node.get("broadcast") and node.get("axis") is not None:
        first, second = (len(x.shape) for x in found)
        found[1] = expanded(found[1], range(second, first - node.get("axis") % first))
    return found


@rule(*_PLAIN)
def _plain(node: OnnxNode) -> Tensor:
    return _PLAIN[node.kind](*_operands(node))


@rule(*(name for name in ACTIVATIONS if name not in _PLAIN))
def _activation(node: OnnxNode) -> Tensor:
    function = ACTIVATIONS[node.kind]
    if node.kind == "Selu" and node.opset < 6:
        function = functools.partial(function, alpha=1.6732, gamma=1.0507)
    return function(node[0], **_given(node, inspect.signature(function).parameters))


@rule("Div")
def _divide(node: OnnxNode) -> Tensor:
    whole = node.item(0).whole and node.item(1).whole
    return (arithmetic.quotient if whole else divide)(*_operands(node))


@rule("Pow")
def _power(node: OnnxNode) -> Tensor:
    if not node.item(0).whole:
        return arithmetic.power(*_operands(node))
    y = arithmetic.power(*(typed(node[i], np.float64) for i in (0, 1)))
    return truncated(y + 0.25 * sign(y) if node.item(1).whole else y)  # a power may be an ulp off


@rule("Mod")
def _remainder(node: OnnxNode) -> Tensor:
    x, y = node.operands()
    rest = proxy("Mod", x - ops.zeros_like(y), y)
    if node.get("fmod"):
        return rest
    return ops.element_select(ops.less(rest * sign(y), 0), rest + y, rest)


@rule("Gelu")
def _gelu(node: OnnxNode) -> Tensor:
    x = node[0]
    if node.choice("approximate", "none", "tanh") == "tanh":
        return 0.5 * x * (1 + ops.tanh(math.sqrt(2 / math.pi) * (x + 0.044715 * x * x * x)))
    return 0.5 * x * (1 + proxy("Erf", x * math.sqrt(0.5)))


@rule("PRelu")
def _parametric_relu(node: OnnxNode) -> Tensor:
    x, slope = node.operands()
    if node.opset < 7 and len(slope.shape) == 1 and x.shape[1:2] == slope.shape:
        slope = expanded(slope, range(1, len(x.shape) - 1))
    return ops.param_relu(slope, x)


@rule("Clip")
def _clip(node: OnnxNode) -> Tensor:
    x, dtype = node[0], node.item(0).dtype
    largest = float(np.finfo(dtype).max) if dtype.kind == "f" else math.inf
    low, high = (
        typed(node[index], x.dtype) if node.has(index) else node.get(name, side * largest)
        for index, name, side in ((1, "min", -1), (2, "max", 1))
    )
    return minimum(maximum(x, low), high)


@rule("IsInf")
def _infinite(node: OnnxNode) -> Tensor:
    above, below = (ops.equal(node[0], side * math.inf) for side in (1, -1))
    return above * node.get("detect_positive", 1) + below * node.get("detect_negative", 1)


@rule("Identity")
def _identity(node: OnnxNode) -> Item:
    # PyTorch stores equal weights once and copies them with Identity, but they train apart.
    item = node.item(0)
    return replace(item, tensor=None if item.trainable else node[0])


@rule("Dropout")
def _dropout(node: OnnxNode) -> list[Any]:
    rate, seed = node.known(1, "ratio", 0.5), node.get("seed", random.auto_select)
    if rate and node.known(2):
        raise Unsupported("it was exported in training mode")
    mask = Item(FLAG if node.opset >= 10 else node.item(0).dtype, ops.ones_like(node[0]))
    return [ops.dropout(node[0], rate, seed), mask]


@rule("Cast", "CastLike")
def _cast(node: OnnxNode) -> Item:
    source = node.item(0)
    dtype = node.item(1).dtype if node.kind == "CastLike" else numpy_type(node.get("to"))
    if source.oversized and source.array is not None:
        return Item(dtype, array=source.array.astype(dtype))
    x = source.live()
    if dtype == FLAG:
        x = ops.not_equal(x, 0)
    elif dtype.kind in "iu" and not source.whole:
        # ONNX leaves infinity and NaN undefined. Models do cast them, and then select them away.
        x = ops.element_select(ops.less(ops.abs(x), math.inf), truncated(x), 0)
    return Item(dtype, x)


@rule("RandomUniform", "RandomUniformLike", "RandomNormal", "RandomNormalLike")
def _random(node: OnnxNode) -> Item:
    settings = _given(node, ("low", "high", "mean", "scale"))
    settings["seed"] = int(node.get("seed", random.auto_select))
    name = "uniform" if "Uniform" in node.kind else "normal"
    like = node.item(0).dtype if node.inputs else np.dtype(np.float32)
    dtype = numpy_type(node.get("dtype")) if node.get("dtype") else like
    if not node.inputs:
        return Item(
            dtype, getattr(random, name)(node.get("shape"), storage_type(dtype), **settings)
        )
    shaped = typed(node[0], storage_type(dtype))
    return Item(dtype, getattr(random, f"{name}_like")(shaped, **settings))
