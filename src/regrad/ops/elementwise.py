"""Ops on single elements, with NumPy's broadcasting.

Integers that meet floats become floats of that type. Where a function has a corner, its slope
there is stated, because trained models depend on it.
"""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from regrad.graph import Example, Node, Op, Type, broadcast_shapes, constant, op, primitive

BOOL = np.dtype(bool)
_ONE, _TWO = Example((2, 3)), Example((2, 3), (3,))
_POSITIVE = Example([0.2, 0.9, 3.0])
_FLAGS = Example([True, True, False], [True, False, False])
Rule = Callable[..., Node]


def promoted(dtypes: Iterable[np.dtype[Any]]) -> np.dtype[Any]:
    listed = list(dtypes)
    return np.result_type(*([x for x in listed if x.kind == "f"] or listed))


def floating(dtype: np.dtype[Any]) -> np.dtype[Any]:
    return dtype if dtype.kind == "f" else np.dtype("f8" if dtype.itemsize == 8 else "f4")


def _define(
    name: str, result: Callable[[np.dtype[Any]], np.dtype[Any]], example: Example, *slopes: Rule
) -> Op:
    def types(*operands: Type) -> Type:
        shape = broadcast_shapes(*(x.shape for x in operands))
        return Type(shape, result(promoted(x.dtype for x in operands)))

    types.__name__ = name
    return primitive(example, elementwise=True)(types).slopes(*slopes)


def _exact(name: str, example: Example, *slopes: Rule) -> Op:
    return _define(name, lambda dtype: dtype, example, *slopes)


def _real(name: str, example: Example, *slopes: Rule) -> Op:
    return _define(name, floating, example, *slopes)


def _test(name: str, example: Example = _TWO) -> Op:
    return _define(name, lambda _: BOOL, example)


@primitive(Example([True, False, True], (2, 3), ()), elementwise=True)
def where(flag: Type, if_true: Type, if_false: Type) -> Type:
    shape = broadcast_shapes(if_true.shape, if_false.shape, flag.shape)
    return Type(shape, promoted([if_true.dtype, if_false.dtype]))


where.slopes(
    None, lambda g, y, flag, *_: where(flag, g, 0), lambda g, y, flag, *_: where(flag, 0, g)
)


def _share(g: Node, y: Node, own: Node, other: Node) -> Node:
    """Equal operands share the gradient of their maximum or minimum."""
    return g * (converted(equal(own, y), y.dtype) / (1 + converted(equal(other, y), y.dtype)))


negative = _exact("negative", _ONE, lambda g, y, x: -g)
absolute = _exact("absolute", _ONE, lambda g, y, x: g * sign(x))
sign: Op = _exact("sign", _ONE)
floor = _exact("floor", _ONE)
exp = _real("exp", _ONE, lambda g, y, x: g * y)
expm1 = _real("expm1", _ONE, lambda g, y, x: g * (y + 1))
log = _real("log", _POSITIVE, lambda g, y, x: g / x)
log1p = _real("log1p", _POSITIVE, lambda g, y, x: g / (x + 1))
sqrt = _real("sqrt", _POSITIVE, lambda g, y, x: g * (0.5 / y))
rsqrt = _real("rsqrt", _POSITIVE, lambda g, y, x: g * (-0.5 * (y / x)))
reciprocal = _real("reciprocal", _POSITIVE, lambda g, y, x: g * -(y * y))
sin = _real("sin", _ONE, lambda g, y, x: g * cos(x))
cos: Op = _real("cos", _ONE, lambda g, y, x: -g * sin(x))
tan = _real("tan", _ONE, lambda g, y, x: g * (1 + y * y))
asin = _real("asin", _ONE, lambda g, y, x: g * rsqrt(1 - x * x))
acos = _real("acos", _ONE, lambda g, y, x: -g * rsqrt(1 - x * x))
atan = _real("atan", _ONE, lambda g, y, x: g / (1 + x * x))
sinh = _real("sinh", _ONE, lambda g, y, x: g * cosh(x))
cosh: Op = _real("cosh", _ONE, lambda g, y, x: g * sinh(x))
tanh = _real("tanh", _ONE, lambda g, y, x: g * (1 - y * y))
asinh = _real("asinh", _ONE, lambda g, y, x: g * rsqrt(x * x + 1))
atanh = _real("atanh", _ONE, lambda g, y, x: g / ((1 + x) * (1 - x)))
erf = _real("erf", _ONE, lambda g, y, x: g * (2 / np.pi**0.5 * exp(-(x * x))))
add = _exact("add", _TWO, lambda g, *_: g, lambda g, *_: g)
subtract = _exact("subtract", _TWO, lambda g, *_: g, lambda g, *_: -g)
multiply = _exact("multiply", _TWO, lambda g, y, a, b: g * b, lambda g, y, a, b: g * a)
divide = _real("divide", _TWO, lambda g, y, a, b: g / b, lambda g, y, a, b: -(g / b) * y)
floor_divide = _exact("floor_divide", Example([7, -7], 2))
remainder = _exact(
    "remainder", Example([7, -7], 2), lambda g, *_: g, lambda g, y, a, b: -g * floor_divide(a, b)
)
power: Op = _exact(
    "power",
    Example([0.5, 2.0], (2,)),
    lambda g, y, a, b: g * (b * power(a, where(equal(b, 0), b, b - 1))),
    lambda g, y, a, b: g * (y * log(where(equal(a, 0), 1, converted(a, y.dtype)))),
)
maximum = _exact("maximum", _TWO, _share, lambda g, y, a, b: _share(g, y, b, a))
minimum = _exact("minimum", _TWO, _share, lambda g, y, a, b: _share(g, y, b, a))
log_add_exp = _real(
    "log_add_exp",
    _TWO,
    lambda g, y, a, b: g * exp(_under_infinity(a) - _under_infinity(y)),
    lambda g, y, a, b: g * exp(_under_infinity(b) - _under_infinity(y)),
)
xor = _exact("xor", Example([5, 12], 6))
shift_right = _exact("shift_right", Example([5, 12], 2))
equal: Op = _test("equal")
not_equal = _test("not_equal")
less, less_equal = _test("less"), _test("less_equal")
greater, greater_equal = _test("greater"), _test("greater_equal")
logical_and, logical_or = _test("logical_and", _FLAGS), _test("logical_or", _FLAGS)
logical_not = _test("logical_not", Example([True, False]))
stop_gradient = _exact("stop_gradient", _ONE)


