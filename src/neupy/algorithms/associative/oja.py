"""Oja's rule, which finds the principal subspace."""

from typing import Any

import numpy as np

from neupy import init
from neupy.algorithms.base import BaseNetwork, Rebuilt
from neupy.core.properties import IntProperty, ParameterProperty
from neupy.exceptions import NotTrained


class Oja(Rebuilt, BaseNetwork):
    minimized_data_size = IntProperty(default=1, minval=1)
    weight = ParameterProperty(default=init.XavierNormal())
    _learned = ("weight",)
    _layout = ("minimized_data_size",)

    def _trained(self) -> np.ndarray:
        if not isinstance(self.weight, np.ndarray):
            raise NotTrained("This network hasn't been trained. Call train first.")
        return self.weight

    def _prepared(self, X: Any) -> np.ndarray:
        """The rows to train on. The weight is drawn now, when their width is known."""
        if isinstance(self.weight, init.Initializer):
            shape = self._table(X).shape[1], self.minimized_data_size
            self.weight = self.weight.sample(shape, return_array=True)
        if self.weight.shape[1:] != (self.minimized_data_size,):
            raise ValueError(
                f"`weight` has the shape {self.weight.shape}, and needs a column for each of the "
                f"minimized_data_size={self.minimized_data_size} outputs."
            )
        return self._table(X, len(self.weight))

    def train(self, X: Any, epochs: int = 100) -> None:  # type: ignore[override]
        super().train(self._prepared(X), epochs=epochs)

    def one_training_update(self, X: Any, y_train: Any = None) -> Any:
        code = X @ self.weight
        missing = X - code @ self.weight.T
        self.weight = self.weight + self.step * (missing.T @ code)
        return np.abs(missing).mean()

    def predict(self, X: Any) -> np.ndarray:
        return self._table(X, len(self._trained())) @ self.weight

    def reconstruct(self, X: Any) -> np.ndarray:
        return self._table(X, self._trained().shape[1]) @ self.weight.T
