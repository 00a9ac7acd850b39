"""Layers that make one output of several inputs. Their `input_shape` is a list."""

import functools
from typing import Any

from neupy import layers, tf
from neupy.core.properties import IntProperty, Property
from neupy.layers.merge import gated_sum
from neupy.v06.layers.base import BaseLayer
from neupy.v06.layers.connections import batch_shape


class _Merge(BaseLayer):
    def _newer(self) -> Any:
        """The layer of 0.8 that has the same rule for shapes."""
        raise NotImplementedError

    def _merged(self, input_shapes: Any) -> Any:
        return self._newer().get_output_shape(*map(batch_shape, input_shapes)).sizes[1:]

    def validate(self, input_shape: Any) -> None:
        self._merged(input_shape)

    @property
    def output_shape(self) -> Any:
        return self.input_shape and self._merged(self.input_shape)


class Elementwise(_Merge):
    merge_function = Property(default=tf.add)

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        if not callable(self.merge_function):
            raise ValueError(f"merge_function must be a function, not {self.merge_function!r}.")

    def _newer(self) -> Any:
        return layers.Elementwise(name=self.name)

    def _merged(self, input_shapes: Any) -> Any:
        return super()._merged(input_shapes) if len(input_shapes) > 1 else input_shapes[0]

    def output(self, *input_values: Any) -> Any:
        return functools.reduce(self.merge_function, input_values)


class Concatenate(_Merge):
    axis = IntProperty(default=1)

    def _newer(self) -> Any:
        return layers.Concatenate(self.axis, self.name)

    def output(self, *input_values: Any) -> Any:
        return tf.concat(input_values, self.axis)


class GatedAverage(_Merge):
    gating_layer_index = IntProperty(default=0)

    def _newer(self) -> Any:
        return layers.GatedAverage(self.gating_layer_index, self.name)

    def output(self, *input_values: Any) -> Any:
        others = [tf.convert_to_tensor(x) for x in input_values]
        return gated_sum(others.pop(self.gating_layer_index), others)
