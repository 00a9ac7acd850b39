"""Seeded arrays in the shape of given axes."""

from typing import Any

import numpy as np

from ngraph.op_graph.axes import Axes


class RandomTensorGenerator:
    def __init__(self, seed: int = 0, dtype: Any = np.float32) -> None:
        self.dtype, self.seed = dtype, 0
        self.reset(seed)

    def reset(self, seed: int | None = None) -> None:
        """Start again, from the last seed unless another is given."""
        self.seed = self.seed if seed is None else seed
        self.rng = np.random.RandomState(self.seed)

    def _typed(self, values: Any, dtype: Any) -> np.ndarray:
        return np.array(values, self.dtype if dtype is None else dtype)

    def uniform(self, low: float, high: float, axes: Any, dtype: Any = None) -> np.ndarray:
        return self._typed(self.rng.uniform(low, high, Axes(axes).lengths), dtype)

    def normal(self, loc: float, scale: float, axes: Any, dtype: Any = None) -> np.ndarray:
        return self._typed(self.rng.normal(loc, scale, Axes(axes).lengths), dtype)

    def random_integers(self, low: int, high: int, axes: Any, dtype: Any = np.int8) -> np.ndarray:
        """Both ends are included."""
        return self._typed(self.rng.randint(low, high + 1, Axes(axes).lengths), dtype)

    def discrete_uniform(
        self, low: float, high: float, quantum: float, axes: Any, dtype: Any = None
    ) -> np.ndarray:
        """`low` plus whole multiples of `quantum`, up to `high`."""
        counts = self.random_integers(0, int((high - low) / quantum), axes, dtype or self.dtype)
        return self._typed(counts * quantum + low, dtype)

    def randn_abs_clip(
        self, axes: Any, clip_min: float = 0, clip_max: float = 0, dtype: Any = None
    ) -> np.ndarray:
        """Sizes of normal numbers. A `clip_max` of 0 is no limit."""
        sizes = np.abs(self.rng.standard_normal(Axes(axes).lengths))
        return self._typed(np.clip(sizes, clip_min, clip_max or np.inf), dtype)
