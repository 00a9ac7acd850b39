"""CNTK's text format.

A line is `id |field values |field values`. Lines that share an id, or that have none after one
that has, form a sequence; if the first line has no id, each line is a sequence. Dense values are
numbers, sparse ones are `index:value` pairs, and `|#` starts a comment.
"""

from __future__ import annotations

import math
import re
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from cntk._base.types import as_shape
from cntk.io import _chunks
from cntk.io._chunks import (
    Chunk,
    Deserializer,
    Indices,
    Settings,
    Stored,
    check_stream_options,
    joined,
)
from cntk.io._ctf_blocks import Block, Faulty, Field, Mender, parse
from cntk.io._streams import StreamInformation
from cntk.io._text import TextFile

MAX_SEQUENCE_BYTES = 64 << 20
_BLOCK_BYTES = 1 << 20  # parsed at once: enough that the threads seldom wait for each other
_ID = re.compile(rb"\n[ \t]*+(?=\d)0*+(\d*+)[ \t|]")
_OPEN_FIELD = re.compile(rb"\|[ \t]*+[^\s|#]*+[ \t]*+\Z")  # a bar or a name, and no more
_IDLE = re.compile(rb"\s*+(?:\|\s*+(?:#[^|]*+)?)*+")  # a line of blanks and comments


def CTFDeserializer(filename: Any, streams: Mapping[str, Any]) -> Deserializer:
    """Read a file in CNTK's text format. Each stream needs a `shape`.

    Setting `["padShortRows"] = True` on the result fills short dense rows with zeros, and
    `["skipSequenceIds"] = True` makes each line a sequence.
    """
    check_stream_options("CTFDeserializer", streams, ("stream_alias", "is_sparse"))
    for name, stream in streams.items():
        if "dim" not in stream:
            raise ValueError(f"The stream {name!r} has no shape. Pass one to its StreamDef.")
    return Deserializer(
        _Reader,
        streams,
        ("padShortRows", "skipSequenceIds"),
        type="CNTKTextFormatDeserializer",
        file=filename,
    )


class _Span(NamedTuple):
    start: int
    end: int
    line: int


