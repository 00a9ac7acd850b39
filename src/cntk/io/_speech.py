"""HTK feature files, and their labels in master label files."""

from __future__ import annotations

import functools
import math
import os
import posixpath
import re
import struct
from array import array
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from cntk._base.sparse import csr_rows
from cntk._base.types import as_shape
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
from cntk.io._text import beside, existing, listed

_COMPRESSED = 0o2000
_INTEGER_KINDS = {0: "a waveform", 5: "IREFC coefficients", 10: "discrete data"}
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
            {name: stream},
            type="HTKFeatureDeserializer",
        )
        for name, stream in streams.items()
    ]


def HTKMLFDeserializer(
    label_mapping_file: Any, streams: Mapping[str, Any], phoneBoundaries: bool = False
) -> Deserializer:
    """Read frame labels from the stream's `mlf` files. The mapping file lists the labels in order.

    With `phoneBoundaries` the first frame of each segment holds 2, as `forward_backward` wants.
    """
    check_stream_options("HTKMLFDeserializer", streams, ("mlf", "is_sparse"))
    if len(streams) != 1 or not all("mlf" in x and "dim" in x for x in streams.values()):
        raise ValueError(
            "HTKMLFDeserializer takes one stream, with mlf and shape in its StreamDef."
        )
    ((name, stream),) = streams.items()
    opener = functools.partial(_Labels, name, stream, label_mapping_file, phoneBoundaries)
    return Deserializer(opener, streams, type="HTKMLFDeserializer")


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
    # The time between frames is a small number in the right byte order.
    for order in sorted("><", key=lambda x: struct.unpack_from(f"{x}I", head, 4)):
        frames, _, width, kind = struct.unpack(f"{order}iihh", head)
        packed = bool(kind & _COMPRESSED)
        if frames > 4 * packed and width > 0 and os.path.getsize(path) >= 12 + frames * width:
            if held := _INTEGER_KINDS.get(kind & 0o77):
                raise RuntimeError(f"{path} holds {held}. Convert it to features such as MFCC.")
            if width % (2 if packed else 4) == 0:
                return order, frames - 4 * packed, width // (2 if packed else 4), packed
    raise RuntimeError(f"{path} is cut short, or is not an HTK feature file.")


def _script(path: Any, settings: Settings) -> list[_Utterance]:
    folder, lines = os.path.dirname(os.path.abspath(path)), list(listed(path))
    utterances: list[_Utterance] = []
    by_key: dict[str, _Utterance] = {}
    if lines[1:] and all(x.endswith("]") != (i == len(lines)) for i, (_, x) in enumerate(lines, 1)):
        settings.bad_data(f"{lines.pop()[0]}: only this line lacks [first,last]. Is it cut short?")
    for where, line in lines:
        found = re.fullmatch(r"(?:([^=]+)=)?(.+?)(?:\[ *(\d{1,18}) *, *(\d{1,18}) *\])?", line)
        try:
            if not found or int(found[3] or 0) > int(found[4] or 0):
                raise RuntimeError("expected name=path[first,last].")
            file, start = beside(folder, found[2].strip()), int(found[3] or 0)
            frames = int(found[4]) + 1 - start if found[4] else _header(file)[1]
            utterance = _Utterance(_key((found[1] or found[2]).strip()), file, start, frames)
            if by_key.setdefault(utterance.key, utterance) != utterance:
                raise RuntimeError(
                    f"an earlier utterance is called {utterance.key!r} too. What follows a "
                    "name's last dot does not count."
                )
            utterances.append(utterance)
        except RuntimeError as error:
            settings.bad_data(f"{where}: {error}")
    return utterances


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

    def __init__(self, name: str, stream: Any, _: Deserializer, settings: Settings) -> None:
        context = stream.get("context") or (0, 0)
        self._shape = as_shape(stream.dim)
        if any(context):
            self._shape = (math.prod(self._shape) * (1 + sum(context)),)
        self.streams = [
            StreamInformation(name, 0, "dense", np.float32, self._shape, stream.defines_mb_size)
        ]
        self.broadcasts = bool(stream.get("broadcast"))
        utterances = _script(stream.scp, settings)
        kept = [x for x in utterances if x.frames <= stream.max_sequence_length]
        if len(kept) < len(utterances):
            settings.warn(
                f"{stream.scp}: {len(utterances) - len(kept)} utterances are over "
                "max_sequence_length, and are skipped."
            )
        if not kept:
            raise RuntimeError(f"{stream.scp} lists no usable utterance.")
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

    def load(self, index: int) -> Chunk:
        keys, parts, faults = [], [], {}
        for utterance in self._chunks[index]:
            try:
                parts.append(_frames(utterance, self._width))
                keys.append(utterance.key)
            except RuntimeError as error:
                faults[utterance.key] = str(error)
        frames = np.concatenate([np.empty((0, self._width), np.float32), *parts])
        lengths = np.array([len(x) for x in parts], np.int64)
        column = _WithContext(frames, lengths, self._context, self._shape)
        return Chunk({self.streams[0].name: column}, lambda: keys, faults)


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


