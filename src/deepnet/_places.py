"""Where in its file each field of a message stands, for errors that name the line."""

from __future__ import annotations

import difflib
import re
import sys
import warnings
from dataclasses import dataclass, field
from typing import Any

from google.protobuf import text_format

_TOKEN = re.compile(r"""#.*|"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|[{}<>\[\]:]|[^\s#"'{}<>\[\]:,;]+""")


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
        return Place(self.file, self.line, name, self, " to ".join(titles))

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
        return ": ".join(filter(None, [start, self._path(), problem]))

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
    known = list(known)
    if close := difflib.get_close_matches(wrong, known, 1):
        return f'Did you mean "{close[0]}"?'
    return f"The choices are: {', '.join(known)}." if known else "There are none."


def _outline(text: str, file: str, end: tuple[int, int] | None = None) -> tuple[Place, Place]:
    """The places of a text up to a line and column: the whole, and the last one begun."""
    root = inside = last = Place(file)
    wants_value = listing = False
    for number, line in enumerate(text.split("\n"), 1):
        for match in _TOKEN.finditer(line):
            token = match.group()
            if end and (number, match.start() + 1) > end:
                return root, last
            if token in "{<":
                if listing and last.children:
                    last = Place(file, number, last.name, inside)
                    inside.children.append(last)
                inside, wants_value, listing = last, False, False
            elif token in "}>":
                inside, last = inside.parent or root, inside
            elif token in "[]":
                listing = wants_value = token == "["
            elif token == ":":
                wants_value = True
            elif token[0] in "\"'" or (wants_value and token[0] != "#"):
                last.value, wants_value = last.value + token.strip("\"'"), listing
            elif token[0] != "#":
                last = Place(file, number, token, inside)
                inside.children.append(last)
    return root, last


def _advice(place: Place, descriptor: Any) -> str:
    names: list[str] = []
    while place.parent:
        names, place = [place.name, *names], place.parent
    member = None
    for name in names:
        if descriptor is None:
            return ""
        if name not in descriptor.fields_by_name:
            return choices(name, descriptor.fields_by_name)
        member = descriptor.fields_by_name[name]
        descriptor = member.message_type
    if member is not None and member.enum_type:
        return f"The choices are: {', '.join(member.enum_type.values_by_name)}."
    return ""


# Messages take no attributes and no weak references, so their places are kept here.
_origins: dict[int, tuple[Any, Place]] = {}


def remember(message: Any, place: Place) -> None:
    # The two references are the entry's and the argument's: nobody else has that message.
    for key in [key for key, entry in _origins.items() if sys.getrefcount(entry[0]) <= 2]:
        del _origins[key]
    _origins[id(message)] = message, place


def origin(message: Any) -> Place:
    """The place of a message that was read from a file, or else one without a file."""
    if id(message) in _origins:
        return _origins[id(message)][1]
    return Place(f"the {message.DESCRIPTOR.name.lower()}")


def parse(text: str, message: Any, file: str) -> None:
    """Fill a message from protobuf text. Of two values for one field, the later holds."""
    try:
        text_format.Merge(text, message)
    except text_format.ParseError as error:
        line = error.GetLine() or text.rstrip().count("\n") + 1
        place = _outline(text, file, (line, error.GetColumn() or len(text)))[1]
        problem = re.sub(r"^\d+(:\d+)? : ('.*?': )?", "", str(error)).rstrip(".")
        place.line = line
        advice = _advice(place, message.DESCRIPTOR)
        raise place.error(f"{problem}. {advice}".strip()) from None
    remember(message, _outline(text, file)[0])
