"""The work behind `Function.train` and `Function.test`."""

import sys
from collections.abc import Sequence
from typing import Any

from cntk.eval.evaluator import Evaluator
from cntk.io import MinibatchSourceFromData
from cntk.logging import ProgressWriter
from cntk.ops.functions import Function
from cntk.train._sources import source_and_map
from cntk.train.trainer import Trainer
from cntk.train.training_session import (
    CheckpointConfig,
    CrossValidationConfig,
    DataUnit,
    TestConfig,
    measure,
    training_session,
)
from cntk.variables import Record

__all__ = ["source_and_map", "test", "train"]


class _Collector(ProgressWriter):
    def __init__(self, frequency: int) -> None:
        super().__init__(frequency, 0, sys.maxsize, 0, sys.maxsize, 0)
        self.updates: list[Record] = []
        self.epochs: list[Record] = []
        self.tests: list[Record] = []

    def on_write_training_update(self, samples: Any, updates: Any, loss: Any, metric: Any) -> None:
        count, loss, metric = (end - start for start, end in (samples, loss, metric))
        self.updates.append(Record(loss=loss / count, metric=metric / count, samples=count))

    def on_write_training_summary(
        self, samples: int, updates: int, summaries: int, loss: float, metric: float, elapsed: int
    ) -> None:
        count = max(samples, 1)
        self.epochs.append(Record(loss=loss / count, metric=metric / count, samples=samples))

    def on_write_test_summary(
        self, samples: int, updates: int, summaries: int, metric: float, elapsed: int
    ) -> None:
        self.tests.append(Record(metric=metric / max(samples, 1), samples=samples))


def train(
    criterion: Function,
    source: Any,
    streams: Any,
    size: Any,
    learners: Sequence[Any],
    callbacks: Sequence[Any],
    progress_frequency: Any,
    max_epochs: int | None,
    epoch_size: int | None,
    max_samples: int | None,
) -> Record:
    if epoch_size is None and isinstance(source, MinibatchSourceFromData):
        epoch_size = source._sweep_size
    if max_samples is not None and max_epochs is not None:
        raise ValueError("Pass max_samples or max_epochs, but not both.")
    if max_samples is None and epoch_size is not None:
        max_samples = epoch_size * (max_epochs or 1)
    elif max_epochs is not None:
        raise ValueError("max_epochs needs an epoch_size, in samples.")
    configs: dict[type, Any] = dict.fromkeys((CheckpointConfig, CrossValidationConfig, TestConfig))
    writers = [x for x in callbacks if isinstance(x, ProgressWriter)]
    for callback in (x for x in callbacks if x not in writers):
        kind = next((kind for kind in configs if isinstance(callback, kind)), None)
        if kind is None or configs[kind] is not None:
            raise ValueError(
                f"{callback!r} is not a progress writer or a configuration, or is a second one."
            )
        if (
            isinstance(callback, TestConfig)
            and callback.source is not None
            and not callback.streams
        ) and not hasattr(callback.source, "next_minibatch"):
            callback.source, callback.streams = source_and_map(
                criterion, callback.source, None, None, 1
            )
        configs[kind] = callback
    collector = _Collector(min((x._training.frequency for x in writers), default=sys.maxsize))
    trainer = Trainer(None, criterion, learners, [*writers, collector])
    frequency = progress_frequency or epoch_size or (1, DataUnit.sweep)
    training_session(
        trainer, source, size, streams, frequency, max_samples, *configs.values()
    ).train()
    summary = collector.tests[-1] if configs[TestConfig] else None
    return Record(updates=collector.updates, epoch_summaries=collector.epochs, test_summary=summary)


def test(
    criterion: Function, source: Any, streams: Any, size: Any, callbacks: Sequence[Any]
) -> Record:
    if not all(isinstance(x, ProgressWriter) for x in callbacks):
        raise ValueError("The callbacks of test() must be progress writers.")
    if source.is_infinite():
        raise ValueError("The source never ends. Give it max_sweeps=1.")
    metric, samples, _ = measure(
        Evaluator(criterion.outputs[-1], callbacks), TestConfig(source, size), streams
    )
    return Record(metric=metric, samples=samples)
