"""Networks: immutable graphs of layers."""

from __future__ import annotations

import abc
import copy
import functools
import inspect
import sys
from collections.abc import Iterator
from typing import Any

import numpy as np

from neupy import tf
from neupy.core.config import ConfigurableABC
from neupy.exceptions import LayerConnectionError
from neupy.layers import views
from neupy.layers.chaining import Comparison, chain_ending_in
from neupy.layers.topology import (
    Edges,
    filter_graph,
    find_outputs_in_graph,
    is_cyclic,
    reachable,
    reverse,
    topological_sort,
)
from neupy.releases import WAY_TO_06
from neupy.tf.session import Function
from neupy.tf.values import is_sparse
from neupy.utils import apply_batches, as_tuple
from regrad.graph import inside


class lazy_property(functools.cached_property[Any]):
    """Its frame is ours, so that errors name the user's line and not one in functools."""

    def __get__(self, instance: Any, owner: Any = None) -> Any:
        if instance is None:
            return self
        return vars(instance).setdefault(self.attrname, self.func(instance))


def make_one_if_possible(values: Any) -> Any:
    return values[0] if isinstance(values, list | tuple) and len(values) == 1 else values


def _describe(shape: Any) -> str:
    return f"[{', '.join(map(str, shape))}]" if isinstance(shape, list) else str(shape)


def _compare(left: Any, right: Any) -> LayerGraph:
    network = join(chain_ending_in(left), right)
    network._comparison = Comparison.at(sys._getframe(2), right)
    return network


class BaseGraph(ConfigurableABC):
    """What a layer and a network have in common."""

    input_shape: Any
    _comparison: Comparison | None = None

    def __init__(self, forward_graph: Edges | None = None) -> None:
        self.forward_graph: Edges = dict(forward_graph or {})

    @lazy_property
    def backward_graph(self) -> Edges:
        return reverse(self.forward_graph)

    @lazy_property
    def input_layers(self) -> list[Any]:
        return find_outputs_in_graph(self.backward_graph)

    @lazy_property
    def output_layers(self) -> list[Any]:
        return find_outputs_in_graph(self.forward_graph)

    @lazy_property
    def inputs(self) -> Any:
        """A placeholder for each input layer."""
        layers = self.input_layers
        found = [tf.placeholder(tf.float32, x.input_shape, f"input/{x.name}") for x in layers]
        return make_one_if_possible(found)

    @lazy_property
    def targets(self) -> Any:
        pairs = zip(self.output_layers, as_tuple(self.output_shape))
        found = [tf.placeholder(tf.float32, shape, f"target/{x.name}") for x, shape in pairs]
        return make_one_if_possible(found)

    @lazy_property
    def outputs(self) -> Any:
        return LayerGraph(self.forward_graph).output(self.inputs)

    @lazy_property
    def training_outputs(self) -> Any:
        return LayerGraph(self.forward_graph).output(self.inputs, training=True)

    @property
    @abc.abstractmethod
    def output_shape(self) -> Any: ...

    @abc.abstractmethod
    def get_output_shape(self, *args: Any, **kwargs: Any) -> Any: ...

    @abc.abstractmethod
    def output(self, *args: Any, **kwargs: Any) -> Any: ...

    def __gt__(self, other: Any) -> LayerGraph:
        return _compare(self, other)

    def __lt__(self, other: Any) -> LayerGraph:
        return _compare(other, self)

    def __bool__(self) -> bool:
        if self._comparison:
            comparison, self._comparison = self._comparison, None
            comparison.hand_on(LayerGraph(self.forward_graph), sys._getframe(1))
        return True

    __nonzero__ = __bool__

    def __rshift__(self, other: Any) -> LayerGraph:
        return join(self, other)

    def __rrshift__(self, other: Any) -> LayerGraph:
        return join(other, self)

    def __or__(self, other: Any) -> LayerGraph:
        return parallel(self, other)

    def _regrad_blueprint_(self) -> Any:
        return views.blueprint(LayerGraph(self.forward_graph))


