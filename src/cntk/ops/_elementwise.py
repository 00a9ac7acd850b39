"""Operators on single elements. Operands broadcast from the right, as in NumPy."""

import functools
from typing import Any

from cntk._base.types import DATA_TYPE_CODES, as_dtype
from cntk.ops._build import associative_multi_arg, block, call, only_name
from cntk.ops._function import Function

__all__ = [
    "abs",
    "acos",
    "asin",
    "asinh",
    "atan",
    "atanh",
    "cast",
    "ceil",
    "clip",
    "cos",
    "cosh",
    "element_and",
    "element_divide",
    "element_max",
    "element_min",
    "element_not",
    "element_or",
    "element_select",
    "element_times",
    "element_xor",
    "elu",
    "equal",
    "exp",
    "floor",
    "greater",
    "greater_equal",
    "hard_sigmoid",
    "leaky_relu",
    "less",
    "less_equal",
    "log",
    "log_add_exp",
    "mean",
    "minus",
    "negate",
    "not_equal",
    "ones_like",
    "param_relu",
    "plus",
    "pow",
    "reciprocal",
    "relu",
    "round",
    "selu",
    "sigmoid",
    "sin",
    "sinh",
    "softplus",
    "softsign",
    "sqrt",
    "square",
    "stop_gradient",
    "straight_through_impl",
    "sum",
    "tan",
    "tanh",
    "zeros_like",
]


def negate(x: Any, name: str = "") -> Function:
    """`-x`."""
    return call("Negate", x, name=name)


def abs(x: Any, name: str = "") -> Function:
    """The absolute value."""
    return call("Abs", x, name=name)


def exp(x: Any, name: str = "") -> Function:
    """The exponential."""
    return call("Exp", x, name=name)


def log(x: Any, name: str = "") -> Function:
    """The natural logarithm. Zero and negative numbers give -85.1.

    >>> C.log([1, 0]).eval().round().tolist()
    [0.0, -85.0]
    """
    return call("Log", x, name=name)


def sqrt(x: Any, name: str = "") -> Function:
    """The square root. Negative numbers give 0."""
    return call("Sqrt", x, name=name)


def reciprocal(x: Any, name: str = "") -> Function:
    """`1 / x`, and 0 where `x` is 0."""
    return call("Reciprocal", x, name=name)


def floor(arg: Any, name: str = "") -> Function:
    """Round down."""
    return call("Floor", arg, name=name)


def sin(x: Any, name: str = "") -> Function:
    """The sine."""
    return call("Sin", x, name=name)


def cos(x: Any, name: str = "") -> Function:
    """The cosine."""
    return call("Cos", x, name=name)


def tan(x: Any, name: str = "") -> Function:
    """The tangent."""
    return call("Tan", x, name=name)


def asin(x: Any, name: str = "") -> Function:
    """The inverse sine."""
    return call("Asin", x, name=name)


def acos(x: Any, name: str = "") -> Function:
    """The inverse cosine."""
    return call("Acos", x, name=name)


def atan(x: Any, name: str = "") -> Function:
    """The inverse tangent."""
    return call("Atan", x, name=name)


def sinh(x: Any, name: str = "") -> Function:
    """The hyperbolic sine."""
    return call("Sinh", x, name=name)


def cosh(x: Any, name: str = "") -> Function:
    """The hyperbolic cosine."""
    return call("Cosh", x, name=name)


def tanh(x: Any, name: str = "") -> Function:
    """The hyperbolic tangent."""
    return call("Tanh", x, name=name)


def asinh(x: Any, name: str = "") -> Function:
    """The inverse hyperbolic sine."""
    return call("Asinh", x, name=name)


def atanh(x: Any, name: str = "") -> Function:
    """The inverse hyperbolic tangent."""
    return call("Atanh", x, name=name)


def sigmoid(x: Any, name: str = "") -> Function:
    """`1 / (1 + exp(-x))`."""
    return call("StableSigmoid", x, name=name)


def relu(x: Any, name: str = "") -> Function:
    """`max(x, 0)`."""
    return call("ReLU", x, name=name)


def straight_through_impl(x: Any, name: str = "") -> Function:
    """1 where `x` is positive, else -1. The gradient passes where `abs(x) <= 1`."""
    return call("StraightThrough", x, name=name)


