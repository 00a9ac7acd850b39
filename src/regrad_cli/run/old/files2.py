"""Python 2's files, whose text and bytes were one thing.

The program gets text, in which a byte that is no character is a lone surrogate. That is lossless,
so `as_bytes` gives back what was in the file.
"""

import io
import sys
from collections.abc import Iterable
from typing import Any

__all__ = ["StringIO"]


def as_bytes(data: Any) -> Any:
    return data.encode("utf-8", "surrogateescape") if isinstance(data, str) else data


def as_text(data: bytes, encoding: str = "ascii") -> str:
    return data.decode(encoding, "surrogateescape")


def binary(file: Any) -> Any:
    """The stream under a file, for libraries that read bytes."""
    return file.stream if isinstance(file, File) else file


class File:
    def __init__(self, name: Any, mode: str = "r", buffering: int = -1, **newer: Any) -> None:
        if newer:
            raise TypeError(f"Python 2's open() has no {next(iter(newer))}. Use io.open.")
        plain = "".join(x for x in mode if x in "rwa+") or "r"
        self._wrap(open(name, f"{plain}b", -1 if buffering == 1 else buffering), mode)  # noqa: SIM115
        self._flushes = buffering == 1

    def _wrap(self, stream: Any, mode: str) -> None:
        self.stream, self.mode, self.softspace, self._flushes = stream, mode, False, False
        # In text mode, Python 2 on Windows translated the ends of lines.
        self._translates = "U" in mode or ("b" not in mode and sys.platform == "win32")

    def _given(self, data: bytes, counted: bool = False) -> Any:
        """Installed libraries get what Python 3 would give them."""
        if "b" in self.mode and "__regrad__" not in sys._getframe(2).f_globals:
            return data
        if self._translates:
            data = data.replace(b"\r\n", b"\n")
        return as_text(data, "ascii" if counted else "utf-8")

    def read(self, size: int = -1) -> Any:
        return self._given(self.stream.read(size), counted=size >= 0 or "b" in self.mode)

    def readline(self, size: int = -1) -> Any:
        return self._given(self.stream.readline(size))

    def readlines(self, hint: int = -1) -> list[Any]:
        return [*map(self._given, self.stream.readlines(hint))]

    def __next__(self) -> Any:
        return self._given(next(self.stream))

    def write(self, data: Any) -> None:
        self.softspace = False
        self.stream.write(as_bytes(data))
        if self._flushes:
            self.stream.flush()

    def writelines(self, lines: Iterable[Any]) -> None:
        for line in lines:
            self.write(line)

    def __iter__(self) -> "File":
        return self

    def __enter__(self) -> "File":
        return self

    def __exit__(self, *_: Any) -> None:
        self.stream.close()

    def __getattr__(self, name: str) -> Any:
        if name == "stream":
            raise AttributeError(name)
        return getattr(self.stream, name)


class StringIO(File):
    def __init__(self, buf: Any = "") -> None:
        self._wrap(io.BytesIO(as_bytes(buf)), "rb+")

    def getvalue(self) -> Any:
        return self._given(self.stream.getvalue())


class Zipped(File):
    def __init__(self, filename: Any, mode: str = "rb", compresslevel: int = 9) -> None:
        import gzip

        self._wrap(gzip.GzipFile(filename, f"{mode[0]}b", compresslevel), f"{mode[0]}b")

    def __del__(self) -> None:
        """Programs leave closing to this. From Python 3.12, gzip's own comes too late."""
        if vars(self).get("mode", "rb") != "rb":
            self.stream.close()
