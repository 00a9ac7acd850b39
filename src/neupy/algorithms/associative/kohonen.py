"""Kohonen's winner-takes-all rule."""

from typing import Any

import numpy as np

from neupy.algorithms.associative.base import BaseAssociative


class Kohonen(BaseAssociative):
    def predict_raw(self, X: Any) -> np.ndarray:
        return self.format_input_data(X) @ self.weight

    def predict(self, X: Any) -> np.ndarray:
        """A one for the winner of each row, and zeros elsewhere."""
        winners = self.predict_raw(X).argmax(axis=1)
        return (winners[:, None] == np.arange(self.n_outputs)).astype(int)

    def one_training_update(self, X_train: Any, y_train: Any = None) -> Any:
        total = 0.0
        for row in X_train:
            winner = self.weight[:, (row @ self.weight).argmax()]
            gap = row - winner
            winner += self.step * gap
            total += np.abs(gap).mean()
        return total / len(X_train)
