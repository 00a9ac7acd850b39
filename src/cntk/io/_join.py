"""Several deserializers as one, and utterances as separate frames."""

from __future__ import annotations

import functools
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from cntk.io._chunks import Chunk, Column, Indices, Picked, Reader, Settings, Stored, ranges

_CACHED_CHUNKS = 8


def _keys(reader: Reader, index: int, chunk: Chunk, sizes: dict[int, int]) -> Sequence[str]:
    """Sequences without names are numbered through the whole deserializer."""
    if chunk.keys:
        return chunk.keys()
    for earlier in range(index):
        if earlier not in sizes:
            sizes[earlier] = reader.load(earlier).size
    first, sizes[index] = sum(sizes[earlier] for earlier in range(index)), chunk.size
    return [str(first + row) for row in range(chunk.size)]


class _Secondary:
    def __init__(self, reader: Reader) -> None:
        self.reader, self.load = reader, functools.lru_cache(_CACHED_CHUNKS)(reader.load)
        sizes: dict[int, int] = {}
        self.places: dict[str, tuple[int, int]] = {}
        self.faults: dict[str, str] = {}
        for index in range(reader.chunk_count):
            chunk = self.load(index)
            self.faults |= chunk.faults
            for row, key in enumerate(_keys(reader, index, chunk, sizes)):
                self.places.setdefault(key, (index, row))


class Joined:
    """The first deserializer gives the chunks. The others add the sequences with the same keys."""

    def __init__(
        self, readers: Sequence[Reader], limits: Mapping[str, int], settings: Settings
    ) -> None:
        self._first, self._limits, self._settings = readers[0], limits, settings
        if getattr(self._first, "broadcasts", False):
            raise ValueError("A stream with broadcast follows the stream whose length it takes.")
        self._others = [_Secondary(reader) for reader in readers[1:]]
        self._splits = any(getattr(reader, "splits_frames", False) for reader in readers)
        self._sizes: dict[int, int] = {}
        self.chunk_count = self._first.chunk_count
        self.streams = [stream for reader in readers for stream in reader.streams]

    def load(self, index: int) -> Chunk:
        chunk = self._first.load(index)
        for fault in chunk.faults.values():
            self._settings.bad_data(fault)
        if self._others:
            chunk = self._joined(chunk, _keys(self._first, index, chunk, self._sizes))
        for name, limit in self._limits.items():
            chunk = self._within(chunk, name, limit)
        return self._frames(chunk) if self._settings.frame_mode else chunk

    def _within(self, chunk: Chunk, name: str, limit: int) -> Chunk:
        fits = chunk.columns[name].lengths <= limit
        if not fits.all():
            self._settings.warn(
                f"{(~fits).sum()} sequences of {name!r} are over max_sequence_length, and skipped."
            )
        return Chunk(_rows(chunk, np.flatnonzero(fits)))

    def _joined(self, chunk: Chunk, keys: Sequence[str]) -> Chunk:
        known = np.array([all(key in other.places for other in self._others) for key in keys], bool)
        missing = []
        for key in (keys[row] for row in np.flatnonzero(~known).tolist()):
            if fault := next((x.faults[key] for x in self._others if key in x.faults), ""):
                self._settings.bad_data(fault)
            else:
                missing.append(key)
        if missing:
            self._settings.warn(
                f"{len(missing)} sequences, such as {missing[0]!r}, are missing from a "
                "deserializer, and are skipped."
            )
        rows = np.flatnonzero(known)
        columns = _rows(chunk, rows)
        longest = np.max([x.lengths for x in columns.values()], 0)
        for other in self._others:
            chunks, places = (
                np.array([other.places[keys[row]] for row in rows.tolist()], np.int64)
                .reshape(-1, 2)
                .T
            )
            needed, which = np.unique(chunks, return_inverse=True)
            loaded = [other.load(int(index)) for index in needed]
            for stream in other.reader.streams:
                column = _picked([part.columns[stream.name] for part in loaded], which, places)
                if getattr(other.reader, "broadcasts", False):
                    if (column.lengths != 1).any():
                        raise RuntimeError(
                            f"To be broadcast, {stream.name!r} needs one frame for each utterance."
                        )
                    column = Stored(
                        np.repeat(column.take(np.arange(len(rows)), ()), longest, 0), longest
                    )
                columns[stream.name] = column
        return Chunk(columns)

    def _frames(self, chunk: Chunk) -> Chunk:
        lengths = [x.lengths for x in chunk.columns.values()]
        if all((x == 1).all() for x in lengths):
            return chunk
        if not self._splits:
            raise RuntimeError("frame_mode needs sequences of one sample. Pass frame_mode=False.")
        for name, column in chunk.columns.items():
            if (short := np.flatnonzero(column.lengths < lengths[0])).size:
                raise RuntimeError(
                    f"An utterance has {lengths[0][short[0]]} frames, and {name!r} has only "
                    f"{column.lengths[short[0]]} for it. Mend its entry, or take it off the list."
                )
        return Chunk({name: _Frames(column, lengths[0]) for name, column in chunk.columns.items()})


def _rows(chunk: Chunk, rows: Indices) -> dict[str, Column]:
    return {name: _picked([x], np.zeros_like(rows), rows) for name, x in chunk.columns.items()}


def _picked(columns: Sequence[Column], which: Indices, rows: Indices) -> Column:
    whole = len(columns) == 1 and np.array_equal(rows, np.arange(len(columns[0].lengths)))
    return columns[0] if whole else Picked(columns, which, rows)


class _Frames:
    """The first `counts` steps of a column's sequences, each as a sequence of its own."""

    def __init__(self, column: Any, counts: Indices) -> None:
        sequences = np.arange(len(counts))
        self._owners, self._steps = np.repeat(sequences, counts), ranges(0 * sequences, counts)
        self._starts = column.lengths.cumsum() - column.lengths
        self.lengths = np.ones(len(self._owners), np.int64)
        # Frames with context are many times their stored size, so they stay unexpanded if they can.
        self._take_steps = getattr(column, "take_steps", None)
        self._all: Any = None if self._take_steps else column.take(sequences, ())

    def take(self, rows: Indices, seed: Sequence[int]) -> Any:
        if self._take_steps:
            return self._take_steps(self._owners[rows], self._steps[rows])
        return self._all[self._starts[self._owners[rows]] + self._steps[rows]]
