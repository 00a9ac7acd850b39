"""The operators of CNTK 1.5. Shapes and axes are in NumPy's order, and losses take labels first."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from cntk import initializer as _initializer
from cntk import ops as _ops
from cntk.v1 import _rules
from cntk.v1 import graph as _graph
from cntk.v1 import reader as _reader
from cntk.v1.graph import ComputationNode
from cntk.v1.graph import call as _call
from cntk.v1.ops import cntk1
from regrad.io.text import open_text as _open_text

_Name = str | None


def _unary(rule: Callable[..., Any]) -> Callable[..., ComputationNode]:
    return lambda x, name=None: _call(rule, x, name=name)


def _binary(rule: Callable[..., Any]) -> Callable[..., ComputationNode]:
    return lambda left, right, name=None: _call(rule, left, right, name=name)


def _reduction(rule: Callable[..., Any]) -> Callable[..., ComputationNode]:
    return lambda value, axis=0, name=None: _call(
        lambda x: _rules.reduced(rule, x, axis), value, name=name
    )


identity, dropout, softmax = _unary(_ops.alias), _unary(_ops.dropout), _unary(_ops.softmax)
floor, ceil, round, abs = map(_unary, (_ops.floor, _ops.ceil, _ops.round, _ops.abs))
relu, sigmoid, tanh = map(_unary, (_ops.relu, _ops.sigmoid, _ops.tanh))
exp, log, sqrt, square = map(_unary, (_ops.exp, _ops.log, _ops.sqrt, _ops.square))
plus, minus, log_plus = map(_binary, (_ops.plus, _ops.minus, _ops.log_add_exp))
element_times, element_divide = map(_binary, (_ops.element_times, _ops.element_divide))
less, equal, greater = map(_binary, (_ops.less, _ops.equal, _ops.greater))
less_equal, not_equal = map(_binary, (_ops.less_equal, _ops.not_equal))
greater_equal = _binary(_ops.greater_equal)
reduce_max, reduce_min = map(_reduction, (_ops.reduce_max, _ops.reduce_min))
reduce_log_sum = _reduction(_ops.reduce_log_sum_exp)


def reduce_sum(x: Any, axis: int = 0, name: _Name = None) -> ComputationNode:
    """The sum along an axis, which stays. The rank of `x` stands for all axes."""
    return _reduction(_ops.reduce_sum)(x, axis, name)


def cross_entropy_with_softmax(
    target_vector: Any, output_vector: Any, name: _Name = None
) -> ComputationNode:
    """The cross entropy of the targets and the softmax of the output, summed over the minibatch."""
    return _call(_rules.cross_entropy_with_softmax, target_vector, output_vector, name=name)


def square_error(target_matrix: Any, output_matrix: Any, name: _Name = None) -> ComputationNode:
    """The sum of the squared differences in the minibatch."""
    return _call(_rules.square_error, target_matrix, output_matrix, name=name)


def error_prediction(target_vector: Any, output_vector: Any, name: _Name = None) -> ComputationNode:
    """The number of samples whose largest output is not at the label."""
    return _call(_rules.error_prediction, target_vector, output_vector, name=name)


def times(left: Any, right: Any, output_rank: int = 1, name: _Name = None) -> ComputationNode:
    """The matrix product."""
    return _call(lambda x, y: _ops.times(x, y, output_rank), left, right, name=name)


def clip(x: Any, min_value: Any, max_value: Any, name: _Name = None) -> ComputationNode:
    """Keep each element between two bounds."""
    return _call(_ops.clip, x, min_value, max_value, name=name)


def cond(flag: Any, value_if_true: Any, value_if_false: Any, name: _Name = None) -> ComputationNode:
    """Choose element by element."""
    return _call(_ops.element_select, flag, value_if_true, value_if_false, name=name)


def _delay(direction: int) -> Callable[..., ComputationNode]:
    def delay(
        shape: Any,
        x: Any,
        time_step: int = 1,
        default_hidden_activation: float = 0.1,
        name: _Name = None,
    ) -> ComputationNode:
        """`x` at another step. A name in its place closes a loop. A `shape` of 0 is inferred."""
        # A start of the full shape also begins the inference round a loop.
        start = np.full(shape if np.prod(shape) > 1 else (), default_hidden_activation)
        return _call(
            lambda x, first: _ops.sequence.delay(x, first, direction * time_step),
            _graph.Named(x) if isinstance(x, str) else x,
            start,
            name=name,
        )

    return delay


past_value, future_value = _delay(1), _delay(-1)


def reshape(x: Any, shape: Any, name: _Name = None) -> ComputationNode:
    """The same elements in another shape. A size of 0 is inferred."""
    sizes = tuple(size or -1 for size in np.ravel(shape).tolist())
    return _call(lambda x: _ops.reshape(x, sizes), x, name=name)


def transpose_dimensions(x: Any, axis1: int, axis2: int, name: _Name = None) -> ComputationNode:
    """Swap two axes."""
    return _call(lambda x: _ops.swapaxes(x, axis1, axis2), x, name=name)


def slice(
    x: Any, begin_index: int, end_index: int, axis: int | str = 0, name: _Name = None
) -> ComputationNode:
    """A range along an axis, or along time if `axis` is a string. An end of 0 is the end."""
    if isinstance(axis, str):
        return _call(lambda x: _ops.sequence.slice(x, begin_index, end_index), x, name=name)
    return _call(lambda x: _ops.slice(x, axis, begin_index, end_index), x, name=name)


def splice(inputs: Sequence[Any], axis: int = 0, name: _Name = None) -> ComputationNode:
    """Join along an axis of the first input."""

    def rule(*parts: Any) -> Any:
        known = parts[0].shape != _ops.placeholder().shape
        return _ops.splice(*parts, axis=axis - len(parts[0].shape) if known and axis >= 0 else axis)

    return _call(rule, *inputs, name=name)


def dynamic_axis(name: _Name = None) -> ComputationNode:
    """A sequence axis of its own, for inputs whose lengths differ from those of the others."""
    return _graph.Axis(name)


def reconcile_dynamic_axis(
    data_input: Any, layout_input: Any, name: _Name = None
) -> ComputationNode:
    """The first operand on the sequence axis of the second."""
    return _call(_rules.reconciled, data_input, layout_input, name=name)


def input(shape: Any, dynamic_axis: Any = "", name: _Name = None) -> ComputationNode:
    """An input that a reader feeds."""
    return _graph.Input(shape, dynamic_axis, False, name)


def sparse_input(shape: Any, dynamic_axis: Any = "", name: _Name = None) -> ComputationNode:
    """An input that a reader feeds with sparse data."""
    return _graph.Input(shape, dynamic_axis, True, name)


def input_numpy(
    value: Any, alias: _Name = None, dynamic_axis: Any = "", name: _Name = None
) -> ComputationNode:
    """An input that holds its samples, or with an axis its sequences, as `reader.batch`."""
    shape = (
        np.shape(value[0])[bool(dynamic_axis) :] if hasattr(value, "__len__") and len(value) else ()
    )
    if not shape:
        raise ValueError("Pass a list of samples that are arrays, such as [[1.0], [2.0]].")
    node = input(shape, dynamic_axis, name)
    node.reader = _reader.LazyInputReader(value, node, alias, dynamic_axis)
    return node


def sparse_input_numpy(
    indices: Any,
    values: Any,
    shape: Any,
    alias: _Name = None,
    dynamic_axis: Any = "",
    name: _Name = None,
) -> ComputationNode:
    """An input that holds, for each sample, places in the flattened sample and their values."""
    node = sparse_input(shape, dynamic_axis, name)
    node.reader = _reader.LazySparseInputReader(indices, values, shape, node, alias, dynamic_axis)
    return node


def parameter(
    shape: Any = None,
    value: Any = None,
    learning_rate_multiplier: float = 1.0,
    init_from_file_path: Any = None,
    name: _Name = None,
) -> ComputationNode:
    """Weights that start as `value`, as the transposed table in a file, or within 0.05 of zero."""
    if init_from_file_path:
        if value is not None:
            raise ValueError("Pass value or init_from_file_path, but not both.")
        with _open_text(init_from_file_path) as lines:
            value = np.loadtxt(lines, ndmin=2).T
    if value is None and shape is None:
        raise ValueError("A parameter needs a shape or a value.")
    first = _initializer.uniform(0.05) if value is None else value
    return _graph.Weights(first, shape, learning_rate_multiplier, name)


def constant(value: Any, name: _Name = None) -> ComputationNode:
    """Weights that are not trained."""
    return _graph.Weights(value, name=name)
