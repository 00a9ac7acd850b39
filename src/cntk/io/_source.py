"""Minibatches from deserializers."""

from __future__ import annotations

import copy
import os
import threading
import time
import weakref
from collections.abc import Mapping
from concurrent.futures import Future, ThreadPoolExecutor, wait
from typing import Any

import numpy as np

from cntk._base import sparse
from cntk._format.codec import Size
from cntk.core import Value
from cntk.io._chunks import BadSequence, Deserializer, Settings, joined
from cntk.io._config import MinibatchSourceConfig
from cntk.io._join import Joined
from cntk.io._streams import (
    DEFAULT_RANDOMIZATION_WINDOW_IN_CHUNKS,
    FULL_DATA_SWEEP,
    INFINITELY_REPEAT,
    HasStreams,
    MinibatchData,
    StreamInformation,
)
from cntk.io._timeline import Cursor, Piece, Timeline, gather
from cntk.io._truncation import Lanes, Stretch
from cntk.io._user import UserDeserializer, UserReader
from cntk.logging._writer import TraceLevel, get_trace_level

Data = dict[StreamInformation, MinibatchData]
_WORTH_A_THREAD = 1e-3  # seconds; quicker minibatches are made when they are asked for
_WAIT_TO_FORK = 10  # seconds
_WORKER = "regrad-reader"
_reading_ahead: weakref.WeakSet[MinibatchSource] = weakref.WeakSet()


def _before_fork() -> None:
    """A thread in mid-read holds locks, which nobody would release in the child."""
    if not threading.current_thread().name.startswith(_WORKER):
        wait([x._ahead[1] for x in list(_reading_ahead) if x._ahead], _WAIT_TO_FORK)


def _after_fork() -> None:
    for source in _reading_ahead:
        source._worker = None
        source._forked_in_mid_read |= source._busy
        source._ahead = None


if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_before_fork, after_in_child=_after_fork)


