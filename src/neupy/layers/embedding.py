"""Looking up a vector for each index."""

from typing import Any

from neupy import init, tf
from neupy.core.properties import IntProperty, ParameterProperty
from neupy.layers.base import BaseLayer


class Embedding(BaseLayer):
    input_size = IntProperty(minval=1)
    output_size = IntProperty(minval=1)
    weight = ParameterProperty()
    _positional = 2

    def __init__(
        self,
        input_size: int,
        output_size: int,
        weight: Any = init.HeNormal(),
        name: str | None = None,
    ) -> None:
        super().__init__(name)
        self.input_size, self.output_size, self.weight = input_size, output_size, weight

    def get_output_shape(self, input_shape: Any) -> tf.TensorShape:
        return tf.TensorShape(input_shape).concatenate(self.output_size)

    def create_variables(self, input_shape: Any) -> None:
        self._create(weight=(self.input_size, self.output_size))

    def output(self, input_value: Any, **kwargs: Any) -> Any:
        return look_up(self, input_value)


def look_up(layer: Any, indices: Any) -> tf.Tensor:
    vectors = tf.gather(layer.weight, tf.cast(indices, tf.int32))
    assert vectors.check
    problem = f"`{layer.name}` takes indices from 0 to {layer.input_size - 1}, and got another."
    vectors.check = vectors.check[0], problem
    return vectors
