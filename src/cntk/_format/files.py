"""Reading and writing whole files."""

import os
from collections.abc import Mapping
from typing import Any

from google.protobuf.message import DecodeError, EncodeError

from cntk._format import codec
from cntk._format.schema import DictionaryMessage
from regrad.files import replacing

_VERSION_1 = "BCN".encode("utf-16-le")
_OVERSIZED = b"ktnc"


def serialized(values: Mapping[str, Any]) -> bytes:
    message = DictionaryMessage()
    codec.encode_dictionary(values, message)
    try:
        data: bytes = message.SerializeToString()
    except EncodeError:
        data = b""
    if not 0 < len(data) < 2**31:
        raise ValueError("A file cannot hold 2 GiB or more. Save the largest values with np.save.")
    return data


def write_dictionary(path: Any, values: Mapping[str, Any]) -> None:
    data = serialized(values)
    with replacing(path) as stream:
        stream.write(data)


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
    data = read_bytes(source)
    if data.startswith((_VERSION_1, _OVERSIZED)):
        kind = "a version 1 (BrainScript) model" if data[:1] == b"B" else "a model of over 2 GiB"
        raise NotImplementedError(
            f"{label(source)} is {kind}, which is not supported. "
            "Load it in the original CNTK 2.7, and save it, or a part of it, from there."
        )
    try:
        message = DictionaryMessage.FromString(data)
        del data
        return codec.decode_dictionary(message)
    except (DecodeError, ValueError) as error:
        raise damaged(source, error) from None


def damaged(source: Any, cause: Any) -> ValueError:
    return ValueError(
        f"{label(source)} is damaged, or was not written by CNTK: {cause}. "
        "Copy or download it again, in binary mode."
    )
