"""CNTK's text format.

A line is `id |field values |field values`. Lines that share an id, or that have none after one
that has, form a sequence; if the first line has no id, each line is a sequence. Dense values are
numbers, sparse ones are `index:value` pairs, and `|#` starts a comment.
"""

from __future__ import annotations

import math
import re
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from scipy import sparse

from cntk._graph.types import as_shape
from cntk.io import _chunks
from cntk.io._chunks import Chunk, Deserializer, Settings, Stored, check_stream_options
from cntk.io._streams import StreamInformation
from cntk.io._text import TextFile

_PAIRS = re.compile(rb"(?:\s*+\d++:[^\s:]++)*+\s*+")


def CTFDeserializer(filename: Any, streams: Mapping[str, Any]) -> Deserializer:
    """Read a file in CNTK's text format. Each stream needs a `shape`."""
    check_stream_options("CTFDeserializer", streams)
    for name, stream in streams.items():
        if "dim" not in stream:
            raise ValueError(f"The stream {name!r} has no shape. Pass one to its StreamDef.")
    return Deserializer(
        lambda settings: _Reader(filename, streams, settings),
        type="CNTKTextFormatDeserializer",
        file=filename,
        input=dict(streams),
    )


class _Faulty(Exception):
    """Some line of a chunk is wrong, and a slower reading will tell which."""


class _Reader:
    def __init__(self, filename: Any, streams: Mapping[str, Any], settings: Settings) -> None:
        self._file, self._settings = TextFile(filename), settings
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
        self._fields = [(x.stream_alias or name).encode() for name, x in streams.items()]
        self._index()

    def _index(self) -> None:
        """Cut the file into chunks, between sequences."""
        file = self._file
        self._cuts, self._first_lines = [file.start], [1]
        with open(file.path, "rb") as stream:
            stream.seek(file.start)
            first = next(
                (line for line in stream if line.strip() and not line.lstrip().startswith(b"|#")),
                b"",
            )
            self._has_ids = bool(first.partition(b"|")[0].strip())
            while self._cuts[-1] + _chunks.CHUNK_BYTES < file.size:
                stream.seek(self._cuts[-1])
                lines = stream.read(_chunks.CHUNK_BYTES).count(b"\n") + 1
                stream.readline()
                cut, current = stream.tell(), None
                while self._has_ids and (line := stream.readline()):
                    key = line.partition(b"|")[0].strip()
                    if key and current not in (None, key):
                        break
                    cut, current, lines = stream.tell(), key or current, lines + 1
                if cut >= file.size:
                    break
                self._cuts.append(cut)
                self._first_lines.append(self._first_lines[-1] + lines)
        self._cuts.append(file.size)
        self.chunk_count = len(self._cuts) - 1

    def load(self, index: int) -> Chunk:
        lines = self._file.read(*self._cuts[index : index + 2]).splitlines()
        try:
            return self._parse(lines, self._first_lines[index])
        except _Faulty:
            return self._parse(
                self._mended(lines, self._first_lines[index]), self._first_lines[index]
            )

    def _parse(self, lines: list[bytes], first_line: int) -> Chunk:
        """The fast way: collect each field's text, and convert all of it at once."""
        texts: dict[bytes, tuple[list[bytes], list[int]]] = {
            field: ([], []) for field in self._fields
        }
        keys: list[bytes | int] = []
        owners = []  # the sequence of each line
        for number, line in enumerate(lines):
            key, *fields = line.split(b"|")
            key, sample = key.strip(), False
            for text in fields:
                parts = text.split(None, 1)
                if parts and parts[0][:1] != b"#":
                    sample = True
                    if found := texts.get(parts[0]):
                        found[0].append(parts[1] if len(parts) > 1 else b"")
                        found[1].append(number)
            if key and not (fields and key.isdigit()):
                raise _Faulty
            if sample and not self._has_ids:
                keys.append(first_line + number - 1)
            elif sample and (not keys or (key and key != keys[-1])):
                keys.append(key or 0)
            owners.append(len(keys) - 1)
        sequence_of = np.array(owners, np.int64)
        columns: dict[str, Any] = {}
        for stream, field in zip(self.streams, self._fields):
            values, places = texts[field]
            lengths = np.bincount(sequence_of[places], minlength=len(keys))
            if not lengths.all() or not np.diff(places).all():
                raise _Faulty
            convert = _sparse if stream.storage_format == "sparse" else _dense
            each = math.prod(stream.sample_shape[:-1]) if convert is _sparse else 1
            columns[stream.name] = Stored(convert(values, stream.sample_shape), lengths, each)
        return Chunk(columns, lambda: [str(int(key)) for key in keys])

    def _mended(self, lines: list[bytes], first_line: int) -> list[bytes]:
        """Report each fault with its line, and blank the sequences that may be skipped."""
        sequences: list[list[int]] = []
        current = None
        for number, line in enumerate(lines):
            key = line.partition(b"|")[0].strip()
            if _samples(line) or (key and b"|" not in line):
                if not (sequences and self._has_ids) or (key and key != current):
                    sequences.append([])
                sequences[-1].append(number)
                current = key or current
        result = [b""] * len(lines)
        for members in sequences:
            place = members[0]
            try:
                mended = []
                for place in members:
                    mended.append(self._checked(lines[place], first_line + place))
                place = members[0]
                present = {field for line in mended for field, _ in _samples(line)}
                for field in (x for x in self._fields if x not in present):
                    names = b", ".join(sorted(present)).decode(errors="replace")
                    raise ValueError(f"the sequence has no field {field.decode()!r}, only {names}")
            except ValueError as error:
                self._settings.bad_data(f"{self._file.name}, line {first_line + place}: {error}.")
                continue
            for place, line in zip(members, mended):
                result[place] = line
        return result

    def _checked(self, line: bytes, number: int) -> bytes:
        key, samples = line.partition(b"|")[0].strip(), _samples(line)
        if key and not (samples and key.isdigit()):
            raise ValueError(f"expected a sequence id or '|', and found {_quoted(key)}")
        mended = dict(samples)
        for stream, field in zip(self.streams, self._fields):
            name, size = field.decode(), math.prod(stream.sample_shape)
            if [found for found, _ in samples].count(field) > 1:
                raise ValueError(f"the field {name!r} appears twice")
            tokens = mended.get(field, b"").split()
            is_sparse = stream.storage_format == "sparse"
            for token in tokens:
                _check_token(token, name, size if is_sparse else None)
            if is_sparse or field not in mended:
                continue
            if not 0 < len(tokens) <= size:
                raise ValueError(
                    f"the field {name!r} has {len(tokens)} values, and its shape takes {size}"
                )
            if len(tokens) < size:
                where = f"{self._file.name}, line {number}"
                self._settings.warn(
                    f"{where}: {name!r} has {len(tokens)} of {size} values. Zeros are added."
                )
                mended[field] += b" 0" * (size - len(tokens))
        return key + b"".join(b" |%s %s" % item for item in mended.items())


