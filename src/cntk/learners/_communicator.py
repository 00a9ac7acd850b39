"""The group of workers, as scripts see it."""

from __future__ import annotations

import zlib
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from cntk.core import NDArrayView, Value
from regrad.distributed.world import joined, world
from regrad.graph import Cell
from regrad.runtime.launchers import find_place


class WorkerDescriptor(NamedTuple):
    """A worker's rank and host."""

    global_rank: int = 0
    host_id: str = ""

    @property
    def m_global_rank(self) -> int:
        """The same as `global_rank`."""
        return self.global_rank

    @property
    def m_host_id(self) -> str:
        """The same as `host_id`."""
        return self.host_id

    def is_main(self) -> bool:
        """Whether this worker has rank 0."""
        return self.global_rank == 0


class Communicator:
    """The processes that were launched together. Making the first one waits for them all.

    Every worker must call the methods that exchange something, in the same order.
    """

    def __init__(self) -> None:
        self._group = world()

    def workers(self) -> tuple[WorkerDescriptor, ...]:
        """All workers, by rank."""
        return tuple(WorkerDescriptor(*pair) for pair in enumerate(self._group.hosts))

    def current_worker(self) -> WorkerDescriptor:
        """This worker."""
        return self.workers()[self._group.rank]

    def is_main(self) -> bool:
        """Whether this worker has rank 0."""
        return self._group.rank == 0

    def barrier(self) -> None:
        """Wait until every worker has called this."""
        self._group.meet("waiting at a barrier")

    def sub_group(self, subGroupWorkers: Any) -> Communicator:
        """The communicator of some workers, which must be all of them."""
        if set(subGroupWorkers) != set(self.workers()):
            raise NotImplementedError(
                "A group holds all workers. Launch the others as a job apart."
            )
        return self

    def _meet(self, purpose: str, arrays: Sequence[NDArray[Any]], receivers: Iterable[Any]) -> bool:
        """Make sure that the arrays agree in form. Returns whether this worker gets the result."""
        forms = [(x.shape, x.dtype.name) for x in arrays]
        if np.ptp(self._group.meet(purpose, zlib.crc32(repr(forms).encode()))):
            raise ValueError(
                f"The workers' values differ in shape or type. Rank {self._group.rank} has {forms}."
            )
        return any(worker.global_rank == self._group.rank for worker in receivers)

    def _sums(self, values: Sequence[Any], receivers: Iterable[Any]) -> list[NDArray[Any]]:
        arrays = [_array(x) for x in values]
        receives = self._meet("summing values", arrays, receivers)
        cells = [Cell(x.ravel()) for x in arrays]
        self._group.add_up([cell for cell in cells if cell.type.shape[0]])
        return [cell.value.reshape(x.shape) for cell, x in zip(cells, arrays) if receives]

    def aggregate_in_place(self, values: Any, sendToWorkers: Any) -> None:
        """Replace each dense view or array by its sum over the workers, on `sendToWorkers`."""
        targets = [x._array if isinstance(x, NDArrayView) else x for x in values]
        if not all(isinstance(x, np.ndarray) and x.flags.writeable for x in targets):
            raise TypeError("Only dense, writable NDArrayViews and arrays can take their sums.")
        for target, total in zip(targets, self._sums(targets, sendToWorkers)):
            target[...] = total

    def aggregate(self, values: Any, outputValues: Any, sendToWorkers: Any) -> None:
        """Fill the list `outputValues` with the sum of each value over the workers."""
        if sums := self._sums(values, sendToWorkers):
            outputValues[:] = map(NDArrayView.from_dense, sums)

    def concatenate(self, *args: Any) -> None:
        """Given `values, outputs, workers`: fill `outputs` with each value of all workers, flat."""
        values, outputs, receivers = args
        arrays = [_array(x) for x in values]
        receives = self._meet("concatenating values", arrays, receivers)
        found = [NDArrayView.from_dense(self._group.gather(x).ravel()) for x in arrays]
        if receives:
            outputs[:] = found

    def gather(self, input: Mapping[str, Any], output: Any, sendToWorkers: Any) -> None:
        """Fill the list `output` with every worker's dictionary, on `sendToWorkers`."""
        from cntk._format import files

        data = files.serialized(input)
        receives = self._meet("gathering dictionaries", (), sendToWorkers)
        found = self._group.share(data)
        if receives:
            output[:] = map(files.read_dictionary, found)

    def all_reduce_sparse_block_column(self, arg2: Any) -> None:
        """Not supported: no value here has that format."""
        raise NotImplementedError("Use aggregate, which takes sparse values too.")

    @staticmethod
    def finalize() -> None:
        """Wait for the other workers to finish, and disconnect from them."""
        if joined():
            world().finish()

    @staticmethod
    def num_workers() -> int:
        """The number of workers."""
        return find_place().size

    @staticmethod
    def rank() -> int:
        """This worker's rank."""
        return find_place().rank


def _array(value: Any) -> NDArray[Any]:
    return np.asarray(value.data if isinstance(value, Value) else value)
