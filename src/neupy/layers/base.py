"""The base of all layers, and the layers that change nothing."""

import copy
import functools
import inspect
import re
import string
from collections import Counter
from typing import Any, Self

import numpy as np

from neupy import tf
from neupy.core.properties import Property, TypedListProperty
from neupy.exceptions import LayerConnectionError, WeightInitializationError
from neupy.layers.graph import BaseGraph
from neupy.utils import as_tuple, create_variable, shape_to_tuple

_DERIVED = """forward_graph backward_graph input_layers output_layers inputs targets outputs
training_outputs _rate arguments twin""".split()


def create_name_pattern_from_layer_name(layer: Any) -> str:
    """MaxPooling gives "max-pooling-{}"."""
    return re.sub(r"(?<=.)(?=[A-Z][a-z])", "-", type(layer).__name__).lower() + "-{}"


def format_name_if_specified_as_pattern(name: str) -> str:
    """Fill the field of a name, if it has one, with the next number for that pattern."""
    fields = sum(field is not None for _, field, _, _ in string.Formatter().parse(name))
    if fields > 1:
        raise ValueError(f"Provided pattern has more than one field specified: {name!r}.")
    if not fields:
        return name
    # Programs restart the numbering by deleting this attribute.
    counters = vars(format_name_if_specified_as_pattern).setdefault("counters", Counter())
    counters[name] += 1
    return name.format(counters[name])


def require_rank(layer: "BaseLayer", shape: Any, rank: int, problem: str) -> tf.TensorShape:
    """`shape` with that many axes. `problem` may mention {rank} and {shape} as they are found."""
    shape = tf.TensorShape(shape)
    if shape and shape.ndims != rank:
        found = problem.format(rank=shape.ndims, shape=shape)
        raise LayerConnectionError(f"{found} Put a Reshape before `{layer.name}`.")
    return shape.with_rank(rank)


def require_features(layer: "BaseLayer", shape: Any) -> int:
    """The size of the last axis, on which the layer's weights depend."""
    shape = tf.TensorShape(shape)
    if shape[-1].value is None:
        raise WeightInitializationError(
            f"Cannot create variables for the layer `{layer.name}`, because number of input "
            f"features is unknown. Input shape: {shape}. Give the Input layer that size."
        )
    return shape[-1].value


def _show(value: Any) -> str:
    if isinstance(value, tf.Variable | np.ndarray):
        return f"<{'Array' if isinstance(value, np.ndarray) else 'Variable'} shape={value.shape}>"
    return repr(value)


class BaseLayer(BaseGraph):
    """A layer overrides `output`, and may override `get_output_shape` and `create_variables`."""

    name = Property(expected_type=str)
    _positional = 0  # how many options repr shows without their names
    arguments: Any = None  # what it was made with
    twin: Any = None  # the layer of NeuPy 0.6 that an optimizer made from those

    def __new__(cls, *args: Any, **kwargs: Any) -> Self:
        layer = super().__new__(cls)
        layer.arguments = args, kwargs
        return layer

    def __init__(self, name: str | None = None) -> None:
        super().__init__({self: []})
        self.original_name = name or create_name_pattern_from_layer_name(self)
        self.name = format_name_if_specified_as_pattern(self.original_name)
        self.variables: dict[str, Any] = {}
        self.frozen = False
        self._input_shape: Any = None

    @classmethod
    def define(cls, *args: Any, **kwargs: Any) -> Any:
        """The class with other defaults."""
        return functools.partial(cls, *args, **kwargs)

    @property
    def input_shape(self) -> Any:
        return tf.TensorShape(self._input_shape)

    @input_shape.setter
    def input_shape(self, shape: Any) -> None:
        if not self.input_shape.is_compatible_with(shape):
            raise ValueError(
                f"Cannot update input shape of the layer `{self.name}` from {self.input_shape} "
                f"to {tf.TensorShape(shape)}. Make a new layer."
            )
        self._input_shape = tf.TensorShape(shape).sizes

    @property
    def output_shape(self) -> tf.TensorShape:
        return tf.TensorShape(self.get_output_shape(self.input_shape))

    def get_output_shape(self, *args: Any, **kwargs: Any) -> Any:
        return tf.TensorShape(None)

    def create_variables(self, *args: Any, **kwargs: Any) -> None:
        """Called once, with the shape of each input, when the weights are first needed."""

    def variable(self, value: Any, name: str, shape: Any = None, trainable: bool = True) -> Any:
        self.variables[name] = create_variable(value, f"layer/{self.name}/{name}", shape, trainable)
        return self.variables[name]

    def _create(self, trainable: bool = True, **shapes: Any) -> None:
        """Turn these options into variables, leaving out those that are None."""
        for name, shape in shapes.items():
            if (value := getattr(self, name)) is not None:
                setattr(self, name, self.variable(value, name, shape, trainable))

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name not in _DERIVED}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, forward_graph={self: []}, arguments=None)

    def _twin(self, twin: Self, state: dict[str, Any]) -> Self:
        twin.__setstate__(state)
        twin.name = format_name_if_specified_as_pattern(self.original_name)
        return twin

    def __copy__(self) -> Self:
        """A new layer that starts from this one's current weights."""
        state = self.__getstate__()
        state |= {name: x.eval() for name, x in self.variables.items() if name in self.options}
        return self._twin(object.__new__(type(self)), state | {"variables": {}, "frozen": False})

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        twin = memo[id(self)] = object.__new__(type(self))
        return self._twin(twin, copy.deepcopy(self.__getstate__(), memo))

    def _repr_arguments(self, *args: Any, **kwargs: Any) -> str:
        order = [*self._parameter_names(), *kwargs]
        named = (f"{name}={_show(kwargs[name])}" for name in sorted(kwargs, key=order.index))
        return f"{type(self).__name__}({', '.join([*map(_show, args), *named])})"

    def _parameter_names(self) -> list[str]:
        return list(inspect.signature(self.__init__).parameters)  # type: ignore[misc]

    def __repr__(self) -> str:
        names = [x for x in self._parameter_names() if x in self.options or x == "name"]
        shown = {name: self.options[name].value.stored(self) for name in names}
        return self._repr_arguments(*[shown.pop(x) for x in names[: self._positional]], **shown)


class Identity(BaseLayer):
    def get_output_shape(self, input_shape: Any) -> tf.TensorShape:
        return tf.TensorShape(input_shape)

    def output(self, input: Any, **kwargs: Any) -> Any:
        return input


class Input(BaseLayer):
    """`shape` leaves out the batch axis, and None is a size that may vary."""

    shape = TypedListProperty(element_type=(int, np.integer, type(None)))

    def __init__(self, shape: Any, name: str | None = None) -> None:
        super().__init__(name)
        self.shape = as_tuple(shape_to_tuple(shape))
        self.input_shape = (None, *self.shape)

    def get_output_shape(self, input_shape: Any) -> tf.TensorShape:
        if not self.input_shape.is_compatible_with(input_shape):
            raise LayerConnectionError(
                f"Input layer got unexpected input shape {tf.TensorShape(input_shape)}: "
                f"`{self.name}` takes {self.input_shape}."
            )
        return self.input_shape.merge_with(input_shape)

    def output(self, input: Any, **kwargs: Any) -> Any:
        return input

    def __repr__(self) -> str:
        shape = self.shape[0] if len(self.shape) == 1 else self.shape
        return self._repr_arguments(shape, name=self.name)
