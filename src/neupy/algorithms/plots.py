"""Training curves."""

import importlib
from typing import Any

import numpy as np

from regrad.extras import require_extra


def load_pandas_module() -> Any:
    return importlib.import_module("pandas")


def _draw(ax: Any, logs: list[dict[str, Any]], key: str, title: str, logx: bool) -> None:
    for name, label in (("train_error", "Training error"), ("valid_error", "Validation error")):
        rows = np.array([(x[key], x["value"], x["n_samples"]) for x in logs if x["name"] == name])
        if len(rows):
            places, group = np.unique(rows[:, 0], return_inverse=True)
            means = np.bincount(group, rows[:, 1] * rows[:, 2]) / np.bincount(group, rows[:, 2])
            ax.plot(places, means, label=label)
    ax.set(xlabel=title, ylabel="Error", xscale="log" if logx else "linear")
    ax.legend()


def _history(optimizer: Any) -> list[dict[str, Any]]:
    logs = optimizer.events.logs
    if optimizer.release == "0.6":
        series = {"train_error": optimizer.errors, "valid_error": optimizer.validation_errors}
        logs = [
            {"name": name, "epoch": epoch, "value": value, "n_samples": 1}
            for name, errors in series.items()
            for epoch, value in enumerate(errors.normalized())
            if value is not None
        ]
    if not logs:
        raise ValueError("There are no errors to plot yet. Call train first.")
    return logs


def plot_optimizer_errors(
    optimizer: Any, logx: bool = False, show: bool = True, **figkwargs: Any
) -> Any:
    """The errors by epoch, and also by update if an epoch has several. Returns the figure."""
    plt, logs = require_extra("matplotlib.pyplot", "plot"), _history(optimizer)
    scales = [("n_updates", "Number of updates"), ("epoch", "Number of epochs")]
    scales = scales if optimizer.n_updates_made > optimizer.last_epoch else scales[1:]
    figure, axes = plt.subplots(len(scales), squeeze=False, **figkwargs)
    for ax, scale in zip(axes[:, 0], scales):
        _draw(ax, logs, *scale, logx)
    figure.tight_layout()
    if show:
        plt.show()
    return figure


def error_plot(network: Any, logx: bool = False, ax: Any = None, show: bool = True) -> Any:
    """The errors by epoch, as releases before 0.8 drew them. Returns the axes."""
    plt = require_extra("matplotlib.pyplot", "plot")
    ax = ax or plt.gca()
    _draw(ax, _history(network), "epoch", "Number of epochs", logx)
    if show:
        plt.show()
    return ax
