"""Between Python values and the messages of cntk.proto. Shapes are reversed on the way."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from cntk._base.types import DATA_TYPE_CODES, DATA_TYPES
from cntk._graph.shapes import MOST_AXES
from cntk.axis import ALL, ALL_STATIC, END, OPERAND_SEQUENCE, UNKNOWN_AXES, Axis
from cntk.core import NDArrayView
from regrad.io.text import encoding_of

_TAGS = "bool int size float double string shape axis vector dictionary array".split()
_VERSION = 1
Store = Callable[[Any, Any], None]  # takes an array and the message that describes it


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


def encode_dictionary(values: Mapping[str, Any], message: Any, store: Store) -> None:
    message.version = _VERSION
    for key, value in values.items():
        if not isinstance(key, str):
            raise TypeError(f"The key {key!r} cannot be saved. Use strings as keys.")
        encode(value, message.entries.add(key=key.encode()).value, store)


def encode(value: Any, message: Any, store: Store | None = None) -> None:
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
            encode(item, message.vector.items.add(), store)
    elif isinstance(value, Mapping):
        encode_dictionary(value, message.dictionary, store or fill)
    elif isinstance(value, np.ndarray | NDArrayView):
        array = NDArrayView.from_data(value, borrow=True)._dense()
        message.array.dtype = DATA_TYPE_CODES[array.dtype.type]
        _encode_shape(array.shape, message.array.shape)
        (store or fill)(array, message.array)
    else:
        raise TypeError(
            f"A {type(value).__name__} cannot be saved. "
            "Use numbers, strings, arrays, and lists and dictionaries of them."
        )
    message.tag = _TAGS.index(message.WhichOneof("payload")) + 1


def _encode_shape(shape: tuple[int, ...], message: Any) -> None:
    message.SetInParent()
    message.sizes.extend(size % 2**64 for size in reversed(shape))


def _packing(dtype: Any) -> tuple[str, np.dtype]:
    fields = {np.float64: ("doubles", "<f8"), np.int8: ("bytes", "i1")}
    field, stored = fields.get(dtype, ("floats", "<f4"))
    return field, np.dtype(stored)


def stored_size(array: Any) -> int:
    return int(array.size * _packing(array.dtype.type)[1].itemsize)


def stored_bytes(array: Any) -> memoryview:
    return np.ascontiguousarray(array, _packing(array.dtype.type)[1]).reshape(-1).data.cast("B")


def fill(array: Any, message: Any) -> None:
    """Put an array's values into the message that describes it."""
    if array.dtype == np.int16:
        message.integers.items.extend(array.ravel().tolist())
    else:
        getattr(message, _packing(array.dtype.type)[0]).chunks.append(bytes(stored_bytes(array)))


@dataclass
class Decoder:
    """`tail` holds the values of the arrays whose messages have none, one after the other."""

    tail: memoryview | None = None
    writable: bool = True  # otherwise a copy of each array is saved

    def dictionary(self, message: Any) -> dict[str, Any]:
        return {_text(entry.key): self.value(entry.value) for entry in message.entries}

    def value(self, message: Any) -> Any:
        kind = message.WhichOneof("payload")
        if kind is None:
            return None
        payload = getattr(message, kind)
        if kind == "vector":
            return [self.value(item) for item in payload.items]
        if kind in ("dictionary", "array"):
            return getattr(self, kind)(payload)
        return _READERS[kind](payload) if kind in _READERS else payload

    def array(self, message: Any) -> Any:
        shape, dtype = _decode_shape(message.shape), DATA_TYPES.get(message.dtype)
        if dtype is None:
            raise ValueError(f"an array has the unknown data type {message.dtype}")
        if min(shape, default=0) < 0:
            raise ValueError(f"an array has the shape {tuple(shape)}")
        (field, stored), count = _packing(dtype), math.prod(shape)
        copy = self.writable
        if dtype is np.int16:
            flat = np.array(message.integers.items, np.int32)
        elif self.tail is not None and not message.WhichOneof("payload"):
            taken = min(count, len(self.tail) // stored.itemsize)
            flat, copy = np.frombuffer(self.tail, stored, taken), True  # it may be unaligned
            self.tail = self.tail[flat.nbytes :]
        else:
            flat = np.frombuffer(b"".join(getattr(message, field).chunks), stored)
        if flat.size != count:
            raise ValueError(f"an array of shape {tuple(shape)} holds {flat.size} values")
        return flat.astype(dtype, copy=copy).reshape(shape)


def decode(message: Any) -> Any:
    return Decoder().value(message)


def _text(data: bytes) -> str:
    try:
        return data.decode()
    except UnicodeDecodeError:  # early releases wrote names in the machine's own encoding
        return data.decode(encoding_of(data) or "utf-8", "replace")


def _decode_shape(message: Any) -> Dimensions:
    if len(message.sizes) > MOST_AXES:
        raise ValueError(f"a shape has {len(message.sizes)} axes")
    return Dimensions(size - 2**64 * (size >= 2**63) for size in reversed(message.sizes))


def _decode_axis(message: Any) -> Axis:
    """Only dynamic axes go by their names. Releases differ in how they name the others."""
    axis = Axis._special(message.index, _text(message.name), message.ordered)
    if axis.is_dynamic_axis():
        return axis
    if message.index in _SPECIAL_AXES:
        return _SPECIAL_AXES[message.index]
    if abs(message.index) > MOST_AXES:
        raise ValueError(f"an axis has the index {message.index}")
    return Axis(message.index)


_SPECIAL_AXES = {
    axis.static_axis_index(checked=False): axis
    for axis in (ALL, ALL_STATIC, END, OPERAND_SEQUENCE, *UNKNOWN_AXES)
}
_READERS: dict[str, Callable[[Any], Any]] = {
    "size": Size,
    "float": Single,
    "string": _text,
    "shape": _decode_shape,
    "axis": _decode_axis,
}