def zeros_like(x: Any, name: str = "") -> Function:
    """Zeros with the shape and dynamic axes of `x`."""
    return call("ConstantOp", x, name=name, fillValue=0.0)


def ones_like(x: Any, name: str = "") -> Function:
    """Ones with the shape and dynamic axes of `x`."""
    return call("ConstantOp", x, name=name, fillValue=1.0)


@associative_multi_arg
def plus(left: Any, right: Any, name: str = "") -> Function:
    """The sum of two or more operands.

    >>> C.plus([1, 2], 10, [100, 200]).eval().tolist()
    [111.0, 212.0]
    """
    return call("Plus", left, right, name=name)


def minus(left: Any, right: Any, name: str = "") -> Function:
    """`left - right`."""
    return call("Minus", left, right, name=name)


@associative_multi_arg
def element_times(left: Any, right: Any, name: str = "") -> Function:
    """The product of two or more operands."""
    return call("ElementTimes", left, right, name=name)


@associative_multi_arg
def log_add_exp(left: Any, right: Any, name: str = "") -> Function:
    """`log(exp(left) + exp(right))` without overflow, for two or more operands."""
    return call("LogPlus", left, right, name=name)


def equal(left: Any, right: Any, name: str = "") -> Function:
    """1 where `left == right`, else 0."""
    return call("Equal", left, right, name=name)


def not_equal(left: Any, right: Any, name: str = "") -> Function:
    """1 where `left != right`, else 0."""
    return call("NotEqual", left, right, name=name)


def less(left: Any, right: Any, name: str = "") -> Function:
    """1 where `left < right`, else 0."""
    return call("Less", left, right, name=name)


def less_equal(left: Any, right: Any, name: str = "") -> Function:
    """1 where `left <= right`, else 0."""
    return call("LessEqual", left, right, name=name)


def greater(left: Any, right: Any, name: str = "") -> Function:
    """1 where `left > right`, else 0."""
    return call("Greater", left, right, name=name)


def greater_equal(left: Any, right: Any, name: str = "") -> Function:
    """1 where `left >= right`, else 0."""
    return call("GreaterEqual", left, right, name=name)


def ceil(arg: Any, name: str = "") -> Function:
    """Round up."""
    return negate(floor(negate(arg)), name)


def round(arg: Any, name: str = "") -> Function:
    """Round to the nearest whole number, and halves upwards."""
    return floor(plus(arg, 0.5), name)


def square(x: Any, name: str = "") -> Function:
    """`x * x`."""
    return element_times(x, x, name=name)


def pow(base: Any, exponent: Any, name: str = "") -> Function:
    """`base ** exponent`."""
    return call("Pow", base, exponent, name=name)


def element_divide(left: Any, right: Any, name: str = "") -> Function:
    """`left / right`, and 0 where `right` is 0."""
    return block("ElementDivide", lambda a, b: a * reciprocal(b), left, right, name=name)


def element_select(flag: Any, value_if_true: Any, value_if_false: Any, name: str = "") -> Function:
    """The first value where `flag` is not 0, and the second elsewhere.

    >>> C.element_select([1, 0], [10, 20], -1).eval().tolist()
    [10.0, -1.0]
    """
    return call("Select", flag, value_if_true, value_if_false, name=name)


@associative_multi_arg
def element_max(left: Any, right: Any, name: str = "") -> Function:
    """The largest of two or more operands. In a tie the right one gets the gradient."""
    return block(
        "ElementMax", lambda a, b: element_select(greater(a, b), a, b), left, right, name=name
    )


@associative_multi_arg
def element_min(left: Any, right: Any, name: str = "") -> Function:
    """The smallest of two or more operands. In a tie the right one gets the gradient."""
    return block(
        "ElementMin", lambda a, b: element_select(less(a, b), a, b), left, right, name=name
    )


def clip(x: Any, min_value: Any, max_value: Any, name: str = "") -> Function:
    """Limit `x` to a range. The bounds get no gradient."""
    return call("Clip", x, min_value, max_value, name=name)


def element_and(x: Any, y: Any, name: str = "") -> Function:
    """1 where both operands are positive, else 0."""
    return block("And", lambda a, b: greater(a, 0) * greater(b, 0), x, y, name=name)


