"""The names that programs take from CNTK's C++ binding."""

from __future__ import annotations

import functools
import warnings
from typing import Any

import numpy as np

from cntk import initializer, variables
from cntk._base.state import reset_random_seed as reset_random_seed
from cntk._base.state import set_fixed_random_seed as set_fixed_random_seed
from cntk._base.types import UNKNOWN_SHAPE, as_shape
from cntk._base.types import FreeDimension as FreeDimension
from cntk._base.types import InferredDimension as InferredDimension
from cntk._format import codec
from cntk.axis import Axis as Axis
from cntk.core import NDArrayView as NDArrayView
from cntk.core import Value as Value
from cntk.debugging.debug import set_checked_mode as set_checked_mode
from cntk.debugging.debug import (
    set_computation_network_trace_level as set_computation_network_trace_level,
)
from cntk.debugging.profiler import disable_profiler as disable_profiler
from cntk.debugging.profiler import enable_profiler as enable_profiler
from cntk.debugging.profiler import start_profiler as start_profiler
from cntk.debugging.profiler import stop_profiler as stop_profiler
from cntk.device import DeviceDescriptor as DeviceDescriptor
from cntk.device import DeviceKind
from cntk.eval.evaluator import Evaluator as Evaluator
from cntk.initializer import constant_initializer as constant_initializer
from cntk.io import MinibatchData as MinibatchData
from cntk.io import StreamInformation as StreamInformation
from cntk.io._config import MinibatchSourceConfig as MinibatchSourceConfig
from cntk.io._config import to_dictionary as to_dictionary
from cntk.learners._base import Learner as Learner
from cntk.learners._base import universal_learner as universal_learner
from cntk.learners._binding import AdditionalLearningOptions as AdditionalLearningOptions
from cntk.learners._binding import ada_delta_learner as ada_delta_learner
from cntk.learners._binding import ada_grad_learner as ada_grad_learner
from cntk.learners._binding import adam_learner as adam_learner
from cntk.learners._binding import fsada_grad_learner as fsada_grad_learner
from cntk.learners._binding import momentum_sgd_learner as momentum_sgd_learner
from cntk.learners._binding import nesterov_learner as nesterov_learner
from cntk.learners._binding import rmsprop_learner as rmsprop_learner
from cntk.learners._binding import sgd_learner as sgd_learner
from cntk.learners._factories import default_unit_gain_value as default_unit_gain_value
from cntk.learners._factories import set_default_unit_gain_value as set_default_unit_gain_value
from cntk.learners._schedules import Schedule
from cntk.learners._schedules import (
    momentum_as_time_constant_schedule as momentum_as_time_constant_schedule,
)
from cntk.logging._writer import ProgressWriter as ProgressWriter
from cntk.logging._writer import get_trace_level as get_trace_level
from cntk.logging._writer import set_trace_level as set_trace_level
from cntk.ops import PoolingType_Average as PoolingType_Average
from cntk.ops import PoolingType_Max as PoolingType_Max
from cntk.ops._native import (
    is_native_user_function_registered as is_native_user_function_registered,
)
from cntk.ops.functions import Function as Function
from cntk.train.trainer import Trainer as Trainer
from cntk.variables import Constant as Constant
from cntk.variables import Variable as Variable
from regrad import machine
from regrad.io.files import replacing
from regrad.runtime import always_compile

DataType_Unknown, DataType_Float, DataType_Double = 0, 1, 2
DataType_Float16, DataType_Int8, DataType_Int16 = 4, 5, 6
DeviceKind_CPU, DeviceKind_GPU = DeviceKind.CPU, DeviceKind.GPU
StorageFormat_Dense, StorageFormat_SparseCSC = 0, 1
training_double_parameter_schedule = minibatch_size_schedule = Schedule
SizeTWrapper = codec.Size
uniform_initializer, normal_initializer = initializer.uniform, initializer.normal
xavier_initializer, bilinear_initializer = initializer.xavier, initializer.bilinear
glorot_uniform_initializer = initializer.glorot_uniform
glorot_normal_initializer = initializer.glorot_normal
he_uniform_initializer, he_normal_initializer = initializer.he_uniform, initializer.he_normal
truncated_normal_initializer = initializer.truncated_normal
random_initializer_with_rank = initializer.initializer_with_rank


