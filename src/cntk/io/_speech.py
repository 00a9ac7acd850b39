"""HTK feature files, and their labels in master label files."""

from __future__ import annotations

import functools
import math
import os
import posixpath
import re
import struct
from array import array
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from cntk._graph.types import as_shape
from cntk.core import csr_rows
from cntk.io import _chunks
from cntk.io._chunks import (
    Chunk,
    Deserializer,
    Indices,
    Settings,
    check_stream_options,
    ranges,
)
from cntk.io._streams import StreamInformation
from cntk.io._text import TextFile, existing

_COMPRESSED = 0o2000
_FRAME = 100_000  # 10 ms, in HTK's unit of time
MAX_LABELLED_FRAMES = 1 << 22  # in one utterance: over 11 hours


def HTKFeatureDeserializer(streams: Mapping[str, Any]) -> list[Deserializer]:
    """Read the HTK files that each stream's `scp` lists.

    `context=(before, after)` joins neighbouring frames, each of the stream's `shape`.
    With `broadcast`, an utterance's single frame is repeated over the first stream's frames.
    """
    check_stream_options("HTKFeatureDeserializer", streams, ("scp", "context", "broadcast"))
    if not all("scp" in x and "dim" in x for x in streams.values()):
        raise ValueError("Each HTK stream needs scp and shape in its StreamDef.")
    return [
        Deserializer(
            functools.partial(_Features, name, stream),
            type="HTKFeatureDeserializer",
            input={name: stream},
        )
        for name, stream in streams.items()
    ]


def HTKMLFDeserializer(
    label_mapping_file: Any, streams: Mapping[str, Any], phoneBoundaries: bool = False
) -> Deserializer:
    """Read frame labels from the stream's `mlf` files. The mapping file lists the labels in order.

    With `phoneBoundaries` the first frame of each segment holds 2, as `forward_backward` wants.
    """
    check_stream_options("HTKMLFDeserializer", streams, ("mlf",))
    if len(streams) != 1 or not all("mlf" in x and "dim" in x for x in streams.values()):
        raise ValueError(
            "HTKMLFDeserializer takes one stream, with mlf and shape in its StreamDef."
        )
    ((name, stream),) = streams.items()
    return Deserializer(
        lambda settings: _Labels(name, stream, label_mapping_file, phoneBoundaries),
        type="HTKMLFDeserializer",
        input=dict(streams),
    )


def HTKMLFBinaryDeserializer(streams: Mapping[str, Any]) -> Deserializer:
    """Not supported: labels in binary form."""
    raise NotImplementedError(
        "Binary label files are not supported. Use HTKMLFDeserializer on the text."
    )


def LatticeDeserializer(lattice_index_file: Any, streams: Mapping[str, Any]) -> Deserializer:
    """Not supported: decoder lattices."""
    raise NotImplementedError("Lattices are not supported. Train with forward_backward (CTC).")


def _key(name: str) -> str:
    return posixpath.splitext(name.strip('"').replace("\\", "/").removeprefix("*/"))[0]


class _Utterance(NamedTuple):
    key: str
    path: str
    start: int
    frames: int


def _header(path: str) -> tuple[str, int, int, bool]:
    """The byte order, the number of frames, their width, and whether they are compressed."""
    with open(existing(path), "rb") as stream:
        head = stream.read(12).ljust(12, b"\0")
    for order in "><":
        frames, _, width, kind = struct.unpack(f"{order}iihh", head)
        packed = bool(kind & _COMPRESSED)
        if (
            frames > 4 * packed
            and width > 0
            and width % (2 if packed else 4) == 0
            and 0 <= os.path.getsize(path) - 12 - frames * width <= 2
        ):
            return order, frames - 4 * packed, width // (2 if packed else 4), packed
    raise RuntimeError(f"{path} is cut short, or is not an HTK feature file.")


