"""Helpers for backpropagation."""

from cudamat._matrix import CUDAMatrix


def mult_by_sigmoid_deriv(target: CUDAMatrix, acts: CUDAMatrix) -> None:
    """target *= acts * (1 - acts)."""
    target.apply_logistic_deriv(acts)
