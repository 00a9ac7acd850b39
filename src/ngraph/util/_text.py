"""Text files, however an editor has saved them."""

import io
import json
import os
import re
from typing import Any

# Protobuf's own limit, which serves for plain text too.
MOST_BYTES = 2**31 - 1


def contents(path: Any) -> bytes:
    if os.path.getsize(path) > MOST_BYTES:
        raise ValueError(f"{path} is larger than 2 GB, which is the limit. Use a part of it.")
    with open(path, "rb") as file:
        return file.read()


def is_binary(data: bytes) -> bool:
    """Whether it begins with control characters that text does not have."""
    head = data[:1024].decode(json.detect_encoding(data), "ignore")
    return bool(re.search(r"[\0-\x08\x0e-\x19]", head))


def decoded(data: bytes, label: Any) -> str:
    """UTF-8 or UTF-16, with or without a byte order mark. Each line ends in a line feed."""
    try:
        text = data.decode(json.detect_encoding(data))
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise ValueError(f"{label}, line {line}: this is not UTF-8. Save it as UTF-8.") from None
    return text.replace("\r\n", "\n").replace("\r", "\n")


def text_of(path: Any) -> str:
    return decoded(contents(path), path)


def open_text(path: Any, mode: str = "r") -> Any:
    """`open`, for a library that reads the lines itself."""
    if mode != "r":
        return open(path, mode, encoding="utf-8")
    stream = io.StringIO(text_of(path))
    stream.name = os.fspath(path)
    return stream
