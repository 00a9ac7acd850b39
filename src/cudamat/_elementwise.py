"""Calls that work on each element. Without a target they overwrite their first operand."""

from __future__ import annotations

import warnings
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

from cudamat._device import Array, device, from_scipy, named, quiet, scratch, xp
from cudamat._errors import misfit
from cudamat._operands import (
    NUMBERS,
    alike,
    alike_or_number,
    apart,
    flat,
    in_place,
    upright,
    values,
)

if TYPE_CHECKING:
    from cudamat._matrix import CUDAMatrix

    Target = CUDAMatrix | None

Call = Callable[..., "CUDAMatrix"]


def _unary(name: str, function: Any, doc: str) -> Call:
    def call(mat: CUDAMatrix, target: Target = None) -> CUDAMatrix:
        x, out, result = in_place(mat, target)
        function(x, out)
        return result

    return named(call, name, doc)


def _binary(name: str, function: Any, doc: str) -> Call:
    def call(self: CUDAMatrix, val: CUDAMatrix | float, target: Target = None) -> CUDAMatrix:
        x, out, result = in_place(self, target)
        function(x, alike_or_number(val, self), out=out)
        return result

    return named(call, name, doc)


def _sigmoid(x: Array, out: Array) -> None:
    # Four vectorised passes are several times as fast as scipy.special.expit.
    xp.exp(xp.negative(x, out), out)
    xp.reciprocal(xp.add(out, 1.0, out), out)


absolute = _unary("abs", xp.absolute, "The absolute value.")
ceil = _unary("ceil", xp.ceil, "Round up.")
floor = _unary("floor", xp.floor, "Round down.")
cos = _unary("cos", xp.cos, "The cosine.")
sin = _unary("sin", xp.sin, "The sine.")
exp = _unary("exp", xp.exp, "The exponential.")
sqrt = _unary("sqrt", xp.sqrt, "The square root.")
tanh = _unary("tanh", xp.tanh, "The hyperbolic tangent.")
sigmoid = _unary("sigmoid", _sigmoid, "1 / (1 + exp(-x)).")
reciprocal = _unary("reciprocal", xp.reciprocal, "1 / x.")
gamma = _unary("gamma", lambda x, out: from_scipy("special", "gamma")(x, out), "Gamma(x).")
lgamma = _unary("lgamma", lambda x, out: from_scipy("special", "gammaln")(x, out), "log|Gamma|.")

add = _binary("add", xp.add, "self + val.")
subtract = _binary("subtract", xp.subtract, "self - val.")
mult = _binary("mult", xp.multiply, "self * val.")
divide = _binary("divide", xp.divide, "self / val.")
equals = _binary("equals", xp.equal, "One where self == val, else zero.")
less_than = _binary("less_than", xp.less, "One where self < val, else zero.")
less_than_eq = _binary("less_than_eq", xp.less_equal, "One where self <= val, else zero.")
greater_than = _binary("greater_than", xp.greater, "One where self > val, else zero.")
greater_than_eq = _binary("greater_than_eq", xp.greater_equal, "One where self >= val, else zero.")
minimum = _binary("minimum", xp.fmin, "The smaller of the two. A number wins over NaN.")
maximum = _binary("maximum", xp.fmax, "The larger of the two. A number wins over NaN.")
upper_bound = _binary("upper_bound", xp.minimum, "Cut values over val. NaN stays.")
lower_bound = _binary("lower_bound", xp.maximum, "Raise values under val. NaN stays.")


def assign(self: CUDAMatrix, val: CUDAMatrix | float) -> CUDAMatrix:
    """Fill with a number, or with the elements of a matrix of the same shape."""
    values(self)[...] = alike_or_number(val, self)
    return self


def _old_spelling(name: str, current: Call) -> Call:
    def call(self: CUDAMatrix, alpha: float, *target: Target, **keywords: Target) -> CUDAMatrix:
        warnings.warn(f"{name} is deprecated: use {current.__name__}.", DeprecationWarning, 2)
        return current(self, float(alpha), *target, **keywords)

    call.__name__ = call.__qualname__ = name
    return call


assign_scalar = _old_spelling("assign_scalar", assign)
add_scalar = _old_spelling("add_scalar", add)
mult_by_scalar = _old_spelling("mult_by_scalar", mult)
div_by_scalar = _old_spelling("div_by_scalar", divide)


