"""Hopfield's network."""

import math
import random
from typing import Any

import numpy as np

from neupy.algorithms.memory.base import DiscreteMemory, bin2sign, hopfield_energy, sign2bin
from neupy.core.properties import FlagProperty


class DiscreteHopfieldNetwork(DiscreteMemory):
    """With `check_limit` it refuses more than n / (2 ln n) patterns of n bits."""

    check_limit = FlagProperty()

    def __init__(
        self,
        mode: str = "sync",
        n_times: int = 100,
        verbose: bool = False,
        check_limit: bool = True,
    ) -> None:
        self.n_memorized_samples, self.check_limit = 0, check_limit
        super().__init__(mode, n_times, verbose)

    def train(self, X_bin: Any) -> None:
        signs = bin2sign(self._patterns(X_bin, needs_weight=False))
        count, size = self.n_memorized_samples + len(signs), signs.shape[1]
        limit = math.ceil(size / (2 * math.log(max(size, 2))))
        if self.check_limit and count > limit:
            raise ValueError(
                f"{size} bits hold {limit} patterns reliably, and this makes {count}. "
                "Pass check_limit=False to store them anyway."
            )
        self.weight = signs.T @ signs + (0 if self.weight is None else self.weight)
        np.fill_diagonal(self.weight, 0)
        self.n_memorized_samples = count

    def predict(self, X_bin: Any, n_times: int | None = None) -> np.ndarray:
        signs = bin2sign(self._patterns(X_bin))
        if self.mode == "sync":
            return sign2bin(signs @ self.weight)
        for _ in range(n_times or self.n_times):
            unit = random.randrange(signs.shape[1])
            signs[:, unit] = np.sign(signs @ self.weight[:, unit])
        return sign2bin(signs)

    def energy(self, X_bin: Any) -> np.ndarray:
        signs = bin2sign(self._patterns(X_bin))
        return hopfield_energy(self.weight, signs, signs)
