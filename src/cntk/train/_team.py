"""A trainer's share of the work of several."""

from __future__ import annotations

import itertools
import zlib
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from cntk._graph.primitive import Primitive, primitives
from cntk.learners._distributed import BlockMomentum, DataParallel, DistributedLearner
from cntk.ops.functions import Function
from regrad.distributed.group import Table
from regrad.distributed.world import world
from regrad.graph import Cell

_numbers = itertools.count(1)
_STREAM = 2**48  # random numbers that a worker can draw before it reaches the next one's


class Sums(NamedTuple):
    """The sums over a minibatch."""

    loss: float = 0.0
    samples: int = 0
    metric: float = 0.0


def team_of(learners: Sequence[Any], model: Function, writers: Sequence[Any]) -> Team | None:
    """None if every step is that of the local learners."""
    distributed = [x for x in learners if isinstance(x, DistributedLearner)]
    if distributed and not any(x._reports for x in distributed):
        distributed[0].set_as_metric_aggregator()
    if not any(x._group.size > 1 or isinstance(x, BlockMomentum) for x in distributed):
        return None
    if len(distributed) < len(learners):
        raise ValueError("Some learners are distributed and some are not. Distribute them all.")
    if len({x._after for x in distributed}) > 1:
        raise ValueError("The learners differ in distributed_after. Give them all the same.")
    return Team(distributed, model, writers)


