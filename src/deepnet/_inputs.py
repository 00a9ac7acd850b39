"""What happens to the rows of a table on their way to a layer."""

import math
import os
from typing import Any

import numpy as np

from deepnet._files import joined
from deepnet._tables import DAMAGE, Indices, Rows, Table
from deepnet.deepnet_pb2 import Hyperparams

_NOISE = 0.01
_COLOURS = 3


class Input:
    """Standardises, adds context windows, and while training adds noise and random shifts."""

    def __init__(self, table: Table, data: Any, prefix: str, h: Any, training: bool) -> None:
        self.table, self._h, self._training = table, h, training
        self._window = (h.left_window, h.right_window) if data.seq else (0, 0)
        self.width = table.width * (1 + sum(self._window))
        self._mean = self._std = None
        if h.normalize and h.activation != Hyperparams.REPLICATED_SOFTMAX:
            self._load_statistics(data, prefix)
        if h.shift:
            self._side = math.isqrt(self.width // _COLOURS)
            self._margin = max(h.shift_amt_x, h.shift_amt_y)
            table.place.at("dimensions").require(
                _COLOURS * self._side**2 == self.width and self._side > 2 * self._margin,
                "shift needs square images with their three colours last, wider than the shifts.",
            )
            self.width = _COLOURS * (self._side - 2 * self._margin) ** 2
        if training and (h.shift or h.add_noise):
            self._random = np.random.default_rng(np.random.get_state()[1])  # type: ignore[index]

    def _load_statistics(self, data: Any, prefix: str) -> None:
        place, path = self.table.place.at("stats_file"), joined(prefix, data.stats_file)
        fix = "Make one with python -m deepnet.compute_data_stats."
        place.require(data.stats_file, f"a layer with normalize needs this file. {fix}")
        if not os.path.isfile(path):
            raise FileNotFoundError(place.describe(f"there is no file {path}. {fix}"))
        try:
            with np.load(path) as stats:
                mean, std = (stats[key].reshape(self.table.width) for key in ("mean", "std"))
        except DAMAGE:
            wanted = f"an .npz file with {self.table.width} values in both mean and std"
            raise place.error(f"{path} is not {wanted}. {fix}") from None
        self._mean, self._std = mean.astype(np.float32), (std + 1e-10).astype(np.float32)

    def rows(self, indices: Indices, out: Rows | None = None) -> Rows:
        """The examples at these indices. They are written to `out` where that saves a copy."""
        if any(self._window):
            x = self.table.rows(self.table.windows(indices, *self._window))
        else:
            x = self.table.rows(indices, None if self._h.shift else out)
        if self._mean is not None:
            x -= self._mean
            x /= self._std
        x = x.reshape(len(indices), -1)
        if self._h.add_noise and self._training:
            x += _NOISE * self._random.standard_normal(x.shape, np.float32)
        return self._crop(x) if self._h.shift else x

    def _crop(self, x: Rows) -> Rows:
        count, span = len(x), np.arange(self._margin, self._side - self._margin)
        down, across = (
            span + self._random.integers(-most, most + 1, (count, 1))
            if self._training
            else span[None]
            for most in (self._h.shift_amt_x, self._h.shift_amt_y)
        )
        images = x.reshape(count, self._side, self._side, _COLOURS)
        crops = images[np.arange(count)[:, None, None], down[:, :, None], across[:, None]]
        return crops.reshape(count, -1)
