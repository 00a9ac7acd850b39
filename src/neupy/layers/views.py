"""A network for other tools: a blueprint to export, and a picture."""

import os
import tempfile
from collections.abc import Mapping
from typing import Any

import numpy as np

from neupy import tf
from neupy.tf import values
from neupy.tf.tensor import ancestors, lower
from neupy.utils import as_tuple
from regrad.export.interface import Blueprint, Names, Port, with_checks
from regrad.extras import require_extra
from regrad.graph import Node
from regrad.runtime import Check


def blueprint(network: Any) -> Blueprint:
    inputs = as_tuple(network.inputs)
    outputs = [tf.convert_to_tensor(x) for x in as_tuple(network.outputs)]
    names, ports = Names(), []
    for layer, shape in zip(network.input_layers, network.input_shapes):
        name, (_, *rest) = names.new(layer.name), shape.as_list()
        sizes = [f"{name}_{axis}" if n is None else n for axis, n in enumerate(rest, 1)]
        ports.append(Port(name, ("batch", *sizes), np.dtype(np.float32)))
    results = [names.new(layer.name) for layer in network.output_layers]
    checks = [x.check for x in ancestors(outputs) if x.check]

    def build(nodes: Mapping[str, Node]) -> dict[str, Node]:
        token = values.exporting.set(True)
        try:
            known = {x: nodes[port.name] for x, port in zip(inputs, ports)}
            found = dict(zip(results, map(values.node, lower(outputs, known))))
            holds = [(values.node(lower([x], known)[0]), problem) for x, problem in checks]
            return with_checks(found, [Check(x, ValueError, problem) for x, problem in holds])
        finally:
            values.exporting.reset(token)

    variables = {key: x for key, x in network.variables.items() if isinstance(x, tf.Variable)}
    labels = {x.cell: f"{layer.name}/{name}" for (layer, name), x in variables.items()}
    return Blueprint(ports, build, labels, [x.cell for x in variables.values() if not x.trainable])


def picture(network: Any) -> Any:
    graphviz = require_extra("graphviz", "plot")
    graph, shapes = graphviz.Digraph(), network.output_shapes_per_layer
    ids = {layer: str(index) for index, layer in enumerate(network)}
    for layer in network:
        graph.node(ids[layer], graphviz.escape(layer.name))
        ends = [ids[end] for end in network.forward_graph[layer]]
        if not ends:
            ends = [f"output-{ids[layer]}"]
            graph.node(ends[0], f"Output #{network.output_layers.index(layer) + 1}")
        for end in ends:
            graph.edge(ids[layer], end, label=f" {shapes[layer]}")
    return graph


def scratch_file() -> str:
    return os.path.join(tempfile.mkdtemp(), "network")