class LayerGraph(BaseGraph):
    def __reduce__(self) -> Any:
        return type(self), (self.forward_graph,)

    def get_params(self, deep: bool = False) -> dict[str, Any]:
        return {"forward_graph": self.forward_graph}

    def __sklearn_clone__(self) -> LayerGraph:
        return copy.deepcopy(self)

    @lazy_property
    def _order(self) -> list[Any]:
        return topological_sort(self.backward_graph)

    @property
    def layers(self) -> list[Any]:
        return list(self._order)

    def __len__(self) -> int:
        return len(self.forward_graph)

    def __iter__(self) -> Iterator[Any]:
        return iter(self._order)

    def __contains__(self, layer: Any) -> bool:
        return layer in self.forward_graph

    def __repr__(self) -> str:
        if not self.forward_graph:
            return "[empty graph]"
        first, last = _describe(self.input_shape), _describe(self.output_shape)
        return f"{first} -> [... {len(self)} layers ...] -> {last}"

    def layer(self, layer_name: str) -> Any:
        if not isinstance(layer_name, str):
            raise ValueError(f"Layer name expected to be a string, and got {layer_name!r}.")
        found = [layer for layer in self if layer.name == layer_name]
        if not found:
            names = ", ".join(layer.name for layer in self)
            raise NameError(f"Cannot find layer with name {layer_name!r}. There are: {names}.")
        if len(found) > 1:
            raise NameError(
                f"Ambiguous layer name `{layer_name}`. Network has {len(found)} layers with the "
                "same name, so pass the layer itself."
            )
        return found[0]

    def clean_layer_references(self, layer_references: Any) -> list[Any]:
        return [self.layer(x) if isinstance(x, str) else x for x in layer_references]

    def slice(self, directed_graph: Edges, layers: Any) -> LayerGraph:
        layers = self.clean_layer_references(layers)
        for layer in layers:
            if layer not in self:
                raise ValueError(f"Layer `{layer.name}` is not used in the graph {self}.")
        return LayerGraph(filter_graph(self.forward_graph, reachable(directed_graph, layers)))

    def start(self, *input_layers: Any) -> LayerGraph:
        """The part of the network from these layers on."""
        return self.slice(self.forward_graph, input_layers)

    def end(self, *output_layers: Any) -> LayerGraph:
        """The part of the network up to these layers."""
        return self.slice(self.backward_graph, output_layers)

    def is_sequential(self) -> bool:
        lists = (*self.forward_graph.values(), *self.backward_graph.values(), self.input_layers)
        return all(len(each) <= 1 for each in lists)

    def layer_names_only(self) -> list[tuple[str, list[str]]]:
        return [(x.name, [y.name for y in ends]) for x, ends in self.forward_graph.items()]

    @property
    def input_shapes(self) -> list[tf.TensorShape]:
        return [tf.TensorShape(layer.input_shape) for layer in self.input_layers]

    @property
    def input_shape(self) -> Any:
        return make_one_if_possible(self.input_shapes)

    @property
    def output_shape(self) -> Any:
        return self.get_output_shape(*self.input_shapes)

    @property
    def output_shapes_per_layer(self) -> dict[Any, tf.TensorShape]:
        return self.propagate_forward(self.input_shapes, "get_output_shape")

    def get_output_shape(self, *inputs: Any) -> Any:
        shapes = self.propagate_forward([tf.TensorShape(x) for x in inputs], "get_output_shape")
        return make_one_if_possible([shapes[layer] for layer in self.output_layers])

    def create_variables(self) -> None:
        if all(layer.frozen for layer in self):
            return
        shapes = self.output_shapes_per_layer
        for layer in self:
            if not layer.frozen:
                if layer.twin is not None:
                    raise RuntimeError(
                        f"`{layer.name}` was given to an optimizer in NeuPy 0.6's spelling, whose "
                        f"`connection` has the weights. Use that, or the optimizer. {WAY_TO_06}"
                    )
                incoming = [shapes[x] for x in self.backward_graph[layer]] or [layer.input_shape]
                layer.create_variables(*incoming)
                layer.frozen = True
                if len(incoming) == 1 and layer.variables:
                    layer.input_shape = incoming[0]

    @property
    def variables(self) -> dict[tuple[Any, str], Any]:
        """Each variable once, under the first layer that has it and its name there."""
        self.create_variables()
        first: dict[Any, tuple[Any, str]] = {}
        for layer in self:
            for name, variable in layer.variables.items():
                first.setdefault(variable, (layer, name))
        return {key: variable for variable, key in first.items()}

    @property
    def n_parameters(self) -> int:
        return sum(variable.shape.num_elements() for variable in self.variables.values())

    def preformat_inputs(self, inputs: Any) -> dict[Any, Any]:
        """The value for each input layer, from a sequence or from a dict by layer or name."""
        inputs = as_tuple(*inputs)
        if len(inputs) == 1 and isinstance(inputs[0], dict):
            given = dict(zip(self.clean_layer_references(inputs[0]), inputs[0].values()))
        else:
            given = dict(zip(self.input_layers, inputs))
        for layer in given:
            if layer not in self:
                raise ValueError(f"The `{layer.name}` layer doesn't appear in the network.")
            if layer not in self.input_layers:
                raise ValueError(f"`{layer.name}` is not an input layer. Cut there with start().")
        count, wanted = max(len(given), len(inputs)), len(self.input_layers)
        if count != wanted:
            raise ValueError(
                f"The network has {wanted} input layers, but {count} inputs was provided."
            )
        return given

    def pass_through_the_layer(self, layer: Any, method: str, *args: Any, **kwargs: Any) -> Any:
        function = getattr(layer, method)
        if "training" in kwargs and not _takes_training(getattr(function, "__func__", function)):
            del kwargs["training"]
        elif kwargs.get("training") is views.BOTH:
            function = functools.partial(views.in_both_modes, layer)
        try:
            with inside(type(layer).__name__, layer.name):
                result = function(*args, **kwargs)
        except Exception as error:
            if len(error.args) == 1 and isinstance(error.args[0], str):
                error.args = (f"{error.args[0]} (in `{method}` of the layer `{layer.name}`)",)
            raise
        return tf.TensorShape(result) if method == "get_output_shape" else result

    def propagate_forward(self, inputs: Any, method: str, **kwargs: Any) -> dict[Any, Any]:
        """What `method` of each layer makes of the results of the layers before it."""
        given = self.preformat_inputs(inputs)
        results: dict[Any, Any] = {}
        for layer in self:
            incoming = [results[x] for x in self.backward_graph[layer]] or [given[layer]]
            results[layer] = self.pass_through_the_layer(layer, method, *incoming, **kwargs)
        return results

    def output(self, *inputs: Any, **kwargs: Any) -> Any:
        self.create_variables()
        given = self.preformat_inputs(inputs)
        tensors = {layer: tf.convert_to_tensor(x, tf.float32) for layer, x in given.items()}
        results = self.propagate_forward([tensors], "output", **kwargs)
        return make_one_if_possible([results[layer] for layer in self.output_layers])

    @lazy_property
    def _predictor(self) -> Function:
        return Function(as_tuple(self.inputs), as_tuple(self.outputs))

    def predict(self, *inputs: Any, **kwargs: Any) -> Any:
        """The outputs for arrays, which may also come in one list, or in a dict by layer or name.

        `batch_size` limits the rows at a time, and `verbose` shows a bar.
        """
        batch_size, verbose = kwargs.pop("batch_size", None), kwargs.pop("verbose", True)
        if kwargs:
            raise TypeError(f"Unknown arguments: {sorted(kwargs)}. Use batch_size or verbose.")
        if len(inputs) == 1 and (len(self.input_layers) > 1 or isinstance(inputs[0], dict)):
            given = self.preformat_inputs(inputs)
            inputs = tuple(given[layer] for layer in self.input_layers)
        arrays = [x if is_sparse(x) else np.asarray(x) for x in inputs]
        batches = apply_batches(self._predictor, arrays, batch_size, verbose)
        batches = batches or [self._predictor(*arrays)]
        return make_one_if_possible(
            [x[0] if len(x) == 1 else np.concatenate(x) for x in zip(*batches)]
        )

    def show(self, filepath: Any = None) -> None:
        """Draw the network with Graphviz, and open the picture."""
        views.picture(self).render(filepath or views.scratch_file(), view=True)


