"""Learners whose workers share their gradients or their models."""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cntk._format.codec import Size
from cntk._lower.tensor import cast
from cntk._run.feeds import Minibatch
from cntk.learners._base import Learner
from cntk.learners._communicator import Communicator
from cntk.learners._compiled import CompiledLearner
from cntk.learners._exchange import Exchange, vector_cell
from regrad import ops
from regrad.distributed.group import BITS
from regrad.distributed.world import world
from regrad.graph import Cell, argument, items
from regrad.optim.blocks import block_momentum
from regrad.runtime import Program, Update


def _local(name: str) -> Any:
    return property(
        lambda self: getattr(self._local, name),
        lambda self, value: setattr(self._local, name, value),
        doc=f"The local learner's `{name}`.",
    )


def local_checkpoint(saved: Mapping[str, Any]) -> Mapping[str, Any]:
    """The local learner's part of any learner's checkpoint."""
    saved = saved.get("base", saved)
    return saved.get("localLearners", saved)


class DistributedLearner:
    """A local learner that works together with those of the other workers, in a `Trainer`."""

    ignored_minibatch_size = 0
    add_progress_writers = _local("add_progress_writers")
    current_version = _local("current_version")
    is_compatible_mode = _local("is_compatible_mode")
    learning_rate = _local("learning_rate")
    minibatch_size = _local("minibatch_size")
    parameters = _local("parameters")
    reset_learning_rate = _local("reset_learning_rate")
    reset_smoothed_gradients = _local("reset_smoothed_gradients")
    total_number_of_minibatches_seen = _local("total_number_of_minibatches_seen")
    total_number_of_sweeps_seen = _local("total_number_of_sweeps_seen")

    def __init__(self, learner: Learner, after: int) -> None:
        self._local = learner
        if not isinstance(self._local, Learner):
            raise TypeError(f"Expected a local learner such as C.sgd(...), not {self._local!r}.")
        if after < 0:
            raise ValueError(f"distributed_after is {after}. Pass zero or more samples.")
        self._after, self._reports = int(after), False
        self._communicator, self._group = Communicator(), world()

    def communicator(self) -> Communicator:
        """The group of workers."""
        return self._communicator

    get_communicator = communicator

    def parallelization_after(self) -> int:
        """The number of samples after which the workers start to share the work."""
        return self._after

    def minibatch_size_scale_factor(self) -> int:
        """What a training session multiplies its minibatch size by."""
        return 1

    def is_metric_aggregator(self) -> bool:
        """Whether this learner's kind decides how its trainer reports the loss and the metric."""
        return self._reports

    def set_as_metric_aggregator(self) -> None:
        """Choose this learner for that. Otherwise a trainer takes its first."""
        self._reports = True

    def do_aggregate_metrics_if_needed(self, loss: Any, metric: Any) -> None:
        """Nothing is needed: a trainer sums the metrics of all workers in every step."""

    def set_need_to_update_master_parameter(self) -> None:
        """Nothing is needed: there is no second copy of half-precision parameters."""

    @property
    def total_number_of_samples_seen(self) -> int:
        """The samples of all workers so far."""
        return int(self._samples)

    def update(self, *args: Any, **kwargs: Any) -> bool:
        """Update with the given gradients. Several workers need a `Trainer` to keep in step."""
        if self._group.size > 1 or isinstance(self, BlockMomentum):
            raise NotImplementedError(
                "This learner works inside a Trainer. Sum the gradients with "
                "Communicator.aggregate_in_place, and give them to the local learner."
            )
        return self._local.update(*args, **kwargs)

    def create_checkpoint(self) -> dict[str, Any]:
        """The learner's state, without the parameters."""
        local = self._local.create_checkpoint()
        return {"localLearners": local, "totalNumberOfSamplesSeen": Size(self._samples)}

    def restore_from_checkpoint(self, checkpoint: Mapping[str, Any]) -> None:
        """Go back to the state that `create_checkpoint` gave, or to that of a local learner."""
        self._local.restore_from_checkpoint(local_checkpoint(checkpoint))

    def __getattr__(self, name: str) -> Any:
        if name == "_local":
            raise AttributeError(name)
        return getattr(self._local, name)


class DataParallel(DistributedLearner):
    """Every worker takes the same step, with the sum of all their gradients."""

    def __init__(self, learner: Learner, after: int, bits: int) -> None:
        if bits < 32 and bits not in BITS:
            raise ValueError(f"num_quantization_bits is {bits}. Pass one of {(*BITS, 32)}.")
        super().__init__(learner, after)
        self._bits = int(bits) if bits < 32 and self._group.size > 1 else None
        self._made: Exchange | None = None

    @property
    def _exchange(self) -> Exchange:
        # The parameters may get their shapes after the learner is made.
        self._made = self._made or Exchange(self._group, self._local._parameters, self._bits)
        return self._made

    def _step_together(self, samples: NDArray[Any], sweep_end: bool, any_rows: bool) -> bool:
        totals: dict[Any, Any] = self._exchange.total(samples > 0, any_rows)
        if not isinstance(self._local, CompiledLearner):
            for x, total in totals.items():
                if isinstance(total, Cell):
                    totals[x] = Minibatch(total.value.reshape(x.shape).astype(x.dtype, copy=False))
        return self._local._step(totals, int(samples.sum()), sweep_end)

    def _settle(self) -> None:
        # As in CNTK, the errors are not saved. A run that goes on must equal one that resumes.
        if self._made:
            self._made.forget_errors()

    def restore_from_checkpoint(self, checkpoint: Mapping[str, Any]) -> None:
        super().restore_from_checkpoint(checkpoint)
        self._settle()