def sign(self: CUDAMatrix, target: Target = None) -> CUDAMatrix:
    """-1, 0 or 1. Unlike its kin, it allocates the result when there is no target."""
    x, out, result = in_place(self, self._blank(self.shape) if target is None else target)
    xp.sign(x, out)
    return result


@quiet
def log(mat: CUDAMatrix, tiny: Any = 0.0, target: Target = None) -> CUDAMatrix:
    """log(x + tiny). A matrix in the place of `tiny` is the target."""
    if tiny is None or hasattr(tiny, "_array"):
        if target is not None:
            raise ValueError("log got two targets. Its second argument is a target or a number.")
        tiny, target = 0.0, tiny
    x, out, result = in_place(mat, target)
    xp.log(xp.add(x, float(tiny), out) if tiny else x, out)
    return result


@quiet
def log_1_plus_exp(mat: CUDAMatrix, target: Target = None, exact: bool = False) -> CUDAMatrix:
    """log(1 + exp(x)), without overflow. It is exact whether or not that is asked for."""
    x, out, result = in_place(mat, target)
    tail = xp.absolute(x, scratch(x.shape))
    xp.log1p(xp.exp(xp.negative(tail, tail), tail), tail)
    xp.add(xp.maximum(x, 0.0, out=out), tail, out)
    return result


@quiet
def power(mat: CUDAMatrix, p: CUDAMatrix | float, target: Target = None) -> CUDAMatrix:
    """x to the power p."""
    x, out, result = in_place(mat, target)
    xp.power(x, alike_or_number(p, mat), out)
    return result


@quiet
def soft_threshold(mat: CUDAMatrix, alpha: float, target: Target = None) -> CUDAMatrix:
    """Move each element `alpha` towards zero, and stop there."""
    x, out, result = in_place(mat, target)
    cut = xp.minimum(x, float(alpha), out=scratch(x.shape))
    xp.subtract(x, xp.maximum(cut, -float(alpha), out=cut), out)
    return result


def where(
    condition_mat: CUDAMatrix, if_mat: CUDAMatrix, else_mat: CUDAMatrix, target: Target = None
) -> CUDAMatrix:
    """`if_mat` where the condition is not zero, and `else_mat` elsewhere."""
    condition, out, result = in_place(condition_mat, target)
    yes, no = apart(alike(if_mat, condition_mat), out, 0), alike(else_mat, condition_mat)
    chosen = xp.not_equal(condition, 0.0, scratch(out.shape, 0, np.bool_))
    out[...] = no
    xp.copyto(out, yes, where=chosen)
    return result


def _scale(alpha: float | None, mult: float | None) -> float:
    if alpha is not None and mult is not None:
        raise ValueError("alpha and mult are two names of one argument. Pass only one.")
    return float(alpha if alpha is not None else mult if mult is not None else 1.0)


def add_mult(
    self: CUDAMatrix, mat2: CUDAMatrix, alpha: float | None = None, *, mult: float | None = None
) -> CUDAMatrix:
    """self += alpha * mat2. `mult` is another name for `alpha`, which defaults to 1."""
    out = values(self)
    device.axpy(_scale(alpha, mult), flat(apart(alike(mat2, self), out, 0)), flat(out))
    return self


def subtract_mult(
    self: CUDAMatrix, mat2: CUDAMatrix, alpha: float | None = None, *, mult: float | None = None
) -> CUDAMatrix:
    """self -= alpha * mat2. `mult` is another name for `alpha`, which defaults to 1."""
    return add_mult(self, mat2, -_scale(alpha, mult))


def add_mult_sign(self: CUDAMatrix, mat2: CUDAMatrix, mult: float = 1.0) -> CUDAMatrix:
    """self += mult * sign(mat2)."""
    out = values(self)
    device.axpy(float(mult), flat(xp.sign(alike(mat2, self), scratch(out.shape))), flat(out))
    return self


def _vector(self: CUDAMatrix, vec: CUDAMatrix, axis: int) -> Array:
    rows, columns = upright(self).shape
    vector, wanted = values(vec), (1, columns) if axis else (rows, 1)
    if vector.shape != wanted:
        raise misfit(vector.shape, wanted)
    return vector


