"""Hinton diagrams."""

from typing import Any

import numpy as np

from neupy.utils import format_data
from regrad.extras import require_extra


def hinton(
    matrix: Any, max_weight: float | None = None, ax: Any = None, add_legend: bool = True
) -> Any:
    """A square for each value, with an area that grows with its size. Returns the axes."""
    plt = require_extra("matplotlib.pyplot", "plot")
    matrix = format_data(matrix, is_feature1d=False)
    if matrix.ndim != 2:
        raise ValueError(f"A Hinton diagram shows a matrix, and this has the shape {matrix.shape}.")
    ax = ax or plt.gca()
    full = max_weight or 2 ** np.ceil(np.log2(np.abs(matrix).max() or 1))
    for (row, column), value in np.ndenumerate(matrix):
        side, color = min(np.sqrt(abs(value) / full), 1), "white" if value > 0 else "black"
        ax.add_patch(plt.Rectangle((column - side / 2, row - side / 2), side, side, color=color))
    ax.set(facecolor="gray", aspect="equal", xticks=[], yticks=[])
    ax.set(xlim=(-0.5, matrix.shape[1] - 0.5), ylim=(matrix.shape[0] - 0.5, -0.5))
    if add_legend:
        keys = [plt.Rectangle((0, 0), 1, 1, fc=color, ec="black") for color in ("white", "black")]
        texts = [f"Positive, up to {matrix.max():.2g}", f"Negative, down to {matrix.min():.2g}"]
        ax.legend(keys, texts, loc="center left", bbox_to_anchor=(1, 0.5))
    return ax
