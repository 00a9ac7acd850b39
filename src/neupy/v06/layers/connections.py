"""Networks, and the operators that make them."""

import contextlib
import functools
import sys
from collections.abc import Iterator
from typing import Any

from neupy import layers, tf
from neupy.exceptions import LayerConnectionError
from neupy.layers.chaining import Comparison, chain_ending_in
from neupy.layers.graph import lazy_property, make_one_if_possible
from neupy.layers.topology import Edges, filter_graph
from neupy.utils import as_tuple, function
from neupy.v06 import theano
from neupy.v06.layers.wiring import connect


def preformat_layer_shape(shape: Any) -> Any:
    return shape[0] if isinstance(shape, tuple) and len(shape) == 1 else shape


def batch_shape(shape: Any) -> tf.TensorShape:
    return tf.TensorShape(None if shape is None else (None, *shape))


def _chained(left: Any, right: Any, middle: Any) -> Any:
    network = LayerConnection(chain_ending_in(left), chain_ending_in(right))
    network._comparison = Comparison.at(sys._getframe(2), middle)
    return network


class BaseConnection:
    """What layers, networks and branches side by side have in common."""

    input_layers: Any
    output_layers: Any
    output: Any
    _comparison: Comparison | None = None

    def _layers(self) -> list[Any]:
        raise NotImplementedError

    def __gt__(self, other: Any) -> Any:
        return _chained(self, other, other)

    def __lt__(self, other: Any) -> Any:
        # Python also comes here for `other > self`, with a list or a base class on the left.
        derived = isinstance(self, type(other)) and type(self) is not type(other)
        return _chained(other, self, self if derived or isinstance(other, list | tuple) else other)

    def __bool__(self) -> bool:
        if self._comparison:
            comparison, self._comparison = self._comparison, None
            comparison.hand_on(self, sys._getframe(1))
        return True

    def __rshift__(self, other: Any) -> Any:
        return LayerConnection(self, other)

    def __rrshift__(self, other: Any) -> Any:
        return LayerConnection(other, self)

    __lshift__ = __rrshift__

    def initialize(self) -> None:
        for layer in self._layers():
            layer.initialize()

    @contextlib.contextmanager
    def disable_training_state(self) -> Iterator[None]:
        before = {layer: layer.training_state for layer in self._layers()}
        try:
            for layer in before:
                layer.training_state = False
            yield
        finally:
            for layer, state in before.items():
                layer.training_state = state

    def _placeholders(self) -> list[tf.Tensor]:
        weights = [x for layer in self._layers() for x in layer.variables.values()]
        dtype = weights[0].dtype if weights else theano.config.floatX
        for layer in self.input_layers:
            if layer.input_shape is None:
                raise LayerConnectionError(f"Put an Input layer before `{layer.name}`.")
        shapes = {x.name: x.input_shape for x in self.input_layers}.items()
        return [tf.placeholder(dtype, batch_shape(x), f"input/{name}") for name, x in shapes]

    def compile(self, *inputs: Any) -> Any:
        """A function from arrays to predictions."""
        given = list(inputs) or self._placeholders()
        with self.disable_training_state():
            return function(given, self.output(*given))

    def _regrad_blueprint_(self) -> Any:
        raise TypeError("Export a network or an optimizer. Connect this to an Input layer first.")


class ParallelConnection(BaseConnection):
    """Branches side by side. A list stands for its layers joined, and an empty one for none."""

    def __init__(self, connections: Any) -> None:
        from neupy.v06.layers.base import ResidualConnection

        self.connections = [
            (join(*x) or ResidualConnection()) if isinstance(x, list | tuple) else _part(x)
            for x in connections
        ]
        self.input_layers = list(dict.fromkeys(x for part in self for x in part.input_layers))
        self.output_layers = list(dict.fromkeys(x for part in self for x in part.output_layers))

    def __iter__(self) -> Iterator[Any]:
        return iter(self.connections)

    def _layers(self) -> list[Any]:
        return [layer for part in self for layer in part._layers()]

    @property
    def input_shape(self) -> list[Any]:
        return [part.input_shape for part in self]

    @property
    def output_shape(self) -> list[Any]:
        return [part.output_shape for part in self]

    def output(self, *inputs: Any) -> list[Any]:
        count = len(self.connections)
        if len(inputs) not in (1, count):
            raise ValueError(f"There are {count} branches, and {len(inputs)} inputs for them.")
        return [part.output(x) for part, x in zip(self, inputs * count)]