def _with_vector(name: str, function: Any, axis: int, doc: str) -> Call:
    def call(self: CUDAMatrix, vec: CUDAMatrix, target: Target = None) -> CUDAMatrix:
        x, out, result = in_place(self, target)
        function(x, _vector(self, vec, axis), out)
        return result

    return named(call, name, doc)


def _with_scaled_vector(name: str, axis: int, doc: str) -> Call:
    def call(self: CUDAMatrix, vec: CUDAMatrix, mult: float, target: Target = None) -> CUDAMatrix:
        x, out, result = in_place(self, target)
        vector = _vector(self, vec, axis)
        xp.add(x, xp.multiply(vector, float(mult), scratch(vector.shape)), out)
        return result

    return named(call, name, doc)


add_col_vec = _with_vector("add_col_vec", xp.add, 0, "Add an (m, 1) vector to each column.")
add_row_vec = _with_vector("add_row_vec", xp.add, 1, "Add a (1, n) vector to each row.")
mult_by_col = _with_vector("mult_by_col", xp.multiply, 0, "Multiply each column by a vector.")
mult_by_row = _with_vector("mult_by_row", xp.multiply, 1, "Multiply each row by a vector.")
div_by_col = _with_vector("div_by_col", xp.divide, 0, "Divide each column by a vector.")
div_by_row = _with_vector("div_by_row", xp.divide, 1, "Divide each row by a vector.")
add_col_mult = _with_scaled_vector("add_col_mult", 0, "Add mult * vec to each column.")
add_row_mult = _with_scaled_vector("add_row_mult", 1, "Add mult * vec to each row.")


def _on_diagonal(name: str, function: Any, doc: str) -> Call:
    def call(self: CUDAMatrix, val: CUDAMatrix | float, target: Target = None) -> CUDAMatrix:
        size = len(upright(self))
        x, out, result = in_place(self, target)
        if x.shape != (size, size):
            raise misfit(x.shape, "a square")
        if isinstance(val, NUMBERS):
            operand = float(val)
        elif values(val).size == size:
            operand = flat(apart(values(val), out, 0))
        else:
            raise misfit(val.shape, f"{size} elements")
        if out is not x:
            out[...] = x
        diagonal = flat(out)[:: size + 1]
        function(diagonal, operand, diagonal)
        return result

    return named(call, name, doc)


add_diagonal = _on_diagonal("add_diagonal", xp.add, "Add a number or a vector to the diagonal.")
mult_diagonal = _on_diagonal("mult_diagonal", xp.multiply, "Scale the diagonal.")


def _derivative(slope: Callable[[Array, Array], Array]) -> Call:
    """The call that multiplies an error by `slope(val, room)`."""

    def call(self: CUDAMatrix, val: CUDAMatrix, target: Target = None) -> CUDAMatrix:
        error, out, result = in_place(self, target)
        xp.multiply(error, slope(alike(val, self), scratch(out.shape)), out)
        return result

    return named(call, slope.__name__, slope.__doc__ or "")


@_derivative
def apply_logistic_deriv(y: Array, room: Array) -> Array:
    """self * val * (1 - val), where val is the unit's output."""
    return xp.multiply(xp.subtract(1.0, y, room), y, room)


@_derivative
def apply_tanh_deriv(y: Array, room: Array) -> Array:
    """self * (1 - val**2), where val is the unit's output."""
    return xp.subtract(1.0, xp.square(y, room), room)


@_derivative
def apply_rectified_linear_deriv(y: Array, room: Array) -> Array:
    """self where val > 0, and zero elsewhere."""
    return xp.greater(y, 0.0, room)


@_derivative
def apply_rectified_linear_smooth_deriv(y: Array, room: Array) -> Array:
    """self * (1 - exp(-val)), where val is the unit's output."""
    return xp.subtract(1.0, xp.exp(xp.negative(y, room), room), room)


@_derivative
def apply_sin_deriv(x: Array, room: Array) -> Array:
    """self * cos(val), where val is the unit's input."""
    return xp.cos(x, room)


@_derivative
def apply_cos_deriv(x: Array, room: Array) -> Array:
    """-self * sin(val), where val is the unit's input."""
    return xp.negative(xp.sin(x, room), room)
