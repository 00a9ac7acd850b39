"""A network for other tools: a blueprint to export, and a picture."""

import itertools
import os
import tempfile
from collections.abc import Mapping
from typing import Any

from neupy import tf
from neupy.tf import values
from neupy.tf.random import Stream
from neupy.tf.tensor import Tensor, ancestors, lower
from neupy.utils import as_tuple
from regrad import ops
from regrad.export.interface import Blueprint, Names, Port, with_checks
from regrad.extras import require_extra
from regrad.graph import Graph, Node, constant
from regrad.graph import ancestors as nodes_before
from regrad.runtime import Check

BOTH = object()  # as the value of `training`
_LEAVES = ("read", "argument")


def in_both_modes(layer: Any, *inputs: Any, training: Any, **kwargs: Any) -> Any:
    """The layer's output, marked with what it is in training if that differs."""
    plain = tf.convert_to_tensor(layer.output(*inputs, training=False, **kwargs))
    variables = [x for x in layer.variables.values() if isinstance(x, tf.Variable)]
    filed = [len(x.pending) for x in variables]
    noisy = tf.convert_to_tensor(layer.output(*inputs, training=True, **kwargs))
    updates = {x.cell: x.pending[-1] for x, count in zip(variables, filed) if x.pending[count:]}
    for x, count in zip(variables, filed):  # they are not meant for an optimizer
        del x.pending[count:]

    def rule(*given: Any) -> Node:
        nodes = list(map(values.node, given))
        before, (first, second, *new) = nodes[: len(inputs)], nodes[len(inputs) :]
        leaves = [x for x in nodes_before([first, second], before) if x.op in _LEAVES]
        if not new and Graph(before + leaves, [first]) == Graph(before + leaves, [second]):
            return first
        return ops.either(first, second, *new, cells=tuple(updates))

    return Tensor(rule, *inputs, plain, noisy, *updates.values())


def blueprint(network: Any) -> Blueprint:
    inputs = as_tuple(network.inputs)
    outputs = [tf.convert_to_tensor(x) for x in as_tuple(network.outputs)]
    names, ports = Names(), []
    for layer, shape, x in zip(network.input_layers, network.input_shapes, inputs):
        name, (_, *rest) = names.new(layer.name), shape.as_list()
        sizes = [f"{name}_{axis}" if n is None else n for axis, n in enumerate(rest, 1)]
        ports.append(Port(name, ("batch", *sizes), x.dtype))
    results = [names.new(layer.name) for layer in network.output_layers]
    variables = {key: x for key, x in network.variables.items() if isinstance(x, tf.Variable)}

    def lowered(ends: list[Any], nodes: Mapping[str, Node], known: Any) -> dict[str, Node]:
        checks = [x.check for x in ancestors(ends) if x.check]
        token = values.exporting.set(True)
        try:
            known |= {x: nodes[port.name] for x, port in zip(inputs, ports)}
            found = dict(zip(results, map(values.node, lower(ends, known))))
            holds = [(values.node(lower([x], known)[0]), problem) for x, problem in checks]
            return with_checks(found, [Check(x, ValueError, problem) for x, problem in holds])
        finally:
            values.exporting.reset(token)

    def marked(nodes: Mapping[str, Node]) -> dict[str, Node]:
        ends = [tf.convert_to_tensor(x) for x in as_tuple(network.output(inputs, training=BOTH))]
        weights, known = {*variables.values(), *ancestors(outputs)}, dict[Any, Node]()
        # The streams come last, because a rate is made on first use and would change places.
        for x in sorted(ancestors(ends), key=lambda x: isinstance(x, Stream)):
            if isinstance(x, Stream):
                known[x] = ops.fresh_stream()
            elif isinstance(x, tf.Variable) and x not in weights and not x.trainable:  # a rate
                known[x] = constant(x.cell.value)
        return lowered(ends, nodes, known)

    labels = {x.cell: f"{layer.name}/{name}" for (layer, name), x in variables.items()}
    frozen = [x.cell for x in variables.values() if not x.trainable]
    return Blueprint(ports, lambda nodes: lowered(outputs, nodes, {}), labels, frozen, marked)


def picture(network: Any, hidden: tuple[type, ...] = ()) -> Any:
    """Edges pass over layers of the `hidden` classes."""

    def after(layer: Any) -> list[Any]:
        ends = network.forward_graph[layer]
        return [x for end in ends for x in (after(end) if isinstance(end, hidden) else [end])]

    graphviz = require_extra("graphviz", "plot")
    graph, shapes = graphviz.Digraph(), network.output_shapes_per_layer
    ids = {
        layer: str(index) for index, layer in enumerate(network) if not isinstance(layer, hidden)
    }
    outputs = itertools.count(1)
    for layer in ids:
        graph.node(ids[layer], graphviz.escape(layer.name))
        ends = [ids[end] for end in after(layer)]
        if not ends:
            ends = [f"output-{ids[layer]}"]
            graph.node(ends[0], f"Output #{next(outputs)}")
        for end in ends:
            graph.edge(ids[layer], end, label=f" {shapes[layer]}")
    return graph


def scratch_file() -> str:
    return os.path.join(tempfile.mkdtemp(), "network")