class _ParameterType(type):
    def __instancecheck__(cls, instance: Any) -> bool:
        return isinstance(instance, variables.Parameter)

    def __call__(cls, shape: Any, dtype: Any, init: Any, device: Any = None, name: str = "") -> Any:
        return variables.Parameter(shape, init, dtype, device, name)


class Parameter(metaclass=_ParameterType):
    """`cntk.Parameter`, with the data type as its second argument."""


class NDShape(tuple[int, ...]):
    """A shape."""

    def __new__(cls, sizes: Any = ()) -> NDShape:
        return super().__new__(cls, as_shape(sizes))

    @staticmethod
    def unknown() -> NDShape:
        """The shape of a placeholder that has none yet."""
        return NDShape(UNKNOWN_SHAPE)

    def dimensions(self) -> tuple[int, ...]:
        """The sizes."""
        return tuple(self)


class Dictionary(dict[str, Any]):
    """A dictionary that is saved in the format of model files."""

    def save(self, filename: Any) -> None:
        """Write it to a file."""
        from cntk._format import files

        files.write_dictionary(filename, self)

    @staticmethod
    def load(filename: Any) -> Dictionary:
        """Read a dictionary, a model or a checkpoint."""
        from cntk._format import files

        return Dictionary(files.read_dictionary(filename))


class DictionaryValue(codec.Wrapped):
    """One value that is saved in the format of model files."""

    def __eq__(self, other: object) -> bool:
        return isinstance(other, DictionaryValue) and np.array_equal(self.value, other.value)

    def save(self, filename: Any) -> None:
        """Write it to a file."""
        from cntk._format.cntk_pb2 import Value as ValueMessage

        message = ValueMessage()
        codec.encode(self.value, message)
        with replacing(filename) as stream:
            stream.write(message.SerializeToString())

    @staticmethod
    def load(filename: Any) -> DictionaryValue:
        """Read a value."""
        from cntk._format import files
        from cntk._format.cntk_pb2 import Value as ValueMessage

        return DictionaryValue(codec.decode(ValueMessage.FromString(files.read_bytes(filename))))


def allow_renaming_functions() -> None:
    """Let a function that has a name be given another."""
    Function._renaming_allowed = True


def always_allow_setting_default_device() -> None:
    """The default device can be set at any time, so there is nothing to allow."""


def force_deterministic_algorithms() -> None:
    """Compile every call. Otherwise the first ones may run in NumPy, and differ in the last bit."""
    always_compile(True)


def should_force_deterministic_algorithms() -> bool:
    """Whether `force_deterministic_algorithms` has been called."""
    return always_compile()


def set_max_num_cpu_threads(count: int) -> None:
    """Keep the process, and those it starts, to this many cores. A negative count spares some.

    The thread pools cannot be resized, so this sets the affinity, which macOS does not allow.
    """
    if not machine.CAN_CHOOSE_CORES:
        warnings.warn(
            "The number of threads can be limited on Linux and Windows only.", stacklevel=2
        )
    elif count:
        cores = _all_cores()
        # Begin where the scheduler has put this process, so that several do not pick alike.
        here = machine.current_core()
        chosen = sorted(cores, key=lambda core: (core < here, core))
        machine.keep_to(chosen[: max(1, count if count > 0 else len(cores) + count)])


_all_cores = functools.cache(machine.cores)


def _hint(*setting: Any) -> None:
    """A hint on the original's memory, threads or kernels. XLA decides these."""


set_max_num_cputhreads = set_max_num_cpu_threads
enable_forward_values_sharing = disable_forward_values_sharing = _hint
enable_gradient_accumulation_optimization = disable_gradient_accumulation_optimization = _hint
enable_cpueval_optimization = disable_cpueval_optimization = _hint
enable_synchronous_gpukernel_execution = set_mpipack_threshold = _hint


def set_gpumemory_allocation_trace_level(level: int) -> None:
    """Allocations cannot be traced, so a level over 0 gives a warning."""
    if level:
        warnings.warn("Allocations are not traced. Use JAX's device memory profiler.", stacklevel=2)


def use_sparse_gradient_aggregation_in_data_parallel_sgd(enable: bool) -> None:
    """A hint. Workers always exchange just the touched rows of a sparse gradient."""


def are_equal(first: Any, second: Any, relative: float = 0, absolute: float = 0) -> bool:
    """Whether two views or values hold the same numbers."""
    return first.shape == second.shape and np.allclose(first, second, relative, absolute)
