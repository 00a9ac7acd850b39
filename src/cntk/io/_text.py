"""Text files, however an editor has saved them."""

import codecs
import os
import tempfile
import weakref
from collections.abc import Iterator
from typing import Any

from cntk._format.files import label

MAX_DATA_LINE = 64 << 20
MAX_LIST_LINE = 64 << 10


def existing(path: Any) -> str:
    if not os.path.isfile(path):
        raise RuntimeError(f"There is no file {label(path)}. The working folder is {os.getcwd()}.")
    return os.path.abspath(path)


def _wide_encoding(head: bytes) -> str | None:
    if head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return "utf-16"
    return {(False, True): "utf-16-le", (True, False): "utf-16-be"}.get(
        (head[:1] == b"\0", head[1:2] == b"\0")
    )


class TextFile:
    """Random access to a file as UTF-8, with lines that end in a line feed.

    One in UTF-16, or with bare carriage returns, is first converted to a temporary file.
    """

    def __init__(self, path: Any) -> None:
        self.name, self.path = os.fspath(path), existing(path)
        with open(self.path, "rb") as stream:
            head = stream.read(1 << 20)
        self.start = 3 if head.startswith(codecs.BOM_UTF8) else 0
        if encoding := _wide_encoding(head):
            self._convert(encoding, "utf-8")
        elif b"\r" in head[:-1] and b"\n" not in head:
            self._convert("latin-1", "latin-1")
        self.size = os.path.getsize(self.path)

    def _convert(self, old: str, new: str) -> None:
        handle, converted = tempfile.mkstemp(suffix=".txt")
        weakref.finalize(self, os.remove, converted)
        try:
            with open(handle, "wb") as target, open(self.path, encoding=old) as source:
                while text := source.read(1 << 20):
                    target.write(text.encode(new))
        except UnicodeError as error:
            raise RuntimeError(f"{self.name} is not a text file: {error}.") from None
        self.path = converted

    def read(self, start: int, end: int) -> bytes:
        with open(self.path, "rb") as stream:
            stream.seek(start)
            return stream.read(end - start)

    def raw_lines(self, limit: int) -> Iterator[tuple[int, bytes]]:
        """Every line with its number and its ending. One of over `limit` bytes is refused."""
        with open(self.path, "rb") as stream:
            stream.seek(self.start)
            for number, line in enumerate(iter(lambda: stream.readline(limit + 1), b""), 1):
                if len(line) > limit:
                    raise RuntimeError(
                        f"{self.name}, line {number}: the line is over {limit:,} bytes long. "
                        "Check that this is the right file."
                    )
                yield number, line

    def stream(self) -> Iterator[tuple[int, str]]:
        """Every line with its number, for files whose words are ASCII."""
        for number, line in self.raw_lines(MAX_DATA_LINE):
            yield number, line.rstrip(b"\r\n").decode(errors="replace")

    def lines(self) -> Iterator[tuple[int, str]]:
        """The lines of a list that are not blank, with their numbers."""
        for number, line in self.raw_lines(MAX_LIST_LINE):
            try:
                text = line.decode().strip()
            except UnicodeDecodeError:
                text = line.decode("cp1252", "replace").strip()
            if text:
                yield number, text

    def beside(self, path: str) -> str:
        """A path from the file, where a leading ... stands for the file's own folder."""
        if path.startswith("..."):
            path = os.path.dirname(os.path.abspath(self.name)) + path[3:]
        return path if os.sep == "\\" or os.path.exists(path) else path.replace("\\", "/")
