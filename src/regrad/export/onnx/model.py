"""A whole ONNX model from a blueprint."""

from importlib import metadata
from numbers import Integral
from typing import Any

from regrad.export import Blueprint, Exportable, Names, blueprint_of, probe
from regrad.export.onnx.builder import Builder, Value, onnx
from regrad.export.onnx.opsets import AXES_AS_INPUT, OPSETS, file_version
from regrad.export.onnx.tidying import fold_numbers, keeping_axes
from regrad.export.onnx.walk import describe, emit, finish, spelled_out
from regrad.export.onnx.weights import Packer
from regrad.export.sizes import Size, merge, size_of
from regrad.graph import Graph, ancestors

FROZEN = "not trainable"  # the doc string of such an initializer


def translate(
    model: Exportable | Blueprint, *, lengths: bool = True, opset: int | None = None
) -> Any:
    """An `onnx.ModelProto`. Without `lengths`, all sequences of a batch are equally long."""
    if opset is not None and (not isinstance(opset, Integral) or opset not in OPSETS):
        raise ValueError(f"The opset is {opset!r}. Choose one from {OPSETS[0]} to {OPSETS[-1]}.")
    blueprint = blueprint_of(model)
    ports = [port for port in blueprint.inputs if lengths or not port.lengths_of]
    builds, sizes = probe(blueprint, ports)
    graphs, packer = [], Packer(blueprint.names, blueprint.frozen)
    for arguments, plain in builds:
        outputs = dict(zip(plain, packer.packed(keeping_axes(list(plain.values())))))
        reads = [x for x in ancestors(outputs.values()) if x.op == "read"]
        graphs.append(spelled_out(Graph([*arguments.values(), *reads], list(outputs.values()))))
    body, weights = merge(graphs), blueprint.weights(outputs)
    fold_numbers(body)

    labels = {size_of(values): label for label, values in reversed(sizes.items())}

    def dimension(size: Size) -> str:
        return labels.setdefault(size, f"size_{len(labels)}")

    def written(version: int) -> tuple[Any, str, int]:
        """The graph, and the operator in it that needs the latest opset."""
        b = Builder(Names([*arguments, *weights.values()]), version)
        titles = [b.names.new(name) for name in outputs]
        given = [Value(port.name, port.dtype) for port in ports]
        given += [Value(weights[x.attributes["cell"]], x.dtype) for x in reads]
        for x, title in zip(emit(b, body, given), titles):
            b.label(x, title)
        graph = finish(
            b,
            "model",
            [describe(x.name, step.types[0], dimension) for x, step in zip(ports, body.parameters)],
            [describe(name, step.types[0], dimension) for name, step in zip(titles, body.outputs)],
        )
        return graph, *b.demands.most_common(1)[0]

    graph, operator, lowest = written(opset or OPSETS[0])
    if opset is None and lowest >= AXES_AS_INPUT:
        graph = written(lowest)[0]
    opset = int(opset or lowest)
    if opset < lowest:
        raise ValueError(
            f"The model needs opset {lowest} for its {operator}, and cannot be written in {opset}. "
            "Leave the opset out to get the lowest that will do."
        )
    result = onnx.helper.make_model(
        graph,
        opset_imports=[onnx.helper.make_opsetid("", opset)],
        ir_version=file_version(opset),
        producer_name="regrad",
        producer_version=metadata.version("regrad"),
    )
    for cell, name in weights.items():
        tensor = result.graph.initializer.add()
        tensor.CopyFrom(onnx.numpy_helper.from_array(cell.value, name))
        if cell in packer.frozen:
            tensor.doc_string = FROZEN
    return result
