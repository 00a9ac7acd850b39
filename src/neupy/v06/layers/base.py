"""The base of all layers."""

from collections.abc import Iterator
from typing import Any, ClassVar

import numpy as np

from neupy import init, tf
from neupy.core.config import ConfigurableABC
from neupy.core.properties import IntProperty, Property, TypedListProperty
from neupy.exceptions import LayerConnectionError
from neupy.layers.base import create_name_pattern_from_layer_name
from neupy.v06 import theano
from neupy.v06.init import Constant, ParameterProperty, XavierNormal
from neupy.v06.layers.connections import BaseConnection
from neupy.v06.layers.wiring import LayerGraph
from neupy.v06.utils import Shared, as_tuple, asfloat, restored


def create_shared_parameter(value: Any, name: str, shape: Any) -> Any:
    if isinstance(value, tf.Tensor):
        return value
    shape = None if shape is None else tuple(shape)
    if isinstance(value, int | float):
        value = Constant(value)
    if isinstance(value, init.Initializer):
        if shape is None or None in shape:
            raise ValueError(f"Cannot draw `{name}` with the shape {shape}. Give every size.")
        value = value.sample(shape)
    if shape is not None and np.shape(value) != shape:
        raise ValueError(f"`{name}` must have the shape {shape}, but was given {np.shape(value)}.")
    return Shared(np.asarray(asfloat(value)), name=name)


class BaseLayer(BaseConnection, ConfigurableABC):
    """A layer overrides `output`, and may override `output_shape`, `initialize` and `validate`."""

    name = Property(expected_type=str)
    global_identifiers_map: ClassVar[dict[type, int]] = {}  # the next number for each class
    frozen = True  # the weights are never made late
    _shown: tuple[str, ...] = ()  # the options that repr gives

    def __init__(self, **options: Any) -> None:
        number = self.global_identifiers_map.get(type(self), 1)
        self.global_identifiers_map[type(self)] = number + 1
        self.name = create_name_pattern_from_layer_name(self).format(number)
        self.parameters: dict[str, Any] = {}
        self.updates: list[Any] = []
        self.input_shape_: Any = None
        self.training_state, self.graph = True, LayerGraph(self)
        self.input_layers = self.output_layers = [self]
        super().__init__(**options)

    def __iter__(self) -> Iterator[Any]:
        yield self

    def _layers(self) -> list[Any]:
        return [self]

    @property
    def variables(self) -> dict[str, Any]:
        return self.parameters

    @property
    def input_shape(self) -> Any:
        return self.input_shape_

    @input_shape.setter
    def input_shape(self, shape: Any) -> None:
        self.validate(shape)
        self.input_shape_ = shape

    @property
    def output_shape(self) -> Any:
        return self.input_shape

    def validate(self, input_shape: Any) -> None:
        """Raise if the layer cannot take this shape."""

    def _require(self, holds: bool, input_shape: Any, wanted: str) -> None:
        if not holds:
            raise LayerConnectionError(f"`{self.name}` takes {wanted}, and gets {input_shape}.")

    def initialize(self) -> None:
        """Called when the input shape is known, to add the parameters."""

    def output(self, input_value: Any) -> Any:
        return input_value

    def add_parameter(
        self, value: Any, name: str, shape: Any = None, trainable: bool = True
    ) -> Any:
        parameter = create_shared_parameter(value, f"layer:{self.name}/{name}", shape)
        parameter.trainable = trainable and isinstance(parameter, tf.Variable)
        self.parameters[name] = parameter
        setattr(self, name, parameter)
        return parameter

    def _add(self, trainable: bool = True, **shapes: Any) -> None:
        """Turn these options into parameters, leaving out those that are None."""
        for name, shape in shapes.items():
            if (value := getattr(self, name)) is not None:
                self.add_parameter(value, name, shape, trainable)

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"updates": []}

    def __setstate__(self, state: dict[str, Any]) -> None:
        def usable(value: Any) -> Any:
            if isinstance(value, dict):
                return type(value)({name: usable(x) for name, x in value.items()})
            is_variable = isinstance(value, theano.Stored) and "container" in vars(value)
            return restored(value) if is_variable else theano.stored_function(value)

        vars(self).update(usable(state), updates=[])

    def __repr__(self) -> str:
        shown = (getattr(self, name) for name in self._shown)
        return f"{type(self).__name__}({', '.join(str(x) for x in shown if x is not None)})"


class ResidualConnection(BaseLayer):
    """An empty branch."""


class _ShapeProperty(TypedListProperty):
    expected_type: Any = (int, np.integer, tuple)

    def validate(self, value: Any) -> None:
        super().validate(as_tuple(value))
        if any(size is not None and size < 1 for size in as_tuple(value)):
            raise ValueError(f"The sizes of an Input must be positive, unlike in {value}.")


class Input(BaseLayer):
    size = _ShapeProperty(element_type=(int, np.integer, type(None)))
    _shown = ("size",)

    def __init__(self, size: Any, **options: Any) -> None:
        super().__init__(size=size, **options)
        self.input_shape = as_tuple(size)


class ParameterBasedLayer(BaseLayer):
    size: Any = IntProperty(minval=1)
    weight = ParameterProperty(default=XavierNormal())
    bias = ParameterProperty(default=Constant(0), allow_none=True)
    _shown = ("size",)

    def __init__(self, size: Any, **options: Any) -> None:
        super().__init__(size=size, **options)

    @property
    def weight_shape(self) -> Any:
        return as_tuple(self.input_shape, self.output_shape)

    @property
    def bias_shape(self) -> Any:
        return None if self.bias is None else as_tuple(self.output_shape)

    def initialize(self) -> None:
        self._add(weight=self.weight_shape, bias=self.bias_shape)
