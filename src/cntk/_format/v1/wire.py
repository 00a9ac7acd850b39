"""The values that a version 1 file is made of. Shapes are reversed on the way.

A value's kind is a `struct` format, a `Repeated`, or one of "text", "ascii", "element" (a number
in the node's precision), "shape", "image shape" and "matrix".
"""

import re
import struct
from typing import IO, Any, NamedTuple

import numpy as np

ELEMENTS: dict[int, np.dtype] = {size: np.dtype(f"<f{size}") for size in (2, 4, 8)}
MOST_AXES = 12
_TEXT = re.compile(rb"(?:[^\0].|\0[^\0]){0,65535}+\0\0", re.DOTALL)


class Repeated(NamedTuple):
    """A list: its length in the format `count`, then the items. Without `count` it has one."""

    count_format: str
    item: str


Kind = str | Repeated


def encoded(text: str) -> bytes:
    if "\0" in text:
        raise ValueError(f"The name {text!r} has a NUL character, which ends names in this format.")
    return text.encode("utf-16-le", "surrogatepass") + b"\0\0"


class Source:
    """Reads values one after the other. No size is believed that the data left cannot hold."""

    def __init__(self, data: bytes) -> None:
        self.data, self.position = data, 0
        self.element = ELEMENTS[4]

    def _take(self, size: int) -> memoryview:
        start, left = self.position, len(self.data) - self.position
        if size > left:
            raise ValueError(f"it needs {size} bytes at offset {start}, and ends after {left}")
        self.position += size
        return memoryview(self.data)[start : self.position]

    def accept(self, marker: str) -> bool:
        found = self.data.startswith(encoded(marker), self.position)
        self.position += len(encoded(marker)) * found
        return found

    def expect(self, marker: str) -> None:
        if not self.accept(marker):
            self._take(len(encoded(marker)))
            start = self.position - len(encoded(marker))
            raise ValueError(f"the marker {marker} is missing at offset {start}")

    def read(self, kind: Kind) -> Any:
        if isinstance(kind, Repeated):
            count = self.read(kind.count_format) if kind.count_format else 1
            if not 0 <= count <= len(self.data) - self.position:
                raise ValueError(f"a list at offset {self.position} claims {count} items")
            return [self.read(kind.item) for _ in range(count)]
        if kind in ("text", "ascii"):
            return self._text() if kind == "text" else self._ascii()
        if kind in ("shape", "image shape"):
            return self._shape(kind == "image shape")
        if kind == "matrix":
            return self._matrix()
        layout = "<" + (self.element.char if kind == "element" else kind)
        values = struct.unpack(layout, self._take(struct.calcsize(layout)))
        return values if len(values) > 1 else values[0]

    def _text(self) -> str:
        found = _TEXT.match(self.data, self.position)
        if not found:
            raise ValueError(f"the name at offset {self.position} has no end")
        self.position = found.end()
        return found[0][:-2].decode("utf-16-le", "replace")

    def _ascii(self) -> str:
        end = self.data.find(b"\0", self.position)
        size = (end if end >= 0 else len(self.data)) - self.position
        return bytes(self._take(size + 1))[:-1].decode("latin-1")

    def _shape(self, maybe_image: bool) -> tuple[int, ...]:
        if maybe_image:
            # The oldest files have a width, a height and channels here, in 64 bits each.
            start, (width, upper_half) = self.position, self.read("II")
            if width and not upper_half:
                height, channels = self.read("QQ")
                return height, width, channels
            self.position = start
        rank = self.read("I")
        if rank > MOST_AXES:
            raise ValueError(f"a shape at offset {self.position} claims {rank} axes")
        return tuple(self.read("I") for _ in range(rank))[::-1]

    def _matrix(self) -> Any:
        if self.read("c") != b"d":
            raise ValueError(f"there is no dense matrix at offset {self.position - 1}")
        self.expect("BMAT")
        size, _, _, (rows, columns) = map(self.read, ("Q", "text", "i", "QQ"))
        if size not in ELEMENTS:
            raise ValueError(f"a matrix at offset {self.position} has elements of {size} bytes")
        values = np.frombuffer(self._take(rows * columns * size), ELEMENTS[size])
        self.expect("EMAT")
        return values.reshape(columns, rows) if values.size else values


class Target:
    """Writes what `Source` reads."""

    def __init__(self, stream: IO[bytes]) -> None:
        self._stream = stream
        self.element = ELEMENTS[4]

    def write(self, kind: Kind, value: Any) -> None:
        if isinstance(kind, Repeated):
            if kind.count_format:
                self.write(kind.count_format, len(value))
            for item in value:
                self.write(kind.item, item)
        elif kind in ("text", "ascii"):
            self._stream.write(encoded(value) if kind == "text" else value.encode() + b"\0")
        elif kind in ("shape", "image shape"):
            self.write(Repeated("I", "I"), value[::-1])
        elif kind == "matrix":
            self._matrix(np.ascontiguousarray(value, self.element))
        else:
            layout = "<" + (self.element.char if kind == "element" else kind)
            values = value[: len(kind)] if isinstance(value, tuple) else (value,)
            self._stream.write(struct.pack(layout, *values))

    def _matrix(self, array: Any) -> None:
        rows = array.shape[-1]  # a scalar has been given an axis
        self._stream.write(b"d" + encoded("BMAT") + struct.pack("<Q", array.itemsize))
        self._stream.write(encoded("unnamed"))
        self.write("iQQ", (0, rows, array.size // max(rows, 1)))
        self._stream.write(array.reshape(-1).data)
        self._stream.write(encoded("EMAT"))
