"""Albus's cerebellar model articulation controller."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from neupy.algorithms.base import BaseNetwork, Rebuilt
from neupy.core.properties import IntProperty

Coordinates = tuple[int, ...]


class CMAC(Rebuilt, BaseNetwork):
    """A table of overlapping tiles. A unit of input has `quantization` cells, and each cell lies
    in `associative_unit_size` tiles, whose mean is the output."""

    quantization = IntProperty(default=10, minval=1)
    associative_unit_size = IntProperty(default=2, minval=2)
    _layout = ("quantization", "associative_unit_size")

    def __init__(self, **options: Any) -> None:
        self.weight: dict[Coordinates, Any] = {}
        super().__init__(**options)

    def quantize(self, X: np.ndarray) -> np.ndarray:
        return (X * self.quantization).astype(int)

    def get_memory_coords(self, quantized_value: np.ndarray) -> list[Coordinates]:
        layers = np.arange(self.associative_unit_size)[:, None]
        tiles = ((quantized_value + layers) / len(layers)).astype(int)
        return list(map(tuple, np.hstack([tiles, layers]).tolist()))

    def get_result_by_coords(self, coords: Iterable[Coordinates]) -> Any:
        return sum(self.weight.get(tile, 0) for tile in coords) / self.associative_unit_size

    def predict(self, X: Any) -> np.ndarray:
        blank = np.zeros_like(next(iter(self.weight.values()), np.float32(0)))
        tiles = map(self.get_memory_coords, self.quantize(self._table(X)))
        return np.array([blank + self.get_result_by_coords(each) for each in tiles])

    def one_training_update(self, X_train: Any, y_train: Any = None) -> Any:
        total = 0.0
        for cell, target in zip(self.quantize(X_train), y_train):
            tiles = self.get_memory_coords(cell)
            error = target - self.get_result_by_coords(tiles)
            move = self.step * error
            for tile in tiles:
                self.weight[tile] = self.weight.get(tile, 0) + move
            total += float(np.abs(error).mean())
        return total / len(X_train)

    def score(self, X: Any, y: Any) -> Any:
        """The mean absolute error."""
        return np.abs(self._table(y) - self.predict(X)).mean()

    def train(  # type: ignore[override]
        self, X_train: Any, y_train: Any, X_test: Any = None, y_test: Any = None, epochs: int = 100
    ) -> None:
        if (X_test is None) != (y_test is None):
            raise ValueError("Validation needs both X_test and y_test.")
        given = (None if x is None else self._table(x) for x in (X_train, y_train, X_test, y_test))
        x, y, x_test, y_test = given
        super().train(x, y, x_test, y_test, epochs=epochs)
