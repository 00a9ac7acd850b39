"""TensorFlow's tensors as arrays."""

from typing import Any

import numpy as np

from ngraph.frontends.common._positional import bounded
from ngraph.frontends.tensorflow.tf_importer.tensorflow_pb2 import DataType

# NumPy's type, and the field that holds the values when they are not raw bytes.
_NUMBERS = {
    "FLOAT": ("<f4", "float_val"),
    "DOUBLE": ("<f8", "double_val"),
    "HALF": ("<f2", "half_val"),
    "INT32": ("<i4", "int_val"),
    "INT16": ("<i2", "int_val"),
    "INT8": ("i1", "int_val"),
    "UINT8": ("u1", "int_val"),
    "UINT16": ("<u2", "int_val"),
    "UINT32": ("<u4", "uint32_val"),
    "UINT64": ("<u8", "uint64_val"),
    "INT64": ("<i8", "int64_val"),
    "BOOL": ("?", "bool_val"),
}


def _number(kind: int) -> tuple[str, str]:
    name = DataType.Name(kind % 100).removeprefix("DT_")
    if name not in _NUMBERS:
        raise NotImplementedError(f"it has values of the type DT_{name}")
    return _NUMBERS[name]


def numpy_type(kind: int) -> np.dtype[Any]:
    return np.dtype(_number(kind)[0])


def lengths(shape: Any) -> tuple[int, ...]:
    return tuple(dim.size for dim in shape.dim)


def array(tensor: Any) -> np.ndarray:
    dtype, field = _number(tensor.dtype)
    shape = bounded(lengths(tensor.tensor_shape))
    if tensor.tensor_content:
        return np.frombuffer(tensor.tensor_content, dtype).reshape(shape)
    listed = list(getattr(tensor, field))
    values = np.array(listed, "<u2").view(dtype) if field == "half_val" else np.array(listed, dtype)
    # A short list goes on with its last value.
    result = np.full(shape, values[-1] if listed else 0, dtype)
    result.reshape(-1)[: len(values)] = values
    return result