def _under_infinity(x: Node) -> Node:
    return where(equal(x, np.inf), 0, x) if x.dtype.kind == "f" else x


@primitive(Example((2, 3), dtype=np.dtype("float64")), elementwise=True)
def cast(x: Type, *, dtype: np.dtype[Any]) -> Type:
    """A float becomes the nearest integer towards zero that the type has, and NaN becomes zero."""
    return Type(x.shape, np.dtype(dtype))


cast.slopes(lambda g, y, x, dtype: g)


def converted(x: Node, dtype: Any) -> Node:
    return x if x.dtype == dtype else cast(x, dtype=np.dtype(dtype))


def widened(x: Node) -> Node:
    """In a type of floats that is fit for sums, which float16 is not."""
    return converted(x, np.promote_types(floating(x.dtype), np.float32))


@op(Example((2, 3), name="hidden"), elementwise=True)
def label(x: Node, *, name: str) -> Node:
    """The operand itself. An export gives it this name."""
    return x


@op(_ONE, elementwise=True)
def sigmoid(x: Node) -> Node:
    return converted(reciprocal(1 + exp(-widened(x))), floating(x.dtype))


@op(_ONE, elementwise=True)
def softplus(x: Node) -> Node:
    return maximum(x, 0) + log1p(exp(-absolute(x)))


@op(_ONE, elementwise=True)
def elu(x: Node) -> Node:
    return maximum(x, 0) + expm1(minimum(x, 0))


@op(_ONE, elementwise=True)
def relu(x: Node) -> Node:
    return maximum(x, 0)


@op(Example([-2.0, 3.0]), elementwise=True)
def straight_through_sign(x: Node) -> Node:
    return where(x > 0, 1, constant(-1, x.dtype))


sigmoid.slopes(lambda g, y, x: g * (y * (1 - y)))
softplus.slopes(lambda g, y, x: g * sigmoid(x))
elu.slopes(lambda g, y, x: g * exp(where(x > 0, 0, x)))
# The slope is read from the result, which is kept for the next layer anyway.
relu.slopes(lambda g, y, x: where(y > 0, g, 0))
straight_through_sign.slopes(lambda g, y, x: where(absolute(x) <= 1, g, 0))

LOG_EDGE, LOG_FLOOR = 1e-37, -85.1


def _under_log_edge(x: Node) -> Node:
    return x < max(LOG_EDGE, float(np.finfo(x.dtype).smallest_subnormal))


@op(_POSITIVE, elementwise=True)
def floored_log(x: Node) -> Node:
    """The logarithm, and -85.1 for anything under 1e-37."""
    return where(_under_log_edge(x), LOG_FLOOR, log(x))


@floored_log.slopes
def _(g: Node, y: Node, x: Node) -> Node:
    smallest = max(float(np.exp(LOG_FLOOR)), float(np.finfo(x.dtype).tiny))
    return g / where(_under_log_edge(x), smallest, x)


@op(_POSITIVE, elementwise=True)
def floored_sqrt(x: Node) -> Node:
    """The square root, and zero for a negative number."""
    return sqrt(maximum(x, 0))


@floored_sqrt.slopes
def _(g: Node, y: Node, x: Node) -> Node:
    # The slope at zero is infinite. As two finite factors it still turns a zero into a zero.
    flat, huge = equal(y, 0), constant(np.finfo(x.dtype).max)
    return g * where(flat, huge, 0.5 / where(flat, 1, y)) * where(flat, huge, 1)


@op(_POSITIVE, elementwise=True)
def reciprocal_or_zero(x: Node) -> Node:
    return where(equal(x, 0), 0, reciprocal(x))


@op(Example([0.5, 2.0], (2,)), elementwise=True)
def power_or_zero(base: Node, exponent: Node) -> Node:
    """A power in which zero to any exponent but zero is zero."""
    return where(equal(base, 0) & not_equal(exponent, 0), 0, power(base, exponent))


reciprocal_or_zero.slopes(lambda g, y, x: -g * y * y)
power_or_zero.slopes(
    lambda g, y, base, exponent: g * exponent * power_or_zero(base, exponent - 1),
    lambda g, y, base, exponent: g * where(base > 0, y * floored_log(base), 0),
)


@op(Example((2, 3), -2.0, 2.0), elementwise=True)
def clip(x: Node, low: Node, high: Node) -> Node:
    """The slope is one on both bounds, and the bounds themselves get no gradient."""
    low, high = stop_gradient(low), stop_gradient(high)
    return where(x < low, low, where(x > high, high, x))


@op(Example((2, 3), limit=100.0), elementwise=True)
def clip_gradient(x: Node, *, limit: float) -> Node:
    """The operand itself. Each element of its gradient is kept within `limit` of zero."""
    return x


clip_gradient.slopes(lambda g, y, x, limit: clip(g, -limit, limit))
