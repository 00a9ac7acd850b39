"""Layers that rearrange each sample."""

import math
from typing import Any

from neupy import tf
from neupy.core.properties import TypedListProperty
from neupy.layers.base import BaseLayer, require_rank
from neupy.tf.tensor import apply
from neupy.utils import as_tuple, shape_to_tuple
from regrad import ops


class Reshape(BaseLayer):
    """`shape` leaves out the batch axis, and may have one -1 for whatever remains."""

    shape = TypedListProperty()
    _positional = 1

    def __init__(self, shape: Any = -1, name: str | None = None) -> None:
        super().__init__(name)
        self.shape = as_tuple(shape_to_tuple(shape))
        if self.shape.count(-1) > 1:
            raise ValueError(f"Only single size can be -1, and the shape is {self.shape}.")

    def get_output_shape(self, input_shape: Any) -> tf.TensorShape:
        shape = tf.TensorShape(input_shape)
        total, fixed = shape[1:].num_elements(), abs(math.prod(self.shape))
        if total is not None and (total % fixed if -1 in self.shape else total != fixed):
            raise ValueError(f"The input {shape} and the new shape {self.shape} are incompatible.")
        rest = None if total is None else total // fixed
        return tf.TensorShape([shape[0], *(rest if n == -1 else n for n in self.shape)])

    def output(self, input: Any, **kwargs: Any) -> Any:
        x = tf.convert_to_tensor(input, tf.float32)
        return apply(ops.reshape, x, shape=tuple(map(int, self.shape)), keep=1)


class Transpose(BaseLayer):
    """`perm` includes the batch axis."""

    perm = TypedListProperty()
    _positional = 1

    def __init__(self, perm: Any, name: str | None = None) -> None:
        super().__init__(name)
        self.perm = perm

    def fail_if_shape_invalid(self, input_shape: Any) -> None:
        problem = f"Cannot apply transpose operation to the input {{shape}} with perm={self.perm}."
        require_rank(self, input_shape, len(self.perm), problem)

    def get_output_shape(self, input_shape: Any) -> tf.TensorShape:
        self.fail_if_shape_invalid(input_shape)
        return tf.TensorShape(tf.TensorShape(input_shape)[axis] for axis in self.perm)

    def output(self, input: Any, **kwargs: Any) -> Any:
        return tf.transpose(input, self.perm)
