"""The general regression neural network (Specht, 1991)."""

from typing import Any

import numpy as np

from neupy.algorithms.base import BaseSkeleton
from neupy.algorithms.rbfn.utils import pieces, relative_pdf
from neupy.core.properties import NumberProperty
from neupy.utils import count_samples


class GRNN(BaseSkeleton):
    """Predicts the mean of the stored targets, weighted by a kernel of width `std`."""

    std = NumberProperty(minval=0)

    def __init__(self, std: float = 0.1, verbose: bool = False) -> None:
        self.X_train: Any = None
        self.y_train: Any = None
        super().__init__(std=std, verbose=verbose)

    def train(self, X_train: Any, y_train: Any, copy: bool = True) -> None:
        x, y = self._table(X_train, copy=copy), self._table(y_train, copy=copy)
        count_samples([x, y])
        self.X_train, self.y_train = x, y

    def predict(self, X: Any) -> np.ndarray:
        weights = (relative_pdf(self.X_train, x, self.std) for x in pieces(self.X_train, X))
        return np.concatenate([(w / w.sum(axis=0)).T @ self.y_train for w in weights])
