"""Text files as editors and spreadsheets save them: UTF-8, UTF-16 or a Windows code page."""

import io
import locale
import os
import sys
from typing import Any

# Protobuf's own limit, which serves for plain text too.
MOST_BYTES = 2**31 - 1
_HEAD = 1 << 20
_UNICODE = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be")
# Windows saves text in the machine's own code page. Western Europe's stands in where there is none.
CODE_PAGE = locale.getencoding() if sys.platform == "win32" else "cp1252"
if CODE_PAGE in ("cp65001", "utf-8"):
    CODE_PAGE = "cp1252"


class NotText(ValueError):
    pass


def encoding_of(data: bytes) -> str | None:
    """The codec for a text, or for the start of one. None stands for binary data."""
    import chardet

    found = chardet.detect(
        data,
        include_encodings=(*_UNICODE, CODE_PAGE),
        no_match_encoding=CODE_PAGE,
        max_bytes=len(data) + 1,
        compat_names=False,
    )["encoding"]
    return "utf-8" if found == "ascii" else found


def _not_text(label: Any) -> NotText:
    return NotText(f"{label} is not text. Check that it is the right file, and save it as UTF-8.")


def decode(data: bytes, label: Any) -> str:
    """The text, without a byte order mark. Each line ends in a line feed."""
    if not (encoding := encoding_of(data)):
        raise _not_text(label)
    try:
        return io.TextIOWrapper(io.BytesIO(data), encoding).read()
    except UnicodeDecodeError as error:
        line = error.object[: error.start].decode(encoding, "replace").count("\n") + 1
        raise NotText(
            f"{label}, line {line}: this is not {encoding} text. Save the file as UTF-8."
        ) from None


def contents(path: Any) -> bytes:
    """The bytes of a file that is to be read whole."""
    if os.path.getsize(path) > MOST_BYTES:
        raise ValueError(f"{path} is larger than 2 GB, which is the limit. Use a part of it.")
    with open(path, "rb") as file:
        return file.read()


def read_text(path: Any) -> str:
    return decode(contents(path), path)


def open_text(path: Any, errors: str = "strict", newline: str | None = None) -> io.TextIOWrapper:
    """`open`, for a file of any size. The first megabyte decides its `encoding`."""
    file = io.BufferedReader(io.FileIO(path), _HEAD)
    if not (encoding := encoding_of(file.peek(_HEAD))):
        file.close()
        raise _not_text(path)
    return io.TextIOWrapper(file, encoding, errors, newline)