def _frames(utterance: _Utterance, expected: int) -> Any:
    order, frames, width, packed = _header(utterance.path)
    if width != expected:
        raise RuntimeError(
            f"{utterance.path} has frames of {width} values, and the first file of {expected}."
        )
    if utterance.start + utterance.frames > frames:
        raise RuntimeError(
            f"The utterance {utterance.key!r} ends after the {frames} frames of {utterance.path}."
        )
    kind = np.dtype(f"{order}i2" if packed else f"{order}f4")
    offset = 12 + (8 * packed + utterance.start * kind.itemsize) * width
    values = np.fromfile(utterance.path, kind, utterance.frames * width, offset=offset).reshape(
        -1, width
    )
    if packed:
        scale, shift = np.fromfile(utterance.path, f"{order}f4", 2 * width, offset=12).reshape(
            2, width
        )
        values = (values + shift) / scale
    return values.astype(np.float32)


class _WithContext:
    """Frames joined with their neighbours as they are asked for. The ends repeat."""

    def __init__(
        self, frames: Any, lengths: Indices, context: Sequence[int], shape: tuple[int, ...]
    ) -> None:
        self._frames, self.lengths, self._shape = frames, lengths, shape
        self._starts, self._offsets = (
            lengths.cumsum() - lengths,
            np.arange(-context[0], context[1] + 1),
        )

    def take_steps(self, rows: Indices, steps: Indices) -> Any:
        places = np.clip(steps[:, None] + self._offsets, 0, self.lengths[rows, None] - 1)
        return self._frames[self._starts[rows, None] + places].reshape(-1, *self._shape)

    def take(self, rows: Indices, seed: Sequence[int]) -> Any:
        counts = self.lengths[rows]
        return self.take_steps(np.repeat(rows, counts), ranges(np.zeros_like(rows), counts))