def element_or(x: Any, y: Any, name: str = "") -> Function:
    """1 where either operand is positive, else 0."""
    return block("Or", lambda a, b: greater(greater(a, 0) + greater(b, 0), 0), x, y, name=name)


def element_xor(x: Any, y: Any, name: str = "") -> Function:
    """1 where exactly one operand is positive, else 0."""
    return block("Xor", lambda a, b: not_equal(greater(a, 0), greater(b, 0)), x, y, name=name)


def element_not(x: Any, name: str = "") -> Function:
    """1 where the operand is not positive, else 0."""
    return block("Not", lambda a: 1 - greater(a, 0), x, name=name)


def _listed(operands: tuple[Any, ...]) -> tuple[Any, ...]:
    return (
        tuple(operands[0])
        if len(operands) == 1 and isinstance(operands[0], list | tuple)
        else operands
    )


def _added(*parts: Any) -> Function:
    return functools.reduce(plus, parts) if len(parts) > 1 else call("NoOp", *parts)


def sum(*operands: Any, **kw_name: Any) -> Function:
    """The elementwise sum of the operands, which may come as a list."""
    return block("Sum", _added, *_listed(operands), name=only_name("sum", kw_name))


def mean(*operands: Any, **kw_name: Any) -> Function:
    """The elementwise mean of the operands, which may come as a list."""
    name = only_name("mean", kw_name)
    return block("Mean", lambda *parts: _added(*parts) / len(parts), *_listed(operands), name=name)


def _exponential_below_zero(x: Any, alpha: float) -> Function:
    return element_select(less(x, 0), alpha * call("ELU", x), x)


def elu(x: Any, alpha: float = 1.0, name: str = "") -> Function:
    """`x` from zero up, and `alpha * (exp(x) - 1)` below."""
    return block(
        "ELU", lambda a: _exponential_below_zero(a, alpha), x, name=name, alpha=float(alpha)
    )


def selu(
    x: Any, scale: float = 1.0507009873554805, alpha: float = 1.6732632423543772, name: str = ""
) -> Function:
    """`scale * elu(x, alpha)`. The defaults keep activations at unit variance."""
    settings = {"alpha": float(alpha), "gamma": float(scale)}
    return block(
        "SELU", lambda a: scale * _exponential_below_zero(a, alpha), x, name=name, **settings
    )


def _leaky(x: Any, slope: Any) -> Function:
    return element_select(less(x, 0), slope * x, x)


def leaky_relu(x: Any, alpha: float = 0.01, name: str = "") -> Function:
    """`x` from zero up, and `alpha * x` below."""
    return block("LeakyReLU", lambda a: _leaky(a, alpha), x, name=name, alpha=float(alpha))


def param_relu(alpha: Any, x: Any, name: str = "") -> Function:
    """Like `leaky_relu`, with a slope that is itself an operand."""
    return block("PReLU", _leaky, x, alpha, name=name)


def softplus(x: Any, steepness: float = 1, name: str = "") -> Function:
    """`log(1 + exp(steepness * x)) / steepness`."""
    if steepness == 1:
        return block("Softplus", lambda a: log_add_exp(a, 0), x, name=name)
    return block("softplus", lambda a: softplus(steepness * a) / steepness, x, name=name)


def softsign(x: Any, steepness: float = 1, name: str = "") -> Function:
    """`x / (1 + abs(x))`."""
    if steepness != 1:
        raise ValueError("softsign has no steepness: CNTK ignored it. Leave the argument out.")
    return block("Softsign", lambda a: a / (abs(a) + 1), x, name=name)


def hard_sigmoid(x: Any, alpha: float, beta: float, name: str = "") -> Function:
    """`alpha * x + beta`, limited to the range from 0 to 1."""
    settings = {"alpha": float(alpha), "beta": float(beta)}
    return block(
        "HardSigmoid",
        lambda a: element_max(element_min(a * alpha + beta, 1), 0),
        x,
        name=name,
        **settings,
    )


def cast(node_input: Any, dtype: Any, name: str = "") -> Function:
    """Convert to another data type."""
    return call("Cast", node_input, name=name, newDataType=DATA_TYPE_CODES[as_dtype(dtype)])


def stop_gradient(input: Any, name: str = "") -> Function:
    """The operand's value, through which no gradient flows."""
    return call("StopGradient", input, name=name)
