"""Training with several processes, started by `mpiexec`, `srun` or `regrad launch`."""

from cntk.learners._base import Learner
from cntk.learners._communicator import Communicator as Communicator
from cntk.learners._communicator import WorkerDescriptor as WorkerDescriptor
from cntk.learners._distributed import BlockMomentum, DataParallel
from cntk.learners._distributed import DistributedLearner as DistributedLearner


def data_parallel_distributed_learner(
    learner: Learner,
    distributed_after: int = 0,
    num_quantization_bits: int = 32,
    use_async_buffered_parameter_update: bool = False,
) -> DistributedLearner:
    """A learner that sums the workers' gradients in every step, as if their minibatches were one.

    The workers train alone for the first `distributed_after` samples. With fewer than 32 bits,
    gradients are rounded for the exchange, and the rounding error is added to the next step's.
    """
    if use_async_buffered_parameter_update:
        raise NotImplementedError(
            "Asynchronous updates are not supported, nor were they in CNTK. Leave that argument "
            "out, or exchange less often with block_momentum_distributed_learner."
        )
    return DataParallel(learner, distributed_after, num_quantization_bits)


def block_momentum_distributed_learner(
    learner: Learner,
    block_size: int,
    block_momentum_as_time_constant: float | None = None,
    use_nestrov_momentum: bool = True,
    reset_sgd_momentum_after_aggregation: bool = True,
    block_learning_rate: float = 1.0,
    distributed_after: int = 0,
) -> DistributedLearner:
    """A learner whose workers train apart, and merge their models every `block_size` samples.

    A merge adds up the workers' changes, and applies them with a momentum and a rate of its own.
    That momentum is `exp(-block_size / time_constant)`, and by default `1 - 1 / workers`.
    """
    return BlockMomentum(
        learner,
        distributed_after,
        size=block_size,
        time_constant=block_momentum_as_time_constant,
        nesterov=use_nestrov_momentum,
        resets=reset_sgd_momentum_after_aggregation,
        rate=block_learning_rate,
    )


def mpi_communicator() -> Communicator:
    """The group of workers."""
    return Communicator()
