"""Reading and writing whole files."""

import os
from collections.abc import Mapping
from typing import Any

from google.protobuf.message import DecodeError

from cntk._format import codec
from cntk._format.schema import DictionaryMessage
from cntk._format.v1 import network
from regrad.io.files import replacing

# A message that protobuf cannot hold is written without its arrays' values, which then follow it.
MESSAGE_LIMIT = 2**31 - 1
_SPLIT = b"ktnc"
_MISTAKES = {
    b"version https://git-lfs": "it is a Git LFS pointer, which `git lfs pull` would replace",
    b"<!DOCTYPE": "it is a web page",
    b"PK\x03\x04": "it is a zip archive",
}


def _pieces(values: Mapping[str, Any]) -> list[bytes | memoryview]:
    message = DictionaryMessage()
    arrays: list[tuple[Any, Any]] = []
    codec.encode_dictionary(values, message, lambda *pair: arrays.append(pair))
    # Filling in an array also lengthens the headers of the messages around it.
    size = message.ByteSize() + sum(codec.stored_size(array) + 128 for array, _ in arrays)
    outside = []
    for array, description in arrays:
        if size < MESSAGE_LIMIT or array.dtype.name == "int16":
            codec.fill(array, description)
        else:
            outside.append(codec.stored_bytes(array))
    data = message.SerializeToString()
    return [_SPLIT, len(data).to_bytes(4, "little"), data, *outside] if outside else [data]


def serialized(values: Mapping[str, Any]) -> bytes:
    return b"".join(_pieces(values))


def write_dictionary(path: Any, values: Mapping[str, Any]) -> None:
    pieces = _pieces(values)
    with replacing(path) as stream:
        stream.writelines(pieces)


def label(source: Any) -> str:
    """How messages refer to a path, a stream or bytes."""
    if isinstance(source, str | os.PathLike):
        return repr(os.fspath(source))
    return repr(source.name) if hasattr(source, "name") else "The data"


def read_bytes(source: Any) -> bytes:
    if isinstance(source, bytes | bytearray | memoryview):
        return bytes(source)
    if hasattr(source, "read") and not isinstance(source, os.PathLike):
        return bytes(source.read())
    if not os.path.isfile(source):
        raise ValueError(f"There is no file {label(source)}. The working folder is {os.getcwd()}.")
    with open(source, "rb") as stream:
        return stream.read()


def read_dictionary(source: Any) -> dict[str, Any]:
    contents = read(source, writable=True)
    if isinstance(contents, network.Network):
        raise ValueError(f"{label(source)} is a version 1 model. Open it with load_model.")
    return contents


def read(source: Any, *, writable: bool) -> dict[str, Any] | network.Network:
    """The contents of a file of either version."""
    data = read_bytes(source)
    try:
        if not data:
            raise ValueError("it is empty")
        if data.startswith(network.MAGIC):
            return network.parse(data)
        for start, cause in _MISTAKES.items():
            if data.startswith(start):
                raise ValueError(cause)
        tail = None
        if data.startswith(_SPLIT):
            end = 8 + int.from_bytes(data[4:8], "little")
            if end > len(data):
                raise ValueError(f"it needs {end} bytes or more, and has {len(data)}")
            data, tail = data[8:end], memoryview(data)[end:]
        message = DictionaryMessage.FromString(data)
        del data
        return codec.Decoder(tail, writable).dictionary(message)
    except DecodeError:
        cause = "it is cut short, nested too deeply, or no protobuf message at all"
        raise damaged(source, cause) from None
    except ValueError as error:
        raise damaged(source, error) from None
    except NotImplementedError as error:
        raise NotImplementedError(f"{label(source)} {error}") from None


def damaged(source: Any, cause: Any) -> ValueError:
    return ValueError(
        f"{label(source)} is damaged, or was not written by CNTK: {cause}. "
        "Copy or download it again, in binary mode."
    )
