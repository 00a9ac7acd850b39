"""A training loop with checkpoints, progress summaries, cross-validation and a final test."""

from __future__ import annotations

import os
import re
import sys
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from enum import IntEnum
from typing import Any

from cntk.io import FULL_DATA_SWEEP, INFINITELY_REPEAT
from cntk.learners._schedules import Schedule, learning_parameter_schedule
from cntk.train._sources import is_source, next_feeds, source_and_map
from cntk.train.trainer import Trainer

_SOURCE_KEY = "TrainingMinibatchSource"


class DataUnit(IntEnum):
    """What a frequency counts. Give one as a pair, such as `(10, DataUnit.minibatch)`."""

    sweep = 0
    sample = 1
    minibatch = 2


def _frequency(given: Any, default: int) -> tuple[int, DataUnit]:
    count, unit = given if isinstance(given, tuple) else (given, DataUnit.sample)
    return default if count is None else int(count), DataUnit(unit)


def minibatch_size_schedule(schedule: Any, epoch_size: int = 1) -> Schedule:
    """A minibatch size, or a list of them that advances every `epoch_size` samples."""
    if isinstance(schedule, Schedule):
        return learning_parameter_schedule(schedule, None, None if epoch_size == 1 else epoch_size)
    if not isinstance(schedule, list | tuple) and epoch_size != 1:
        raise ValueError("epoch_size needs a list of minibatch sizes.")
    return Schedule(schedule if isinstance(schedule, list | tuple) else [schedule], epoch_size)


class CheckpointConfig:
    """Save to `filename` at this frequency, and at the end.

    With `restore`, training resumes from the latest checkpoint. With `preserve_all`, each
    checkpoint has a number after its name.
    """

    def __init__(
        self, filename: Any, frequency: Any = None, restore: bool = True, preserve_all: bool = False
    ) -> None:
        self.filename = os.fspath(filename) if filename else ""
        self.frequency = _frequency(frequency, sys.maxsize if self.filename else 0)
        if self.frequency[0] and not self.filename:
            raise ValueError("Checkpoints have a frequency but no file. Pass a filename.")
        self.restore, self.preserve_all = restore, preserve_all


class TestConfig:
    """Measure the metric on a finite source once training is over.

    With `criterion`, the source may be a tuple of arrays for that function's arguments. `source`
    and `mb_size` are older names for the first two arguments.
    """

    __test__ = False  # pytest would take the class for a test

    def __init__(
        self,
        minibatch_source: Any = None,
        minibatch_size: Any = 32,
        model_inputs_to_streams: Any = None,
        criterion: Any = None,
        source: Any = None,
        mb_size: Any = None,
    ) -> None:
        self.source = minibatch_source if source is None else source
        self.sizes = minibatch_size_schedule(minibatch_size if mb_size is None else mb_size)
        self.streams, self.criterion = model_inputs_to_streams, criterion
        self.max_samples: int | None = None
        # A real source without a map gets that of the training data.
        given = criterion is not None and self.source is not None
        if given and not (self.streams is None and is_source(self.source)):
            self.source, self.streams = source_and_map(
                criterion, self.source, None, self.streams, 1
            )


class CrossValidationConfig(TestConfig):
    """Measure the metric at this frequency, and at the end.

    `callback(index, average, samples, minibatches)` returns False to stop training. Without a
    source it is called with zeros, and may measure for itself.
    """

    def __init__(
        self,
        minibatch_source: Any = None,
        frequency: Any = None,
        minibatch_size: Any = 32,
        callback: Callable[..., Any] | None = None,
        max_samples: int | None = None,
        model_inputs_to_streams: Any = None,
        criterion: Any = None,
        source: Any = None,
        mb_size: Any = None,
    ) -> None:
        super().__init__(
            minibatch_source, minibatch_size, model_inputs_to_streams, criterion, source, mb_size
        )
        wanted = self.source is not None or callback is not None
        self.frequency = _frequency(frequency, sys.maxsize if wanted else 0)
        if self.frequency[0] and not wanted:
            raise ValueError("Cross-validation has a frequency, but no source and no callback.")
        self.callback, self.max_samples = callback, max_samples


@dataclass
class _Periodic:
    action: Callable[[int], Any]
    every: int
    unit: DataUnit
    index: int = 0
    last_called: int = 0


