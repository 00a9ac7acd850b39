"""What deserializers give to a source: chunks of sequences, with a column for each stream."""

from __future__ import annotations

import os
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from cntk._base import sparse
from cntk._base.sparse import csr_rows
from cntk.io._streams import DEFAULT_MAX_SEQUENCE_LENGTH, StreamInformation

Indices = NDArray[Any]
CHUNK_BYTES = 32 << 20
_THREADS = min(os.cpu_count() or 1, 4)  # more would wait for the interpreter


class BadSequence(RuntimeError):
    """A fault that shows only when a column's sequence is taken."""


class Column(Protocol):
    """The sequences of one stream in one chunk."""

    @property
    def lengths(self) -> Indices: ...

    def take(self, rows: Indices, seed: Sequence[int]) -> Any:
        """The steps of these sequences, back to back: an array, or the rows of a CSR matrix."""


def ranges(starts: Indices, counts: Indices) -> Indices:
    """All of `range(start, start + count)`, one after the other."""
    shifts = (starts - (counts.cumsum() - counts)).repeat(counts)
    return shifts + np.arange(len(shifts))


def joined(parts: Sequence[Any]) -> Any:
    if len(parts) == 1:
        return parts[0]
    return sparse.vstack(parts, "csr") if sparse.issparse(parts[0]) else np.concatenate(parts)


class Stored:
    """A column in memory. A sparse step takes `rows_per_step` rows."""

    def __init__(self, steps: Any, lengths: Any, rows_per_step: int = 1) -> None:
        self.steps, self.lengths = steps, np.asarray(lengths, np.int64)
        self._counts = self.lengths * rows_per_step
        self._starts = self._counts.cumsum() - self._counts
        self._one_hot = sparse.issparse(steps) and (np.diff(steps.indptr) == 1).all()

    def take(self, rows: Indices, seed: Sequence[int]) -> Any:
        steps, places = self.steps, ranges(self._starts[rows], self._counts[rows])
        if isinstance(steps, np.ndarray):
            return steps.take(places, 0)
        # SciPy's own indexing spends several times as long on checking its arguments.
        if self._one_hot:
            entries, bounds = places, np.arange(len(places) + 1, dtype=steps.indices.dtype)
        else:
            firsts = steps.indptr.take(places)
            counts = steps.indptr.take(places + 1) - firsts
            entries, bounds = ranges(firsts, counts), np.concatenate([[0], counts.cumsum()])
        return csr_rows(
            steps.data.take(entries), steps.indices.take(entries), bounds, steps.shape[1]
        )


class Picked:
    """Some sequences of other columns, in a new order. Each is a (column, row) pair."""

    def __init__(self, columns: Sequence[Column], which: Indices, rows: Indices) -> None:
        self._columns, self._which, self._rows = columns, which, rows
        self.lengths = np.zeros(len(rows), np.int64)
        for index, column in enumerate(columns):
            self.lengths[which == index] = column.lengths[rows[which == index]]

    def take(self, rows: Indices, seed: Sequence[int]) -> Any:
        runs = np.split(rows, np.flatnonzero(np.diff(self._which[rows])) + 1)
        return joined(
            [self._columns[self._which[run[0]]].take(self._rows[run], seed) for run in runs]
        )


class Chunk(NamedTuple):
    """`keys` names the sequences, by which those of several deserializers are matched.

    `faults` says by key why a sequence is left out, which matters only if that one is needed.
    """

    columns: dict[str, Column]
    keys: Callable[[], Sequence[str]] | None = None
    faults: Mapping[str, str] = {}

    @property
    def size(self) -> int:
        return len(next(iter(self.columns.values())).lengths)


@dataclass
class Settings:
    """What a source tells its deserializers."""

    max_errors: int = 0
    frame_mode: bool = False
    quiet: bool = False
    threads: bool = True
    _errors: set[str] = field(default_factory=set)

    def map(self, function: Callable[[Any], Any], items: Sequence[Any]) -> list[Any]:
        if not self.threads or len(items) < 2:
            return list(map(function, items))
        with ThreadPoolExecutor(_THREADS, "regrad-parser") as pool:
            return list(pool.map(function, items))

    def warn(self, message: str) -> None:
        if not self.quiet:
            warnings.warn(message, stacklevel=2)

    def bad_data(self, message: str) -> None:
        """Raise, unless the source may still skip a faulty sequence."""
        if message not in self._errors:
            if len(self._errors) >= self.max_errors:
                raise RuntimeError(
                    f"{message}\nMend the data, or let max_errors skip such sequences."
                )
            self._errors.add(message)
            self.warn(f"{message} The sequence is skipped.")


class Reader(Protocol):
    """An opened deserializer."""

    streams: list[StreamInformation]
    chunk_count: int

    def load(self, index: int) -> Chunk: ...


class Options(dict[str, Any]):
    """Settings under CNTK's names. Programs may assign the `switches`, which are True or False."""

    def __init__(self, switches: Sequence[str], **settings: Any) -> None:
        super().__init__(settings)
        self._switches = switches

    def __setitem__(self, key: str, value: Any) -> None:
        if key not in self._switches:
            raise ValueError(
                f"{key!r} cannot be assigned here. Pass it as an argument, if there is one. "
                f"The settings that can be assigned are {list(self._switches)}."
            )
        text = str(getattr(value, "value", value)).lower()  # it may be a DictionaryValue
        if text not in ("true", "1", "false", "0"):
            raise ValueError(f"{key!r} is True or False, not {value!r}.")
        super().__setitem__(key, text in ("true", "1"))


class Deserializer(Options):
    """A built-in deserializer. No file is opened until a source is made."""

    def __init__(
        self,
        opener: Callable[[Deserializer, Settings], Reader],
        streams: Mapping[str, Any],
        switches: Sequence[str] = (),
        **settings: Any,
    ) -> None:
        # No index takes long enough to be worth the cache that this asks for.
        super().__init__((*switches, "cacheIndex"), **{"input": dict(streams), **settings})
        self._opener, self._streams = opener, streams

    def open(self, settings: Settings) -> Reader:
        return self._opener(self, settings)

    def length_limits(self) -> Iterator[tuple[str, int]]:
        """The streams that were given a `max_sequence_length`."""
        for name, stream in self._streams.items():
            if stream.max_sequence_length != DEFAULT_MAX_SEQUENCE_LENGTH:
                yield name, stream.max_sequence_length


def check_stream_options(kind: str, streams: Any, allowed: Sequence[str] = ()) -> None:
    if not streams:
        raise ValueError(f"{kind} needs streams. Describe them with StreamDefs and StreamDef.")
    options = {"stream_alias", "is_sparse", "transforms", "context", "scp", "mlf", "broadcast"}
    for name, stream in streams.items():
        for option in options - set(allowed):
            if stream.get(option):
                given = option.replace("stream_alias", "a field")
                raise ValueError(f"The stream {name!r} has {given}, which {kind} cannot use.")