Lines = list[tuple[str, str]]  # each after its place


class _Labels:
    chunk_count = 1

    def __init__(
        self,
        name: str,
        stream: Any,
        mapping_file: Any,
        boundaries: bool,
        _: Deserializer,
        settings: Settings,
    ) -> None:
        (self._size,), self._boundaries, self._settings = as_shape(stream.dim), boundaries, settings
        self.streams = [
            StreamInformation(name, 0, "sparse", np.float32, self._size, stream.defines_mb_size)
        ]
        self._ids: dict[str, int] = {}
        for where, label in listed(mapping_file) if mapping_file else ():
            if label in self._ids:
                raise RuntimeError(f"{where}: the label {label!r} is listed twice.")
            self._ids[label] = len(self._ids)
        if mapping_file and not self._ids:
            raise RuntimeError(f"{mapping_file} lists no labels.")
        self._files = stream.mlf if isinstance(stream.mlf, list | tuple) else [stream.mlf]

    def _entries(self, file: Any) -> Iterator[tuple[str, Lines]]:
        """Each utterance's key, and the lines of its segments."""
        key, lines = None, Lines()
        for where, line in listed(file):
            if line == "." or line.startswith('"'):
                if key is not None:
                    yield key, lines
                key, lines = None if line == "." else _key(line), []
            elif key is not None:
                lines.append((where, line))
            elif line != "#!MLF!#":
                raise RuntimeError(f"{where}: expected an utterance's name in quotes.")
        if key is not None:
            self._settings.bad_data(
                f"{file} is cut short: {key!r} lacks the line with a dot that ends an utterance."
            )

    def _segments(self, lines: Lines) -> list[int]:
        """A label and its number of frames, for each line."""
        result: list[int] = []
        spans, reached = [], 0
        for where, line in lines:
            words = line.split()
            try:
                start, end, name = float(words[0]), float(words[1]), words[2]
                label = self._ids.get(name, -1) if self._ids else int(words[-1])
            except (ValueError, IndexError):
                start = end = math.nan
            if not 0 <= start <= end < math.inf:
                raise ValueError(f"{where}: expected a start, an end and a label.")
            if not 0 <= label < self._size:
                raise ValueError(
                    f"{where}: {name!r} is not among the first {self._size} labels of the "
                    "mapping file."
                )
            spans.append((where, start, end, label))
        # The numbers are times if they would make too long a segment as frames.
        timed = any(end - start > _FRAME / 2 for _, start, end, _ in spans)
        for where, start, end, label in spans:
            first, last = (int(x / _FRAME + 0.5 if timed else x) for x in (start, end))
            if first != reached:
                raise ValueError(
                    f"{where}: the segment spans frames {first} to {last}, and the one before "
                    f"ends at {reached}."
                )
            if last > MAX_LABELLED_FRAMES:
                raise ValueError(
                    f"{where}: the utterance has over {MAX_LABELLED_FRAMES:,} frames. "
                    "Cut it into several."
                )
            result += label, last - first
            reached = last
        return result

    def load(self, index: int) -> Chunk:
        lengths: dict[str, int] = {}
        faults: dict[str, str] = {}
        firsts, table = [0], array("i")
        for key, lines in (x for file in self._files for x in self._entries(file)):
            if key in lengths or key in faults:
                continue
            try:
                segments = self._segments(lines)
            except ValueError as error:
                faults[key] = str(error)
                continue
            if frames := sum(segments[1::2]):
                lengths[key] = frames
                table.extend(segments)
                firsts.append(len(table) // 2)
        rows, counts = np.array(table).reshape(-1, 2), list(lengths.values())
        column = _Segments(rows, firsts, counts, self._size, self._boundaries)
        return Chunk({self.streams[0].name: column}, lambda: list(lengths), faults)
