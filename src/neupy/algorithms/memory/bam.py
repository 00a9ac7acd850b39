"""Kosko's bidirectional associative memory."""

import random
from typing import Any

import numpy as np

from neupy.algorithms.memory.base import DiscreteMemory, bin2sign, hopfield_energy, sign2bin

Pair = tuple[np.ndarray, np.ndarray]


class DiscreteBAM(DiscreteMemory):
    """Recalls either pattern of a pair from the other. Predictions are (input, output) pairs."""

    def _signs(self, X_bin: Any, y_bin: Any, needs_weight: bool) -> Pair:
        x, y = self._patterns(X_bin, 0, needs_weight), self._patterns(y_bin, 1, needs_weight)
        if len(x) != len(y):
            raise ValueError(f"There are {len(x)} inputs and {len(y)} outputs. They come in pairs.")
        return bin2sign(x), bin2sign(y)

    def train(self, X_bin: Any, y_bin: Any) -> None:
        x, y = self._signs(X_bin, y_bin, needs_weight=False)
        self.weight = x.T @ y + (0.0 if self.weight is None else self.weight)

    def apply_async_process(self, X_sign: Any, y_sign: Any, n_times: int | None = None) -> Pair:
        for _ in range(n_times or self.n_times):
            row, column = map(random.randrange, self.weight.shape)
            X_sign[:, row] = np.sign(y_sign @ self.weight[row])
            y_sign[:, column] = np.sign(X_sign @ self.weight[:, column])
        return sign2bin(X_sign), sign2bin(y_sign)

    def predict_input(self, y_bin: Any, n_times: int | None = None) -> Pair:
        given = self._patterns(y_bin, axis=1)
        recalled = np.sign(bin2sign(given) @ self.weight.T)
        if self.mode == "sync":
            return sign2bin(recalled), given
        return self.apply_async_process(recalled, bin2sign(given), n_times)

    def predict_output(self, X_bin: Any, n_times: int | None = None) -> Pair:
        given = self._patterns(X_bin)
        recalled = np.sign(bin2sign(given) @ self.weight)
        if self.mode == "sync":
            return given, sign2bin(recalled)
        return self.apply_async_process(bin2sign(given), recalled, n_times)

    def predict(self, X_bin: Any, n_times: int | None = None) -> Pair:
        return self.predict_output(X_bin, n_times)

    def energy(self, X_bin: Any, y_bin: Any) -> np.ndarray:
        x, y = self._signs(X_bin, y_bin, needs_weight=True)
        return hopfield_energy(self.weight, x, y)
