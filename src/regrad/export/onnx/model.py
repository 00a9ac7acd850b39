"""A whole ONNX model from a blueprint."""

from importlib import metadata
from typing import Any

from regrad.export import Blueprint, Exportable, Names, blueprint_of, probe
from regrad.export.onnx import rules  # noqa: F401 (registers them)
from regrad.export.onnx.builder import Builder, Value, onnx
from regrad.export.onnx.walk import describe, emit, finish
from regrad.export.sizes import Size, merge, size_of
from regrad.graph import Graph, ancestors

OPSET, _IR_VERSION = 21, 10
FROZEN = "not trainable"  # the doc string of such an initializer


def translate(model: Exportable | Blueprint, *, lengths: bool = True) -> Any:
    """An `onnx.ModelProto`. Without `lengths`, all sequences of a batch are equally long."""
    blueprint = blueprint_of(model)
    ports = [port for port in blueprint.inputs if lengths or not port.lengths_of]
    builds, sizes = probe(blueprint, ports)
    graphs = []
    for arguments, outputs in builds:
        reads = [x for x in ancestors(outputs.values()) if x.op == "read"]
        graphs.append(Graph([*arguments.values(), *reads], list(outputs.values())))
    body, weights = merge(graphs), blueprint.weights(outputs)

    b = Builder(Names([*arguments, *weights.values()]))
    titles = [b.names.new(name) for name in outputs]
    given = [Value(port.name, port.dtype) for port in ports]
    given += [Value(weights[x.attributes["cell"]], x.dtype) for x in reads]
    for x, title in zip(emit(b, body, given), titles):
        b.label(x, title)

    labels = {size_of(values): label for label, values in reversed(sizes.items())}

    def dimension(size: Size) -> str:
        return labels.setdefault(size, f"size_{len(labels)}")

    graph = finish(
        b,
        "model",
        [describe(x.name, step.types[0], dimension) for x, step in zip(ports, body.parameters)],
        [describe(name, step.types[0], dimension) for name, step in zip(titles, body.outputs)],
    )
    result = onnx.helper.make_model(
        graph,
        opset_imports=[onnx.helper.make_opsetid("", OPSET)],
        ir_version=_IR_VERSION,
        producer_name="regrad",
        producer_version=metadata.version("regrad"),
    )
    for cell, name in weights.items():
        tensor = result.graph.initializer.add()
        tensor.CopyFrom(onnx.numpy_helper.from_array(cell.value, name))
        if cell in blueprint.frozen:
            tensor.doc_string = FROZEN
    return result
