"""Ops on single elements, with NumPy's broadcasting.

Where a function has a corner, its slope there is stated, because trained models depend on it.
"""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from regrad.graph import Example, Op, op

_ONE, _TWO = Example((2, 3)), Example((2, 3), (3,))
_POSITIVE = Example([0.2, 0.9, 3.0])
_FLAGS = Example([True, True, False], [True, False, False])


def _plain(name: str, function: Callable[..., Array], example: Example) -> Op:
    def body(*operands: Array) -> Array:
        return function(*operands)

    body.__name__ = name
    return op(example, elementwise=True)(body)


negative = _plain("negative", jnp.negative, _ONE)
exp = _plain("exp", jnp.exp, _ONE)
log = _plain("log", jnp.log, _POSITIVE)
sqrt = _plain("sqrt", jnp.sqrt, _POSITIVE)
reciprocal = _plain("reciprocal", jnp.reciprocal, _POSITIVE)
sign = _plain("sign", jnp.sign, _ONE)
softplus = _plain("softplus", jax.nn.softplus, _ONE)
floor = _plain("floor", jnp.floor, _ONE)
tan = _plain("tan", jnp.tan, _ONE)
sin = _plain("sin", jnp.sin, _ONE)
cos = _plain("cos", jnp.cos, _ONE)
asin = _plain("asin", jnp.arcsin, _ONE)
acos = _plain("acos", jnp.arccos, _ONE)
atan = _plain("atan", jnp.arctan, _ONE)
sinh = _plain("sinh", jnp.sinh, _ONE)
cosh = _plain("cosh", jnp.cosh, _ONE)
tanh = _plain("tanh", jnp.tanh, _ONE)
asinh = _plain("asinh", jnp.arcsinh, _ONE)
atanh = _plain("atanh", jnp.arctanh, _ONE)
sigmoid = _plain("sigmoid", jax.nn.sigmoid, _ONE)
elu = _plain("elu", jax.nn.elu, _ONE)
add = _plain("add", jnp.add, _TWO)
subtract = _plain("subtract", jnp.subtract, _TWO)
multiply = _plain("multiply", jnp.multiply, _TWO)
floor_divide = _plain("floor_divide", jnp.floor_divide, Example([7, -7], 2))
remainder = _plain("remainder", jnp.remainder, Example([7, -7], 2))
power = _plain("power", jnp.power, Example([0.5, 2.0], (2,)))
maximum = _plain("maximum", jnp.maximum, _TWO)
minimum = _plain("minimum", jnp.minimum, _TWO)
log_add_exp = _plain("log_add_exp", jnp.logaddexp, _TWO)
equal = _plain("equal", jnp.equal, _TWO)
not_equal = _plain("not_equal", jnp.not_equal, _TWO)
less = _plain("less", jnp.less, _TWO)
less_equal = _plain("less_equal", jnp.less_equal, _TWO)
greater = _plain("greater", jnp.greater, _TWO)
greater_equal = _plain("greater_equal", jnp.greater_equal, _TWO)
logical_and = _plain("logical_and", jnp.logical_and, _FLAGS)
logical_or = _plain("logical_or", jnp.logical_or, _FLAGS)
logical_not = _plain("logical_not", jnp.logical_not, Example([True, False]))
where = _plain("where", jnp.where, Example([True, False, True], (2, 3), ()))
stop_gradient = _plain("stop_gradient", lax.stop_gradient, _ONE)


def _with_slope(
    function: Callable[[Array], Array], tangent: Callable[[Array, Array, Array], Array]
) -> Callable[[Array], Array]:
    """`function` with the derivative `tangent(dx, x, y)`."""
    result = jax.custom_jvp(function)
    result.defjvps(lambda dx, y, x: tangent(dx, x, y))
    return result


@op(_TWO, elementwise=True)
def divide(x: Array, y: Array) -> Array:
    # XLA would multiply by the reciprocal of a constant or a broadcast, making floor(41 / 41) zero.
    # A choice that depends on x hides the divisor, and changes nothing, as NaN / NaN is NaN.
    dividend = x.astype(jax.eval_shape(jnp.divide, x, y).dtype)
    return dividend / jnp.where(jnp.isnan(dividend), lax.stop_gradient(dividend), y)