class MinibatchSource(HasStreams):
    """Minibatches of whole sequences, read in bounded memory and prepared while a step runs.

    It ends after `max_samples` or `max_sweeps`. Each sweep is shuffled within a window of chunks
    (of about 32 MB each) or of samples. `frame_mode` delivers the frames of utterances singly.
    `truncation_length` cuts sequences into pieces, over which recurrences go on. Up to
    `max_errors` faulty sequences are skipped with a warning. With
    `multithreaded_deserializer=False` all reading happens in the caller's thread.
    """

    def __init__(
        self,
        deserializers: Any,
        max_samples: int = INFINITELY_REPEAT,
        max_sweeps: int = INFINITELY_REPEAT,
        randomization_window_in_chunks: int = DEFAULT_RANDOMIZATION_WINDOW_IN_CHUNKS,
        randomization_window_in_samples: int = 0,
        randomization_seed: int = 0,
        trace_level: Any = TraceLevel.Warning,
        multithreaded_deserializer: bool | None = None,
        frame_mode: bool = False,
        truncation_length: int = 0,
        randomize: bool = True,
        max_errors: int = 0,
    ) -> None:
        config = self._config = MinibatchSourceConfig(_listed(deserializers), False)
        if max_samples == FULL_DATA_SWEEP:
            max_samples, max_sweeps = INFINITELY_REPEAT, min(max_sweeps, 1)
        config.max_samples, config.max_sweeps = max_samples, max_sweeps
        config.is_frame_mode_enabled, config.truncation_length = frame_mode, truncation_length
        if randomize:
            default = randomization_window_in_chunks == DEFAULT_RANDOMIZATION_WINDOW_IN_CHUNKS
            if not (default and randomization_window_in_samples):
                config.randomization_window_in_chunks = randomization_window_in_chunks
            config.randomization_window_in_samples = randomization_window_in_samples
        config.check()
        quiet = TraceLevel.Error in (trace_level, get_trace_level())
        threads = multithreaded_deserializer is None or bool(multithreaded_deserializer)
        settings = self._settings = Settings(max_errors, frame_mode, quiet, threads)
        readers = [
            UserReader(x) if isinstance(x, UserDeserializer) else x.open(settings)
            for x in config.deserializers
        ]
        built_in = (x for x in config.deserializers if isinstance(x, Deserializer))
        reader = Joined(readers, {k: n for x in built_in for k, n in x.length_limits()}, settings)
        self._streams = [copy.copy(stream) for stream in reader.streams]
        for index, stream in enumerate(self._streams):
            stream.m_id = index
        if len({x.name for x in self._streams}) < len(self._streams):
            raise ValueError(f"Two streams have the same name: {self._streams}.")
        windows = config.randomization_window_in_chunks, config.randomization_window_in_samples
        self._timeline = Timeline(reader, *windows, randomization_seed)
        self._cursor = Cursor()
        self._lanes = Lanes()  # with truncation, the rest of each sequence
        self._worker: ThreadPoolExecutor | None = None
        self._ahead: tuple[Any, Future[tuple[Data, Cursor, float]]] | None = None
        self._busy = self._forked_in_mid_read = False

    def stream_infos(self) -> list[StreamInformation]:
        return list(self._streams)

    def is_infinite(self) -> bool:
        """Whether the source never runs out."""
        return self._config.max_samples == self._config.max_sweeps == INFINITELY_REPEAT

    def next_minibatch(
        self,
        minibatch_size_in_samples: int,
        input_map: Mapping[Any, StreamInformation] | None = None,
        device: Any = None,
        num_data_partitions: int | None = None,
        partition_index: int | None = None,
    ) -> dict[Any, MinibatchData]:
        """A dict from each stream, or each key of `input_map`, to its data. It is empty at the end.

        A sequence that is longer than the minibatch comes alone. With partitions, only every
        so-manyth sequence of the minibatch is returned.
        """
        if self._forked_in_mid_read:
            raise RuntimeError(
                "This process was forked while the source was reading. Make a new source here, or "
                "make this one with multithreaded_deserializer=False."
            )
        size, part = (
            int(minibatch_size_in_samples),
            (num_data_partitions or 1, partition_index or 0),
        )
        if size < 1 or not 0 <= part[1] < part[0]:
            raise ValueError(
                "The size must be positive, and partition_index under num_data_partitions."
            )
        for stream in (input_map or {}).values():
            if stream not in self._streams:
                raise ValueError(
                    f"{stream!r} is not one of this source's streams, {self._streams}."
                )
        if self._config.truncation_length:
            data = self._next_truncated(size, part)
        else:
            data = self._next_whole(size, part)
        return (
            {key: data[stream] for key, stream in input_map.items()} if input_map and data else data
        )

    def get_next_minibatch(self, *args: Any) -> dict[Any, MinibatchData]:
        """`next_minibatch` for a size in samples and perhaps a device."""
        size, *rest = args
        if rest[1:]:
            raise TypeError("Pass a size and perhaps a device, or use next_minibatch.")
        return self.next_minibatch(size)

    def _settle(self) -> None:
        """Wait for the worker, after which the timeline is free to use."""
        if self._ahead:
            self._ahead[1].exception()
            self._ahead = None

    def _next_whole(self, size: int, part: tuple[int, int]) -> Data:
        request = self._cursor, size, part
        prepared = self._ahead[1] if self._ahead and self._ahead[0] == request else None
        self._settle()
        data, self._cursor, seconds = prepared.result() if prepared else self._read(*request)
        if data and seconds > _WORTH_A_THREAD and self._settings.threads:
            _reading_ahead.add(self)
            self._worker = self._worker or ThreadPoolExecutor(1, _WORKER)
            request = self._cursor, size, part
            self._ahead = request, self._worker.submit(self._read, *request)
        return data

    def _read(self, cursor: Cursor, size: int, part: tuple[int, int]) -> tuple[Data, Cursor, float]:
        started, sweep, self._busy = time.perf_counter(), cursor.sweep, True
        try:
            columns, cursor = self._columns(cursor, size, part)
        finally:
            self._busy = False
        ended = cursor.sweep > sweep
        data = {x: _packed(x, y, lengths, ended) for x, (y, lengths) in zip(self._streams, columns)}
        return data, cursor, time.perf_counter() - started

    def _columns(self, cursor: Cursor, size: int, part: tuple[int, int]) -> tuple[Any, Cursor]:
        """Each stream's steps and lengths, without the sequences that turn out to be faulty."""
        first_sweep = cursor.sweep
        while cursor.sweep < first_sweep + 2:
            pieces, cursor = self._pieces(cursor, size, part)
            try:
                return [gather(pieces, x) for x in self._streams if pieces], cursor
            except BadSequence:
                pieces = [p._replace(rows=p.rows[self._sound(p)]) for p in pieces]
            if pieces := [piece for piece in pieces if len(piece.rows)]:
                return [gather(pieces, x) for x in self._streams], cursor
        raise RuntimeError("The deserializers hold no usable sequence.")

    def _sound(self, piece: Piece) -> Any:
        sound = np.ones(len(piece.rows), bool)
        for place, rows in enumerate(piece.rows[:, None]):
            try:
                for column in piece.chunk.columns.values():
                    column.take(rows, piece.seed)
            except BadSequence as error:
                self._settings.bad_data(str(error))
                sound[place] = False
        return sound

    def _pieces(self, cursor: Cursor, size: int, part: tuple[int, int]) -> tuple[Any, Cursor]:
        room = min(size, self._config.max_samples - cursor.samples)
        pieces, after = self._timeline.read(cursor, room, self._config.max_sweeps)
        if part[0] > 1:
            firsts = np.cumsum([0] + [len(piece.rows) for piece in pieces])
            pieces = [
                p._replace(rows=p.rows[(part[1] - n) % part[0] :: part[0]])
                for p, n in zip(pieces, firsts)
            ]
            pieces = [piece for piece in pieces if len(piece.rows)]
        return pieces, after

    def _next_truncated(self, size: int, part: tuple[int, int]) -> Data:
        length, sweep = self._config.truncation_length, self._cursor.sweep
        rows = self._lanes.cut(max(size // length, 1), length, self._next_sequence)
        rows = rows[part[1] :: part[0]]  # a sequence keeps its row, and so its worker
        while rows and not rows[-1].length:
            rows.pop()
        lengths, starts = np.array([x.length for x in rows]), [x.starts for x in rows]
        return {
            stream: _packed(
                stream,
                joined([row.streams[place] for row in rows if row.length]),
                lengths,
                self._cursor.sweep > sweep,
                starts,
            )
            for place, stream in enumerate(self._streams if rows else ())
        }

    def _next_sequence(self) -> Stretch | None:
        columns, self._cursor = self._columns(self._cursor, 1, (1, 0))
        if not columns:
            return None
        steps, lengths = zip(*columns)
        if len({int(x[0]) for x in lengths}) > 1:
            raise RuntimeError("Truncation needs streams whose sequences are equally long.")
        return Stretch(int(lengths[0][0]), steps)

    def get_checkpoint_state(self) -> dict[str, Any]:
        """The position in the data. The unread ends of truncated sequences are not part of it."""
        return {"minibatchSourcePosition": Size(self._cursor.samples), "cursor": list(self._cursor)}

    def restore_from_checkpoint(self, checkpoint: Mapping[str, Any]) -> None:
        """Go to a position that `get_checkpoint_state` gave."""
        self._settle()
        samples, cursor = int(checkpoint["minibatchSourcePosition"]), checkpoint.get("cursor")
        exact = cursor is not None and cursor[0] == samples
        self._cursor = (
            Cursor(*map(int, cursor or ()))
            if exact
            else self._timeline.find(samples, self._config.max_sweeps)
        )
        self._lanes = Lanes()

    @property
    def current_position(self) -> dict[str, Any]:
        """The checkpoint state. Assigning to it restores one."""
        return self.get_checkpoint_state()

    @current_position.setter
    def current_position(self, position: Mapping[str, Any]) -> None:
        self.restore_from_checkpoint(position)


def _listed(deserializers: Any) -> list[Any]:
    if isinstance(deserializers, list | tuple):
        return [item for part in deserializers for item in _listed(part)]
    if not isinstance(deserializers, Deserializer | UserDeserializer):
        raise TypeError(f"Expected a deserializer such as CTFDeserializer, not {deserializers!r}.")
    return [deserializers]


def _packed(
    stream: StreamInformation, steps: Any, lengths: Any, sweep_end: bool, starts: Any = None
) -> MinibatchData:
    sample = stream.sample_shape if sparse.issparse(steps) else steps.shape[1:]
    value = Value._of_sequences(steps, lengths, sample, starts)
    return MinibatchData(value, int(np.count_nonzero(lengths)), int(lengths.sum()), sweep_end)
