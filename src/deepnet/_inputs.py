"""What happens to the rows of a table on their way to a layer."""

import math
import os
from typing import Any

import numpy as np

from deepnet._files import joined
from deepnet._places import Place
from deepnet._tables import DAMAGE, Indices, Rows, Table, width_of
from deepnet.deepnet_pb2 import Hyperparams
from regrad.io.arrays import read_npz

_NOISE = 0.01
_COLOURS = 3


def standardizes(h: Any) -> bool:
    return h.normalize and h.activation != Hyperparams.REPLICATED_SOFTMAX


def _load_statistics(data: Any, prefix: str, place: Place) -> list[Rows]:
    place, path = place.at("stats_file"), joined(prefix, data.stats_file)
    fix = "Make one with python -m deepnet.compute_data_stats."
    place.require(data.stats_file, f"a layer with normalize needs this file. {fix}")
    if not os.path.isfile(path):
        raise FileNotFoundError(place.describe(f"there is no file {path}. {fix}"))
    try:
        stats = read_npz(path)
        mean, std = (stats[key].reshape(width_of(data)) for key in ("mean", "std"))
        return [mean.astype(np.float32), (std + 1e-10).astype(np.float32)]
    except DAMAGE:
        wanted = f"an .npz file with {width_of(data)} values in both mean and std"
        raise place.error(f"{path} is not {wanted}. {fix}") from None


def statistics_by_unit(data: Any, prefix: str, place: Place, h: Any) -> list[Rows]:
    """The mean and std of what each of a layer's units gets when the net is evaluated."""
    copies = 1 + (h.left_window + h.right_window) * data.seq
    found = [np.tile(x, copies) for x in _load_statistics(data, prefix, place)]
    if h.shift:
        side, margin = math.isqrt(len(found[0]) // _COLOURS), max(h.shift_amt_x, h.shift_amt_y)
        centre = slice(margin, side - margin)
        found = [x.reshape(side, side, _COLOURS)[centre, centre].ravel() for x in found]
    return found


class Input:
    """Standardises, adds context windows, and while training adds noise and random shifts."""

    def __init__(self, table: Table, data: Any, prefix: str, h: Any, training: bool) -> None:
        self.table, self._h, self._training = table, h, training
        self._window = (h.left_window, h.right_window) if data.seq else (0, 0)
        self.width = table.width * (1 + sum(self._window))
        self._statistics = _load_statistics(data, prefix, table.place) if standardizes(h) else []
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

    def rows(self, indices: Indices, out: Rows | None = None) -> Rows:
        """The examples at these indices. They are written to `out` where that saves a copy."""
        if any(self._window):
            x = self.table.rows(self.table.windows(indices, *self._window))
        else:
            x = self.table.rows(indices, None if self._h.shift else out)
        if self._statistics:
            x -= self._statistics[0]
            x /= self._statistics[1]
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
