"""Reading one array from a .mat file. SciPy crashes on some damage, so that is found first."""

import inspect
import io
import struct
import zlib
from collections.abc import Iterator
from typing import Any

import scipy.io

from deepnet._places import choices

_HEADER, _MATRIX, _COMPRESSED = 128, 14, 15
_NUMBER_TYPES = {1, 2, 3, 4, 5, 6, 7, 9, 12, 13}
_NUMBER_CLASSES = range(5, 16)
# Some versions of SciPy would convert a sparse matrix before its indices can be checked.
_OPTIONS = dict.fromkeys(
    {"spmatrix"} & inspect.signature(scipy.io.loadmat).parameters.keys(), False
)


def _elements(data: memoryview, order: str) -> Iterator[tuple[int, memoryview]]:
    """The type and contents of each element. One of up to 4 bytes may lie inside its tag."""
    while data:
        kind, size = struct.unpack_from(f"{order}II", data)
        start, end = 8, 8 + size + (0 if kind == _COMPRESSED else -size % 8)
        if kind >> 16:
            kind, size, start, end = kind & 0xFFFF, kind >> 16, 4, 8
        if start + size > min(end, len(data)):
            raise struct.error
        yield kind, data[start : start + size]
        data = data[end:]


def _variables(data: memoryview, order: str) -> Iterator[tuple[str, memoryview]]:
    for kind, body in _elements(data, order):
        if kind == _COMPRESSED:
            ((kind, body),) = _elements(memoryview(zlib.decompress(body)), order)
        flags, _, name, *_ = _elements(body, order)
        if kind != _MATRIX or len(flags[1]) != 8:
            raise struct.error
        yield bytes(name[1]).decode("latin1"), body


def _checked(data: bytes, key: str) -> bytes:
    """A version 5 file with only this variable, if its parts are whole and of known types."""
    order, known = "<" if data[126:_HEADER] == b"IM" else ">", []
    try:
        for name, body in _variables(memoryview(data)[_HEADER:], order):
            if name != key:
                known.append(name)
                continue
            kinds, parts = zip(*_elements(body, order))
            if struct.unpack_from(f"{order}I", parts[0])[0] & 0xFF not in _NUMBER_CLASSES:
                raise TypeError(f'"{key}" is not an array of numbers.')
            if not _NUMBER_TYPES.issuperset(kinds[3:]):
                raise struct.error
            return data[:_HEADER] + struct.pack(f"{order}II", _MATRIX, len(body)) + body
    except (struct.error, zlib.error, ValueError):
        raise ValueError("it is damaged. Copy it again.") from None
    raise ValueError(f'it has no array "{key}". Name one in key. {choices(key, known)}')


def read(path: str, key: str) -> dict[str, Any]:
    with open(path, "rb") as file:
        data = file.read()
    try:
        version = scipy.io.matlab.matfile_version(io.BytesIO(data))[0]
        if version == 2:
            raise ValueError("it has version 7.3. Save it again with MATLAB's option -v7.")
        return scipy.io.loadmat(io.BytesIO(_checked(data, key) if version else data), **_OPTIONS)
    except (scipy.io.matlab.MatReadError, OSError, ArithmeticError, LookupError) as error:
        raise ValueError(f"it is damaged ({error}). Copy it again.") from None
