"""Between Python values and the messages of `schema`. Shapes are reversed on the way."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from cntk._graph.types import DATA_TYPE_CODES, DATA_TYPES
from cntk.axis import Axis
from cntk.core import NDArrayView

_TAGS = "bool int size float double string shape axis vector dictionary array".split()
_VERSION = 1


class Size(int):
    """An integer that is stored unsigned, in 64 bits."""


class Single(float):
    """A number that is stored in single precision."""


class Dimensions(tuple[int, ...]):
    """A tuple that is stored as a shape."""


class Wrapped:
    """A value in a box, which is stored as the value itself."""

    def __init__(self, value: Any) -> None:
        self.value = value


def encode_dictionary(values: Mapping[str, Any], message: Any) -> None:
    message.version = _VERSION
    for key, value in values.items():
        if not isinstance(key, str):
            raise TypeError(f"The key {key!r} cannot be saved. Use strings as keys.")
        encode(value, message.entries.add(key=key.encode()).value)


def encode(value: Any, message: Any) -> None:
    message.version = _VERSION
    if isinstance(value, Wrapped):
        value = value.value
    if value is None:
        return
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, bool):
        message.bool = value
    elif isinstance(value, int):
        unsigned = isinstance(value, Size) or value >= 2**31
        setattr(message, "size" if unsigned else "int", value)
    elif isinstance(value, float):
        setattr(message, "float" if isinstance(value, Single) else "double", value)
    elif isinstance(value, str):
        message.string = value.encode()
    elif isinstance(value, Dimensions):
        _encode_shape(value, message.shape)
    elif isinstance(value, Axis):
        index, name, ordered = value._key
        message.axis.SetInParent()
        message.axis.index, message.axis.name, message.axis.ordered = index, name.encode(), ordered
    elif isinstance(value, list | tuple):
        message.vector.SetInParent()
        for item in value:
            encode(item, message.vector.items.add())
    elif isinstance(value, Mapping):
        encode_dictionary(value, message.dictionary)
    elif isinstance(value, np.ndarray | NDArrayView):
        _encode_array(NDArrayView.from_data(value, borrow=True)._dense(), message.array)
    else:
        raise TypeError(
            f"A {type(value).__name__} cannot be saved. "
            "Use numbers, strings, arrays, and lists and dictionaries of them."
        )
    message.tag = _TAGS.index(message.WhichOneof("payload")) + 1


def _encode_shape(shape: tuple[int, ...], message: Any) -> None:
    message.SetInParent()
    message.sizes.extend(size % 2**64 for size in reversed(shape))


def _encode_array(array: Any, message: Any) -> None:
    message.dtype = DATA_TYPE_CODES[array.dtype.type]
    _encode_shape(array.shape, message.shape)
    if array.dtype == np.int16:
        message.integers.items.extend(array.ravel().tolist())
        return
    field, stored = _packing(array.dtype.type)
    getattr(message, field).chunks.append(array.astype(stored, copy=False).tobytes())


def _packing(dtype: Any) -> tuple[str, str]:
    return {np.float64: ("doubles", "<f8"), np.int8: ("bytes", "i1")}.get(dtype, ("floats", "<f4"))


def decode_dictionary(message: Any) -> dict[str, Any]:
    return {_text(entry.key): decode(entry.value) for entry in message.entries}


def decode(message: Any) -> Any:
    kind = message.WhichOneof("payload")
    if kind is None:
        return None
    payload = getattr(message, kind)
    if kind == "axis":
        return Axis._special(payload.index, _text(payload.name), payload.ordered)
    if kind == "vector":
        return [decode(item) for item in payload.items]
    readers = {
        "size": Size,
        "float": Single,
        "string": _text,
        "shape": _decode_shape,
        "dictionary": decode_dictionary,
        "array": _decode_array,
    }
    return readers[kind](payload) if kind in readers else payload  # type: ignore[operator]


def _text(data: bytes) -> str:
    try:
        return data.decode()
    except UnicodeDecodeError:  # early releases wrote names in the machine's own encoding
        return data.decode("latin-1")


def _decode_shape(message: Any) -> Dimensions:
    return Dimensions(size - 2**64 * (size >= 2**63) for size in reversed(message.sizes))


def _decode_array(message: Any) -> Any:
    shape, dtype = _decode_shape(message.shape), DATA_TYPES.get(message.dtype)
    if dtype is None:
        raise ValueError(f"an array has the unknown data type {message.dtype}")
    if dtype is np.int16:
        flat = np.array(message.integers.items, dtype)
    else:
        field, stored = _packing(dtype)
        flat = np.frombuffer(b"".join(getattr(message, field).chunks), stored)
    if flat.size != math.prod(shape) or min(shape, default=0) < 0:
        raise ValueError(f"an array of shape {tuple(shape)} holds {flat.size} values")
    return flat.astype(dtype).reshape(shape)
