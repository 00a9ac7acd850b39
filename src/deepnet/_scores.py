"""How well each output ranks the examples."""

from typing import Any

import numpy as np
from numpy.typing import NDArray


def are_wanted(layer: Any) -> bool:
    return layer.performance_stats.compute_MAP or layer.performance_stats.compute_prec50


def score(
    scores: NDArray[Any], targets: NDArray[Any]
) -> tuple[float, float, list[float], list[float]]:
    """The means over columns of average precision and of precision at 50, then both by column."""
    ranked = np.take_along_axis(targets.astype(np.float64), np.argsort(-scores, 0, "stable"), 0)
    precision = ranked.cumsum(0) / np.arange(1, len(ranked) + 1)[:, None]
    average = (precision * ranked).sum(0) / np.maximum(ranked.sum(0), 1e-10)
    # The original's published figures count 51 examples.
    early = precision[:51][-1]
    return float(average.mean()), float(early.mean()), average.tolist(), early.tolist()


def record(metrics: Any, scores: NDArray[Any], targets: NDArray[Any]) -> None:
    if targets.shape != scores.shape:
        classes = np.arange(scores.shape[1] // targets.shape[1])
        targets = (targets.astype(int)[:, :, None] == classes).reshape(scores.shape)
    metrics.MAP, metrics.prec50, metrics.MAP_list[:], metrics.prec50_list[:] = score(
        scores, targets
    )
