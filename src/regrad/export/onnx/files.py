"""Writing a model, with its weights inside the file or beside it."""

import contextlib
import os
from typing import Any

from regrad.export.onnx.builder import onnx
from regrad.io.files import replacing

_MOST_INSIDE = 2**31 - 2**26  # protobuf's limit, less room for the graph
_PAGE = 4096


def write(model: Any, path: Any, *, external_data: bool = False) -> None:
    tensors = model.graph.initializer
    external_data = external_data or sum(x.ByteSize() for x in tensors) > _MOST_INSIDE
    with contextlib.ExitStack() as files:
        stream = files.enter_context(replacing(path))
        if external_data and tensors:
            location = os.fsdecode(path) + ".data"
            data = files.enter_context(replacing(location))
            for tensor in tensors:
                start = data.seek(-(-data.tell() // _PAGE) * _PAGE)
                length = data.write(tensor.raw_data)
                onnx.external_data_helper.set_external_data(
                    tensor, os.path.basename(location), start, length
                )
                tensor.ClearField("raw_data")
        stream.write(model.SerializeToString())
