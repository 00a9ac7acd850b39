"""The data sets of 0.8, with one argument as 0.6 spelled it."""

from typing import Any

from neupy import datasets
from neupy.datasets import is_valid_by_reber, load_digits, make_digits, make_reber

__all__ = [
    "is_valid_by_reber",
    "load_digits",
    "make_digits",
    "make_reber",
    "make_reber_classification",
]


def make_reber_classification(
    n_samples: int, invalid_size: float = 0.5, return_indeces: bool = False
) -> Any:
    return datasets.make_reber_classification(n_samples, invalid_size, (3, 14), return_indeces)
