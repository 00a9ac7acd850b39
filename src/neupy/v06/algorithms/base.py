"""The training loop of 0.6: one error for each epoch, and an optional stop on convergence."""

import re
import time
from collections.abc import Iterator
from typing import Any

import numpy as np

from neupy.algorithms import base
from neupy.algorithms.base import ErrorHistoryList
from neupy.algorithms.signals import format_time
from neupy.algorithms.utils import shuffle
from neupy.core.properties import BaseProperty, IntProperty, Property, WithdrawProperty
from neupy.exceptions import StopTraining
from neupy.utils import AttributeKeyDict, as_tuple, count_samples
from neupy.v06.theano import config

_TIMES = re.compile(r"\s*0*([1-9]\d*)\s*times?")


class Renamed(WithdrawProperty):
    """No option of this release, though shared code reads and sets it under another name."""

    def __init__(self, other: str) -> None:
        self.other = other

    def __get__(self, instance: Any, owner: type | None = None) -> Any:
        return self if instance is None else getattr(instance, self.other, None)

    def __set__(self, instance: Any, value: Any) -> None:
        setattr(instance, self.other, value)


class BatchSizeProperty(IntProperty):
    def __set__(self, instance: Any, value: Any) -> None:
        whole = str(value).lower() in ("none", "-1", "all", "*", "full")
        super().__set__(instance, None if whole else value)

    def __init__(self) -> None:
        super().__init__(minval=1, default=128, allow_none=True)


class _ShowEpochProperty(BaseProperty):
    expected_type = (int, np.integer, str)

    def validate(self, value: Any) -> None:
        if not (_TIMES.fullmatch(value) if isinstance(value, str) else value >= 1):
            raise ValueError(f"show_epoch is a positive number or like '10 times', not {value!r}.")


class _SignalProperty(Property):
    def validate(self, value: Any) -> None:
        if value is not None and not callable(value):
            raise TypeError(f"`{self.name}` takes a function of the network, not {value!r}.")


def iter_until_converge(network: Any, epsilon: float, max_epochs: int) -> Iterator[int]:
    """Epochs while the error changes by more than `epsilon`. The first is not counted."""
    first, previous = network.last_epoch, 0.0
    for epoch in range(first, first + max_epochs + 1):
        yield epoch
        error = network.errors.last()
        if not abs(error - previous) > epsilon:
            reason = "It converged." if np.isfinite(error) else "The error is not finite."
            break
        previous = error
    else:
        reason = f"It did not converge in {max_epochs} epochs."
    network.logs.message("TRAIN", f"Stopped in epoch #{epoch}. {reason}")


class BaseNetwork(base.BaseNetwork):
    """A subclass overrides `train_epoch`, `prediction_error` and `predict`."""

    release = "0.6"
    show_epoch: Any = _ShowEpochProperty(default=1)
    epoch_end_signal = _SignalProperty()
    train_end_signal = _SignalProperty()
    signals: Any = WithdrawProperty()
    errors: Any
    n_updates_made = 0  # only epochs are counted
    _supervised = True

    def __init__(self, *args: Any, **options: Any) -> None:
        self.errors = self.train_errors = ErrorHistoryList()
        self.validation_errors, self.training = ErrorHistoryList(), AttributeKeyDict()
        self.last_epoch = 0
        base.BaseSkeleton.__init__(self, *args, **options)

    @property
    def _dtype(self) -> Any:
        return config.floatX

    @property
    def events(self) -> Any:  # type: ignore[override]
        return base.Events(self, [])

    def class_name(self) -> str:
        return type(self).__name__

    def on_epoch_start_update(self, epoch: int) -> None:
        self.last_epoch = epoch

    def train_epoch(self, input_train: Any, target_train: Any = None) -> Any:
        """Pass over the data once, and return the mean error from before each update."""
        self._batches: list[tuple[Any, int]] = []
        self._train_epoch((input_train, target_train), getattr(self, "batch_size", None), False)
        errors, sizes = zip(*vars(self).pop("_batches"))
        return errors[0] if len(errors) == 1 else np.average(errors, weights=sizes)

    def _end_update(self, error: Any, seconds: float, n_samples: int) -> None:
        self._batches.append((error, n_samples))

    def prediction_error(self, input_data: Any, target_data: Any = None) -> Any:
        return self.score(input_data, target_data)

    def _epochs_between_lines(self, epochs: int, epsilon: float | None) -> int:
        if not isinstance(self.show_epoch, str):
            return self.show_epoch
        times = int(self.show_epoch.partition("time")[0])
        return max(1, round(epochs / times)) if epsilon is None else 1

    def _show_last(self, summary: str) -> None:
        if not self.logs.enable:
            return
        errors = self.errors.last(), self.validation_errors.last()
        train, valid = ("-" if x is None else f"{x:.6f}" for x in errors)
        epoch, spent = self.last_epoch, format_time(self.training.epoch_time)
        if summary == "table":
            self.logs.row([epoch, train, valid, spent], [11] * 4)
        else:
            both = f"train err: {train}" + ("" if valid == "-" else f", valid err: {valid}")
            self.logs.write(f"epoch #{epoch}, {both}, time: {spent}")

    def train(
        self,
        input_train: Any,
        target_train: Any = None,
        input_test: Any = None,
        target_test: Any = None,
        epochs: int = 100,
        epsilon: float | None = None,
        summary: str = "table",
    ) -> Any:
        fewest = 1 if epsilon is None else 3
        if epochs < fewest:
            raise ValueError(f"The number of epochs must be at least {fewest}, and is {epochs}.")
        if summary not in ("table", "inline"):
            raise ValueError(f"The summary is 'table' or 'inline', not {summary!r}.")
        if not count_samples((input_train, target_train)):
            raise ValueError("There are no samples to train on.")
        epochs, shown = int(epochs), None
        every = self._epochs_between_lines(epochs, epsilon)
        self.training = AttributeKeyDict(show_epoch=every, epoch_time=0)
        self.logs.title("Start training")
        self.logs.message("TRAINING DATA", f"shapes: {base.preformat_value(input_train)}")
        if summary == "table":
            self.logs.row(["Epoch", "Train err", "Valid err", "Time"], [11] * 4)
        counted = range(self.last_epoch + 1, self.last_epoch + 1 + epochs)
        try:
            for epoch in counted if epsilon is None else iter_until_converge(self, epsilon, epochs):
                started = time.time()
                self.on_epoch_start_update(epoch)
                if self.shuffle_data:
                    *inputs, target_train = shuffle(*as_tuple(input_train), target_train)
                    input_train = tuple(inputs) if isinstance(input_train, tuple) else inputs[0]
                error = self.train_epoch(input_train, target_train)
                tested = input_test is not None
                valid = self.prediction_error(input_test, target_test) if tested else None
                self.errors.append(error)
                self.validation_errors.append(valid)
                self.training.epoch_time = time.time() - started
                if shown is None or epoch % every == 0:
                    self._show_last(summary)
                    shown = epoch
                if self.epoch_end_signal is not None:
                    self.epoch_end_signal(self)
        except StopTraining as reason:
            self.logs.message("TRAIN", f"Stopped in epoch #{self.last_epoch}: {reason}")
        if shown != self.last_epoch:
            self._show_last(summary)
        if self.train_end_signal is not None:
            self.train_end_signal(self)

    def fit(self, X: Any, y: Any = None, *args: Any, **kwargs: Any) -> Any:
        self.train(*((X, y) if self._supervised else (X,)), *args, **kwargs)
        return self
