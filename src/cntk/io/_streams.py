"""Descriptions of streams, and the minibatch of one stream."""

from __future__ import annotations

from typing import Any

from cntk._base.types import DATA_TYPE_CODES, Shape, as_dtype, as_shape, shape_text
from cntk.core import Value
from cntk.tensor import ArrayMixin
from cntk.variables import Record, Variable

INFINITELY_REPEAT = 2**64 - 1
FULL_DATA_SWEEP = 2**64 - 2
DEFAULT_RANDOMIZATION_WINDOW_IN_CHUNKS = 128
DEFAULT_MAX_SEQUENCE_LENGTH = 65535

StreamDefs = Record


def StreamDef(
    field: str | None = None,
    shape: Any = None,
    is_sparse: bool = False,
    transforms: Any = None,
    context: Any = None,
    scp: Any = None,
    mlf: Any = None,
    broadcast: bool | None = None,
    defines_mb_size: bool = False,
    max_sequence_length: int = DEFAULT_MAX_SEQUENCE_LENGTH,
) -> Record:
    """Describe a stream to a deserializer.

    `field` is its name in the file. If it `defines_mb_size`, only its samples count towards the
    size of a minibatch. `transforms` is for images, and `context`, `scp`, `mlf` and `broadcast`
    are for speech files. Sequences over `max_sequence_length` are skipped, though its default
    holds for HTK features alone.
    """
    optional = {
        "dim": shape,
        "transforms": transforms,
        "context": context,
        "scp": scp,
        "mlf": mlf,
        "broadcast": broadcast,
    }
    return Record(
        stream_alias=field,
        is_sparse=is_sparse,
        defines_mb_size=defines_mb_size,
        max_sequence_length=max_sequence_length,
        **{key: value for key, value in optional.items() if value is not None},
    )


class StreamConfiguration:
    """The older way to describe a stream of a text file."""

    def __init__(
        self,
        name: str,
        dim: int,
        is_sparse: bool = False,
        stream_alias: str = "",
        defines_mb_size: bool = False,
    ) -> None:
        self.m_stream_name, self.m_dim, self.m_is_sparse = name, dim, is_sparse
        self.m_stream_alias, self.m_defines_mb_size = stream_alias, defines_mb_size


class StreamInformation:
    """A stream of a source, and the key to its data in a minibatch.

    `storage_format` is "dense" or "sparse", and `shape` is that of one sample.
    """

    def __init__(
        self,
        name: str,
        stream_id: int,
        storage_format: str,
        dtype: Any,
        shape: Any,
        defines_mb_size: bool = False,
    ) -> None:
        if storage_format not in ("dense", "sparse"):
            raise ValueError(f"storage_format is {storage_format!r}. Pass 'dense' or 'sparse'.")
        self.m_name, self.m_id, self.m_defines_mb_size = name, stream_id, defines_mb_size
        self.storage_format, self.dtype = storage_format, as_dtype(dtype)
        self.sample_shape: Shape = as_shape(shape)
        self.m_sample_layout, self.m_is_binary = self.sample_shape, False
        self.m_storage_format = int(storage_format == "sparse")
        self.m_element_type = DATA_TYPE_CODES[self.dtype]

    @property
    def name(self) -> str:
        """The stream's name."""
        return self.m_name

    def _key(self) -> tuple[Any, ...]:
        return self.m_id, self.m_name, self.storage_format, self.sample_shape

    def __eq__(self, other: object) -> bool:
        return isinstance(other, StreamInformation) and self._key() == other._key()

    def __hash__(self) -> int:
        return hash(self.m_id)

    def as_string(self) -> str:
        """The name and the shape."""
        return f"{self.m_name}({shape_text(self.sample_shape)})"

    __repr__ = as_string


class MinibatchData(ArrayMixin):
    """One stream's part of a minibatch."""

    def __init__(self, value: Value, num_sequences: int, num_samples: int, sweep_end: bool) -> None:
        self._value, self.sweep_end = value, bool(sweep_end)
        self.number_of_sequences, self.number_of_samples = int(num_sequences), int(num_samples)

    @property
    def data(self) -> Value:
        """The data, of shape (sequences, steps, ...)."""
        return self._value

    @property
    def num_sequences(self) -> int:
        """The number of sequences."""
        return self.number_of_sequences

    @property
    def num_samples(self) -> int:
        """The number of steps in all sequences together."""
        return self.number_of_samples

    @property
    def end_of_sweep(self) -> bool:
        """Whether a pass over the data ended in this minibatch."""
        return self.sweep_end

    @property
    def shape(self) -> Shape:
        """The shape of the padded data."""
        return self._value.shape

    @property
    def is_sparse(self) -> bool:
        """Whether the data is sparse."""
        return self._value.is_sparse

    @property
    def mask(self) -> Any:
        """For each step: 2 where a sequence starts, 1 for other data and 0 for padding."""
        return self._value.mask

    def as_sequences(self, variable: Variable | None = None) -> list[Any]:
        """One array for each sequence, or one CSR matrix if the data is sparse."""
        return self._value.as_sequences(variable)

    def __len__(self) -> int:
        return self.number_of_sequences

    def as_string(self) -> str:
        """The data's shape, and the counts."""
        counts = f"samples={self.num_samples}, seqs={self.num_sequences}"
        return f"MinibatchData(data={self._value}, {counts})"

    __repr__ = as_string


class HasStreams:
    """Looking up the streams of a source."""

    infinitely_repeat, full_data_sweep = INFINITELY_REPEAT, FULL_DATA_SWEEP
    default_randomization_window_in_chunks = DEFAULT_RANDOMIZATION_WINDOW_IN_CHUNKS

    def stream_infos(self) -> Any:
        """A `StreamInformation` for each stream."""
        raise NotImplementedError(f"{type(self).__name__} must define stream_infos().")

    def stream_info(self, name: str) -> StreamInformation:
        """The stream with this name."""
        found = {x.name: x for x in self.stream_infos()}
        if name not in found:
            raise ValueError(f"There is no stream {name!r}. The streams are {list(found)}.")
        result: StreamInformation = found[name]
        return result

    def __getitem__(self, name: str) -> StreamInformation:
        return self.stream_info(name)

    def __getattr__(self, name: str) -> Any:
        # Not a property, since users' sources may set an attribute of this name.
        if name == "streams":
            return Record(**{x.name: x for x in self.stream_infos()})
        raise AttributeError(f"{type(self).__name__} has no attribute {name!r}.")
