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

    def sub_group(self, subGroupWorkers: Any) -> "Communicator":
        """The communicator of some workers, which can only be this one."""
        if tuple(subGroupWorkers) != self.workers():
            raise ValueError("The group can hold only the current worker.")
        return self

    def aggregate_in_place(self, values: Any, sendToWorkers: Any) -> None:
        """Replace each value by its sum over the workers. With one worker it is that already."""

    def _exchange(self, *args: Any) -> None:
        """Not supported: this exchanges buffers between several workers."""
        raise NotImplementedError("There is one worker, so use its own values as the result.")

    aggregate = all_reduce_sparse_block_column = concatenate = gather = _exchange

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


def _local(name: str) -> Any:
    return property(
        lambda self: getattr(self._local, name),
        lambda self, value: setattr(self._local, name, value),
        doc=f"The local learner's `{name}`.",
    )


class DistributedLearner:
    """A local learner with a communicator."""

    ignored_minibatch_size = 0
    add_progress_writers = _local("add_progress_writers")
    create_checkpoint = _local("create_checkpoint")
    current_version = _local("current_version")
    is_compatible_mode = _local("is_compatible_mode")
    learning_rate = _local("learning_rate")
    minibatch_size = _local("minibatch_size")
    minibatch_size_scale_factor = _local("minibatch_size_scale_factor")
    parameters = _local("parameters")
    reset_learning_rate = _local("reset_learning_rate")
    reset_smoothed_gradients = _local("reset_smoothed_gradients")
    restore_from_checkpoint = _local("restore_from_checkpoint")
    total_number_of_minibatches_seen = _local("total_number_of_minibatches_seen")
    total_number_of_sweeps_seen = _local("total_number_of_sweeps_seen")

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        self._local: Learner
        self._local, self._after = args
        self._communicator = Communicator()

    def communicator(self) -> Communicator:
        """The group of workers."""
        return self._communicator

    get_communicator = communicator

    def is_metric_aggregator(self) -> bool:
        """Whether this learner sums the metrics of all workers. The only worker does."""
        return True

    def _synchronise(self, *args: Any) -> None:
        """Keep several workers in step. One worker always is."""

    do_aggregate_metrics_if_needed = set_as_metric_aggregator = _synchronise
    set_need_to_update_master_parameter = _synchronise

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
