"""Dense layers. Without `n_units` they have no weights and only apply their function."""

from typing import Any

from neupy import init, tf
from neupy.core.properties import IntProperty, NumberProperty, ParameterProperty, TypedListProperty
from neupy.exceptions import LayerConnectionError
from neupy.layers.base import BaseLayer, require_features, require_rank
from neupy.tf.tensor import on_nodes
from neupy.utils import as_tuple
from regrad import ops


class Linear(BaseLayer):
    n_units = IntProperty(minval=1, allow_none=True)
    weight = ParameterProperty()
    bias = ParameterProperty(allow_none=True)

    def __init__(
        self,
        n_units: int | None = None,
        weight: Any = init.HeNormal(),
        bias: Any = 0,
        name: str | None = None,
    ) -> None:
        super().__init__(name)
        self.n_units, self.weight, self.bias = n_units, weight, bias

    def get_output_shape(self, input_shape: Any) -> tf.TensorShape:
        if self.n_units is None:
            return tf.TensorShape(input_shape)
        problem = "Input shape expected to have 2 dimensions, got {rank} instead. Shape: {shape}."
        return tf.TensorShape([require_rank(self, input_shape, 2, problem)[0], self.n_units])

    def create_variables(self, input_shape: Any) -> None:
        if self.n_units is not None:
            n_inputs = require_features(self, input_shape)
            self._create(weight=(n_inputs, self.n_units), bias=(self.n_units,))

    def output(self, input: Any, **kwargs: Any) -> Any:
        x = tf.convert_to_tensor(input, tf.float32)
        if self.n_units is not None:
            x = tf.matmul(x, self.weight)
            x = x if self.bias is None else x + self.bias
        return self.activation_function(x)

    def activation_function(self, input_value: Any) -> Any:
        return input_value

    def _parameter_names(self) -> list[str]:
        unused = ("n_units", "weight", "bias") if self.n_units is None else ()
        return [name for name in super()._parameter_names() if name not in unused]

    def __repr__(self) -> str:
        shown = {x: getattr(self, x) for x in self._parameter_names() if x in self.options}
        return self._repr_arguments(
            *([shown.pop("n_units")] if "n_units" in shown else []), **shown
        )


class Sigmoid(Linear):
    def activation_function(self, input_value: Any) -> Any:
        return tf.sigmoid(input_value)


class HardSigmoid(Linear):
    def activation_function(self, input_value: Any) -> Any:
        return tf.clip_by_value(0.2 * input_value + 0.5, 0.0, 1.0)


class Tanh(Linear):
    def activation_function(self, input_value: Any) -> Any:
        return tf.tanh(input_value)


class Relu(Linear):
    """`alpha` is the slope below zero."""

    alpha = NumberProperty(minval=0)

    def __init__(
        self,
        n_units: int | None = None,
        alpha: float = 0,
        weight: Any = init.HeNormal(gain=2),
        bias: Any = init.Constant(0),
        name: str | None = None,
    ) -> None:
        super().__init__(n_units, weight, bias, name)
        self.alpha = alpha

    def activation_function(self, input_value: Any) -> Any:
        return tf.nn.leaky_relu(input_value, self.alpha) if self.alpha else tf.nn.relu(input_value)


class LeakyRelu(Linear):
    def activation_function(self, input_value: Any) -> Any:
        return tf.nn.leaky_relu(input_value, 0.01)


class Softplus(Linear):
    def activation_function(self, input_value: Any) -> Any:
        return tf.nn.softplus(input_value)


class Softmax(Linear):
    def activation_function(self, input_value: Any) -> Any:
        return tf.nn.softmax(input_value)


class Elu(Linear):
    def activation_function(self, input_value: Any) -> Any:
        return tf.nn.elu(input_value)


class PRelu(Linear):
    """The slope below zero is learned, separately along `alpha_axes`."""

    alpha_axes = TypedListProperty()
    alpha = ParameterProperty()

    def __init__(
        self,
        n_units: int | None = None,
        alpha_axes: Any = -1,
        alpha: Any = 0.25,
        weight: Any = init.HeNormal(gain=2),
        bias: Any = 0,
        name: str | None = None,
    ) -> None:
        super().__init__(n_units, weight, bias, name)
        self.alpha_axes, self.alpha = as_tuple(alpha_axes), alpha
        if 0 in self.alpha_axes:
            raise ValueError("Axis 0 counts the samples, and cannot be among the alpha_axes.")

    def get_output_shape(self, input_shape: Any) -> tf.TensorShape:
        shape = tf.TensorShape(input_shape)
        if shape and not all(-len(shape) < axis < len(shape) for axis in self.alpha_axes):
            raise LayerConnectionError(
                f"`{self.name}` has alpha_axes={self.alpha_axes}, and an input of shape {shape}."
            )
        return super().get_output_shape(shape)

    def create_variables(self, input_shape: Any) -> None:
        super().create_variables(input_shape)
        shape = self.get_output_shape(input_shape)
        self._create(alpha=[shape[axis] for axis in self.alpha_axes])

    def activation_function(self, input: Any) -> Any:
        def spread(x: Any, alpha: Any) -> Any:
            axes = [axis % x.ndim for axis in self.alpha_axes]
            return ops.expand_dims(alpha, axes=tuple(i for i in range(x.ndim) if i not in axes))

        x = tf.convert_to_tensor(input, tf.float32)
        return tf.nn.relu(x) - on_nodes(spread, x, self.alpha) * tf.nn.relu(-x)
