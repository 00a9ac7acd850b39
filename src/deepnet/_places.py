"""Where in its file each field of a message stands, for errors that name the line."""

from __future__ import annotations

import difflib
import warnings
from dataclasses import dataclass, field
from typing import Any


@dataclass
class Place:
    """A field or a whole message. One that the file leaves out has the line of its parent."""

    file: str
    line: int = 0
    name: str = ""
    parent: Place | None = None
    value: str = ""
    children: list[Place] = field(default_factory=list)

    def all(self, name: str) -> list[Place]:
        return [child for child in self.children if child.name == name]

    def at(self, path: str, index: int = -1) -> Place:
        """The field at a dotted path. `index` picks among the repeats of its last part."""
        name, _, rest = path.partition(".")
        found, index_here = self.all(name), -1 if rest else index
        known = bool(found) and index_here < len(found)
        child = found[index_here] if known else Place(self.file, self.line, name, self)
        return child.at(rest, index) if rest else child

    def named(self, name: str, *titles: str) -> Place:
        """The layer, parameter or data with this name, or the edge between these layers."""
        for child in self.all(name):
            if sorted(child._titles()) == sorted(titles):
                return child
        return Place(self.file, self.line, name, self, " to ".join(map(str, titles)))

    def setting(self, name: str) -> Place:
        """A hyperparameter of this layer or edge, which it may have inherited."""
        if self.parent and not self.at("hyperparams").all(name):
            inherited = self.parent.at("hyperparams")
            if inherited.all(name):
                return inherited.at(name)
        return self.at(f"hyperparams.{name}")

    def _titles(self) -> list[str]:
        return [x.value for key in ("name", "node1", "node2") for x in self.all(key)]

    def _path(self) -> str:
        if self.parent is None:
            return ""
        part = self.name in ("layer", "edge", "param", "data")
        title = " to ".join(self._titles()) or self.value if part else ""
        own = f'{self.name} "{title}"' if title else self.name
        return " > ".join(filter(None, [self.parent._path(), own]))

    def describe(self, problem: str) -> str:
        start = f"{self.file}:{self.line}" if self.line else self.file
        text = ": ".join(filter(None, [start, self._path(), problem]))
        # A file's control characters must not reach the terminal.
        return "".join(x if x.isprintable() else repr(x)[1:-1] for x in text)

    def error(self, problem: str) -> ValueError:
        return ValueError(self.describe(problem))

    def require(self, condition: object, problem: str) -> None:
        if not condition:
            raise self.error(problem)

    def warn(self, problem: str) -> None:
        warnings.warn_explicit(self.describe(problem), UserWarning, "deepnet", 0, registry=_warned)


_warned: dict[Any, Any] = {}


def choices(wrong: str, known: Any) -> str:
    """A sentence that leads from a wrong name to the right ones."""
    known = list(map(str, known))
    if close := difflib.get_close_matches(str(wrong), known, 1):
        return f'Did you mean "{close[0]}"?'
    return f"The choices are: {', '.join(known)}." if known else "There are none."


# Messages take no attributes and no weak references, so their places are kept here. A model may be
# large, and is not held: its name guards against another one that comes to have its address.
_MOST_ORIGINS = 256
_origins: dict[tuple[int, str, str], tuple[Place, Any]] = {}


def _key(message: Any) -> tuple[int, str, str]:
    return id(message), message.DESCRIPTOR.name, getattr(message, "name", "")


def remember(message: Any, place: Place) -> None:
    _origins.pop(_key(message), None)
    _origins[_key(message)] = place, None if _key(message)[2] else message
    if len(_origins) > _MOST_ORIGINS:
        del _origins[next(iter(_origins))]


def origin(message: Any) -> Place:
    """The place of a message that was read from a file, or else one without a file."""
    found = _origins.get(_key(message))
    return found[0] if found else Place(f"the {message.DESCRIPTOR.name.lower()}")


def handed_over(message: Any) -> Place:
    """The place of a layer or an edge, for the one object that is made from it."""
    place = origin(message)
    _origins.pop(_key(message), None)
    return place
