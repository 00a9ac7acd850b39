"""Settings that change as training goes on."""

from __future__ import annotations

import bisect
import copy
import itertools
import math
import warnings
from enum import Enum
from numbers import Real
from typing import Any

import numpy as np

from cntk._format.codec import Size

IGNORE = 0


class UnitType(Enum):
    """Whether a value is meant for one sample or for a whole minibatch."""

    sample = "sample"
    minibatch = "minibatch"


class Schedule:
    """Values over a count of samples, or of sweeps if there is no `epoch_size`. The last one stays.

    `minibatch_size` is the number of samples for which a value is meant. `IGNORE` means any.
    """

    def __init__(
        self, values: Any, epoch_size: int | None = None, minibatch_size: int | None = None
    ) -> None:
        if isinstance(values, np.ndarray):
            values = values.tolist()
        if isinstance(values, Real):
            if epoch_size is not None:
                message = "epoch_size has no effect on a schedule of one value. Pass a list."
                warnings.warn(message, RuntimeWarning, stacklevel=3)
            values, epoch_size = [values], None
        if not isinstance(values, list | tuple) or not values:
            raise ValueError(
                f"{values!r} is not a schedule. Pass a number, a list of numbers, "
                "or a list of (repeats, number) pairs."
            )
        pairs = [item if isinstance(item, list | tuple) else (1, item) for item in values]
        self.epoch_size = int(epoch_size or 0)
        self.values = [value for _, value in pairs]
        self.ends = list(itertools.accumulate(int(n) * (self.epoch_size or 1) for n, _ in pairs))
        self.is_minibatch_size_explicitly_specified = minibatch_size is not None
        self.minibatch_size = int(minibatch_size or IGNORE)

    def __getitem__(self, count: int) -> Any:
        return self.values[min(bisect.bisect_right(self.ends, count), len(self.values) - 1)]

    def __repr__(self) -> str:
        return f"Schedule({self.values}, epoch_size={self.epoch_size})"

    def _count_by(self, epoch_size: int) -> None:
        self.ends = [end // (self.epoch_size or 1) * (int(epoch_size) or 1) for end in self.ends]
        self.epoch_size = int(epoch_size)

    def is_sweep_based(self) -> bool:
        """Whether the schedule advances with each sweep over the data."""
        return not self.epoch_size

    def to_file(self) -> dict[str, Any]:
        """The schedule as checkpoints hold it."""
        return {
            "type": "TrainingParameterSchedule",
            "version": Size(2),
            "epoch_size": Size(self.epoch_size),
            "ref_mb_size": Size(self.minibatch_size),
            "schedule": {str(end): float(value) for end, value in zip(self.ends, self.values)},
        }

    @staticmethod
    def from_file(entries: dict[str, Any]) -> Schedule:
        """The inverse of `to_file`."""
        steps = sorted((int(end), value) for end, value in entries["schedule"].items())
        reference = entries.get("ref_mb_size", 1 - entries.get("unit", 1))
        result = Schedule([value for _, value in steps], entries["epoch_size"], reference)
        result.ends = [end for end, _ in steps]
        return result


def as_schedule(
    given: Any, minibatch_size: int | None = None, epoch_size: int | None = None
) -> Schedule:
    """A private copy, with the learner's sizes filled in where the schedule has none."""
    if not isinstance(given, Schedule):
        return Schedule(given, None if isinstance(given, Real) else epoch_size, minibatch_size)
    result = copy.copy(given)
    if minibatch_size is not None and not given.is_minibatch_size_explicitly_specified:
        result.minibatch_size = minibatch_size
    if epoch_size and not given.epoch_size and given.values[1:]:
        result._count_by(epoch_size)
    return result


def learning_parameter_schedule(
    schedule: Any, minibatch_size: int | None = None, epoch_size: int | None = None
) -> Schedule:
    """A number, or a list that advances every `epoch_size` samples (or sweep), for a learner.

    A rate is divided by `minibatch_size`, or else by the size of each actual minibatch.
    A schedule in place of the values keeps the sizes that are not given here.

    >>> rates = C.learning_parameter_schedule([0.1, 0.01], epoch_size=100)
    >>> rates[99], rates[100]
    (0.1, 0.01)
    """
    if not isinstance(schedule, Schedule):
        return Schedule(schedule, epoch_size, minibatch_size)
    result = copy.copy(schedule)
    if minibatch_size is not None:
        result.minibatch_size = int(minibatch_size)
        result.is_minibatch_size_explicitly_specified = True
    if epoch_size is not None:
        result._count_by(epoch_size)
    return result


def learning_parameter_schedule_per_sample(
    schedule: Any, epoch_size: int | None = None
) -> Schedule:
    """A schedule whose values are meant for a single sample."""
    return learning_parameter_schedule(schedule, 1, epoch_size)


def training_parameter_schedule(
    schedule: Any, unit: Any = None, epoch_size: int | None = None
) -> Schedule:
    """The older form of `learning_parameter_schedule`. Values are per minibatch by default."""
    if unit is None:
        size = None if isinstance(schedule, Schedule) else IGNORE
    else:
        size = int(UnitType(unit) is UnitType.sample)
    return learning_parameter_schedule(schedule, size, epoch_size)


def learning_rate_schedule(lr: Any, unit: Any, epoch_size: int | None = None) -> Schedule:
    """The older form of `learning_parameter_schedule`."""
    return training_parameter_schedule(lr, unit, epoch_size)


def momentum_schedule(
    momentum: Any, epoch_size: int | None = None, minibatch_size: int | None = None
) -> Schedule:
    """A momentum that holds for `minibatch_size` samples, or else for any minibatch."""
    return learning_parameter_schedule(momentum, minibatch_size, epoch_size)


def momentum_schedule_per_sample(momentum: Any, epoch_size: int | None = None) -> Schedule:
    """A momentum that is raised to the number of samples in each minibatch."""
    return learning_parameter_schedule(momentum, 1, epoch_size)


def momentum_as_time_constant_schedule(momentum: Any, epoch_size: int | None = None) -> Schedule:
    """A momentum given as the number of samples after which a gradient has faded to 1/e."""
    if isinstance(momentum, Schedule):
        return learning_parameter_schedule(momentum, epoch_size=epoch_size)
    result = Schedule(momentum, epoch_size, 1)
    result.values = [math.exp(-1 / constant) if constant else 0.0 for constant in result.values]
    return result
