"""Writing a model, with its weights inside the file or beside it."""

import contextlib
import os
from typing import Any

from regrad.export.onnx.builder import onnx
from regrad.io.files import is_stream, replacing, write_bytes

_MOST_INSIDE = 2**31 - 2**26  # protobuf's limit, less room for the graph
_PAGE = 4096


def write(model: Any, path: Any, *, external_data: bool = False) -> None:
    """`model` is left as it was."""
    tensors, beside = model.graph.initializer, os.fsdecode(path) + ".data"
    if not tensors or not (external_data or sum(x.ByteSize() for x in tensors) > _MOST_INSIDE):
        outdated = _reads(path, beside)
        write_bytes(path, model.SerializeToString())
        if outdated:
            os.remove(beside)
        return
    if is_stream(path):
        raise ValueError(f"The weights need a file beside {path}, which is a stream. Name a file.")
    bare = _without(model, "graph")
    bare.graph.CopyFrom(_without(model.graph, "initializer"))
    with replacing(path) as stream, replacing(beside) as data:
        for tensor in tensors:
            start = data.seek(-(-data.tell() // _PAGE) * _PAGE)
            place = {"offset": start, "length": data.write(tensor.raw_data)}
            stub = _without(tensor, "raw_data")
            stub.data_location = onnx.TensorProto.EXTERNAL
            for key, value in ({"location": os.path.basename(beside)} | place).items():
                stub.external_data.add(key=key, value=str(value))
            bare.graph.initializer.append(stub)
        stream.write(bare.SerializeToString())


def _without(message: Any, name: str) -> Any:
    return type(message)(**{f.name: value for f, value in message.ListFields() if f.name != name})


def _reads(path: Any, beside: str) -> bool:
    """Whether `path` holds a model with weights in `beside`. Any other such file is the user's."""
    if os.path.isfile(beside) and not is_stream(path):
        with contextlib.suppress(Exception):  # protobuf's own errors, or no such file
            tensors = onnx.load(path, "protobuf", load_external_data=False).graph.initializer
            entries = ((x.key, x.value) for tensor in tensors for x in tensor.external_data)
            return ("location", os.path.basename(beside)) in entries
    return False
