"""TensorFlow's spelling of ops, on axes that are named for their positions."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

import ngraph as ng
from ngraph._errors import refuse
from ngraph.frontends.common import _positional
from ngraph.frontends.common._positional import (  # noqa: F401
    broadcast_to,
    broadcasted_shape,
    cast_to_pos_axes,
    make_pos_axes,
)


def _named(op: Any, name: str | None) -> Any:
    return op.named(name) if name else op


def _unary(function: Callable[[Any], Any]) -> Callable[..., Any]:
    def build(x: Any, name: str | None = None) -> Any:
        return _named(function(x), name)

    return build


def _binary(function: Callable[..., Any]) -> Callable[..., Any]:
    def build(x: Any, y: Any, name: str | None = None) -> Any:
        return _named(_positional.elementwise(function, x, y), name)

    return build


def _reduction(function: Callable[..., Any]) -> Callable[..., Any]:
    def build(
        input_tensor: Any, axis: Any = None, keep_dims: bool = False, name: str | None = None
    ) -> Any:
        return _named(_positional.reduced(function, input_tensor, axis, keep_dims), name)

    return build


abs, exp, log, negative = map(_unary, (ng.absolute, ng.exp, ng.log, ng.negative))
sigmoid, sign, square, tanh = map(_unary, (ng.sigmoid, ng.sign, ng.square, ng.tanh))
relu = _unary(lambda x: ng.maximum(x, 0))
add, subtract, multiply, divide = map(_binary, (ng.add, ng.subtract, ng.multiply, ng.divide))
maximum, minimum, mod, pow = map(_binary, (ng.maximum, ng.minimum, ng.mod, ng.power))
equal, greater, less = map(_binary, (ng.equal, ng.greater, ng.less))
not_equal, greater_equal, less_equal = map(_binary, (ng.not_equal, ng.greater_equal, ng.less_equal))
reduce_sum, reduce_prod, reduce_mean = map(_reduction, (ng.sum, ng.prod, ng.mean))
reduce_max, reduce_min = map(_reduction, (ng.max, ng.min))


def placeholder(
    dtype: Any = None, shape: Sequence[int] | None = None, name: str | None = None
) -> Any:
    return _named(ng.placeholder(make_pos_axes(shape or ()), dtype), name)


def Variable(initial_value: Any = None, name: str | None = None, dtype: Any = None) -> Any:
    if initial_value is None:
        raise refuse("A Variable takes its shape from its value.", fix="Pass initial_value.")
    given = initial_value
    shape = given.axes.lengths if isinstance(given, ng.TensorOp) else np.shape(given)
    return _named(ng.variable(make_pos_axes(shape), dtype, given), name)


def constant(
    value: Any,
    dtype: Any = None,
    shape: Sequence[int] | None = None,
    name: str | None = "Const",
    verify_shape: bool = False,
) -> Any:
    """A number fills `shape`, unless `verify_shape` is set."""
    array = np.asarray(value)
    if shape is not None and tuple(shape) != array.shape:
        if verify_shape or array.ndim:
            fix = "Pass a value of that shape, or one number without verify_shape."
            raise refuse(f"A value of shape {array.shape} is not of shape {shape}.", fix=fix)
        array = np.full(shape, array)
    return _named(ng.constant(array, make_pos_axes(array.shape), dtype), name)


def ones(shape: Sequence[int], dtype: Any = np.float32, name: str | None = None) -> Any:
    return constant(1, dtype, shape, name)


def zeros(shape: Sequence[int], dtype: Any = np.float32, name: str | None = None) -> Any:
    return constant(0, dtype, shape, name)


def matmul(
    left: Any,
    right: Any,
    transpose_a: bool = False,
    transpose_b: bool = False,
    name: str | None = None,
) -> Any:
    return _named(_positional.matmul(left, right, transpose_a, transpose_b), name)


def softmax(logits: Any, dim: int = -1, name: str | None = None) -> Any:
    return _named(ng.softmax(logits, logits.axes[dim]), name)


def sparse_softmax_cross_entropy_with_logits(
    labels: Any = None, logits: Any = None, name: str | None = None
) -> Any:
    return _named(_positional.cross_entropy(softmax(logits), labels), name)
