"""Where a node came from: the line of the user's program, and the layers around it."""

import itertools
import linecache
import os
import sys
from contextlib import AbstractContextManager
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


class Layer(NamedTuple):
    """One use of a layer. `use` tells it from others of the same kind and name."""

    kind: str
    name: str = ""
    use: int = 0

    def __str__(self) -> str:
        return f"{self.kind}({self.name!r})" if self.name else self.kind


Scope = tuple[Layer, ...]  # the outermost comes first

_uses = itertools.count(1)
_scope: ContextVar[Scope] = ContextVar("scope", default=())
current_scope = _scope.get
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


def new_layer(kind: str, name: str = "") -> Layer:
    return Layer(kind, name, next(_uses))


class blame:
    """Attribute new nodes to an earlier line and scope, as a front end's translation does."""

    def __init__(self, source: Source | None, scope: Scope | None = None) -> None:
        self._source, self._scope = source, scope

    def __enter__(self) -> None:
        scope = _scope.get() if self._scope is None else self._scope
        self._before = _blamed.set(self._source), _scope.set(scope)

    def __exit__(self, *_: object) -> None:
        _blamed.reset(self._before[0])
        _scope.reset(self._before[1])


def inside(kind: str, name: str = "") -> AbstractContextManager[None]:
    """Attribute new nodes to one more layer, within the current ones."""
    return blame(_blamed.get(), (*_scope.get(), new_layer(kind, name)))
