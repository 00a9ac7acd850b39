"""The base of everything that reports progress."""

import sys
import time
from dataclasses import dataclass, field
from enum import IntEnum
from typing import Any

Span = tuple[Any, Any]


class TraceLevel(IntEnum):
    """How much the readers say: only errors, warnings too, or everything."""

    Error = 0
    Warning = 1
    Info = 2


_trace_level = TraceLevel.Warning


def get_trace_level() -> TraceLevel:
    """The level that `set_trace_level` chose."""
    return _trace_level


def set_trace_level(value: Any) -> None:
    """At `TraceLevel.Error`, readers no longer warn about data that they skip or pad."""
    global _trace_level
    _trace_level = TraceLevel(value)


def never_if_none(frequency: int | None) -> int:
    return sys.maxsize if frequency is None else frequency


def average(total: Any, samples: Any) -> float:
    if isinstance(total, tuple):
        total, samples = total[1] - total[0], samples[1] - samples[0]
    return total / samples if samples else 0.0


@dataclass
class _Tally:
    """Samples, updates, loss and metric since the last summary, and as they last were written."""

    frequency: int
    first: int
    now: tuple[Any, ...] = (0, 0, 0.0, 0.0)
    written: tuple[Any, ...] = (0, 0, 0.0, 0.0)
    total_updates: int = 0
    summaries: int = 0
    since: float = field(default_factory=time.perf_counter)

    def add(self, samples: int, loss: float, metric: float) -> list[Span] | None:
        self.now = tuple(a + b for a, b in zip(self.now, (samples, 1, loss, metric)))
        self.total_updates += 1
        count = self.now[1]
        # A frequency of 0 writes after 1, 3, 7, 15, ... updates.
        due = (
            count % self.frequency == 0 or count <= self.first
            if self.frequency
            else not count & (count + 1)
        )
        if not due:
            return None
        spans, self.written = list(zip(self.written, self.now)), self.now
        return spans

    def set_averages(self, loss: float, metric: float) -> None:
        samples, updates, *_ = self.now
        self.now = samples, updates, loss * samples, metric * samples

    def close(self) -> tuple[int, int, int, float, float, int]:
        (samples, updates, loss, metric), end = self.now, time.perf_counter()
        elapsed, self.since = round((end - self.since) * 1000), end
        self.now = self.written = (0, 0, 0.0, 0.0)
        self.summaries += 1
        return samples, updates, self.summaries, loss, metric, elapsed


class ProgressWriter:
    """Subclasses override the `on_` methods and `write`.

    The arguments are how often to write, and how many first updates to write in any case: for
    training, for testing, and for exchanges between workers. An update's arguments are pairs of
    running totals, before and after.
    """

    def __init__(self, *frequencies: int) -> None:
        train, first, test, test_first, sync, sync_first, *_ = (
            *frequencies,
            *((sys.maxsize, 0) * 3)[len(frequencies) :],
        )
        self._training, self._testing = _Tally(train, first), _Tally(test, test_first)
        self._exchanges = _Tally(sync, sync_first)

    def __disown__(self) -> None:
        """Subclasses call this to hand themselves to C++, which is not needed here."""

    def update_training(self, samples: int, loss: float, metric: float) -> None:
        """Count one training step, given its summed loss and metric."""
        if spans := self._training.add(samples, loss, metric):
            self.on_write_training_update(*spans)
        self.on_training_update_end()

    def update_test(self, samples: int, metric: float) -> None:
        """Count one tested minibatch."""
        if spans := self._testing.add(samples, 0.0, metric):
            self.on_write_test_update(spans[0], spans[1], spans[3])

    def update_distributed_sync(self, samples: int) -> None:
        """Count one exchange of gradients or models between the workers."""
        if spans := self._exchanges.add(samples, 0.0, 0.0):
            self.on_write_distributed_sync_update(spans[0], spans[1], spans[3])

    def write_training_summary(self) -> None:
        """Sum up the training steps since the last summary."""
        self.on_write_training_summary(*self._training.close())

    def write_test_summary(self) -> None:
        """Sum up the tests since the last summary."""
        samples, updates, summaries, _, metric, elapsed = self._testing.close()
        self.on_write_test_summary(samples, updates, summaries, metric, elapsed)

    def total_training_updates(self) -> int:
        """The training steps so far."""
        return self._training.total_updates

    def total_test_updates(self) -> int:
        """The tested minibatches so far."""
        return self._testing.total_updates

    def write(self, key: str, value: float) -> None:
        """Called when a learner's scheduled setting changes."""

    def on_training_update_end(self) -> None:
        """Called after every training step."""

    def on_write_training_update(
        self, samples: Span, updates: Span, aggregate_loss: Span, aggregate_metric: Span
    ) -> None:
        """Called when a report on training steps is due."""

    def on_write_test_update(self, samples: Span, updates: Span, aggregate_metric: Span) -> None:
        """Called when a report on tests is due."""

    def on_write_distributed_sync_update(
        self, samples: Span, updates: Span, aggregate_metric: Span
    ) -> None:
        """Called when a report on the exchanges between workers is due."""

    def on_write_training_summary(
        self,
        samples: int,
        updates: int,
        summaries: int,
        aggregate_loss: float,
        aggregate_metric: float,
        elapsed_milliseconds: int,
    ) -> None:
        """Called at the end of an epoch."""

    def on_write_test_summary(
        self,
        samples: int,
        updates: int,
        summaries: int,
        aggregate_metric: float,
        elapsed_milliseconds: int,
    ) -> None:
        """Called at the end of a test."""
