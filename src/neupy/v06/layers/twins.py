"""A program that did not choose its release has made 0.8's layers by the time that an optimizer's
options show it to be for 0.6. They are made again here, from the arguments that they were given."""

from typing import Any

import numpy as np

from neupy import layers as newer
from neupy.exceptions import LayerConnectionError
from neupy.v06 import layers
from neupy.v06.layers.connections import BaseConnection, extract_connection, restore_connection


class _NoTwin(Exception):
    """The network has something that 0.6 did not."""


def _twin(layer: Any) -> Any:
    name = type(layer).__name__
    kind = getattr(layers, "ResidualConnection" if name == "Identity" else name, None)
    own = type(layer) is getattr(newer, name, None)
    if kind is None or not own or layer.variables or layer.arguments is None:
        raise _NoTwin
    args, options = layer.arguments
    arrays = {key: x for key, x in vars(layer).items() if isinstance(x, np.ndarray)}
    return kind(*args, **options | arrays | {"name": layer.name})


def _mirrored(part: Any, twins: dict[Any, Any]) -> Any:
    if isinstance(part, list | tuple):
        return [_mirrored(x, twins) for x in part]
    if not isinstance(part, newer.BaseGraph):
        raise _NoTwin
    graph = newer.LayerGraph(part.forward_graph)
    for layer in graph:
        twins[layer] = twins.get(layer) or layer.twin or _twin(layer)
        if sources := graph.backward_graph[layer]:
            layers.join([twins[x] for x in sources], twins[layer])
    forward, backward = (
        {twins[x]: [twins[y] for y in ends] for x, ends in edges.items()}
        for edges in (graph.forward_graph, graph.backward_graph)
    )
    ends = ([twins[x] for x in side] for side in (graph.input_layers, graph.output_layers))
    return restore_connection(forward, backward, *ends)


def _hand_over(layer: Any, twin: Any) -> None:
    """The program's own layer shares its twin's weights, if they mean the same to it."""
    layer.twin = twin
    vectors = isinstance(twin.input_shape, tuple) and len(twin.input_shape) == 1
    if vectors and not layer.frozen:
        layer.variables, layer.frozen = twin.parameters, True
        vars(layer).update(twin.parameters)
        if isinstance(layer, newer.BatchNorm):
            layer.axes = twin.axes


def _is_older(part: Any) -> bool:
    if isinstance(part, list | tuple):
        return any(map(_is_older, part))
    return isinstance(part, BaseConnection)


def as_network(given: Any) -> Any:
    """The network for an optimizer. One that only a later release could build stays as it is."""
    if isinstance(given, list | tuple) and all(isinstance(x, int | np.integer) for x in given):
        if len(given) < 2:
            raise ValueError(f"A network needs the sizes of at least two layers, not {given}.")
        given = [layers.Input(given[0]), *map(layers.Sigmoid, given[1:])]
    if _is_older(given):
        return extract_connection(given)
    twins: dict[Any, Any] = {}
    try:
        network = extract_connection(_mirrored(given, twins))
    except (_NoTwin, TypeError, ValueError, LayerConnectionError):
        return given
    for layer, twin in twins.items():
        _hand_over(layer, twin)
    return network
