"""TensorFlow's checkpoints, of version 1 and 2. Both keep their entries in a LevelDB table."""

import io
import os
import struct
from collections.abc import Collection, Iterator

import numpy as np
from google.protobuf.message import DecodeError

from ngraph.frontends.tensorflow.tf_importer import tensorflow_pb2
from ngraph.frontends.tensorflow.tf_importer._tensors import array, lengths, numpy_type

_MAGIC, _FOOTER = struct.pack("<Q", 0xDB4775248B80FB57), 48


def _varint(stream: io.BytesIO) -> int:
    number = 0
    for shift in range(0, 63, 7):
        (byte,) = stream.read(1)
        number |= (byte & 0x7F) << shift
        if byte < 0x80:
            return number
    raise ValueError("a number has no end")


def _block(data: bytes, handle: io.BytesIO) -> Iterator[tuple[bytes, bytes]]:
    start = _varint(handle)
    stop = start + _varint(handle)
    if data[stop]:
        raise ValueError("a block is compressed")
    (restarts,) = struct.unpack_from("<I", data, stop - 4)
    entries, key = data[start : stop - 4 * (restarts + 1)], b""
    stream = io.BytesIO(entries)
    while stream.tell() < len(entries):
        shared, fresh, size = (_varint(stream) for _ in range(3))
        key = key[:shared] + stream.read(fresh)
        yield key, stream.read(size)


def _table(path: str) -> dict[bytes, bytes]:
    with open(path, "rb") as file:
        data = file.read()
    if not data.endswith(_MAGIC):
        raise ValueError("it does not end as a table does")
    footer = io.BytesIO(data[-_FOOTER:])
    _varint(footer), _varint(footer)  # where the metadata is
    return dict(x for _, handle in _block(data, footer) for x in _block(data, io.BytesIO(handle)))


def _bundle(prefix: str, names: Collection[str]) -> dict[str, np.ndarray]:
    table = _table(f"{prefix}.index")
    header, found = tensorflow_pb2.BundleHeader.FromString(table[b""]), {}
    for name in (name for name in names if name.encode() in table):
        entry = tensorflow_pb2.BundleEntry.FromString(table[name.encode()])
        if entry.slices or header.big_endian:
            raise ValueError(f"{name} is saved in several slices, or big-endian")
        with open(f"{prefix}.data-{entry.shard_id:05}-of-{header.num_shards:05}", "rb") as file:
            if not 0 <= entry.offset <= entry.offset + entry.size <= file.seek(0, os.SEEK_END):
                raise ValueError(f"{name} lies outside {file.name}")
            file.seek(entry.offset)
            values = np.frombuffer(file.read(entry.size), numpy_type(entry.dtype))
        found[name] = values.reshape(lengths(entry.shape))
    return found


def _slices(path: str, names: Collection[str]) -> dict[str, np.ndarray]:
    index, *parts = (tensorflow_pb2.SavedSlices.FromString(x) for x in _table(path).values())
    infos, found = {info.name: info for info in index.meta.tensor}, {}
    for part in (x.data for x in parts if x.data.name in names):
        if part.name in found:
            raise ValueError(f"{part.name} is saved in several slices")
        part.data.dtype = infos[part.name].type
        part.data.tensor_shape.CopyFrom(infos[part.name].shape)
        found[part.name] = array(part.data)
    return found


def read_checkpoint(path: str, names: Collection[str]) -> dict[str, np.ndarray]:
    """The arrays of these names. `path` is what TensorFlow's Saver.save returned."""
    try:
        found = (_bundle if os.path.exists(f"{path}.index") else _slices)(path, names)
    except (ValueError, LookupError, NotImplementedError, struct.error, DecodeError) as error:
        raise ValueError(
            f"The checkpoint {path} cannot be read: {error}. Copy all its files again."
        ) from None
    if missing := [name for name in names if name not in found]:
        raise ValueError(
            f"The checkpoint {path} lacks {', '.join(missing)}. Use one saved from this graph."
        )
    return found