class Team:
    """The workers meet after every step, whether they then exchange gradients, models or nothing.

    So they agree on the count of samples, on the end of a sweep, and on the end of the data.
    """

    def __init__(
        self, learners: Sequence[DistributedLearner], model: Function, writers: Sequence[Any]
    ) -> None:
        self.group, self._learners, self._model, self._writers = world(), learners, model, writers
        self._summing = [x for x in learners if isinstance(x, DataParallel)]
        self._merging = [x for x in learners if isinstance(x, BlockMomentum)]
        self._reports_own = isinstance(next(x for x in learners if x._reports), BlockMomentum)
        self._purpose = f"taking a step of trainer {next(_numbers)}"
        self._aligned = False
        self._epoch = np.zeros(3)
        if not self._summing:  # block momentum lets workers take unequal numbers of steps
            self.group.stand_ins[self._purpose] = self

    def shares(self) -> bool:
        """Whether the warm-up is over, in which each worker trains alone."""
        return bool(self._learners[0]._samples >= self._learners[0]._after)

    def partition(self) -> tuple[int, int]:
        """The number of parts of the next minibatch, and which is this worker's."""
        return (self.group.size, self.group.rank) if self.shares() else (1, 0)

    def scale(self) -> int:
        return max(x.minibatch_size_scale_factor() for x in self._learners) if self.shares() else 1

    # A step

    def begin(self) -> tuple[Any, ...] | None:
        """What takes this worker's gradients. None in the warm-up, when its own learners do."""
        for learner in self._merging:
            learner._start()
        if not self.shares():
            return None
        if not self._aligned:
            self._align()
        return tuple(x._exchange if x in self._summing else x._local for x in self._learners)

    def end_alone(self, step: Sums, sweep_end: bool) -> None:
        for learner in self._merging:
            # CNTK counts the step that ends the warm-up into the first block.
            over = learner._samples + step.samples >= learner._after
            learner._count(step.samples, sweep_end, over * step.samples * self.group.size)
        self._epoch += step

    def end_together(self, step: Sums, sweep_end: bool) -> tuple[Sums, bool]:
        """The sums to report, and whether training goes on."""
        rows = any(x._exchange.has_rows() for x in self._summing)
        total, updated = self._follow(self.group.meet(self._purpose, *step, sweep_end, rows))
        return step if self._reports_own and step.samples else total, updated

    def stand_in(self, table: Table) -> None:
        for learner in self._merging:
            learner._start()
        self._follow(table)

    def _follow(self, table: Table) -> tuple[Sums, bool]:
        loss, samples, metric, sweep_ends, rows = table.sum(0).tolist()[:5]
        total = Sums(loss, int(samples), metric)
        self._epoch += total
        updated = False
        if total.samples and self._summing:
            verdicts = [
                x._step_together(table[:, 1], bool(sweep_ends), bool(rows)) for x in self._summing
            ]
            updated = any(verdicts)
            self._report_exchange(total.samples)
        for learner in self._merging:
            if total.samples:
                learner._count(total.samples, bool(sweep_ends), total.samples)
                updated = True
            self._report_exchange(learner._merge(early=not total.samples))
        return total, updated

    def _report_exchange(self, samples: int) -> None:
        for writer in self._writers if samples and self.group.size > 1 else ():
            writer.update_distributed_sync(samples)

    def end_epoch(self) -> None:
        """Where steps report this worker's own sums, give the summary the averages of all."""
        if self._reports_own and self._aligned:
            self.group.meet("summing up an epoch", yields=True)
            loss, samples, metric = self._epoch.tolist()
            for writer in self._writers if samples else ():
                writer._training.set_averages(loss / samples, metric / samples)
        self._epoch[:] = 0

    # Agreeing on the state

    def _align(self) -> None:
        """Start from the state of rank 0, whatever initialisers, warm-up or files gave the rest."""
        from cntk._format import files

        self._check_alike()
        for x in self._summing:
            for parameter in x._parameters:
                if (value := self._of_main(parameter.value)) is not None:
                    parameter.value = value
            if self.group.gather(np.array(x._samples, np.int64)).any():
                own = files.serialized(x.create_checkpoint())
                if self._differs(own):
                    x.restore_from_checkpoint(files.read_dictionary(self.group.broadcast(own)))
        for learner in self._merging:
            self._align_blocks(learner)
        for p in random_primitives(self._model):
            drawn = p.attributes.get("rngOffset", 0) % _STREAM
            p.attributes["rngOffset"] = drawn + self.group.rank * _STREAM
        self._aligned = True

    def _check_alike(self) -> None:
        parameters = [x for learner in self._learners for x in learner._parameters]
        if unknown := [x for x in parameters if min(x.shape, default=0) < 0]:
            raise ValueError(
                f"The workers cannot share {unknown} before its shape is known. "
                "Give the model's inputs their full shapes."
            )
        form = [(x.shape, np.dtype(x.dtype).name) for x in parameters]
        settings = [(len(x._parameters), x._bits) for x in self._summing]
        sizes = [(len(x._parameters), x._size) for x in self._merging]
        digest = zlib.crc32(repr((form, settings, sizes)).encode())
        if np.ptp(self.group.meet("starting to train", digest)):
            raise ValueError(
                "The workers' trainers differ in their parameters or their distributed learners. "
                f"Build the same on every rank. Rank {self.group.rank} has the parameters {form}."
            )

    def _align_blocks(self, learner: BlockMomentum) -> None:
        counts = learner._samples, learner._minibatches, learner._sweeps, learner._in_block
        agreed = self.group.gather(np.array(counts, np.int64))[0].tolist()
        learner._samples, learner._minibatches, learner._sweeps, learner._in_block = agreed
        cells: tuple[Cell, ...]
        for parameter, cells in zip(learner._parameters, learner._cells()):
            start, _, smoothed = cells
            if (value := self._of_main(start.value)) is not None:
                progress = parameter.value.ravel() - start.value
                parameter.value, start.value = (progress + value).reshape(parameter.shape), value
            if (value := self._of_main(smoothed.value)) is not None:
                smoothed.value = value
        self._report_exchange(learner._merge())

    def _differs(self, data: bytes) -> bool:
        return bool(np.ptp(self.group.gather(np.array(zlib.crc32(data), np.int64))))

    def _of_main(self, array: Any) -> Any:
        """The array of rank 0, or None if all have the same."""
        data = array.tobytes()
        if not self._differs(data):
            return None
        return np.frombuffer(self.group.broadcast(data), array.dtype).reshape(array.shape)

    def settle(self) -> None:
        """Meet for a checkpoint, and leave nothing under way that it would not hold."""
        self.begin()
        self.group.meet("saving a checkpoint")
        for learner in self._learners:
            learner._settle()

    def restored(self) -> None:
        self._aligned = False


def random_primitives(model: Function) -> list[Primitive]:
    found = primitives(model._primitive, inside_blocks=True)
    return [p for p in found if "rngSeed" in p.attributes]
