"""Docstrings that quote parts of other numpydoc docstrings, as `{Parent.name}`."""

import inspect
import re
import textwrap
from collections.abc import Callable, Iterable
from typing import Any

from neupy.utils.misc import AttributeKeyDict

_HEADING = re.compile(r"^(\w[\w ]*)\n-{3,}\n", re.M)
_ENTRY = re.compile(r"^\**(\w+).*(?:\n+ +.*)*", re.M)
_QUOTE = re.compile(r"\{(\w+)\.([\w ]+)\}")


def _quotable(doc: str) -> AttributeKeyDict:
    _, *rest = _HEADING.split(inspect.cleandoc(doc) + "\n")
    found = AttributeKeyDict()
    for heading, text in zip(rest[::2], rest[1::2]):
        found[heading] = text.strip()
        if heading in ("Parameters", "Methods", "Attributes"):
            found.update({entry[1]: entry[0].rstrip() for entry in _ENTRY.finditer(text)})
    return found


def parse_variables_from_docs(instances: Iterable[Any]) -> dict[str, AttributeKeyDict]:
    """The sections and entries of each documented class or function, under its name."""
    return {x.__name__: _quotable(x.__doc__) for x in instances if x.__doc__}


def _filled(doc: str, parents: Iterable[Any]) -> str:
    sources = parse_variables_from_docs(parents)

    def quote(match: re.Match[str]) -> str:
        text = sources.get(match[1], AttributeKeyDict()).get(match[2], match[0])
        line = doc[doc.rfind("\n", 0, match.start()) + 1 : match.start()]
        return textwrap.indent(text, line[: len(line) - len(line.lstrip())]).lstrip()

    return _QUOTE.sub(quote, doc)


class SharedDocs:
    """A subclass may quote its bases, and its undocumented methods take their docstrings."""

    inherit_method_docs = True

    def __init_subclass__(cls, **kwargs: Any) -> None:
        super().__init_subclass__(**kwargs)
        bases = cls.__mro__[1:]
        if cls.__doc__:
            cls.__doc__ = _filled(cls.__doc__, bases)
        for name, method in vars(cls).items():
            if cls.inherit_method_docs and inspect.isfunction(method) and not method.__doc__:
                docs = (getattr(base, name).__doc__ for base in bases if name in vars(base))
                method.__doc__ = next(filter(None, docs), None)


def shared_docs(parent_function: Any) -> Callable[[Any], Any]:
    def decorate(function: Any) -> Any:
        function.__doc__ = _filled(function.__doc__ or "", [parent_function])
        return function

    return decorate