def _samples(line: bytes) -> list[tuple[bytes, bytes]]:
    fields = ((*text.split(None, 1), b"", b"")[:2] for text in line.split(b"|")[1:])
    return [(name, values) for name, values in fields if name and name[:1] != b"#"]


def _quoted(text: bytes) -> str:
    return repr(text[:40].decode(errors="replace"))


def _check_token(token: bytes, field: str, sparse_size: int | None) -> None:
    value = token
    if sparse_size is not None:
        index, colon, value = token.partition(b":")
        if not (colon and index.isdigit()):
            raise ValueError(f"the sparse field {field!r} holds {_quoted(token)}, not index:value")
        if len(index) > 18 or int(index) >= sparse_size:
            raise ValueError(
                f"the index {_quoted(index)} of {field!r} is outside 0 to {sparse_size - 1}"
            )
    try:
        _numbers([value], np.float32)
    except _Faulty:
        hint = (
            " (if the field is sparse, pass is_sparse=True)"
            if b":" in token and not sparse_size
            else ""
        )
        raise ValueError(
            f"the field {field!r} holds {_quoted(token)}, not a finite number{hint}"
        ) from None


def _numbers(rows: Sequence[bytes], dtype: Any) -> Any:
    if not all(row and not row.isspace() for row in rows):
        raise _Faulty
    try:
        values = np.loadtxt(rows, dtype, comments=None, ndmin=2, encoding="ascii")
    except ValueError:
        raise _Faulty from None
    if not (np.abs(values) <= np.finfo(np.float32).max).all():
        raise _Faulty
    return values


def _dense(rows: list[bytes], shape: tuple[int, ...]) -> Any:
    if not rows:
        return np.zeros((0, *shape), np.float32)
    values = _numbers(rows, np.float32)
    if values.shape != (len(rows), math.prod(shape)):
        raise _Faulty
    return values.reshape(-1, *shape)


def _sparse(rows: list[bytes], shape: tuple[int, ...]) -> Any:
    text, size = b" ".join(rows), math.prod(shape)
    if not _PAIRS.fullmatch(text):
        raise _Faulty
    tokens = text.replace(b":", b" ")
    pairs = _numbers([tokens], np.float64).reshape(-1, 2) if tokens.strip() else np.zeros((0, 2))
    if (pairs[:, 0] >= size).any():
        raise _Faulty
    ends = np.cumsum([0, *(row.count(b":") for row in rows)])
    parts = pairs[:, 1].astype(np.float32), pairs[:, 0].astype(np.int64), ends
    matrix = sparse.csr_matrix(parts, (len(rows), size))
    return matrix if len(shape) == 1 else matrix.reshape(-1, shape[-1]).tocsr()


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