class LayerConnection(BaseConnection, layers.LayerGraph):
    """All layers on the way from the inputs of `left` to the outputs of `right`."""

    release = "0.6.5"

    def __init__(self, left: Any, right: Any) -> None:
        left, right = _part(left), _part(right)
        wiring = connect(left.output_layers, right.input_layers)
        starts, ends = left.input_layers, right.output_layers
        forward, backward = wiring.between(starts, ends)
        self._hold(forward, backward, starts, ends)

    def _hold(self, forward: Edges, backward: Edges, starts: list[Any], ends: list[Any]) -> None:
        self.forward_graph, self.backward_graph = forward, backward
        self.input_layers = [x for x in starts if x in forward]
        self.output_layers = [x for x in ends if x in forward]

    def __reduce__(self) -> Any:
        edges = self.forward_graph, self.backward_graph
        return restore_connection, (*edges, self.input_layers, self.output_layers)

    def __setstate__(self, state: dict[str, Any]) -> None:
        """From a pickle of 0.6.5."""
        edges = state["graph"].forward_graph, state["graph"].backward_graph
        self._hold(*edges, state["input_layers"], state["output_layers"])

    @property
    def graph(self) -> "LayerConnection":
        return self

    def _layers(self) -> list[Any]:
        return self.layers

    def slice(self, directed_graph: Edges, layers: Any) -> Any:
        part = super().slice(directed_graph, layers)
        backward = filter_graph(self.backward_graph, part.forward_graph)
        return restore_connection(
            part.forward_graph, backward, part.input_layers, part.output_layers
        )

    @property
    def input_shape(self) -> Any:
        return make_one_if_possible([layer.input_shape for layer in self.input_layers])

    @property
    def output_shape(self) -> Any:
        return make_one_if_possible([layer.output_shape for layer in self.output_layers])

    @property
    def input_shapes(self) -> list[tf.TensorShape]:
        return [batch_shape(layer.input_shape) for layer in self.input_layers]

    @property
    def output_shapes_per_layer(self) -> dict[Any, tf.TensorShape]:
        return {layer: batch_shape(layer.output_shape) for layer in self}

    @lazy_property
    def inputs(self) -> Any:
        return make_one_if_possible(self._placeholders())

    @lazy_property
    def outputs(self) -> Any:
        with self.disable_training_state():
            return self.output(self.inputs)

    def output(self, *inputs: Any) -> Any:
        inputs = as_tuple(*inputs)
        if len(inputs) == 1 and not isinstance(inputs[0], dict):
            inputs *= len(self.input_layers)
        with theano.explained():
            results = self.propagate_forward(inputs, "output")
        for layer in self:
            for update in layer.updates if layer.training_state else ():
                tf.add_to_collection(tf.GraphKeys.UPDATE_OPS, update)
        return make_one_if_possible([results[layer] for layer in self.output_layers])

    def _regrad_blueprint_(self) -> Any:
        return layers.views.blueprint(self)

    def __repr__(self) -> str:
        if len(self) <= 5 and self.is_sequential():
            return " > ".join(map(repr, self))
        first, last = map(preformat_layer_shape, (self.input_shape, self.output_shape))
        return f"{first} -> [... {len(self)} layers ...] -> {last}"


def restore_connection(forward: Edges, backward: Edges, starts: Any, ends: Any) -> LayerConnection:
    network = object.__new__(LayerConnection)
    network._hold(forward, backward, starts, ends)
    return network


def _part(part: Any) -> Any:
    if isinstance(part, list | tuple):
        return ParallelConnection(part)
    if not isinstance(part, BaseConnection):
        raise TypeError(f"Only NeuPy 0.6's layers and networks can be connected here: {part!r}.")
    return part


def join(*connections: Any) -> Any:
    """Networks one after another. A list stands for its networks side by side."""
    return functools.reduce(LayerConnection, map(_part, connections)) if connections else None


def is_sequential(connection: Any) -> bool:
    return extract_connection(connection).is_sequential()


def extract_connection(instance: Any) -> LayerConnection:
    """The network of an optimizer, of a list of layers, or of a single layer."""
    found = getattr(instance, "connection", instance)
    found = join(*found) if isinstance(found, list | tuple) else found
    if isinstance(found, LayerConnection):
        return found
    if not isinstance(found, BaseConnection):
        raise TypeError(f"Expected an optimizer, a network or a list of layers, not {instance!r}.")
    ends = found.input_layers, found.output_layers
    forward: Edges = {}
    backward: Edges = {}
    for wiring in dict.fromkeys(layer.graph for layer in found.input_layers):
        own = ([x for x in part if x.graph is wiring] for part in ends)
        for edges, more in zip((forward, backward), wiring.between(*own)):
            edges.update(more)
    return restore_connection(forward, backward, *ends)
