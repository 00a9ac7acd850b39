"""Distributed training scripts, run as a single worker.

With one worker there is nothing to exchange, so these learners are their local learner. Being
started as one of several processes is an error.
"""

import os
import socket
from typing import Any, NamedTuple

from cntk.learners._base import Learner

_WORLD_SIZES = ("OMPI_COMM_WORLD_SIZE", "PMI_SIZE")


def _require_one_worker() -> None:
    if any(int(os.environ.get(name, 1)) > 1 for name in _WORLD_SIZES):
        raise NotImplementedError(
            "Several workers are not supported. Run the script without mpiexec."
        )


class WorkerDescriptor(NamedTuple):
    """A worker's rank and host."""

    global_rank: int = 0
    host_id: str = ""

    def is_main(self) -> bool:
        """Whether this worker has rank 0."""
        return self.global_rank == 0


class Communicator:
    """The group of workers, which has one member."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        _require_one_worker()

    def workers(self) -> tuple[WorkerDescriptor, ...]:
        """All workers."""
        return (self.current_worker(),)

    def current_worker(self) -> WorkerDescriptor:
        """This worker."""
        return WorkerDescriptor(0, socket.gethostname())

    def barrier(self) -> None:
        """Wait for the other workers, of which there are none."""

    def is_main(self) -> bool:
        """Whether this worker has rank 0."""
        return True

    @staticmethod
    def finalize() -> None:
        """End distributed training. One worker has nothing to shut down."""

    @staticmethod
    def num_workers() -> int:
        """The number of workers."""
        _require_one_worker()
        return 1

    @staticmethod
    def rank() -> int:
        """This worker's rank."""
        _require_one_worker()
        return 0


class DistributedLearner:
    """A local learner with a communicator."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        self._local: Learner
        self._local, self._after = args
        self._communicator = Communicator()

    def communicator(self) -> Communicator:
        """The group of workers."""
        return self._communicator

    get_communicator = communicator

    def parallelization_after(self) -> int:
        """The number of samples after which workers would start to share the work."""
        return int(self._after)

    @property
    def total_number_of_samples_seen(self) -> int:
        """The samples behind all updates so far."""
        return self._local.total_number_of_samples_seen()

    def __getattr__(self, name: str) -> Any:
        if name == "_local":
            raise AttributeError(name)
        return getattr(self._local, name)


def data_parallel_distributed_learner(
    learner: Learner,
    distributed_after: int = 0,
    num_quantization_bits: int = 32,
    use_async_buffered_parameter_update: bool = False,
) -> DistributedLearner:
    """A learner that sums gradients over the workers. The options shape only their exchange."""
    return DistributedLearner(learner, distributed_after)


def block_momentum_distributed_learner(
    learner: Learner,
    block_size: int,
    block_momentum_as_time_constant: float | None = None,
    use_nestrov_momentum: bool = True,
    reset_sgd_momentum_after_aggregation: bool = True,
    block_learning_rate: float = 1.0,
    distributed_after: int = 0,
) -> DistributedLearner:
    """Not supported: block momentum changes the updates even of a single worker."""
    raise NotImplementedError("Block momentum is not supported. Use the local learner on its own.")


def mpi_communicator() -> Communicator:
    """The group of workers."""
    return Communicator()
