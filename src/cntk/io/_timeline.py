"""The endless order of sequences: sweeps of windows of chunks, each shuffled from a seed."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from cntk.io._chunks import Chunk, Indices, Reader, joined
from cntk.io._streams import StreamInformation


class Cursor(NamedTuple):
    """`window` is the place of the window's first chunk in the sweep's order."""

    samples: int = 0
    sweep: int = 0
    window: int = 0
    offset: int = 0


class Piece(NamedTuple):
    chunk: Chunk
    rows: Indices
    seed: tuple[int, ...]


class _Window(NamedTuple):
    start: tuple[int, int]
    ids: list[int]
    chunks: list[Chunk]
    which: Indices
    rows: Indices
    ends: Indices  # the samples up to and including each sequence


class Timeline:
    """Only one window of chunks is in memory. Reading depends on nothing but the cursor."""

    def __init__(self, reader: Reader, chunks: int, samples: int, seed: int) -> None:
        """A window holds `chunks` chunks or `samples` samples. With neither, the order is kept."""
        self._reader, self._chunks, self._samples, self._seed = reader, chunks, samples, seed
        self._shuffles = bool(chunks or samples)
        defining = [x.name for x in reader.streams if x.m_defines_mb_size]
        if len(defining) > 1:
            raise ValueError(f"Only one stream can define the minibatch size, not {defining}.")
        self._counted = defining or [x.name for x in reader.streams]
        self._current: _Window | None = None

    def _sizes(self, chunk: Chunk) -> Indices:
        return np.max([chunk.columns[name].lengths for name in self._counted], 0)

    def _window(self, sweep: int, start: int) -> _Window:
        if self._current and self._current.start == (sweep, start):
            return self._current
        order = np.arange(self._reader.chunk_count)
        if self._shuffles:
            np.random.default_rng(self._seed + sweep).shuffle(order)
        wanted = (
            order[start:].tolist()
            if self._samples
            else order[start : start + (self._chunks or 1)].tolist()
        )
        kept = dict(zip(self._current.ids, self._current.chunks)) if self._current else {}
        kept, self._current = {index: kept[index] for index in wanted if index in kept}, None
        chunks, sizes = [], []
        for index in wanted:
            chunks.append(kept.get(index) or self._reader.load(index))
            sizes.append(self._sizes(chunks[-1]))
            if self._samples and sum(int(x.sum()) for x in sizes) >= self._samples:
                break
        which = np.repeat(np.arange(len(chunks)), [len(x) for x in sizes])
        rows = np.concatenate([np.arange(len(x)) for x in sizes])
        places = np.arange(len(rows))
        if self._shuffles:
            np.random.default_rng([self._seed + sweep, start + 1]).shuffle(places)
        ends = np.concatenate(sizes)[places].cumsum()
        self._current = _Window(
            (sweep, start), wanted[: len(chunks)], chunks, which[places], rows[places], ends
        )
        return self._current

    def read(self, cursor: Cursor, size: int, sweeps: int) -> tuple[list[Piece], Cursor]:
        """Whole sequences of up to `size` samples, within `sweeps` sweeps, and at least one."""
        pieces: list[Piece] = []
        (samples, sweep, start, offset), limit = cursor, cursor.samples + size
        while sweep < sweeps and samples < limit:
            window = self._window(sweep, start)
            before = int(window.ends[offset - 1]) if offset else 0
            end = int(np.searchsorted(window.ends, min(before + limit - samples, 2**62), "right"))
            if not pieces:
                end = min(max(end, offset + 1), len(window.ends))
            which, rows = window.which[offset:end], window.rows[offset:end]
            for index in (
                np.unique(which).tolist() if len(window.chunks) > 1 else range(end > offset)
            ):
                seed = (self._seed + sweep, window.ids[index])
                pieces.append(Piece(window.chunks[index], rows[which == index], seed))
            samples, offset = samples + (int(window.ends[end - 1]) if end else 0) - before, end
            if offset < len(window.ends):
                break
            start, offset = start + len(window.ids), 0
            if start == self._reader.chunk_count:
                if not samples:
                    raise RuntimeError("The deserializers hold no usable sequence.")
                sweep, start = sweep + 1, 0
        return pieces, Cursor(samples, sweep, start, offset)

    def find(self, samples: int, sweeps: int) -> Cursor:
        """The cursor at a count of samples. It takes up to two passes over the data."""
        cursor = Cursor()
        while cursor.samples < samples and cursor.sweep < sweeps:
            moved = self.read(cursor, min(samples - cursor.samples, 1 << 20), cursor.sweep + 1)[1]
            if (cursor.sweep, moved.sweep) == (0, 1) and moved.samples <= samples:
                skipped = min(samples // moved.samples, sweeps)
                moved = Cursor(skipped * moved.samples, skipped)
            cursor = moved
        return cursor


def gather(pieces: list[Piece], stream: StreamInformation) -> tuple[Any, Indices]:
    """One stream's steps, back to back, and the lengths of its sequences."""
    columns = [(piece.chunk.columns[stream.name], piece) for piece in pieces]
    steps = joined([column.take(piece.rows, piece.seed) for column, piece in columns])
    return steps, np.concatenate([column.lengths[piece.rows] for column, piece in columns])
