"""Where the inputs of a network get their data."""

from __future__ import annotations

import itertools
import math
import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from cntk import io

_Feeds = dict[Any, Any]


def UCIFastReader(*arguments: Any, **keywords: Any) -> Any:
    """No context of CNTK 1.5 could read from it."""
    raise NotImplementedError(
        "Tables are not read. Load the file with numpy.loadtxt, and use input_numpy."
    )


@dataclass
class CNTKTextFormatReader:
    """A file in CNTK's text format. `chunk_size_in_bytes` and `keepDataInMemory` are hints."""

    filename: Any
    randomize: bool | None = True
    skip_sequence_ids: bool = False
    max_errors: int = 0
    trace_level: int = 1
    chunk_size_in_bytes: int = 32 * 2**20
    randomizationWindow: int | None = None
    keepDataInMemory: bool = False
    frameMode: bool = False

    def map(self, node_or_name: Any, **kw: Any) -> InputMap:
        """Start a map from inputs to this file's streams."""
        return InputMap(self).map(node_or_name, **kw)

    def _source(
        self, streams: dict[str, Any], endless: bool, seed: int | None
    ) -> io.MinibatchSource:
        text = io.CTFDeserializer(self.filename, io.StreamDefs(**streams))
        text["skipSequenceIds"] = bool(self.skip_sequence_ids)
        return io.MinibatchSource(
            text,
            max_sweeps=io.INFINITELY_REPEAT if endless else 1,
            randomization_seed=seed or 0,
            randomization_window_in_samples=self.randomizationWindow or 0,
            trace_level=io.TraceLevel(self.trace_level),
            frame_mode=self.frameMode,
            randomize=seed is not None and bool(self.randomize),
            max_errors=self.max_errors,
        )


class InputMap:
    """Which stream of a reader feeds which input."""

    def __init__(self, reader: CNTKTextFormatReader | None = None) -> None:
        self.reader = reader
        self.node_map: dict[Any, tuple[str | None, int | None, bool]] = {}

    def map(
        self, node_or_name: Any, alias: str | None = None, dim: Any = None, format: str = "dense"
    ) -> InputMap:
        """Feed an input from the stream `alias`, or else from that of its name."""
        if format.lower() not in ("dense", "sparse"):
            raise ValueError(f'The format is "dense" or "sparse", not {format!r}.')
        self.node_map[node_or_name] = alias, dim, format.lower() == "sparse"
        return self


@dataclass
class LazyInputReader:
    """The data of `input_numpy`. `batch` may be replaced between actions."""

    batch: Any
    node: Any
    input_alias: str | None = None
    dynamic_axis: Any = ""

    def _sequences(self, dtype: Any) -> list[Any]:
        arrays = [np.asarray(item, dtype) for item in self.batch]
        for array in arrays:
            if array.shape[bool(self.dynamic_axis) :] != self.node.shape:
                raise ValueError(
                    f"The input {self.node.name!r} has samples of shape {self.node.shape}, "
                    f"and its batch holds an array of shape {array.shape}."
                )
        return [array.reshape(-1, math.prod(self.node.shape)) for array in arrays]


@dataclass
class LazySparseInputReader:
    """The data of `sparse_input_numpy`."""

    indices: Any
    values: Any
    shape: Any
    node: Any
    input_alias: str | None = None
    dynamic_axis: Any = ""

    def _sequences(self, dtype: Any) -> list[Any]:
        from scipy.sparse import csr_matrix

        shape = 1, math.prod(self.node.shape)
        return [
            csr_matrix((values, ([0] * len(places), places)), shape, dtype)
            for places, values in zip(self.indices, self.values, strict=True)
        ]


class _FromFile:
    def __init__(self, inputs: Sequence[Any], input_map: InputMap, training: bool) -> None:
        mapped = {getattr(key, "name", key): x for key, x in input_map.node_map.items()}
        self._streams = {}
        for x in inputs:
            if x.name not in mapped:
                raise ValueError(f"Nothing feeds the input {x.name!r}. Add it to the input_map.")
            alias, dim, sparse = mapped[x.name]
            if dim is not None and dim != x.shape[0]:
                raise ValueError(f"The input {x.name!r} takes {x.shape[0]} values, not {dim}.")
            self._streams[x.name] = io.StreamDef(alias or x.name, x.shape[0], sparse)
        assert input_map.reader
        self._inputs, self._reader, self._training = inputs, input_map.reader, training
        self._seeds = itertools.count()

    def start(self, endless: bool) -> None:
        seed = next(self._seeds) if self._training else None
        self._source = self._reader._source(self._streams, endless, seed)

    def take(self, size: int) -> tuple[_Feeds, int]:
        feeds = self._source.next_minibatch(size, {x: self._source[x.name] for x in self._inputs})
        return feeds, max((data.num_samples for data in feeds.values()), default=0)


class _FromArrays:
    def __init__(self, inputs: Sequence[Any], readers: dict[str, Any]) -> None:
        for x in inputs:
            if not readers.get(x.name):
                raise ValueError(f"Nothing feeds the input {x.name!r}. Pass an input_map.")
        self._data = {x: readers[x.name]._sequences(x.dtype) for x in inputs}
        counts = {x.name: len(sequences) for x, sequences in self._data.items()}
        if len(set(counts.values())) != 1 or 0 in counts.values():
            raise ValueError(f"The inputs need equally many sequences, and have {counts}.")
        lengths = [[item.shape[0] for item in items] for items in self._data.values()]
        self._starts = np.cumsum([0, *np.max(lengths, axis=0)])

    def start(self, endless: bool) -> None:
        self._next, self._endless = 0, endless

    def take(self, size: int) -> tuple[_Feeds, int]:
        starts, count = self._starts, len(self._starts) - 1
        first = self._next % count if self._endless else self._next
        if first == count:
            return {}, 0
        fitting = int(np.searchsorted(starts, starts[first] + size, "right")) - 1
        end = self._next = max(fitting, first + 1)
        feeds = {x: sequences[first:end] for x, sequences in self._data.items()}
        return feeds, int(starts[end] - starts[first])


class Data:
    """Minibatches for some variables: from the map's file, or else from the nodes' own arrays."""

    def __init__(
        self, inputs: Sequence[Any], input_map: Any, nodes: Sequence[Any], training: bool = False
    ) -> None:
        self._from: _FromFile | _FromArrays
        if input_map is not None and input_map.reader is not None:
            self._from = _FromFile(inputs, input_map, training)
        else:
            self._from = _FromArrays(inputs, {node.name: node.reader for node in nodes})
        self._started = False

    def epoch(self, minibatch_size: int, epoch_size: int = 0) -> Iterator[_Feeds]:
        """The next `epoch_size` samples, or for 0 one sweep."""
        if not (epoch_size and self._started):
            self._from.start(endless=bool(epoch_size))
        self._started, left = True, epoch_size or sys.maxsize
        while left > 0:
            feeds, samples = self._from.take(min(minibatch_size, left))
            if not feeds:
                return
            yield feeds
            left -= samples
