"""What all learners share, and the learners that users define."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from cntk._base.types import CallableTuple
from cntk._format.codec import Size
from cntk._graph.primitive import primitives
from cntk._run.plan import Gradient, dense_gradient
from cntk.core import dense_array
from cntk.learners._schedules import IGNORE, Schedule, as_schedule
from cntk.ops import constant
from cntk.ops._evaluate import gradient_to_user
from cntk.ops.functions import Function
from cntk.variables import Parameter, Variable


def _unit(minibatch_size: int) -> str:
    return f"{minibatch_size} samples" if minibatch_size else "minibatch"


class Learner:
    """Turns gradients into new values for its parameters. See `sgd`, `adam` and the others."""

    ignored_minibatch_size = IGNORE
    _MINIBATCH_SIZE = "MinibatchSize"

    def __init__(
        self, parameters: Iterable[Parameter], schedule: Schedule, minibatch_size: int | None = None
    ) -> None:
        self._parameters = CallableTuple(
            [parameters] if isinstance(parameters, Variable) else parameters
        )
        if not self._parameters:
            raise ValueError("A learner needs parameters. Pass model.parameters, for example.")
        if not all(isinstance(x, Parameter) for x in self._parameters):
            raise TypeError("A learner can only update parameters.")
        if len(set(self._parameters)) < len(self._parameters):
            raise ValueError("A parameter is listed twice. Pass each once.")
        self._learning_rate_schedule, self._minibatch_size = schedule, minibatch_size
        self._samples = self._minibatches = self._sweeps = 0
        self._writers: list[Any] = []
        self._reported: dict[str, float] = {}

    @property
    def parameters(self) -> tuple[Parameter, ...]:
        """The parameters that this learner updates."""
        return self._parameters

    @property
    def minibatch_size(self) -> int:
        """The number of samples that the settings are meant for, or `IGNORE`."""
        return self._minibatch_size or IGNORE

    @minibatch_size.setter
    def minibatch_size(self, size: int) -> None:
        self._minibatch_size = size

    def is_compatible_mode(self) -> bool:
        """Whether gradients are averaged over the minibatch, as in most other libraries."""
        return self._minibatch_size == IGNORE

    def _progress(self, schedule: Schedule) -> int:
        return self._samples if schedule.epoch_size else self._sweeps

    def _current(self, schedule: Schedule) -> Any:
        values = schedule.values
        return values[0] if len(values) == 1 else schedule[self._progress(schedule)]

    def learning_rate(self) -> float:
        """The rate for the next update, as it was given."""
        return float(self._current(self._learning_rate_schedule))

    def reset_learning_rate(self, learning_rate: Any) -> None:
        """Follow a new schedule, which starts now.

        Unless it has a `minibatch_size` of its own, its rates keep the unit of the last ones.
        """
        schedule = as_schedule(learning_rate, self._learning_rate_schedule.minibatch_size)
        schedule.ends = [end + self._progress(schedule) for end in schedule.ends]
        self._learning_rate_schedule = schedule

    def reset_smoothed_gradients(self) -> None:
        """Forget momentum and the other running averages. The base class has none."""

    def total_number_of_samples_seen(self) -> int:
        """The samples behind all updates so far."""
        return self._samples

    def total_number_of_minibatches_seen(self) -> int:
        """The updates so far."""
        return self._minibatches

    def total_number_of_sweeps_seen(self) -> int:
        """The finished passes over the data."""
        return self._sweeps

    def add_progress_writers(self, progressWriters: Iterable[Any]) -> None:
        """Tell these writers whenever a scheduled setting changes."""
        self._writers += [writer for writer in progressWriters if writer not in self._writers]

    def _report(self, what: str, schedule: Schedule) -> float:
        """The current value. The writers are told if it is new."""
        value = float(self._current(schedule))
        if self._reported.get(what) != value:
            self._reported[what] = value
            for writer in self._writers:
                writer.write(f"{what} per {_unit(schedule.minibatch_size)}", value)
        return value

    def update(
        self,
        gradient_values: Mapping[Parameter, Any],
        training_sample_count: int,
        is_sweep_end: bool = False,
    ) -> bool:
        """Take one step, given gradients that are summed over that many samples."""
        raise NotImplementedError(f"{type(self).__name__} must define update().")

    def _step(self, gradients: Mapping[Variable, Gradient], samples: int, sweep_end: bool) -> bool:
        """The trainer's way in, when the update is not part of its program."""
        given = {x: dense_gradient(x, gradients[x]).array for x in self._parameters}
        return self.update(given, samples, sweep_end)

    def _advance(self, samples: int, sweep_end: bool) -> None:
        self._samples += samples
        self._minibatches += 1
        self._sweeps += bool(sweep_end)

    def current_version(self) -> int:
        """The version of the checkpoint's layout."""
        return 3

    def create_checkpoint(self) -> dict[str, Any]:
        """The learner's state, without the parameters."""
        return {
            "type": "Learner",
            "version": Size(self.current_version()),
            "sample_count": Size(self._samples),
            "minibatchCount": Size(self._minibatches),
            "sweepCount": Size(self._sweeps),
            "learnig_rate_schedule": self._learning_rate_schedule.to_file(),  # so spelt in files
        }

    def restore_from_checkpoint(self, checkpoint: Mapping[str, Any]) -> None:
        """Go back to the state that `create_checkpoint` gave."""
        self._samples, self._minibatches = (
            int(checkpoint["sample_count"]),
            int(checkpoint["minibatchCount"]),
        )
        self._sweeps = int(checkpoint.get("sweepCount", 0))
        self._learning_rate_schedule = Schedule.from_file(checkpoint["learnig_rate_schedule"])


