"""Helpers that programs import from CNTK's insides."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from cntk._base.types import as_dtype
from cntk.core import Value
from cntk.ops._build import get_data_type as get_data_type
from cntk.ops._define import get_python_function_arguments as get_python_function_arguments
from cntk.ops._define import map_function_arguments as map_function_arguments
from cntk.ops.functions import Function
from cntk.variables import Variable


def _ones_like(batch: Any, precision: Any) -> Any:
    if isinstance(batch, list):
        return [np.ones_like(sequence, as_dtype(precision)) for sequence in batch]
    return np.ones_like(batch, as_dtype(precision))


def _value_as_sequence_or_array(val: Value, var: Variable) -> Any:
    return val.as_sequences(var) if var.has_sequence_axis() else val.asarray()


def _to_cntk_dict_value(py_value: Any) -> Any:
    from cntk.cntk_py import DictionaryValue

    return DictionaryValue(py_value)


def _value_as_sequence(val: Value, var: Variable) -> Any:
    return val.as_sequences(var)


def _py_dict_to_cntk_dict(py_dict: Mapping[str, Any]) -> Any:
    from cntk.cntk_py import Dictionary

    return Dictionary(py_dict)


def eval(
    op: Function,
    arguments: Any = None,
    precision: Any = None,
    device: Any = None,
    backward_pass: bool = False,
    expected_backward: Mapping[Variable, Any] | None = None,
) -> tuple[Any, Any]:
    """The outputs by variable, and with `backward_pass` the gradients of their sum."""
    if not backward_pass:
        return op.forward(arguments, op.outputs)[1], None
    state, values = op.forward(arguments, op.outputs, op.outputs)
    seeds = {x: _ones_like(value, precision) for x, value in values.items()}
    return values, op.backward(state, seeds, list(expected_backward or arguments))
