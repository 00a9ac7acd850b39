"""Products, reductions and norms."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any

import numpy as np

from cudamat import _errors
from cudamat._device import Array, device, from_scipy, quiet, scratch, xp
from cudamat._errors import misfit, refusal
from cudamat._operands import NUMBERS, apart, flat, fresh, in_place, reduced, upright, values

if TYPE_CHECKING:
    from cudamat._matrix import CUDAMatrix, TransposedCUDAMatrix

    Target = CUDAMatrix | None
    Factor = CUDAMatrix | TransposedCUDAMatrix


def _product(m1: Factor, m2: Factor, target: Target, alpha: float, beta: float) -> CUDAMatrix:
    a, b = values(m1), values(m2)
    left = a.shape[::-1] if m1._turned else a.shape
    right = b.shape[::-1] if m2._turned else b.shape
    if left[1] != right[0]:
        raise refusal(_errors.DIMENSIONS, f"Shapes {left} and {right} have no product.")
    out, result = fresh(m1, target, (left[0], right[1]))
    a, b = apart(a, out, 0), apart(b, out, 1)
    beta = 0.0 if target is None else float(beta)
    if right[1] == 1:
        device.gemv(a, m1._turned, flat(b), flat(out), float(alpha), beta)
    elif left[0] == 1:
        device.gemv(b, not m2._turned, flat(a), flat(out), float(alpha), beta)
    else:
        device.gemm(a, m1._turned, b, m2._turned, out, float(alpha), beta)
    return result


def dot(m1: Factor, m2: Factor, *arguments: Any, **keywords: Any) -> CUDAMatrix:
    """target = alpha * m1 m2 + beta * target, in the spelling of either fork.

    dot(m1, m2, target=None, beta=0.0, alpha=1.0)
    dot(m1, m2, mult=1.0, target=None)
    """
    if arguments and isinstance(arguments[0], NUMBERS):
        return _dot_by_mult(m1, m2, *arguments, **keywords)
    return _dot_by_target(m1, m2, *arguments, **keywords)


def _dot_by_mult(m1: Factor, m2: Factor, mult: float, target: Target = None) -> CUDAMatrix:
    return _product(m1, m2, target, mult, 0.0)


def _dot_by_target(
    m1: Factor,
    m2: Factor,
    target: Target = None,
    beta: float = 0.0,
    alpha: float = 1.0,
    *,
    mult: float = 1.0,
) -> CUDAMatrix:
    return _product(m1, m2, target, alpha * mult, beta)


def dot_method(self: CUDAMatrix, mat2: Factor, *arguments: Any, **keywords: Any) -> CUDAMatrix:
    """The product with `mat2`. The other arguments are those of `cudamat.dot`."""
    return dot(self, mat2, *arguments, **keywords)


def add_dot(
    self: CUDAMatrix, m1: Factor, m2: Factor, mult: float = 1.0, beta: float = 1.0
) -> CUDAMatrix:
    """self = beta * self + mult * m1 m2."""
    return _product(m1, m2, self, mult, beta)


def subtract_dot(
    self: CUDAMatrix, m1: Factor, m2: Factor, mult: float = 1.0, beta: float = 1.0
) -> CUDAMatrix:
    """self = beta * self - mult * m1 m2."""
    return _product(m1, m2, self, -mult, beta)


def vdot(m1: CUDAMatrix, m2: CUDAMatrix) -> float:
    """The inner product of two matrices with equally many elements, in storage order."""
    a, b = values(m1), values(m2)
    if m1._turned != m2._turned:
        raise refusal(_errors.TRANSPOSEDNESS, "Make a transposed copy with transpose().")
    if a.size != b.size:
        raise misfit(b.shape, f"{a.size} elements")
    return device.inner(flat(a), flat(b))


def _sum_into(out: Array, x: Array, down: bool, mult: float, beta: float) -> None:
    # As fast as a product with ones, and it rounds like the NumPy code that people compare with.
    result = flat(out)
    sums = x.sum(axis=0 if down else 1, out=scratch((out.size,), 2))
    if not beta:
        xp.multiply(sums, float(mult), result)
        return
    if beta != 1:
        xp.multiply(result, float(beta), result)
    device.axpy(float(mult), sums, result)


@quiet
def _sums(mat: Factor, axis: int, target: Target, mult: float, beta: float) -> CUDAMatrix:
    x = values(mat)
    out, result = fresh(mat, target, reduced(x.shape[::-1] if mat._turned else x.shape, axis))
    _sum_into(out, x, (axis == 0) != mat._turned, mult, beta)
    return result


@quiet
def total(mat: Factor, axis: int | None = None, target: Target = None, mult: float = 1.0) -> Any:
    """mult times the sums along an axis, as a matrix, or of all elements, as a float."""
    if axis is not None:
        return _sums(mat, axis, target, mult, 0.0)
    if target is not None:
        raise ValueError("A sum without an axis is a float. Pass an axis, or leave out the target.")
    return float(mult) * float(values(mat).sum())


def mean(mat: Factor, axis: int, target: Target = None) -> CUDAMatrix:
    """The means along an axis."""
    shape = values(mat).shape[::-1] if mat._turned else values(mat).shape
    return _sums(mat, axis, target, math.prod(reduced(shape, axis)) / math.prod(shape), 0.0)


def add_sums(
    self: CUDAMatrix, mat: Factor, axis: int, mult: float = 1.0, beta: float = 1.0
) -> CUDAMatrix:
    """self = beta * self + mult * the sums of `mat` along an axis."""
    return _sums(mat, axis, self, mult, beta)


@quiet
def _squares(mat: CUDAMatrix, axis: int, target: Target, mult: float, beta: float) -> CUDAMatrix:
    x = upright(mat)
    out, result = fresh(mat, target, reduced(x.shape, axis))
    _sum_into(out, xp.square(x, scratch(x.shape)), axis == 0, mult, beta)
    return result


def sqsum(self: CUDAMatrix, axis: int, target: Target = None) -> CUDAMatrix:
    """The sums of squares along an axis."""
    return _squares(self, axis, target, 1.0, 0.0)


def add_sqsums(self: CUDAMatrix, mat: CUDAMatrix, axis: int, mult: float = 1.0) -> CUDAMatrix:
    """self += mult * the sums of squares of `mat` along an axis."""
    return _squares(mat, axis, self, mult, 1.0)


@quiet
def cumsum(self: CUDAMatrix, axis: int, temp: Target = None, target: Target = None) -> CUDAMatrix:
    """Running sums along an axis. `temp` offers working space, of which none is needed."""
    x = upright(self)
    reduced(x.shape, axis)
    out, result = fresh(self, target, x.shape)
    xp.cumsum(apart(x, out, 0), axis, out=out)
    return result


@quiet
def norm_limit(self: CUDAMatrix, norm: float, axis: int, target: Target = None) -> CUDAMatrix:
    """Shrink each column (axis 0) or row (axis 1) that is longer than `norm`."""
    factors = scratch(reduced(upright(self).shape, axis), 1)
    x, out, result = in_place(self, target)
    _sum_into(factors, xp.square(x, scratch(x.shape)), axis == 0, 1.0, 0.0)
    xp.divide(float(norm), xp.sqrt(factors, factors), factors)
    xp.multiply(x, xp.fmin(factors, 1.0, out=factors), out)
    return result


def euclid_norm(self: CUDAMatrix) -> float:
    """The root of the sum of all squares."""
    return device.norm(flat(values(self)))


@quiet
def manhattan_norm(self: CUDAMatrix) -> float:
    """The sum of all absolute values."""
    x = values(self)
    return float(xp.absolute(x, scratch(x.shape)).sum())


def allfinite(self: CUDAMatrix) -> bool:
    """Whether no element is infinite or NaN."""
    x = values(self)
    return bool(xp.isfinite(x, scratch(x.shape, 0, np.bool_)).all())


def winners(x: Array, axis: int, find: Any = xp.argmax) -> Array:
    """The position of the first extreme along an axis, in scratch space."""
    lines = x.T
    if axis:
        # NumPy would make this copy itself, in new memory.
        lines = scratch(x.shape[::-1]).T
        lines[...] = x
    return find(lines, axis=1, out=scratch((len(lines),), 0, np.intp))


def _extreme(self: CUDAMatrix, axis: int, target: Target, find: Any) -> CUDAMatrix:
    x = upright(self)
    out, result = fresh(self, target, reduced(x.shape, axis))
    find(x, axis=axis, out=flat(out))
    return result


def _position(self: CUDAMatrix, axis: int, target: Target, find: Any) -> CUDAMatrix:
    x = upright(self)
    out, result = fresh(self, target, reduced(x.shape, axis))
    flat(out)[...] = winners(x, axis, find)
    return result


def largest(self: CUDAMatrix, axis: int, target: Target = None) -> CUDAMatrix:
    """The maxima along an axis."""
    return _extreme(self, axis, target, xp.amax)


def smallest(self: CUDAMatrix, axis: int, target: Target = None) -> CUDAMatrix:
    """The minima along an axis."""
    return _extreme(self, axis, target, xp.amin)


def argmax(self: CUDAMatrix, axis: int, target: Target = None) -> CUDAMatrix:
    """The position of the first maximum along an axis."""
    return _position(self, axis, target, xp.argmax)


def argmin(self: CUDAMatrix, axis: int, target: Target = None) -> CUDAMatrix:
    """The position of the first minimum along an axis."""
    return _position(self, axis, target, xp.argmin)


def correlate(mat: CUDAMatrix, kernel: CUDAMatrix, target: Target = None) -> CUDAMatrix:
    """Slide a centred kernel, of odd height and width, over a matrix with zeros around it."""
    x, weights = upright(mat), upright(kernel)
    if not all(size % 2 for size in weights.shape):
        raise misfit(weights.shape, "an odd height and width")
    out, result = fresh(mat, target, x.shape)
    slide = from_scipy("ndimage", "correlate")
    slide(apart(x, out, 0), apart(weights, out, 1), output=out, mode="constant")
    return result
