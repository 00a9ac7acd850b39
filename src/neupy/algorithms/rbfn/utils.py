"""Gaussian kernels between samples. NeuPy's have exp(-d² / std²), without the usual 2."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy.spatial.distance import cdist

from neupy.exceptions import NotTrained
from neupy.utils.processing import format_table

_MOST_PAIRS = 2**22


def _exponents(train_data: np.ndarray, X: np.ndarray, std: float) -> np.ndarray:
    if std <= 0:
        raise ValueError(f"std must be positive, and is {std}.")
    return cdist(train_data, X, "sqeuclidean") / -(std * std)


def pdf_between_data(train_data: np.ndarray, X: np.ndarray, std: float) -> np.ndarray:
    """A row for each stored sample, and a column for each new one."""
    return np.exp(_exponents(train_data, X, std)) / (std * np.sqrt(2 * np.pi))


def relative_pdf(train_data: np.ndarray, X: np.ndarray, std: float) -> np.ndarray:
    """The same with each column scaled to a largest value of one, so that it cannot vanish."""
    exponents = _exponents(train_data, X, std)
    return np.exp(exponents - exponents.max(axis=0))


def pieces(train_data: np.ndarray | None, X: Any, size: int | None = None) -> Iterator[np.ndarray]:
    """New samples, checked against the stored ones, a few at a time."""
    if train_data is None:
        raise NotTrained("This network hasn't been trained. Call train first.")
    X = format_table(X, train_data.shape[1], dtype=train_data.dtype)
    size = size or max(1, _MOST_PAIRS // len(train_data))
    return (X[start : start + size] for start in range(0, max(len(X), 1), size))
