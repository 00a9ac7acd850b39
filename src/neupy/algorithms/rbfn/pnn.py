"""The probabilistic neural network (Specht, 1990)."""

from typing import Any

import numpy as np

from neupy.algorithms.base import BaseSkeleton
from neupy.algorithms.rbfn.utils import pdf_between_data, pieces, relative_pdf
from neupy.core.properties import IntProperty, NumberProperty
from neupy.utils import count_samples, format_data


class PNN(BaseSkeleton):
    """Predicts the class with the highest mean kernel value, so rare classes count as much."""

    std = NumberProperty(minval=0)
    batch_size = IntProperty(minval=1, allow_none=True)

    def __init__(
        self, std: float = 0.1, batch_size: int | None = 128, verbose: bool = False
    ) -> None:
        self.X_train: Any = None
        self.y_train: Any = None
        self.classes: Any = None
        super().__init__(std=std, batch_size=batch_size, verbose=verbose)

    @property
    def classes_(self) -> np.ndarray:
        return self.classes

    def train(self, X_train: Any, y_train: Any, copy: bool = True) -> None:
        x, y = self._table(X_train, copy=copy), format_data(y_train, copy=copy, make_float=False)
        if y.shape[1:] != (1,):
            raise ValueError(f"Give one label for each sample, not an array of shape {y.shape}.")
        count_samples([x, y])
        self.X_train, self.y_train, self.classes = x, y, np.unique(y)
        self.row_comb_matrix = (self.classes[:, None] == y.T).astype(float)
        self.class_ratios = self.row_comb_matrix.sum(axis=1)

    def _class_means(self, X: Any, kernel: Any) -> np.ndarray:
        batches = pieces(self.X_train, X, self.batch_size)
        sums = [self.row_comb_matrix @ kernel(self.X_train, x, self.std) for x in batches]
        return np.hstack(sums) / self.class_ratios[:, None]

    def predict_raw(self, X: Any) -> np.ndarray:
        """Densities, with a row for each class."""
        return self._class_means(X, pdf_between_data)

    def predict_proba(self, X: Any) -> np.ndarray:
        means = self._class_means(X, relative_pdf)
        return (means / means.sum(axis=0)).T

    def predict(self, X: Any) -> np.ndarray:
        best = self.predict_proba(X).argmax(axis=1)
        return self.classes[best]
