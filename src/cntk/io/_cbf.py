"""CNTK's binary format: chunks of sequences, then a header, then the header's offset."""

from __future__ import annotations

import os
import struct
from collections.abc import Mapping
from typing import Any

import numpy as np

from cntk._base import sparse
from cntk._base.types import as_shape
from cntk.io._chunks import Chunk, Deserializer, Stored, check_stream_options
from cntk.io._streams import StreamInformation
from cntk.io._text import existing

_MAGIC = b"nib_ktnc"
MAX_HEADER_BYTES = 16 << 20
MAX_CHUNK_BYTES = 1 << 30


def CBFDeserializer(filename: Any, streams: Mapping[str, Any] = {}) -> Deserializer:
    """Read a file in CNTK's binary format. `streams` picks and renames; by default all are read."""
    if streams:
        check_stream_options("CBFDeserializer", streams, ("stream_alias", "is_sparse"))
    return Deserializer(
        lambda *_: _Reader(filename, streams),
        streams,
        type="CNTKBinaryFormatDeserializer",
        file=filename,
    )


class _Cursor:
    def __init__(self, data: bytes) -> None:
        self.data, self.at = data, 0

    def take(self, layout: str) -> tuple[Any, ...]:
        values = struct.unpack_from(f"<{layout}", self.data, self.at)
        self.at += struct.calcsize(f"<{layout}")
        return values

    def array(self, dtype: str, count: int) -> Any:
        if not 0 <= count <= len(self.data):
            raise ValueError(f"a chunk of {len(self.data)} bytes claims to hold {count} values")
        values = np.frombuffer(self.data, dtype, count, self.at)
        self.at += values.nbytes
        return values


class _Reader:
    def __init__(self, filename: Any, wanted: Mapping[str, Any]) -> None:
        self._name, self._path = os.fspath(filename), existing(filename)
        try:
            self._read_header()
        except (struct.error, ValueError, OSError, IndexError) as error:
            raise self._damaged(error) from None
        stored = {name: (is_sparse, size) for name, is_sparse, _, size in self._stored}
        self._fields = {name: x.stream_alias or name for name, x in wanted.items()} or {
            x: x for x in stored
        }
        self.streams = []
        for name, field in self._fields.items():
            if field not in stored:
                raise ValueError(f"{self._name} has no stream {field!r}, only {list(stored)}.")
            (is_sparse, size), given = stored[field], wanted.get(name, {})
            shape = as_shape(given.get("dim", size))
            if np.prod(shape) != size or (is_sparse and len(shape) > 1):
                raise ValueError(
                    f"The stream {field!r} of {self._name} has the shape ({size},), not {shape}."
                )
            if given.get("is_sparse") and not is_sparse:
                raise ValueError(f"The stream {field!r} of {self._name} is dense, not sparse.")
            kind = "sparse" if is_sparse else "dense"
            self.streams.append(
                StreamInformation(
                    name, 0, kind, np.float32, shape, given.get("defines_mb_size", False)
                )
            )

    def _damaged(self, cause: Exception) -> RuntimeError:
        return RuntimeError(
            f"{self._name} is cut short, damaged, or not in CNTK's binary format: {cause}."
        )

    def _read_header(self) -> None:
        with open(self._path, "rb") as stream:
            if _Cursor(stream.read(12)).take("8sI") != (_MAGIC, 1):
                raise ValueError("it does not begin like version 1 of that format")
            stream.seek(-8, os.SEEK_END)
            (start,) = struct.unpack("<q", stream.read())
            if not 0 < start < stream.tell():
                raise ValueError("it does not end with the place of its header")
            if stream.tell() - start > MAX_HEADER_BYTES:
                raise ValueError(f"the header is over {MAX_HEADER_BYTES >> 20} MB long")
            stream.seek(start)
            header = _Cursor(stream.read())
        magic, self.chunk_count, count = header.take("8sII")
        if magic != _MAGIC:
            raise ValueError("the header is missing")
        if not (count and self.chunk_count):
            raise ValueError("it holds no data")
        self._stored = []
        for _ in range(count):
            is_sparse, length = header.take("BI")
            name, double, size = header.take(f"{length}sBI")
            if not 0 < size < 2**31:
                raise ValueError(f"a stream has samples of {size} values")
            self._stored.append((name.decode(), bool(is_sparse), ("<f4", "<f8")[double], size))
        table = [header.take("qII") for _ in range(self.chunk_count)]
        self._cuts, self._counts = [row[0] for row in table] + [start], [row[1] for row in table]
        if self._cuts != sorted(self._cuts) or self._cuts[0] < 0:
            raise ValueError("the chunks are out of order")
        if np.diff(self._cuts).max() > MAX_CHUNK_BYTES:
            raise RuntimeError(
                f"{self._name} has a chunk of over {MAX_CHUNK_BYTES >> 20} MB. "
                "Convert the data again with a smaller chunk size."
            )

    def load(self, index: int) -> Chunk:
        with open(self._path, "rb") as stream:
            stream.seek(self._cuts[index])
            cursor = _Cursor(stream.read(self._cuts[index + 1] - self._cuts[index]))
        try:
            count = len(cursor.array("<u4", self._counts[index]))
            found = {
                name: (_sparse if is_sparse else _dense)(cursor, count, dtype, size)
                for name, is_sparse, dtype, size in self._stored
            }
        except (struct.error, ValueError) as error:
            raise self._damaged(error) from None
        columns: dict[str, Any] = {}
        for stream_info in self.streams:
            steps, lengths = found[self._fields[stream_info.name]]
            steps = (
                steps if sparse.issparse(steps) else steps.reshape(-1, *stream_info.sample_shape)
            )
            columns[stream_info.name] = Stored(steps, lengths)
        return Chunk(columns)


def _dense(cursor: _Cursor, count: int, dtype: str, size: int) -> tuple[Any, list[int]]:
    parts = [
        cursor.array(dtype, cursor.take("I")[0] * size).reshape(-1, size) for _ in range(count)
    ]
    return np.concatenate(parts, dtype=np.float32), [len(part) for part in parts]


def _sparse(cursor: _Cursor, count: int, dtype: str, size: int) -> tuple[Any, list[int]]:
    parts, totals = [], []
    for _ in range(count):
        steps, entries = cursor.take("Ii")
        totals.append(entries)
        parts.append(
            (cursor.array(dtype, entries), cursor.array("<i4", entries), cursor.array("<i4", steps))
        )
    values, indices, counts = map(np.concatenate, zip(*parts))
    lengths = [len(part[2]) for part in parts]
    ends = np.append(0, counts.cumsum())
    if (counts < 0).any() or (ends[np.cumsum(lengths)] != np.cumsum(totals)).any():
        raise ValueError("the steps of a sparse sequence do not add up to its count of values")
    if ((indices < 0) | (indices >= size)).any():
        raise ValueError(f"a sparse index is outside 0 to {size - 1}")
    return sparse.csr_matrix((values, indices, ends), (len(counts), size), np.float32), lengths
