"""Sources and deserializers written in Python."""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from cntk._base import sparse
from cntk._graph.signatures import as_type
from cntk.core import Value
from cntk.io._chunks import Chunk, Stored, joined
from cntk.io._streams import (
    FULL_DATA_SWEEP,
    INFINITELY_REPEAT,
    HasStreams,
    MinibatchData,
    StreamInformation,
)


class UserMinibatchSource(HasStreams):
    """The base of sources that define `stream_infos` and `next_minibatch`."""

    def __init__(self) -> None:
        pass

    def next_minibatch(
        self, num_samples: int, number_of_workers: int, worker_rank: int, device: Any = None
    ) -> Any:
        """Return a dict from each stream to its `MinibatchData`, or an empty one at the end."""
        raise NotImplementedError(f"{type(self).__name__} must define next_minibatch().")

    def get_checkpoint_state(self) -> dict[str, Any]:
        """A dict of whatever `restore_from_checkpoint` needs."""
        return {}

    def restore_from_checkpoint(self, state: Mapping[str, Any]) -> None:
        """Go back to an earlier position."""
        if state:
            raise NotImplementedError(
                f"{type(self).__name__} must define restore_from_checkpoint()."
            )

    def is_infinite(self) -> bool:
        """Whether the source never runs out."""
        return False


class UserDeserializer(HasStreams):
    """The base of deserializers that define `stream_infos`, `num_chunks` and `get_chunk`.

    A `MinibatchSource` then does the shuffling, packing and checkpointing.
    """

    def __init__(self) -> None:
        pass

    def num_chunks(self) -> int:
        """The number of chunks."""
        raise NotImplementedError(f"{type(self).__name__} must define num_chunks().")

    def get_chunk(self, chunk_id: int) -> Mapping[str, Any]:
        """By stream name: an array or CSR matrix of samples, or a list of sequences."""
        raise NotImplementedError(f"{type(self).__name__} must define get_chunk().")


def column(stream: StreamInformation, data: Any) -> Stored:
    """Copy samples, or a list of sequences, into a column."""
    shape, listed = stream.sample_shape, isinstance(data, list | tuple)
    parts, size = list(data) if listed else [data], math.prod(shape)
    try:
        if stream.storage_format == "sparse":
            rows = [
                sparse.csr_matrix(x, dtype=stream.dtype, copy=True).reshape(-1, shape[-1]).tocsr()
                for x in parts
            ]
        else:
            rows = [np.array(x, stream.dtype).reshape(-1, *shape) for x in parts]
    except ValueError as error:
        raise ValueError(
            f"The data for the stream {stream} does not have that shape: {error}"
        ) from None
    counts = [math.prod(x.shape) // size for x in rows]
    each = size // shape[-1] if stream.storage_format == "sparse" else 1
    return Stored(joined(rows), counts if listed else np.ones(counts[0]), each)


class UserReader:
    """A `UserDeserializer` as a source sees it."""

    def __init__(self, deserializer: UserDeserializer) -> None:
        self._deserializer = deserializer
        self.streams, self.chunk_count = (
            list(deserializer.stream_infos()),
            deserializer.num_chunks(),
        )

    def load(self, index: int) -> Chunk:
        data = self._deserializer.get_chunk(index)
        if missing := [x.name for x in self.streams if x.name not in data]:
            raise ValueError(f"Chunk {index} has no data for the streams {missing}.")
        columns: dict[str, Any] = {x.name: column(x, data[x.name]) for x in self.streams}
        if len({len(x.lengths) for x in columns.values()}) > 1:
            raise ValueError(f"The streams of chunk {index} differ in their number of sequences.")
        return Chunk(columns)


class MinibatchSourceFromData(UserMinibatchSource):
    """A source over data in memory, in its given order. A minibatch never spans two sweeps.

    Each stream is an array or CSR matrix of samples, a list of sequences, or a pair of such data
    and its type, such as `Sequence[Tensor[3]]`.

    >>> source = C.io.MinibatchSourceFromData({"x": np.ones((5, 2), np.float32)})
    >>> [source.next_minibatch(3)[source.streams.x].num_samples for _ in range(3)]
    [3, 2, 3]
    """

    def __init__(
        self, data_streams: Mapping[str, Any], max_samples: int = INFINITELY_REPEAT
    ) -> None:
        if not data_streams:
            raise ValueError("A source needs at least one stream.")
        self._columns: dict[StreamInformation, Stored] = {}
        self._sequences: set[StreamInformation] = set()
        for index, (name, given) in enumerate(sorted(data_streams.items())):
            data, declared = given if isinstance(given, tuple) else (given, None)
            self._add(name, index, data.asarray() if isinstance(data, Value) else data, declared)
        if len({len(x.lengths) for x in self._columns.values()}) > 1:
            raise ValueError("The streams differ in their number of samples or sequences.")
        self._ends = np.max([x.lengths for x in self._columns.values()], 0).cumsum()
        self._sweep_size = int(self._ends[-1])
        self._max_samples = self._sweep_size if max_samples == FULL_DATA_SWEEP else max_samples
        self._cursor = self._served = 0

    def _add(self, name: str, index: int, data: Any, declared: Any) -> None:
        listed = isinstance(data, list)
        first = data[0] if listed and data else data
        if not np.shape(first) or not np.shape(first)[0]:
            raise ValueError(f"The stream {name!r} is empty, or holds no arrays.")
        spec = {} if declared is None else as_type(declared)
        is_sequence = len(spec["dynamic_axes"]) > 1 if spec else listed
        shape = spec.get("shape", np.shape(first)[1:])
        dtype = spec.get("dtype") or (
            np.float64 if getattr(first, "dtype", None) == np.float64 else np.float32
        )
        stream = StreamInformation(
            name, index, "sparse" if sparse.issparse(first) else "dense", dtype, shape
        )
        self._columns[stream] = column(
            stream, list(data) if is_sequence and not sparse.issparse(data) else data
        )
        if is_sequence:
            self._sequences.add(stream)

    def stream_infos(self) -> list[StreamInformation]:
        return list(self._columns)

    def is_infinite(self) -> bool:
        return self._max_samples == INFINITELY_REPEAT

    def next_minibatch(
        self, num_samples: int, number_of_workers: int = 1, worker_rank: int = 0, device: Any = None
    ) -> Any:
        if self._served >= self._max_samples:
            return {}
        before = int(self._ends[self._cursor - 1]) if self._cursor else 0
        room = min(num_samples, self._max_samples - self._served, self._sweep_size)
        end = max(int(np.searchsorted(self._ends, before + room, "right")), self._cursor + 1)
        rows = np.array_split(np.arange(self._cursor, end), number_of_workers)[worker_rank]
        self._served += int(self._ends[end - 1]) - before
        self._cursor = end % len(self._ends)
        result = {}
        for stream, data in self._columns.items() if len(rows) else ():
            lengths = data.lengths[rows]
            value = Value._of_sequences(data.take(rows, ()), lengths, stream.sample_shape)
            if stream not in self._sequences:
                value = Value(value.data.as_shape((len(rows), *stream.sample_shape)))
            result[stream] = MinibatchData(value, len(rows), lengths.sum(), not self._cursor)
        return result

    def get_checkpoint_state(self) -> dict[str, Any]:
        return {"cursor": self._cursor, "total_num_samples": self._served}

    def restore_from_checkpoint(self, checkpoint: Mapping[str, Any]) -> None:
        self._cursor, self._served = int(checkpoint["cursor"]), int(checkpoint["total_num_samples"])
