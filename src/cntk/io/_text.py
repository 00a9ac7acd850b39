"""Lists that are read by the line, and data files that are read by the byte."""

import contextlib
import io
import os
import shutil
import tempfile
import weakref
from collections.abc import Iterator
from typing import Any

from cntk._format.label import label
from regrad.io.text import NotText, open_text, read_text

MAX_DATA_LINE = 64 << 20
MAX_LIST_LINE = 64 << 10
_READ_AT_ONCE = 64 << 20


def if_garbled(path: Any) -> str:
    """A list in another machine's code page, or in the console's, is read without an error."""
    return " If the name comes from a list and looks garbled, save the list as UTF-8." * (
        not str(path).isascii()
    )


def existing(path: Any) -> str:
    if not os.path.isfile(path):
        raise RuntimeError(
            f"There is no file {label(path)}. The working folder is {os.getcwd()}."
            + if_garbled(path)
        )
    return os.path.abspath(path)


@contextlib.contextmanager
def _decoding(path: Any) -> Iterator[None]:
    """CNTK's readers raise RuntimeError for whatever is wrong with a file."""
    existing(path)
    try:
        yield
    except NotText as error:
        raise RuntimeError(str(error)) from None
    except UnicodeError as error:
        raise RuntimeError(f"{path} is not text throughout: {error}. Save it as UTF-8.") from None


def _numbered(stream: Any, path: Any, limit: int) -> Iterator[tuple[int, Any]]:
    number = 0
    while line := stream.readline(limit + 1):
        number += 1
        if len(line) > limit:
            raise RuntimeError(
                f"{path}, line {number}: the line is over {limit:,} characters long. "
                "Check that this is the right file."
            )
        yield number, line


def whole(path: Any) -> str:
    with _decoding(path):
        return read_text(path)


def listed(path: Any) -> Iterator[tuple[str, str]]:
    """The lines of a list that are not blank, each after its place for messages."""
    with _decoding(path):
        # Read at once, a name far down the list has a say in the encoding too.
        small = os.path.getsize(path) < _READ_AT_ONCE
        with io.StringIO(read_text(path)) if small else open_text(path) as stream:
            for number, line in _numbered(stream, path, MAX_LIST_LINE):
                if text := line.strip():
                    yield f"{path}, line {number}", text


def beside(folder: str, path: str) -> str:
    """A path from a list, where a leading ... stands for the list's own folder."""
    if path.startswith("..."):
        path = folder + path[3:]
    return path if os.sep == "\\" or os.path.exists(path) else path.replace("\\", "/")


def _remove(path: str, owner: int) -> None:
    if os.getpid() == owner:  # and not a forked child, whose parent still reads the file
        os.remove(path)


class TextFile:
    """Random access to the bytes of a text, with ASCII as itself and a line feed after each line.

    One in UTF-16, or with bare carriage returns, is first converted to a temporary file.
    """

    def __init__(self, path: Any) -> None:
        self.name, self.path = os.fspath(path), existing(path)
        with _decoding(path), open_text(path, errors="replace") as source:
            source.readline(MAX_DATA_LINE)
            endings = source.newlines if isinstance(source.newlines, tuple) else [source.newlines]
            self.encoding = source.encoding.removesuffix("-sig")
            self.start = 3 * source.encoding.endswith("-sig")
            if self.encoding.startswith("utf-16") or "\r" in endings:
                handle, self.path = tempfile.mkstemp(suffix=".txt")
                weakref.finalize(self, _remove, self.path, os.getpid())
                self.encoding, self.start = "utf-8", 0
                source.seek(0)
                with open(handle, "w", encoding="utf-8", newline="") as target:
                    shutil.copyfileobj(source, target)
        self.size = os.path.getsize(self.path)

    def read(self, start: int, end: int) -> bytes:
        with open(self.path, "rb") as stream:
            stream.seek(start)
            data = stream.read(end - start)
        if len(data) < min(end, self.size) - start:
            raise RuntimeError(f"{self.name} has become shorter since the source was made.")
        return data

    def lines(self) -> Iterator[tuple[int, bytes]]:
        """Every line with its number and its ending."""
        with open(self.path, "rb") as stream:
            stream.seek(self.start)
            yield from _numbered(stream, self.name, MAX_DATA_LINE)
