"""Which opsets can hold a node."""

import functools
from typing import Any

from regrad.extras import require_extra

onnx = require_extra("onnx", "onnx")
OPSETS = range(13, 24)
AXES_AS_INPUT = 18  # from here on every reduction takes them so, and before it only ReduceSum


@functools.cache
def first_opset(kind: str, types: tuple[int, ...], attributes: tuple[str, ...]) -> int:
    """The first whose operator takes operands of these types, 0 for none, and these attributes."""

    def takes(schema: Any) -> bool:
        # An operator's last input may stand for several.
        formal = [*schema.inputs, *schema.inputs[-1:] * len(types)]
        names = (f"tensor({onnx.TensorProto.DataType.Name(x).lower()})" for x in types)
        fits = all(not x or name in y.types for x, name, y in zip(types, names, formal))
        return fits and set(attributes) <= set(schema.attributes)

    return next((n for n in OPSETS if takes(onnx.defs.get_schema(kind, n))), OPSETS[0])


def file_version(opset: int) -> int:
    """The oldest version of the file format that knows this opset."""
    return int(onnx.helper.find_min_ir_version_for([onnx.helper.make_opsetid("", opset)]))
