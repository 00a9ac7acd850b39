"""Dense layers. Without a size they have no weights and only apply their function."""

from typing import Any

import numpy as np

from neupy import layers, tf
from neupy.core.properties import IntProperty, NumberProperty, TypedListProperty
from neupy.utils import dimshuffle
from neupy.v06.init import Constant, ParameterProperty, XavierNormal
from neupy.v06.layers.base import ParameterBasedLayer
from neupy.v06.utils import as_tuple


class AxesProperty(TypedListProperty):
    def convert(self, value: Any) -> Any:
        return (value,) if isinstance(value, int) else value

    def validate(self, value: Any) -> None:
        super().validate(value)
        if min(value, default=0) < 0:
            raise ValueError(f"`{self.name}` counts axes from 0 up, unlike {value}.")


def _rectified(x: Any, slope: Any) -> tf.Tensor:
    """As in Theano, the slope at zero is the mean of those on both sides."""
    return 0.5 * (1 + slope) * x + 0.5 * (1 - slope) * tf.abs(x)


class ActivationLayer(ParameterBasedLayer):
    size = IntProperty(minval=1, allow_none=True)
    activation_function: Any

    def __init__(self, size: int | None = None, **options: Any) -> None:
        super().__init__(size, **options)

    @property
    def output_shape(self) -> Any:
        return self.input_shape if self.size is None else as_tuple(self.size)

    def validate(self, input_shape: Any) -> None:
        flat = self.size is None or len(input_shape) == 1
        self._require(flat, input_shape, "a vector for each sample, such as Reshape() gives")

    def initialize(self) -> None:
        if self.size is not None:
            super().initialize()

    def output(self, input_value: Any) -> Any:
        x = tf.convert_to_tensor(input_value)
        if self.size is not None:
            x = tf.matmul(x, self.weight)
            x = x if self.bias is None else x + self.bias
        return self.activation_function(x)


class Linear(ActivationLayer):
    activation_function = layers.Linear.activation_function


class Sigmoid(ActivationLayer):
    activation_function = layers.Sigmoid.activation_function


class HardSigmoid(ActivationLayer):
    activation_function = layers.HardSigmoid.activation_function


class Tanh(ActivationLayer):
    activation_function = layers.Tanh.activation_function


class Softplus(ActivationLayer):
    activation_function = layers.Softplus.activation_function


class Softmax(ActivationLayer):
    activation_function = layers.Softmax.activation_function


class Step(ActivationLayer):
    def activation_function(self, input_value: Any) -> Any:
        return tf.cast(input_value > 0, np.int8)


class Relu(ActivationLayer):
    alpha = NumberProperty(default=0, minval=0)
    weight = ParameterProperty(default=XavierNormal(gain="relu"))

    def activation_function(self, input_value: Any) -> Any:
        return _rectified(input_value, self.alpha)


class LeakyRelu(ActivationLayer):
    def activation_function(self, input_value: Any) -> Any:
        return _rectified(input_value, 0.01)


class Elu(ActivationLayer):
    alpha = NumberProperty(default=1, minval=0)

    def activation_function(self, input_value: Any) -> Any:
        return tf.where(input_value > 0, input_value, self.alpha * tf.nn.elu(input_value))


class PRelu(ActivationLayer):
    alpha_axes = AxesProperty(default=(1,))
    alpha = ParameterProperty(default=Constant(0.25))

    def __init__(self, size: int | None = None, **options: Any) -> None:
        super().__init__(size, **options)
        if 0 in self.alpha_axes:
            raise ValueError("Axis 0 counts the samples, and cannot be among the alpha_axes.")

    def validate(self, input_shape: Any) -> None:
        super().validate(input_shape)
        if max(self.alpha_axes) > len(input_shape):
            raise ValueError(f"`{self.name}` has alpha_axes={self.alpha_axes} for {input_shape}.")

    def initialize(self) -> None:
        super().initialize()
        self._add(alpha=[self.output_shape[axis - 1] for axis in self.alpha_axes])

    def activation_function(self, input_value: Any) -> Any:
        alpha = tf.transpose(self.alpha, np.argsort(self.alpha_axes).tolist())
        rank = len(self.output_shape) + 1
        return _rectified(input_value, dimshuffle(alpha, rank, self.alpha_axes))
