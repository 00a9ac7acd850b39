"""Softmax and the losses. There is one example in each column."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from cudamat import _errors
from cudamat._device import Array, positions, quiet, scratch, xp
from cudamat._errors import refusal
from cudamat._linear import winners
from cudamat._operands import alike, flat, in_place, reduced, upright

if TYPE_CHECKING:
    from cudamat._matrix import CUDAMatrix

    Target = CUDAMatrix | None


@quiet
def softmax(mat: CUDAMatrix, target: Target = None) -> CUDAMatrix:
    """Turn each column into probabilities."""
    row = scratch((1, upright(mat).shape[1]))
    x, out, result = in_place(mat, target)
    xp.exp(xp.subtract(x, x.max(axis=0, out=row, keepdims=True), out), out)
    xp.divide(out, out.sum(axis=0, out=row, keepdims=True), out)
    return result


def _log_shifted(p: Array, tiny: float, out: Array) -> Array:
    return xp.log(xp.add(p, float(tiny), out), out)


@quiet
def cross_entropy(
    mat: CUDAMatrix, p: CUDAMatrix, target: Target = None, tiny: float = 1e-10
) -> CUDAMatrix:
    """-mat * log(p + tiny), for each element."""
    y, out, result = in_place(mat, target)
    xp.negative(xp.multiply(y, _log_shifted(alike(p, mat), tiny, scratch(y.shape)), out), out)
    return result


@quiet
def cross_entropy_bernoulli(
    mat: CUDAMatrix, p: CUDAMatrix, target: Target = None, tiny: float = 1e-10
) -> CUDAMatrix:
    """-mat * log(p + tiny) - (1 - mat) * log(1 - p + tiny), for each element."""
    y, out, result = in_place(mat, target)
    chance, on, off = alike(p, mat), scratch(y.shape), scratch(y.shape, 1)
    xp.multiply(y, _log_shifted(chance, tiny, on), on)
    _log_shifted(xp.subtract(1.0, chance, off), tiny, off)
    xp.subtract(xp.multiply(xp.subtract(y, 1.0, out), off, out), on, out)
    return result


@quiet
def correct_preds(
    mat: CUDAMatrix, p: CUDAMatrix, target: Target = None, cutoff: float = 0.5
) -> CUDAMatrix:
    """mat where p >= cutoff, and 1 - mat where p < cutoff."""
    y, out, result = in_place(mat, target)
    chance, on, off = alike(p, mat), scratch(y.shape), scratch(y.shape, 1)
    xp.multiply(y, xp.greater_equal(chance, float(cutoff), on), on)
    xp.less(chance, float(cutoff), off)
    xp.add(xp.multiply(xp.subtract(1.0, y, out), off, out), on, out)
    return result


def _labels(labels: CUDAMatrix, x: Array) -> Array:
    rows = scratch((x.shape[1],), 1, np.intp)
    xp.copyto(rows, flat(upright(labels, (1, x.shape[1]))), casting="unsafe")
    return rows


def _starts(x: Array) -> Array:
    """Where each column begins in the storage."""
    return xp.multiply(positions(x.shape[1]), len(x), scratch((x.shape[1],), 2, np.intp))


@quiet
def get_softmax_correct(self: CUDAMatrix, labels: CUDAMatrix, target: CUDAMatrix) -> CUDAMatrix:
    """One for each column whose first maximum is at its label, else zero."""
    x = upright(self)
    xp.equal(winners(x, 0), _labels(labels, x), flat(upright(target, (1, x.shape[1]))))
    return target


@quiet
def get_softmax_cross_entropy(
    self: CUDAMatrix, labels: CUDAMatrix, target: CUDAMatrix, tiny: float = 1e-10
) -> CUDAMatrix:
    """-log(self[label] + tiny), for each column."""
    x = upright(self)
    rows, out = _labels(labels, x), flat(upright(target, (1, x.shape[1])))
    if rows.min() < 0 or rows.max() >= len(x):
        found = f"The labels run from {rows.min()} to {rows.max()}"
        raise refusal(_errors.DIMENSIONS, f"{found}, and there are {len(x)} classes.")
    picked = flat(x).take(xp.add(rows, _starts(x), rows), out=scratch(out.shape))
    xp.negative(_log_shifted(picked, tiny, out), out)
    return target


@quiet
def apply_softmax_grad(self: CUDAMatrix, labels: CUDAMatrix, target: Target = None) -> CUDAMatrix:
    """Subtract one at the label of each column."""
    rows = _labels(labels, upright(self))
    x, out, result = in_place(self, target)
    xp.subtract(x, _one_hot(rows, 0, scratch(x.shape)), out)
    return result


def _one_hot(indices: Array, axis: int, out: Array) -> Array:
    places = positions(out.shape[axis])
    rows, columns = (indices, places) if axis else (places, indices)
    return xp.equal(rows[:, None], columns[None], out)


def choose_max(self: CUDAMatrix, axis: int, target: Target = None) -> CUDAMatrix:
    """One at the first maximum of each column (axis 0) or row (axis 1), and zero elsewhere."""
    reduced(upright(self).shape, axis)
    x, out, result = in_place(self, target)
    _one_hot(winners(x, axis), axis, out)
    return result


def choose_max_and_accumulate(self: CUDAMatrix, acc: CUDAMatrix) -> CUDAMatrix:
    """Add one to `acc` at the first maximum of each column."""
    x = upright(self)
    out = upright(acc, x.shape)
    xp.add(out, _one_hot(winners(x, 0), 0, scratch(x.shape)), out)
    return acc