class BlockMomentum(DistributedLearner):
    """The workers train apart for a block of samples, and then merge their models."""

    def __init__(
        self,
        learner: Learner,
        after: int,
        size: int,
        time_constant: float | None,
        nesterov: bool,
        resets: bool,
        rate: float,
    ) -> None:
        workers = Communicator.num_workers()
        if size < workers:
            raise ValueError(f"block_size is {size}. Pass at least {workers}, one for each worker.")
        if time_constant is None:  # a momentum of 1 - 1/workers for each block
            time_constant = -size / math.log(1 - 1 / workers) if workers > 1 else 0
        if time_constant < 0:
            raise ValueError(f"The time constant is {time_constant}. Pass zero or more samples.")
        super().__init__(learner, after)
        self._size, self._time_constant = int(size) // workers * workers, float(time_constant)
        self._nesterov, self._resets, self._rate = bool(nesterov), bool(resets), float(rate)
        self._samples, self._minibatches, self._sweeps = _counts(learner)  # of all workers
        self._in_block = 0
        self._started = False
        self._state: list[tuple[Cell, Cell, Cell]] = []
        self._programs: tuple[Program, Program] | None = None

    def minibatch_size_scale_factor(self) -> int:
        return self._group.size

    def _cells(self) -> list[tuple[Cell, Cell, Cell]]:
        """For each parameter: its value at the block's start, its descent, and that smoothed."""
        self._state = self._state or [
            (vector_cell(x), vector_cell(x), vector_cell(x)) for x in self._local._parameters
        ]
        return self._state

    def _start(self) -> None:
        if not self._started:
            for x, (start, _, _) in zip(self._local._parameters, self._cells()):
                start.value = x.value.ravel()
            self._started = True

    def _count(self, samples: int, sweep_end: bool, in_block: int) -> None:
        self._samples += samples
        self._minibatches += 1
        self._sweeps += sweep_end
        self._in_block += in_block

    def _merge(self, early: bool = False) -> int:
        """End the block if it is full, or `early`. Returns the number of samples that it held."""
        samples = self._in_block
        if samples < (1 if early else self._size):
            return 0
        measure, update = self._programs = self._programs or self._build()
        measure()
        self._group.add_up([descent for _, descent, _ in self._cells()])
        momentum = math.exp(-samples / self._time_constant) if self._time_constant else 0.0
        update(np.array([momentum, self._rate]))
        if self._resets:
            self._local.reset_smoothed_gradients()
        self._in_block = 0
        return samples

    def _build(self) -> tuple[Program, Program]:
        settings = argument((2,), np.float64)
        descents: dict[Cell, Update] = {}
        updates: dict[Cell, Update] = {}
        for x, (start, descent, smoothed) in zip(self._local._parameters, self._cells()):
            shape, dtype = start.type
            weights = ops.reshape(cast(x._cell.read(), dtype), shape=shape)
            descents[descent] = ops.subtract(start.read(), weights)
            state = start.read(), descent.read(), smoothed.read()
            scalars = items(ops.unstack(cast(settings, dtype)))
            merged, updates[smoothed] = items(
                block_momentum(*state, *scalars, nesterov=self._nesterov)
            )
            merged = cast(merged, x.dtype)
            updates[start], updates[x._cell] = (
                cast(merged, dtype),
                ops.reshape(merged, shape=x.shape),
            )
        return Program([], [], descents), Program([settings], [], updates)

    def _settle(self) -> None:
        self._merge(early=True)
        self._started = False

    def create_checkpoint(self) -> dict[str, Any]:
        shapes = [x.shape for x in self._local._parameters]
        return {
            "base": super().create_checkpoint(),
            "localTotalNumSamplesSeen": Size(self._local._samples),
            "blockLevelSmoothedGradient": [
                cells[2].value.reshape(shape) for cells, shape in zip(self._cells(), shapes)
            ],
            "counts": [Size(n) for n in _counts(self)],
        }

    def restore_from_checkpoint(self, checkpoint: Mapping[str, Any]) -> None:
        cells = [smoothed for _, _, smoothed in self._cells()]
        saved = checkpoint.get("blockLevelSmoothedGradient") or [np.zeros(*x.type) for x in cells]
        if [(np.size(x),) for x in saved] != [cell.type.shape for cell in cells]:
            raise ValueError("The checkpoint is that of a learner of other parameters.")
        super().restore_from_checkpoint(checkpoint)
        for cell, array in zip(cells, saved):
            cell.value = np.ravel(array)
        samples, *others = _counts(self._local)
        samples = checkpoint.get("base", checkpoint).get("totalNumberOfSamplesSeen", samples)
        counts = checkpoint.get("counts", (samples, *others))
        self._samples, self._minibatches, self._sweeps = map(int, counts)
        self._in_block, self._started = 0, False

    def _own_state(self) -> dict[str, Any]:
        """What differs from worker to worker at the end of a block."""
        state = self._local.create_checkpoint()
        if self._resets:
            state.pop("smoothed_gradients", None)
        return state


def _counts(learner: Any) -> tuple[int, int, int]:
    return learner._samples, learner._minibatches, learner._sweeps
