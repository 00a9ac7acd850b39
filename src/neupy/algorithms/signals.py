"""Listeners to training. Each method is called at the event of its name."""

import time
from collections.abc import Callable
from typing import Any

from neupy.releases import OnlyIn06
from neupy.utils.iters import Progress, count_minibatches


def format_time(time: float) -> str:
    if time >= 60:
        minutes, seconds = divmod(int(time), 60)
        hours, minutes = divmod(minutes, 60)
        return (f"{hours:02}:" if hours else "") + f"{minutes:02}:{seconds:02}"
    for unit, size in (("sec", 1), ("ms", 1e-3), ("μs", 1e-6)):
        if time >= size:
            return f"{time / size:.0f} {unit}"
    return f"{time / 1e-9:.0f} ns"


class EpochEndSignal:
    def __init__(self, function: Callable[[Any], Any]) -> None:
        self.function = function

    def epoch_end(self, network: Any) -> None:
        self.function(network)


class ProgressbarSignal:
    _batches = 1
    _bar: Progress | None = None
    _error = None

    def train_start(self, network: Any, **kwargs: Any) -> None:
        size = kwargs["batch_size"]
        self._batches = count_minibatches(kwargs["X_train"], size) if size else 1

    def epoch_start(self, network: Any) -> None:
        self._bar = Progress(self._batches) if network.verbose else None

    def train_error(self, network: Any, **data: Any) -> None:
        self._error = data["value"]

    def update_end(self, network: Any) -> None:
        if self._bar:
            self._bar.advance(self._error)

    def epoch_end(self, network: Any) -> None:
        if self._bar:
            self._bar.finish()

    def __reduce__(self) -> Any:
        return ProgressbarSignal, ()


class PrintLastErrorSignal:
    """A line for the first epoch, the last, and every `show_epoch` between."""

    last_train_error: Any = None
    last_valid_error: Any = None

    def train_start(self, network: Any, **kwargs: Any) -> None:
        self.first_epoch, self.last_epoch_shown = network.last_epoch + 1, network.last_epoch
        self.last_train_error = self.last_valid_error = None

    def epoch_start(self, network: Any) -> None:
        self.epoch_start_time = time.time()

    def train_error(self, network: Any, value: Any, **kwargs: Any) -> None:
        self.last_train_error = value

    def valid_error(self, network: Any, value: Any, **kwargs: Any) -> None:
        self.last_valid_error = value

    def epoch_end(self, network: Any) -> None:
        if network.last_epoch == self.first_epoch or network.last_epoch % network.show_epoch == 0:
            self.print_last_error(network)

    def train_end(self, network: Any) -> None:
        if network.last_epoch != self.last_epoch_shown:
            self.print_last_error(network)

    def print_last_error(self, network: Any) -> None:
        self.last_epoch_shown = network.last_epoch
        if network.logs.enable:
            errors = (("train", self.last_train_error), ("valid", self.last_valid_error))
            shown = ", ".join(f"{name}: {float(x):.6f}" for name, x in errors if x is not None)
            spent = format_time(time.time() - self.epoch_start_time)
            network.logs.write(f"#{network.last_epoch} : [{spent}] {shown}")


class ErrorCollector:
    """`train` gains an entry for each update, and `valid` one for each epoch."""

    last, previous, normalized = OnlyIn06(), OnlyIn06(), OnlyIn06()

    def __init__(self) -> None:
        self.train: list[Any] = []
        self.valid: list[Any] = []

    def train_error(self, network: Any, value: Any, **kwargs: Any) -> None:
        self.train.append(value)

    def valid_error(self, network: Any, value: Any, **kwargs: Any) -> None:
        self.valid.append(value)