@functools.lru_cache(maxsize=256)
def _takes_training(function: Any) -> bool:
    parameters = inspect.signature(function).parameters.values()
    return any(x.name == "training" or x.kind is x.VAR_KEYWORD for x in parameters)


def validate_graphs_before_combining(left_graph: LayerGraph, right_graph: LayerGraph) -> None:
    ends, starts = left_graph.output_layers, right_graph.input_layers
    if len(ends) > 1 and len(starts) > 1:
        raise LayerConnectionError(
            f"Cannot make many to many connection between graphs: {len(ends)} outputs meet "
            f"{len(starts)} inputs. Put a Concatenate or an Elementwise between them."
        )
    for start in starts:
        for end, shape in zip(ends, as_tuple(left_graph.output_shape)) if start.input_shape else ():
            if not shape.is_compatible_with(start.input_shape):
                raise LayerConnectionError(
                    f"Cannot connect layer `{end.name}` to layer `{start.name}`, because output "
                    f"shape ({shape}) of the first layer is incompatible with the input shape "
                    f"({start.input_shape}) of the second layer."
                )


def merge(left_graph: LayerGraph, right_graph: LayerGraph, combine: bool = False) -> LayerGraph:
    """Both graphs in one. With `combine`, the left one's outputs feed the right one's inputs."""
    edges = {layer: list(ends) for layer, ends in left_graph.forward_graph.items()}
    for layer, ends in right_graph.forward_graph.items():
        edges[layer] = list(dict.fromkeys(edges.get(layer, []) + ends))
    for end in left_graph.output_layers if combine else ():
        edges[end] += right_graph.input_layers
    if len(edges) < len(left_graph) + len(right_graph) and is_cyclic(reverse(edges)):
        raise LayerConnectionError(
            "Cannot define connection between layers, because it creates cycle in the graph. "
            "Use a layer once, or copy it with layers.repeat."
        )
    if combine:
        validate_graphs_before_combining(left_graph, right_graph)
    return LayerGraph(edges)


