"""ONNX models as ops, by way of the reader in regrad's `cntk`."""

import os
from collections.abc import Mapping
from typing import Any

from google.protobuf.message import DecodeError

import cntk
import ngraph as ng
from ngraph.frontends.cntk.cntk_importer._function import FunctionOp
from ngraph.frontends.common._positional import make_pos_axes, storage_type
from regrad.extras import require_extra

onnx = require_extra("onnx", "onnx")


def _dtype(info: Any) -> Any:
    kind = info.type.tensor_type.elem_type or onnx.TensorProto.FLOAT
    dtype = onnx.helper.tensor_dtype_to_np_dtype(kind)
    return dtype if kind == onnx.TensorProto.DOUBLE else storage_type(dtype)


def _placeholder(info: Any, sizes: Mapping[str, Any]) -> Any:
    dims = info.type.tensor_type.shape.dim
    shape = sizes.get(info.name) or [x.dim_value or sizes.get(x.dim_param) for x in dims]
    if None in shape:
        word = dims[shape.index(None)].dim_param
        raise ValueError(
            f"The input {info.name!r} has a free size, and axes need lengths. Pass "
            + (f"sizes={{{word!r}: length}}." if word else f"sizes={{{info.name!r}: shape}}.")
        )
    return ng.placeholder(make_pos_axes(shape), _dtype(info)).named(info.name)


def import_onnx_model(onnx_protobuf: Any, sizes: Mapping[str, Any] | None = None) -> list[Any]:
    """For each output, a dict with its "name", its op as "output", and the model's "inputs".

    `sizes` gives lengths for the free sizes by their names, or shapes by the inputs' names.
    """
    model = onnx.ModelProto()
    model.CopyFrom(onnx_protobuf)
    graph = model.graph
    for node in graph.node:
        if node.op_type == "Dot":  # its name before ONNX 1.0
            node.op_type = "MatMul"
    if not graph.output:
        names = (name for node in graph.node for name in node.output)
        graph.output.extend(map(onnx.helper.make_empty_tensor_value_info, names))
    free = (dim.dim_param for info in graph.input for dim in info.type.tensor_type.shape.dim)
    if unused := set(sizes or ()).difference(free, (info.name for info in graph.input)):
        raise ValueError(
            f"The model has no input or free size called {min(unused)!r}. Correct it in sizes=."
        )
    weights = {tensor.name for tensor in graph.initializer}
    inputs = {}
    for info in (info for info in graph.input if info.name not in weights):
        inputs[info.name] = _placeholder(info, sizes or {})
        for dim, length in zip(info.type.tensor_type.shape.dim, inputs[info.name].axes.lengths):
            dim.dim_value = length
    for info in graph.output:
        info.type.tensor_type.ClearField("shape")
    function = cntk.Function.load(model.SerializeToString(), format=cntk.ModelFormat.ONNX)
    op = FunctionOp(function, [inputs[x.name] for x in function.arguments], label="name")
    return [
        {
            "name": info.name,
            "output": op.result(index, make_pos_axes(shape), _dtype(info)).named(info.name),
            "inputs": list(inputs.values()),
        }
        for index, (info, shape) in enumerate(zip(graph.output, op.shapes))
    ]


def import_onnx_file(filename: Any, sizes: Mapping[str, Any] | None = None) -> list[Any]:
    """`import_onnx_model` for a file."""
    try:
        model = onnx.load(os.fspath(filename), format="protobuf")
    except DecodeError as error:
        raise ValueError(f"{filename} is not a whole ONNX file: {error}. Copy it again.") from None
    return import_onnx_model(model, sizes)
