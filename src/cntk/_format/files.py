"""Reading and writing whole files."""

import os
import re
from collections.abc import Mapping
from typing import Any

from google.protobuf.message import DecodeError

from cntk._format import cntk_pb2, codec
from cntk._format.label import label
from cntk._format.v1 import network
from regrad.io import text
from regrad.io.files import replacing

# A message that protobuf cannot hold is written without its arrays' values, which then follow it.
MESSAGE_LIMIT = 2**31 - 1
_SPLIT = b"ktnc"
_STARTS = b"\x08\x01", b"\x08\x02", _SPLIT, network.MAGIC  # a dictionary has either version
_MODEL_KEYS = {"version", "type", "root", "uid", "name", "inputs", "primitive_functions", "state"}
_LEARNERS = "a trainer's state. The model lies beside it, under the same name without .ckp"
# What people take for a model, by its first bytes and then by its text.
_OTHER_FILES = {
    rb"version https://git-lfs": "a Git LFS pointer. Get the file with `git lfs pull`",
    rb"PK\x03\x04": "a zip archive, as .npz and PyTorch files also are. Unpack any model in it",
    rb"\x1f\x8b|BZh|\xfd7zXZ|7z\xbc\xaf|(?s:.{257})ustar": "an archive. Unpack it",
    rb"\x89HDF": "an HDF5 file, as Keras and NeuPy write. Open it with the library that wrote it",
    rb"\x80[\x02-\x05]": "a Python pickle. Open it with the library that wrote it",
    rb"\x93NUMPY": "a NumPy array. Name the model's file",
    rb"\x89PNG|\xff\xd8\xff": "an image. Name the model's file",
    rb"nib_ktnc": "data in CNTK's binary format. Read it with CBFDeserializer",
    rb"B\0(V\0e\0r\0s\0i\0o\0n|C\0K\0P)\0": _LEARNERS,
    rb"\x08[\x03-\x1f][\x12\x1a\x22\x28\x32\x3a]": "ONNX. Load it with format=ModelFormat.ONNX",
}
_OTHER_TEXTS = {
    r"(?i)\A\s*<(!doctype|html)": "a web page. Download the file that it links to",
    r"(?m)\A(\d+[ \t]+)?\|\S": "data in CNTK's text format. Read it with CTFDeserializer",
    r"NetworkBuilder|(?m:^[ \t]*(command|modelPath|deviceId|ndlMacros)[ \t]*=)": (
        "a BrainScript or NDL configuration, which regrad does not run. Load the model that CNTK "
        "trained from it: its modelPath names the file"
    ),
    r"": "text. Name the model's own file",
}


def _pieces(values: Mapping[str, Any]) -> list[bytes | memoryview]:
    message = cntk_pb2.Dictionary()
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
    contents = _parsed(source, writable=True)
    if isinstance(contents, network.Network):
        raise ValueError(f"{label(source)} is a version 1 model. Open it with load_model.")
    return contents


def read(source: Any, *, writable: bool) -> dict[str, Any] | network.Network:
    """The contents of a model file of either version."""
    contents = _parsed(source, writable)
    if isinstance(contents, dict) and contents and _MODEL_KEYS.isdisjoint(contents):
        kind = _LEARNERS if "Learners" in contents else "a saved dictionary. Name the model's file"
        raise _other_kind(source, kind)
    return contents


def _other_kind(source: Any, kind: str) -> ValueError:
    return ValueError(f"{label(source)} is not a CNTK model, but {kind}.")


def _kind_of(head: bytes) -> str | None:
    kinds = [kind for start, kind in _OTHER_FILES.items() if re.match(start, head)]
    if not kinds and (encoding := text.encoding_of(head)):
        words = head.decode(encoding, "replace")
        kinds = [kind for pattern, kind in _OTHER_TEXTS.items() if re.search(pattern, words)]
    return kinds[0] if kinds else None


def _parsed(source: Any, writable: bool) -> dict[str, Any] | network.Network:
    data = read_bytes(source)
    ours = any(data[: len(start)] == start[: len(data)] for start in _STARTS)
    if not ours and (kind := _kind_of(data[: 1 << 16])):
        raise _other_kind(source, kind)
    try:
        if not data:
            raise ValueError("it is empty")
        if data.startswith(network.MAGIC):
            return network.parse(data)
        tail = None
        if data.startswith(_SPLIT):
            end = 8 + int.from_bytes(data[4:8], "little")
            if end > len(data):
                raise ValueError(f"it needs {end} bytes or more, and has {len(data)}")
            data, tail = data[8:end], memoryview(data)[end:]
        message = cntk_pb2.Dictionary.FromString(data)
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
