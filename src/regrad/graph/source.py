"""The line of the user's program that made a node."""

import linecache
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path
from types import FrameType
from typing import NamedTuple


class Source(NamedTuple):
    file: str
    line: int

    def __str__(self) -> str:
        return f"{os.path.basename(self.file)}:{self.line}"

    @property
    def text(self) -> str:
        return linecache.getline(self.file, self.line).strip()


_hidden: tuple[str, ...] = (str(Path(__file__).parents[1]) + os.sep,)
_blamed: ContextVar[Source | None] = ContextVar("blamed", default=None)


def hide_frames_under(folder: str | Path) -> None:
    """Count a front end's files as library code."""
    global _hidden
    _hidden += (str(folder) + os.sep,)


def user_line(skip: int = 1) -> Source | None:
    """The blamed line, or else the innermost caller outside the library, `skip` frames up."""
    if blamed := _blamed.get():
        return blamed
    frame: FrameType | None = sys._getframe(skip)
    while frame is not None and frame.f_code.co_filename.startswith(_hidden):
        frame = frame.f_back
    return None if frame is None else Source(frame.f_code.co_filename, frame.f_lineno)


@contextmanager
def blame(source: Source | None) -> Iterator[None]:
    """Attribute new nodes to an earlier line, as when a front end translates its own graph."""
    token = _blamed.set(source)
    try:
        yield
    finally:
        _blamed.reset(token)
