"""Layers that shrink or enlarge images."""

from typing import Any, ClassVar

import numpy as np

from neupy import tf
from neupy.core.properties import ChoiceProperty, FunctionWithOptionsProperty, TypedListProperty
from neupy.layers.base import BaseLayer, require_rank
from neupy.layers.convolutions import Spatial2DProperty, conv_output_shape, fitted
from neupy.tf.values import shape_of
from neupy.utils import repeat

_PADDINGS = ("SAME", "VALID", "same", "valid")


def pooling_output_shape(dimension_size: Any, pool_size: Any, padding: Any, stride: Any) -> Any:
    if tf.Dimension(dimension_size).value is not None and padding not in _PADDINGS:
        raise ValueError(f"{padding!r} is unknown padding value for pooling.")
    return conv_output_shape(dimension_size, pool_size, padding, stride)


class BasePooling(BaseLayer):
    """Without a stride, the windows do not overlap."""

    size = TypedListProperty(n_elements=2)
    stride = Spatial2DProperty(allow_none=True)
    padding = ChoiceProperty(choices=_PADDINGS)
    _positional = 1
    _pool: ClassVar[Any]

    def __init__(
        self, size: Any, stride: Any = None, padding: str = "valid", name: str | None = None
    ) -> None:
        super().__init__(name)
        self.size, self.stride, self.padding = size, stride, padding

    def fail_if_shape_invalid(self, input_shape: Any) -> None:
        problem = "Pooling layer expects an input with 4 dimensions, got {rank} with shape {shape}."
        require_rank(self, input_shape, 4, problem)

    def get_output_shape(self, input_shape: Any) -> tf.TensorShape:
        self.fail_if_shape_invalid(input_shape)
        batch, *lengths, channels = tf.TensorShape(input_shape).with_rank(4)
        axes = zip(lengths, self.size, [self.padding] * 2, self.stride or self.size)
        return fitted(
            self, input_shape, [batch, *(pooling_output_shape(*x) for x in axes), channels]
        )

    def output(self, input_value: Any, **kwargs: Any) -> Any:
        x = tf.convert_to_tensor(input_value, tf.float32)
        return self._pool(x, (1, *self.size, 1), (1, *(self.stride or self.size), 1), self.padding)


class MaxPooling(BasePooling):
    _pool = staticmethod(tf.nn.max_pool)


class AveragePooling(BasePooling):
    _pool = staticmethod(tf.nn.avg_pool)


class Upscale(BaseLayer):
    """Repeats each pixel."""

    scale = Spatial2DProperty()
    _positional = 1

    def __init__(self, scale: Any, name: str | None = None) -> None:
        super().__init__(name)
        self.scale = scale

    def fail_if_shape_invalid(self, input_shape: Any) -> None:
        require_rank(self, input_shape, 4, "Upscale takes 4 dimensions, not {shape}.")

    def get_output_shape(self, input_shape: Any) -> tf.TensorShape:
        self.fail_if_shape_invalid(input_shape)
        sizes = tf.TensorShape(input_shape).with_rank(4)
        return tf.TensorShape(size * count for size, count in zip(sizes, (1, *self.scale, 1)))

    def output(self, input_value: Any, **kwargs: Any) -> Any:
        return repeat(tf.convert_to_tensor(input_value, tf.float32), (1, *self.scale, 1))


class GlobalPooling(BaseLayer):
    """Reduces every axis but the first and the last, with `function(x, axis=axes)`."""

    function = FunctionWithOptionsProperty(
        choices={"avg": tf.reduce_mean, "max": tf.reduce_max, "sum": tf.reduce_sum}
    )
    _positional = 1

    def __init__(self, function: Any = "avg", name: str | None = None) -> None:
        super().__init__(name)
        self.function = function

    def get_output_shape(self, input_shape: Any) -> tf.TensorShape:
        shape = tf.TensorShape(input_shape)
        return tf.TensorShape([shape[0], shape[-1]])

    def output(self, input_value: Any, **kwargs: Any) -> Any:
        x = tf.convert_to_tensor(input_value, tf.float32)
        between = tf.Tensor(lambda value: np.arange(1, len(shape_of(value)) - 1), x)
        return self.function(x, axis=between)