@op(Example((2, 3), name="hidden"), elementwise=True)
def label(x: Array, *, name: str) -> Array:
    """The operand itself. An export gives it this name."""
    return x


@op(Example((2, 3), dtype=np.dtype("float64")), elementwise=True)
def cast(x: Array, *, dtype: np.dtype[Any]) -> Array:
    return x.astype(dtype)


# The slope is read from the result, which is kept for the next layer anyway.
_relu = _with_slope(lambda x: jnp.maximum(x, 0), lambda dx, x, y: jnp.where(y > 0, dx, 0))
_abs = _with_slope(lambda x: jnp.abs(x), lambda dx, x, y: dx * jnp.sign(x))
_sign = _with_slope(
    lambda x: jnp.where(x > 0, 1, -1).astype(x.dtype),
    lambda dx, x, y: jnp.where(jnp.abs(x) <= 1, dx, 0),
)
_tan = _with_slope(lambda x: jnp.tan(x), lambda dx, x, y: dx / jnp.square(jnp.cos(y)))
# The tangent with its slope formula applied to its own result, which is what CNTK trains with.
tan_sloped_at_result = _plain("tan_sloped_at_result", _tan, _ONE)
relu = _plain("relu", _relu, _ONE)
absolute = _plain("absolute", _abs, _ONE)
straight_through_sign = _plain("straight_through_sign", _sign, Example([-2.0, 3.0]))

LOG_EDGE, LOG_FLOOR = 1e-37, -85.1


def _under_log_edge(x: Array) -> Array:
    return x < max(LOG_EDGE, float(jnp.finfo(x.dtype).smallest_subnormal))


def _log_tangent(dx: Array, x: Array, y: Array) -> Array:
    smallest = max(float(np.exp(LOG_FLOOR)), float(jnp.finfo(x.dtype).tiny))
    return dx / jnp.where(_under_log_edge(x), smallest, x)


def _root_tangent(dx: Array, x: Array, y: Array) -> Array:
    # The slope at zero is infinite. As two finite factors it still turns a zero into a zero.
    flat, huge = y == 0, jnp.finfo(x.dtype).max
    half = jnp.where(flat, huge, 0.5 / jnp.where(flat, 1, y))
    return dx * half * jnp.where(flat, huge, jnp.ones_like(y))


_log = _with_slope(lambda x: jnp.where(_under_log_edge(x), LOG_FLOOR, jnp.log(x)), _log_tangent)
_root = _with_slope(lambda x: jnp.sqrt(jnp.maximum(x, 0)), _root_tangent)
_inverse = _with_slope(lambda x: jnp.where(x == 0, 0, 1 / x), lambda dx, x, y: -dx * y * y)


@op(_POSITIVE, elementwise=True)
def floored_log(x: Array) -> Array:
    """The logarithm, and -85.1 for anything under 1e-37."""
    return _log(x)


@op(_POSITIVE, elementwise=True)
def floored_sqrt(x: Array) -> Array:
    """The square root, and zero for a negative number."""
    return _root(x)


@op(_POSITIVE, elementwise=True)
def reciprocal_or_zero(x: Array) -> Array:
    return _inverse(x)


@jax.custom_jvp
def _power(base: Array, exponent: Array) -> Array:
    return jnp.where((base == 0) & (exponent != 0), 0, jnp.power(base, exponent))


_power.defjvps(
    lambda d, y, base, exponent: d * exponent * _power(base, exponent - 1),
    lambda d, y, base, exponent: d * jnp.where(base > 0, y * _log(base), 0),
)


@op(Example([0.5, 2.0], (2,)), elementwise=True)
def power_or_zero(base: Array, exponent: Array) -> Array:
    """A power in which zero to any exponent but zero is zero."""
    return _power(*jnp.broadcast_arrays(base, exponent))


@op(Example((2, 3), -2.0, 2.0), elementwise=True)
def clip(x: Array, low: Array, high: Array) -> Array:
    """The slope is one on both bounds, and the bounds themselves get no gradient."""
    low, high = lax.stop_gradient((low, high))
    return jnp.where(x < low, low, jnp.where(x > high, high, x))