class _Reader:
    def __init__(self, options: Deserializer, settings: Settings) -> None:
        self._file, self._settings, streams = TextFile(options["file"]), settings, options["input"]
        self._pads = options.get("padShortRows", False)
        self._idle_lines: Indices | None = None
        self.streams = [
            StreamInformation(
                name,
                0,
                "sparse" if x.is_sparse else "dense",
                np.float32,
                as_shape(x.dim),
                x.defines_mb_size,
            )
            for name, x in streams.items()
        ]
        self._fields = [
            Field(
                (x.stream_alias or name).encode(self._file.encoding, "replace"),
                math.prod(as_shape(x.dim)),
                bool(x.is_sparse),
            )
            for name, x in streams.items()
        ]
        first = next((line for _, line in self._file.lines() if not _IDLE.fullmatch(line)), b"")
        self._has_ids = not options.get("skipSequenceIds") and bool(first.split(b"|")[0].strip())
        self._index()

    def _index(self) -> None:
        """Cut the file into blocks between sequences, and group the blocks into chunks."""
        file, size = self._file, min(_BLOCK_BYTES, _chunks.CHUNK_BYTES)
        self._chunks: list[list[_Span]] = [[]]
        start, line = file.start, 1
        while start < file.size:
            if self._chunks[-1] and start - self._chunks[-1][0].start >= _chunks.CHUNK_BYTES:
                self._chunks.append([])
            data, end = self._block(start, size, line)
            self._chunks[-1].append(_Span(start, start + end, line))
            start += end
            line += int(np.count_nonzero(np.frombuffer(data, np.uint8, end) == ord("\n")))
        self.chunk_count = len(self._chunks)

    def _block(self, start: int, size: int, line: int) -> tuple[bytes, int]:
        """Text from `start`, and the first place after `size` bytes where a sequence begins."""
        extra = size // 16 + 1
        while True:
            data = self._file.read(start, start + size + extra)
            if self._has_ids:
                ids = _ID.finditer(data, size)
                first = next(ids, None)
                end = next((x.start() + 1 for x in ids if first and x[1] != first[1]), 0)
            else:
                end = data.find(b"\n", size) + 1
            if end or len(data) < size + extra:
                return data, end or len(data)
            if extra >= MAX_SEQUENCE_BYTES:
                line += data.count(b"\n", 0, size)
                raise RuntimeError(
                    f"{self._file.name}, line {line}: a sequence takes over "
                    f"{MAX_SEQUENCE_BYTES >> 20} MB. Cut it into several, each with its own id."
                )
            extra = min(8 * extra, MAX_SEQUENCE_BYTES)

    def load(self, index: int) -> Chunk:
        # Once glibc has freed so large a piece, it stops handing each block's arrays back to the
        # system, which would double the time.
        np.empty(30 << 20, np.uint8)
        mender = Mender(self._file.name, self._fields, self._has_ids, self._pads, self._settings)
        spans = self._chunks[index] or [_Span(0, 0, 1)]
        sound = self._settings.map(self._parsed, spans)
        blocks = [block or self._mended(span, mender) for span, block in zip(spans, sound)]
        if index == self.chunk_count - 1:
            self._check_end(spans[-1], blocks[-1])
        columns: dict[str, Any] = {}
        for place, stream in enumerate(self.streams):
            steps, shape = joined([block.steps[place] for block in blocks]), stream.sample_shape
            lengths = np.concatenate([block.lengths[place] for block in blocks])
            if stream.storage_format == "dense":
                columns[stream.name] = Stored(steps.reshape(-1, *shape), lengths)
            else:
                steps = steps.reshape(-1, shape[-1]).tocsr() if len(shape) > 1 else steps
                columns[stream.name] = Stored(steps, lengths, math.prod(shape[:-1]))
        keys = np.concatenate([block.keys for block in blocks])
        return Chunk(columns, lambda: self._names(keys))

    def _check_end(self, span: _Span, block: Block) -> None:
        """A last line without its line break passes, unless it shows that more was to come."""
        before, _, last = self._file.read(span.start, span.end).rpartition(b"\n")
        if last.endswith(b"\r") or not last.strip() or not block.keys.size:
            return
        lengths = np.array(block.lengths)
        even = (lengths == lengths[0]).all(0)
        lacks_field = even[:-1].all() and not even[-1] and (lengths[0, :-1] > 1).any()
        if lacks_field or _OPEN_FIELD.search(last):
            line = span.line + before.count(b"\n") + bool(before)
            raise RuntimeError(
                f"{self._file.name}, line {line}: the file seems to be cut short in this line. "
                "If the line is whole, end it with a line break."
            )

    def _text(self, span: _Span) -> bytes:
        data = self._file.read(span.start, span.end)
        return data.replace(b"\r", b" ") if b"\r" in data else data

    def _parsed(self, span: _Span) -> Block | None:
        try:
            return parse(self._text(span), span.line, self._fields, self._has_ids)
        except Faulty:
            return None

    def _mended(self, span: _Span, mender: Mender) -> Block:
        data = mender.mended(self._text(span), span.line)
        return parse(data, span.line, self._fields, self._has_ids)

    def _names(self, keys: Indices) -> list[str]:
        """Without ids, sequences count from 0, however many blank lines lie between them."""
        if not self._has_ids:
            if self._idle_lines is None:
                idle = (n for n, line in self._file.lines() if _IDLE.fullmatch(line))
                self._idle_lines = np.fromiter(idle, int)
            lines = keys.astype(np.int64)
            keys = lines - 1 - np.searchsorted(self._idle_lines, lines)
        return list(map(str, keys.tolist()))


def _is_tensor(data: Any) -> bool:
    """Whether the data is an array, or numbers in plain nested lists."""
    if isinstance(data, np.ndarray):
        return data.dtype.kind in "biuf"
    while isinstance(data, list) and data:
        data = data[0]
    return isinstance(data, int | float | np.number)


def sequence_to_cntk_text_format(seq_idx: int, alias_tensor_map: Mapping[str, Any]) -> str:
    r"""The lines for one sequence. A step is an array, or a dict from index to value if sparse.

    >>> C.io.sequence_to_cntk_text_format(7, {"word": [{3: 1}], "tag": [[0, 1]]})
    '7\t|tag 0 1 |word 3:1'
    """

    def text(step: Any) -> str:
        if isinstance(step, dict):
            return " ".join(f"{index}:{value}" for index, value in sorted(step.items()))
        if not _is_tensor(step):
            raise ValueError(f"A step is an array or a dict, not a {type(step).__name__}.")
        return " ".join(map(str, np.ravel(step)))

    fields = sorted(alias_tensor_map.items())
    return "\n".join(
        f"{seq_idx}\t|"
        + " |".join(f"{name} {text(steps[i])}" for name, steps in fields if i < len(steps))
        for i in range(max((len(steps) for _, steps in fields), default=0))
    )