class TrainingSession:
    """The loop that `training_session` sets up. Subclasses may override the `on_` methods."""

    def __init__(
        self,
        trainer: Trainer,
        mb_source: Any,
        mb_size: Any,
        model_inputs_to_streams: Any,
        max_samples: int | None,
        progress_frequency: Any,
        checkpoint_config: CheckpointConfig | None,
        cv_config: CrossValidationConfig | None,
        test_config: TestConfig | None,
    ) -> None:
        if trainer is None or mb_source is None or not model_inputs_to_streams:
            raise ValueError(
                "A session needs a trainer, a source, and a map from inputs to streams."
            )
        self._trainer, self._source, self._streams = trainer, mb_source, model_inputs_to_streams
        self._sizes, self._max_samples = minibatch_size_schedule(mb_size), max_samples
        self._checkpoints = checkpoint_config or CheckpointConfig(None)
        self._validation, self._test = (
            cv_config or CrossValidationConfig(),
            test_config or TestConfig(),
        )
        for what, source, limit in (
            ("Train", mb_source, max_samples),
            ("Cross validation", self._validation.source, self._validation.max_samples),
            ("Test", self._test.source, None),
        ):
            if source is not None and limit in (None, INFINITELY_REPEAT) and source.is_infinite():
                raise ValueError(
                    f"{what} minibatch source must have a limited number of samples or sweeps. "
                    "Give it max_sweeps or max_samples."
                )
        periodic = (
            _Periodic(self._checkpoint, *self._checkpoints.frequency),
            _Periodic(
                lambda _: trainer.summarize_training_progress(), *_frequency(progress_frequency, 0)
            ),
            _Periodic(self._cross_validate, *self._validation.frequency),
        )
        self._periodic = [item for item in periodic if item.every]
        self._group = trainer._team.group if trainer._team else None
        self._stopped = False

    def get_minibatch_size(self) -> int:
        """The size of the next minibatch."""
        return int(self._sizes[self._trainer.total_number_of_samples_seen])

    def on_minibatch_start(self) -> None:
        """Called before each step."""

    def on_minibatch_end(self) -> bool:
        """Called after each step. Returning False stops training."""
        return True

    def on_checkpoint_start(self, index: int) -> None:
        """Called before a checkpoint is saved."""

    def on_checkpoint_end(self, index: int) -> None:
        """Called after a checkpoint is saved."""

    def on_cross_validation_start(self, index: int) -> None:
        """Called before each cross-validation."""

    def on_cross_validation_end(
        self, index: int, average_error: float, num_samples: int, num_minibatches: int
    ) -> Any:
        """Called after each cross-validation. Returning False stops training."""
        callback = self._validation.callback
        return callback(index, average_error, num_samples, num_minibatches) if callback else True

    def train(self, device: Any = None) -> None:
        """Run until the source or `max_samples` is used up, or a callback says stop."""
        trainer, config = self._trainer, self._checkpoints
        restored, self._stopped = None, False
        if config.restore and config.filename and (latest := self._ask(_latest)):
            self.restore_from_checkpoint(latest)
            restored = trainer.total_number_of_samples_seen
        while self._step():
            pass
        if trainer.total_number_of_samples_seen != (restored or 0):
            for item in self._periodic:
                seen = trainer.total_number_of_units_seen(item.unit)
                if seen % item.every and seen != item.last_called:
                    item.action(item.index)
        if config.preserve_all and config.filename and not self._ask(_existing):
            self._save(config.filename)
        if self._test.source is not None:
            self._measure(self._test)

    def _ask(self, question: Callable[[str], str]) -> str:
        """Ask about the checkpoint's file. It is the disk of rank 0 that counts."""
        from cntk.train import _checkpoints

        filename = self._checkpoints.filename
        if self._group is None:
            return question(filename)
        self._group.meet("looking for a checkpoint")
        answer = _checkpoints.on_main(self._group, lambda: question(filename))
        return os.fsdecode(self._group.broadcast(os.fsencode(answer or "")))

    def _next_feeds(self) -> dict[Any, Any]:
        team = self._trainer._team
        limit = FULL_DATA_SWEEP if self._max_samples is None else self._max_samples
        left = limit - self._trainer.total_number_of_samples_seen
        if left <= 0 or self._stopped:
            return {}
        size = min(self.get_minibatch_size() * (team.scale() if team else 1), left)
        return next_feeds(self._source, size, self._streams, team.partition() if team else (1, 0))

    def _step(self) -> bool:
        trainer = self._trainer
        feeds = self._next_feeds()
        # A worker that has no data, or was told to stop, goes on until that is true of all.
        if not feeds and self._group is None:
            return False
        self.on_minibatch_start()
        updated = trainer.train_minibatch(feeds)
        verdicts = [self.on_minibatch_end()]
        for item in self._periodic:
            seen = trainer.total_number_of_units_seen(item.unit)
            if seen // item.every != item.index:
                verdicts.append(item.action(item.index))
                item.index, item.last_called = seen // item.every, seen
        self._stopped |= not all(verdict is None or verdict for verdict in verdicts)
        return bool(updated)

    def restore_from_checkpoint(self, checkpointFileName: Any) -> None:
        """Put the trainer and the source back as they were at a checkpoint."""
        from cntk.train import _checkpoints

        if self._group is None:
            state = self._trainer.restore_from_checkpoint(checkpointFileName)
        else:
            self._group.meet("restoring a checkpoint")
            state = self._trainer._restore(_checkpoints.fetch(self._group, checkpointFileName))
        self._source.restore_from_checkpoint(state[_SOURCE_KEY])
        for item in self._periodic:
            item.index = self._trainer.total_number_of_units_seen(item.unit) // item.every
            item.last_called = item.index * item.every

    def _save(self, filename: str) -> None:
        self._trainer.save_checkpoint(filename, {_SOURCE_KEY: self._source.get_checkpoint_state()})

    def _checkpoint(self, index: int) -> None:
        self.on_checkpoint_start(index)
        self._save(self._checkpoints.filename + str(index) * self._checkpoints.preserve_all)
        self.on_checkpoint_end(index)

    def _cross_validate(self, index: int) -> Any:
        self.on_cross_validation_start(index)
        source = self._validation.source
        if source is None:
            return self.on_cross_validation_end(index, 0.0, 0, 0)
        position = source.get_checkpoint_state()
        measured = self._measure(self._validation)
        source.restore_from_checkpoint(position)
        return self.on_cross_validation_end(index, *measured)

    def _measure(self, config: TestConfig) -> tuple[float, int, int]:
        partition = (self._group.size, self._group.rank) if self._group else (1, 0)
        return measure(self._trainer, config, config.streams or self._streams, partition)


