"""CNTK's helpers for checking arguments, as far as programs call them."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from cntk._base import axes
from cntk._base.types import DATA_TYPE_CODES, DATA_TYPES, as_dtype, as_shape
from cntk._graph.attributes import shown
from cntk._run.feeds import bind_all, to_value
from cntk.axis import Axis
from cntk.core import NDArrayView, Value, as_value, dense_array
from cntk.eval.evaluator import as_function
from cntk.ops._build import sanitize_input as sanitize_input
from cntk.ops._evaluate import keyed, unwrapped
from cntk.ops._shape import sanitize_permutation as sanitize_permutation
from cntk.ops.functions import Function
from cntk.variables import Variable

sanitize_shape = as_shape
sanitize_dtype_numpy = sanitize_precision = as_dtype
sanitize_axis = axes.stored_axis
sanitize_axis_list = sanitize_multi_axis_reduction_list = axes.stored_axes
sanitize_function = as_function
sanitize_Function_attributes = shown


def data_type_to_dtype(data_type: int) -> Any:
    """The NumPy type with this number."""
    return DATA_TYPES[data_type]


def sanitize_dtype_cntk(dtype: Any) -> int:
    """The number of a data type."""
    return DATA_TYPE_CODES[as_dtype(dtype)]


def sanitize_dynamic_axes(dynamic_axes: Any) -> tuple[Axis, ...]:
    """Dynamic axes in the order of model files."""
    return axes.dynamic_axes(dynamic_axes)[::-1]


def sanitize_value(shape: Any, value: Any, dtype: Any, device: Any) -> NDArrayView:
    """An array as a view. A number is repeated to fill `shape`."""
    array = dense_array(0 if value is None else value, as_dtype(dtype))
    return NDArrayView.from_dense(
        np.broadcast_to(array, as_shape(shape or ())) if not array.ndim else array
    )


def sanitize_batch(var: Any, batch: Any, seq_starts: Any = None, device: Any = None) -> Value:
    """What a user feeds, as a `Value`."""
    return as_value(var, batch, seq_starts)


def sanitize_var_map(
    op_arguments: Sequence[Any], arguments: Any, precision: Any = None, device: Any = None
) -> dict[Any, Value]:
    """A `Value` for each argument, of its variable's type. `precision` must not contradict it."""
    if precision is not None and any(x.dtype != as_dtype(precision) for x in op_arguments):
        raise ValueError("Data takes the type of its variable. Leave out precision.")
    return {
        x: to_value(x, data) for x, data in bind_all(op_arguments, op_arguments, arguments).items()
    }


def sanitize_variable_or_function(arg: Any) -> Any:
    """The argument, which must be a variable or a function."""
    if not isinstance(arg, Variable | Function):
        raise TypeError(f"Pass a variable or a function, not a {type(arg).__name__}.")
    return arg


def sanitize_variables_or_functions(arg: Any) -> list[Any]:
    """One or several variables or functions, as a list."""
    return list(keyed(arg))


def sanitize_variable_value_dict(var_value_dict: dict[Any, Any]) -> Any:
    """The only value of a dictionary, or the dictionary if it has several."""
    return unwrapped(var_value_dict)


def sanitize_pooling_args(
    pooling_window_shape: Any, strides: Any, auto_padding: Any
) -> tuple[Any, ...]:
    """Pooling settings in the order of model files."""
    return as_shape(pooling_window_shape), as_shape(strides), list(auto_padding)[::-1]


def sanitize_convolution_args(strides: Any, sharing: Any, auto_padding: Any) -> tuple[Any, ...]:
    """Convolution settings in the order of model files."""
    return as_shape(strides), list(sharing)[::-1], list(auto_padding)[::-1]


def sanitize_random_args(shape: Any, dtype: Any) -> tuple[Any, int]:
    """A shape and the number of a data type."""
    return as_shape(shape), sanitize_dtype_cntk(dtype)


def sanitize_2d_number(x: Any) -> tuple[Any, Any]:
    """A pair from a number or a pair."""
    first, second = np.broadcast_to(x, 2).tolist()
    return first, second


sanitize_range = sanitize_2d_number


def is_string(s: Any) -> bool:
    """Whether this is a string."""
    return isinstance(s, str)


def is_byte_buffer(s: Any) -> bool:
    """Whether this is bytes."""
    return isinstance(s, bytes | bytearray)