def _graph(part: Any, when_list: Any) -> LayerGraph:
    if isinstance(part, list | tuple):
        return when_list(*part)
    if not isinstance(part, BaseGraph):
        raise TypeError(f"Only layers and networks can be connected, and {part!r} is neither.")
    return LayerGraph(part.forward_graph)


def parallel(*networks: Any) -> LayerGraph:
    """Networks side by side. A list stands for its layers joined, and an empty one for Identity."""
    from neupy.layers.base import Identity

    parts = (_graph(Identity() if part == [] else part, join) for part in networks)
    return functools.reduce(merge, parts, LayerGraph())


def join(*networks: Any) -> LayerGraph:
    """Networks one after another. A list stands for its networks side by side."""
    graph = LayerGraph()
    for part in networks:
        graph = merge(graph, _graph(part, parallel), combine=True)
    graph.get_output_shape(*graph.input_shapes)  # each layer checks what it is given
    return graph


def repeat(network_or_layer: Any, n: int) -> Any:
    """`n` copies in a row, each with weights of its own."""
    if not isinstance(n, int | np.integer) or n < 1:
        raise ValueError(f"The `n` parameter should be a positive integer, and is {n!r}.")
    if n == 1:
        return network_or_layer
    takes, gives = network_or_layer.input_shape, network_or_layer.output_shape
    if not all(a.is_compatible_with(b) for a in as_tuple(takes) for b in as_tuple(gives)):
        raise LayerConnectionError(
            "Cannot repeat this, because its input shape is incompatible with the output shape: "
            f"it maps {_describe(takes)} to {_describe(gives)}."
        )
    return join(network_or_layer, *(copy.deepcopy(network_or_layer) for _ in range(n - 1)))