def measure(
    evaluator: Any,
    config: TestConfig,
    streams: Mapping[Any, Any],
    partition: tuple[int, int] = (1, 0),
) -> tuple[float, int, int]:
    """The metric's average over a source, with the numbers of samples and of minibatches."""
    total, samples, minibatches = 0.0, 0, 0
    limit = FULL_DATA_SWEEP if config.max_samples is None else config.max_samples
    distributed = partition[0] > 1
    while samples < limit:
        size = min(config.sizes[samples], limit - samples)
        feeds = next_feeds(config.source, size, streams, partition)
        part, count = evaluator._measure(feeds, distributed) if feeds or distributed else (0, 0)
        if not count:
            break
        total, samples, minibatches = total + part, samples + count, minibatches + 1
    evaluator.summarize_test_progress()
    return total / max(samples, 1), samples, minibatches


def _existing(filename: str) -> str:
    return filename if os.path.exists(filename) else ""


def _latest(filename: str) -> str:
    """The checkpoint of this name, or else the numbered one with the highest number."""
    if os.path.isfile(filename):
        return filename
    folder, base = os.path.split(os.path.abspath(filename))
    names = os.listdir(folder) if os.path.isdir(folder) else []
    found = (re.fullmatch(rf"{re.escape(base)}(\d+)\.ckp", name) for name in names)
    numbers = [match[1] for match in found if match and base + match[1] in names]
    return filename + max(numbers, key=int) if numbers else ""


def training_session(
    trainer: Trainer,
    mb_source: Any,
    mb_size: Any,
    model_inputs_to_streams: Any,
    progress_frequency: Any = None,
    max_samples: int | None = None,
    checkpoint_config: CheckpointConfig | None = None,
    cv_config: CrossValidationConfig | None = None,
    test_config: TestConfig | None = None,
) -> TrainingSession:
    """Set up a training loop, which its method `train` runs."""
    configs = checkpoint_config, cv_config, test_config
    return TrainingSession(
        trainer,
        mb_source,
        mb_size,
        model_inputs_to_streams,
        max_samples,
        progress_frequency,
        *configs,
    )