class _Features:
    splits_frames = True

    def __init__(self, name: str, stream: Any, settings: Settings) -> None:
        script, context = TextFile(stream.scp), stream.get("context") or (0, 0)
        self._shape = as_shape(stream.dim)
        if any(context):
            self._shape = (math.prod(self._shape) * (1 + sum(context)),)
        self.streams = [
            StreamInformation(name, 0, "dense", np.float32, self._shape, stream.defines_mb_size)
        ]
        self.broadcasts = bool(stream.get("broadcast"))
        listed = [self._utterance(script, *line) for line in script.lines()]
        kept = [x for x in listed if x.frames <= stream.max_sequence_length]
        if len(kept) < len(listed):
            settings.warn(
                f"{script.name}: {len(listed) - len(kept)} utterances are over "
                "max_sequence_length, and are skipped."
            )
        if not kept:
            raise RuntimeError(f"{script.name} lists no usable utterance.")
        width, size = _header(kept[0].path)[2], math.prod(self._shape)
        self._width = width
        self._context = tuple(context) if any(context) else (size // width // 2,) * 2
        if (sum(self._context) + 1) * width != size:
            raise RuntimeError(
                f"Frames of {width} values with the context {self._context} do not fill "
                f"the shape {self._shape}."
            )
        places = np.cumsum([x.frames for x in kept]) * width * 4 // _chunks.CHUNK_BYTES
        self._chunks = [
            [kept[i] for i in np.flatnonzero(places == place)] for place in np.unique(places)
        ]
        self.chunk_count = len(self._chunks)

    @staticmethod
    def _utterance(script: TextFile, number: int, line: str) -> _Utterance:
        found = re.fullmatch(r"(?:([^=]+)=)?(.+?)(?:\[ *(\d{1,18}) *, *(\d{1,18}) *\])?", line)
        if not found or int(found[3] or 0) > int(found[4] or 0):
            raise RuntimeError(f"{script.name}, line {number}: expected name=path[first,last].")
        path, start = script.beside(found[2].strip()), int(found[3] or 0)
        frames = int(found[4]) + 1 - start if found[4] else _header(path)[1]
        return _Utterance(_key((found[1] or found[2]).strip()), path, start, frames)

    def load(self, index: int) -> Chunk:
        utterances = self._chunks[index]
        frames, lengths = (
            np.concatenate([_frames(x, self._width) for x in utterances]),
            np.array([x.frames for x in utterances]),
        )
        column = _WithContext(frames, lengths, self._context, self._shape)
        return Chunk({self.streams[0].name: column}, lambda: [x.key for x in utterances])


class _Segments:
    """Rows of a label and a count, which become frames only when they are asked for."""

    def __init__(
        self, table: Any, firsts: list[int], lengths: list[int], size: int, boundaries: bool
    ) -> None:
        self._table, self._size, self._boundaries = table, size, boundaries
        self._firsts, self.lengths = np.array(firsts, np.int64), np.array(lengths, np.int64)

    def take(self, rows: Indices, seed: Sequence[int]) -> Any:
        firsts = self._firsts[rows]
        labels, counts = self._table[ranges(firsts, self._firsts[rows + 1] - firsts)].T
        values = np.ones(counts.sum(), np.float32)
        values[(counts.cumsum() - counts)[counts > 0]] += self._boundaries
        return csr_rows(values, labels.repeat(counts), np.arange(len(values) + 1), self._size)


class _Labels:
    chunk_count = 1

    def __init__(self, name: str, stream: Any, mapping_file: Any, boundaries: bool) -> None:
        (self._size,), self._boundaries = as_shape(stream.dim), boundaries
        self.streams = [
            StreamInformation(name, 0, "sparse", np.float32, self._size, stream.defines_mb_size)
        ]
        lines = TextFile(mapping_file).lines() if mapping_file else []
        self._ids = {label: index for index, (_, label) in enumerate(lines)}
        self._files = [
            TextFile(x)
            for x in (stream.mlf if isinstance(stream.mlf, list | tuple) else [stream.mlf])
        ]

    def _segment(self, line: str, reached: int) -> tuple[int, int]:
        """A segment's label and its number of frames."""
        words = line.split()
        if len(words) < 3 or not all(x.isdecimal() and len(x) < 19 for x in words[:2]):
            raise ValueError("expected a start, an end and a label")
        start, end = map(int, words[:2])
        if (
            end - start >= _FRAME / 2 or end == start == reached * _FRAME
        ):  # times, and not frame numbers
            start, end = round(start / _FRAME), round(end / _FRAME)
        label = self._ids.get(words[2]) if self._ids else int(words[-1])
        if label is None or not 0 <= label < self._size:
            raise ValueError(
                f"{words[2]!r} is not among the first {self._size} labels of the mapping file"
            )
        if start != reached or end < start:
            raise ValueError(
                f"the segment spans frames {start} to {end}, and the one before ends at {reached}"
            )
        if end > MAX_LABELLED_FRAMES:
            raise ValueError(
                f"the utterance has over {MAX_LABELLED_FRAMES:,} frames; cut it into several"
            )
        return label, end - start

    def load(self, index: int) -> Chunk:
        keys: list[str] = []
        lengths: list[int] = []
        firsts, segments = [], array("i")
        for file in self._files:
            for number, line in file.lines():
                if line.startswith('"'):
                    keys.append(_key(line))
                    lengths.append(0)
                    firsts.append(len(segments) // 2)
                elif line not in ("#!MLF!#", "."):
                    try:
                        if not keys:
                            raise ValueError("expected an utterance's name in quotes")
                        segments.extend(self._segment(line, lengths[-1]))
                    except ValueError as error:
                        raise RuntimeError(f"{file.name}, line {number}: {error}.") from None
                    lengths[-1] += segments[-1]
        table = np.array(segments).reshape(-1, 2)
        column = _Segments(table, [*firsts, len(table)], lengths, self._size, self._boundaries)
        return Chunk({self.streams[0].name: column}, lambda: keys)