class UserLearner(Learner):
    """The base of learners written in Python, which define `update`.

    `update(gradient_values, training_sample_count, sweep_end)` gets a dictionary from parameter
    to summed gradient, sets the parameters' values, and returns True to go on.
    """

    def __init__(
        self, parameters: Iterable[Parameter], lr_schedule: Any, as_numpy: bool = True
    ) -> None:
        super().__init__(parameters, as_schedule(lr_schedule))
        self.as_numpy = as_numpy

    def update(  # type: ignore[override]
        self, gradient_values: Mapping[Parameter, Any], training_sample_count: int, sweep_end: bool
    ) -> bool:
        """Take one step."""
        raise NotImplementedError(f"{type(self).__name__} must define update().")

    def _step(self, gradients: Mapping[Variable, Gradient], samples: int, sweep_end: bool) -> bool:
        given = {x: gradient_to_user(x, gradients[x], self.as_numpy) for x in self._parameters}
        given = {x: _Array.of(g) if self.as_numpy else g.data for x, g in given.items()}
        going_on = self.update(given, samples, sweep_end)
        self._advance(samples, sweep_end)
        return going_on is None or bool(going_on)


class _Array(np.ndarray):
    """Learners were handed views, and written both for those and for plain arrays."""

    @staticmethod
    def of(array: Any) -> _Array:
        return np.asarray(array).view(_Array)

    def asarray(self) -> Any:
        return np.asarray(self)

    to_ndarray = asarray


class _Universal(Learner):
    def __init__(
        self, parameters: Iterable[Parameter], slots: Sequence[Any], step: Function
    ) -> None:
        super().__init__(parameters, Schedule(1.0, minibatch_size=1))
        self._slots, self._function = dict(zip(self._parameters, slots, strict=True)), step
        written = {
            p.inputs[0] for p in primitives(step._primitive, inside_blocks=True) if p.op == "Assign"
        }
        self._state = [x for x in step.constants if x in written]

    def update(
        self,
        gradient_values: Mapping[Parameter, Any],
        training_sample_count: int,
        is_sweep_end: bool = False,
    ) -> bool:
        for parameter, slot in self._slots.items():
            slot.value = dense_array(gradient_values[parameter], slot.dtype)
        self._function.eval()
        self._advance(training_sample_count, is_sweep_end)
        return True

    def create_checkpoint(self) -> dict[str, Any]:
        return super().create_checkpoint() | {"assigned_constants": [x.value for x in self._state]}

    def restore_from_checkpoint(self, checkpoint: Mapping[str, Any]) -> None:
        super().restore_from_checkpoint(checkpoint)
        for variable, value in zip(self._state, checkpoint.get("assigned_constants", ())):
            variable.value = value


def universal_learner(
    parameters: Iterable[Parameter], gradients: Sequence[Any], update: Function
) -> Learner:
    """A learner that writes the gradients to the constants `gradients`, and evaluates `update`."""
    return _Universal(parameters, gradients, update)


def universal(update_func: Callable[..., Function], parameters: Iterable[Parameter]) -> Learner:
    """A learner written as a graph: `update_func(parameters, gradients)` returns assignments."""
    listed = list(parameters)
    if any(min(x.shape, default=0) < 0 for x in listed):
        raise ValueError("Some parameters have no shape yet. Apply the model to an input first.")
    slots = [constant(0, x.shape, x.dtype, name="grad") for x in listed]
    return _Universal(listed, slots, update_func(listed, slots))
