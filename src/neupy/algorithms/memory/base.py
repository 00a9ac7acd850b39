"""Memories of binary patterns."""

from typing import Any

import numpy as np

from neupy.algorithms.base import BaseSkeleton
from neupy.core.properties import ChoiceProperty, IntProperty
from neupy.exceptions import NotTrained
from neupy.utils import format_data


def bin2sign(matrix: np.ndarray) -> np.ndarray:
    return np.where(matrix == 0, -1, 1)


def sign2bin(matrix: np.ndarray) -> np.ndarray:
    return np.where(matrix > 0, 1, 0)


def hopfield_energy(weight: np.ndarray, X: np.ndarray, y: np.ndarray) -> np.ndarray:
    return -0.5 * np.sum((X @ weight) * y, axis=1)


class DiscreteMemory(BaseSkeleton):
    """The mode "sync" recalls in one pass, and "async" updates `n_times` random units in turn."""

    mode = ChoiceProperty(choices=["async", "sync"])
    n_times = IntProperty(minval=1)

    def __init__(self, mode: str = "sync", n_times: int = 100, verbose: bool = False) -> None:
        self.weight: Any = None
        super().__init__(mode=mode, n_times=n_times, verbose=verbose)

    def discrete_validation(self, matrix: Any) -> None:
        if not np.isin(matrix, (0, 1)).all():
            raise ValueError(f"{type(self).__name__} takes only zeros and ones.")

    def _patterns(self, data: Any, axis: int = 0, needs_weight: bool = True) -> np.ndarray:
        """Rows of zeros and ones that fit this axis of the weight."""
        if needs_weight and self.weight is None:
            raise NotTrained("This network hasn't been trained. Call train first.")
        patterns = format_data(data, is_feature1d=False)
        self.discrete_validation(patterns)
        if self.weight is not None and patterns.shape[1:] != (self.weight.shape[axis],):
            raise ValueError(
                f"The patterns have an invalid number of features: {patterns.shape[1]}, where the "
                f"memory has {self.weight.shape[axis]}."
            )
        return patterns
