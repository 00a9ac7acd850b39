"""The parts of TensorFlow's protobuf messages that the importer reads."""

from typing import Any

import numpy as np

from ngraph.frontends.common._positional import bounded
from ngraph.frontends.common._protobuf import messages

_TYPES = (
    "INVALID FLOAT DOUBLE INT32 UINT8 INT16 INT8 STRING COMPLEX64 INT64 BOOL QINT8 QUINT8 QINT32 "
    "BFLOAT16 QINT16 QUINT16 UINT16 COMPLEX128 HALF RESOURCE VARIANT UINT32 UINT64"
).split()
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
    "INT64": ("<i8", "int64_val"),
    "BOOL": ("?", "bool_val"),
}
_ENUM = {f"DT_{name}": number for number, name in enumerate(_TYPES)}
_ENUM |= {f"{name}_REF": number + 100 for name, number in _ENUM.items() if number}

MESSAGES = messages(
    "tensorflow",
    {
        "Dim": "1 size int64",
        "Shape": "2 *dim Dim, 3 unknown_rank bool",
        "Tensor": "1 dtype DataType, 2 tensor_shape Shape, 4 tensor_content bytes, "
        "5 *float_val float, 6 *double_val double, 7 *int_val int32, 8 *string_val bytes, "
        "10 *int64_val int64, 11 *bool_val bool, 13 *half_val int32",
        "List": "2 *s bytes, 3 *i int64, 4 *f float, 5 *b bool, 6 *type DataType, 7 *shape Shape",
        "Attr": "1 list List, 2 s bytes, 3 i int64, 4 f float, 5 b bool, 6 type DataType, "
        "7 shape Shape, 8 tensor Tensor",
        "AttrEntry": "1 key string, 2 value Attr",
        "NodeDef": "1 name string, 2 op string, 3 *input string, 5 *attr AttrEntry",
        "GraphDef": "1 *node NodeDef",
        "Items": "1 *value bytes",
        "Collection": "1 node_list Items, 2 bytes_list Items",
        "CollectionEntry": "1 key string, 2 value Collection",
        "MetaGraphDef": "2 graph_def GraphDef, 4 *collection_def CollectionEntry",
        "VariableDef": "1 variable_name string",
        "BundleHeader": "1 num_shards int32",
        "BundleEntry": "1 dtype DataType, 2 shape Shape, 3 shard_id int32, 4 offset int64, "
        "5 size int64, 7 *slices bytes",
        "SavedSlice": "1 name string, 3 data Tensor",
        "SliceInfo": "1 name string, 2 shape Shape, 3 type DataType",
        "SliceIndex": "1 *tensor SliceInfo",
        "SavedSlices": "1 meta SliceIndex, 2 data SavedSlice",
    },
    {"DataType": _ENUM},
)


def _number(kind: int) -> tuple[str, str]:
    name = _TYPES[kind % 100]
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
