"""How well each output ranks the examples."""

from typing import Any

import numpy as np
from numpy.typing import NDArray


def are_wanted(layer: Any) -> bool:
    return layer.performance_stats.compute_MAP or layer.performance_stats.compute_prec50


def _column(scores: NDArray[Any], relevant: NDArray[Any]) -> tuple[float, float]:
    """Equal scores are one group, so that the order of the examples has no say."""
    _, groups, sizes = np.unique(-scores, return_inverse=True, return_counts=True)
    hits = np.bincount(groups, relevant)
    seen, found, top = sizes.cumsum(), hits.cumsum(), min(50, len(scores))
    return hits @ (found / seen) / max(found[-1], 1), np.interp(top, [0, *seen], [0, *found]) / top


def score(
    scores: NDArray[Any], targets: NDArray[Any]
) -> tuple[float, float, list[float], list[float]]:
    """The means over columns of average precision and of precision at 50, then both by column."""
    columns = [_column(*pair) for pair in zip(scores.T, targets.T > 0, strict=True)]
    average, early = np.transpose(columns)
    return float(average.mean()), float(early.mean()), average.tolist(), early.tolist()


def record(metrics: Any, scores: NDArray[Any], targets: NDArray[Any]) -> None:
    if targets.shape != scores.shape:
        classes = np.arange(scores.shape[1] // targets.shape[1])
        targets = (targets.astype(int)[:, :, None] == classes).reshape(scores.shape)
    metrics.MAP, metrics.prec50, metrics.MAP_list[:], metrics.prec50_list[:] = score(
        scores, targets
    )
