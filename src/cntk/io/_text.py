"""Text files, however an editor has saved them."""

import codecs
import os
import tempfile
import weakref
from collections.abc import Iterator
from typing import Any

from cntk._format.files import label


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
    """Random access to a file as UTF-8. One in UTF-16 is first converted to a temporary file."""

    def __init__(self, path: Any) -> None:
        self.name, self.path = os.fspath(path), existing(path)
        with open(self.path, "rb") as stream:
            head = stream.read(3)
        self.start = 3 if head == codecs.BOM_UTF8 else 0
        if encoding := _wide_encoding(head):
            handle, converted = tempfile.mkstemp(suffix=".txt")
            weakref.finalize(self, os.remove, converted)
            try:
                with open(self.path, encoding=encoding) as source, open(handle, "wb") as target:
                    while text := source.read(1 << 20):
                        target.write(text.encode())
            except UnicodeError as error:
                raise RuntimeError(f"{self.name} is not a text file: {error}.") from None
            self.path = converted
        self.size = os.path.getsize(self.path)

    def read(self, start: int, end: int) -> bytes:
        with open(self.path, "rb") as stream:
            stream.seek(start)
            return stream.read(end - start)

    def stream(self) -> Iterator[tuple[int, str]]:
        """Every line with its number, in bounded memory, for files whose words are ASCII."""
        with open(self.path, encoding="utf-8-sig", errors="replace") as stream:
            yield from enumerate((line.rstrip("\n") for line in stream), 1)

    def lines(self) -> list[tuple[int, str]]:
        """The lines that are not blank, with their numbers."""
        data = self.read(self.start, self.size)
        try:
            text = data.decode()
        except UnicodeDecodeError:
            text = data.decode("cp1252", "replace")
        rows = text.replace("\r\n", "\n").replace("\r", "\n").split("\n")
        return [(number, line.strip()) for number, line in enumerate(rows, 1) if line.strip()]

    def beside(self, path: str) -> str:
        """A path from the file, where a leading ... stands for the file's own folder."""
        if path.startswith("..."):
            path = os.path.dirname(os.path.abspath(self.name)) + path[3:]
        return path if os.sep == "\\" or os.path.exists(path) else path.replace("\\", "/")
