"""Which cells of a grid are near a centre, and how much of the step each gets."""

from typing import Any

import numpy as np


def gaussian_df(data: Any, mean: float = 0, std: float = 1) -> np.ndarray:
    """A bell of height one. NeuPy's has pi times the variance that `std` suggests."""
    if std == 0:
        return np.where(data == mean, 1, 0)
    return np.exp(-np.square(data - mean) / (2 * np.pi * std**2))


def _offsets(grid: np.ndarray, center: Any) -> list[np.ndarray]:
    if len(center) != grid.ndim:
        raise ValueError(f"Cannot find center {center} on a grid of shape {grid.shape}.")
    places: Any = np.indices(grid.shape, sparse=True)
    return [axis - at for axis, at in zip(places, center)]


def find_neighbours_on_rect_grid(grid: np.ndarray, center: Any, radius: float) -> np.ndarray:
    return np.where(sum(x * x for x in _offsets(grid, center)) <= radius * radius, 1, 0)


def find_step_scaler_on_rect_grid(grid: np.ndarray, center: Any, std: float = 1) -> np.ndarray:
    return np.asarray(sum(gaussian_df(x, std=std) for x in _offsets(grid, center))) / grid.ndim


def find_neighbours_on_hexagon_grid(grid: np.ndarray, center: Any, radius: float) -> np.ndarray:
    """One more than the steps from the centre, and zero beyond `radius`. Odd rows sit right."""
    down, across = _offsets(grid, center)
    slant = across - ((down + center[0]) // 2 - center[0] // 2)
    steps = (np.abs(down) + np.abs(slant) + np.abs(down + slant)) // 2
    return np.where(steps <= radius, steps + 1, 0)


def find_step_scaler_on_hexagon_grid(
    grid: np.ndarray, center: Any = None, std: float = 1
) -> np.ndarray:
    """`grid` is what `find_neighbours_on_hexagon_grid` returned."""
    return gaussian_df(grid, mean=1, std=std)
