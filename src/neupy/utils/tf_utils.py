"""Helpers for writing layers and optimizers with `neupy.tf`."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from neupy import init, tf
from neupy.tf import values
from neupy.tf.session import Function
from neupy.tf.tensor import Constant
from regrad import ops


def function(inputs: Any, outputs: Any, updates: Any = None, name: str | None = None) -> Any:
    """A compiled function from arrays to arrays. Updates are computed from the old values."""
    made = Function(inputs, outputs, updates or ())
    vars(made)["__name__"] = name or "function"
    return made


def tensorflow_session() -> tf.Session:
    return tf.Session()


def tensorflow_eval(value: Any) -> Any:
    return tf.Session().run(value)


def initialize_uninitialized_variables(variables: Any = None) -> None:
    """There never are any: a variable gets its value when it is made."""


def function_name_scope(function: Callable[..., Any]) -> Callable[..., Any]:
    return function


def class_method_name_scope(method: Callable[..., Any]) -> Callable[..., Any]:
    return method


def flatten(value: Any) -> tf.Tensor:
    return tf.reshape(value, [-1])


def outer(a: Any, b: Any) -> tf.Tensor:
    return tf.expand_dims(a, 1) * tf.expand_dims(b, 0)


def dot(a: Any, b: Any) -> tf.Tensor:
    return tf.tensordot(a, b, 1)


def repeat(tensor: Any, repeats: Any) -> tf.Tensor:
    """Each element several times in a row, with a count for every axis."""

    def rule(x: Any, counts: Any) -> Any:
        x, counts = values.node(x), values.integers(counts, "number of repeats")
        if len(counts) != x.ndim:
            raise ValueError(f"A tensor of shape {x.shape} needs a count per axis, not {counts}.")
        for axis, count in enumerate(counts):
            before, size, after = x.shape[:axis], x.shape[axis], x.shape[axis + 1 :]
            x = ops.broadcast(values.expand_dims(x, axis + 1), shape=(*before, size, count, *after))
            x = ops.reshape(x, shape=(size * count, *after), keep=axis)
        return x

    return tf.Tensor(rule, tensor, repeats)


tf_repeat = repeat


def make_single_vector(parameters: Sequence[Any]) -> tf.Tensor:
    return tf.concat([flatten(parameter) for parameter in parameters], axis=0)


def setup_parameter_updates(parameters: Sequence[Any], parameter_update_vector: Any) -> list[Any]:
    """Pair each parameter with its part of a vector like the one from `make_single_vector`."""
    pieces = tf.split(parameter_update_vector, [x.shape.num_elements() for x in parameters])
    return [(x, tf.reshape(piece, x.shape)) for x, piece in zip(parameters, pieces)]


def dimshuffle(value: Any, ndim: int, axes: Sequence[int]) -> Any:
    """Add axes of size one, so that the value's own axes are `axes` among `ndim`."""
    for axis in range(ndim):
        if axis not in axes:
            value = tf.expand_dims(value, axis)
    return value


def shape_to_tuple(shape: Any) -> Any:
    """Plain integers and Nones. A list of shapes gives a list."""
    if isinstance(shape, tf.TensorShape):
        return shape.sizes
    if isinstance(shape, tf.Dimension):
        return shape.value
    if isinstance(shape, list | tuple):
        parts = [shape_to_tuple(part) for part in shape]
        return parts if isinstance(shape, list) else tuple(parts)
    return shape


def create_variable(value: Any, name: str, shape: Any, trainable: bool = True) -> Any:
    """A float32 variable from an initializer, number or array. A tensor is used as it is."""
    wanted = tf.TensorShape(shape)
    given = isinstance(value, tf.Tensor)
    if isinstance(value, int | float | np.number):
        value = init.Constant(value)
    if isinstance(value, init.Initializer):
        if not wanted.is_fully_defined():
            raise ValueError(f"Cannot draw `{name}` with the shape {wanted}. Give every size.")
        value = value.sample(wanted.sizes)
    if not isinstance(value, tf.Tensor):
        value = Constant(np.asarray(value, np.float32))
    if not wanted.is_compatible_with(value.shape):
        raise ValueError(f"`{name}` must have the shape {wanted}, but was given {value.shape}.")
    return value if given else tf.Variable(value, trainable, name, tf.float32)
