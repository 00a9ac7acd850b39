"""What rewritten code calls, under the name `__regrad__`.

Most hooks only prepare operands and leave the operation to a function in C, so that warnings,
tracebacks and the places of graph nodes name the user's line.
"""

import importlib
import importlib.util
import operator
import sys
from operator import call  # noqa: F401
from typing import Any

from regrad_cli.run import rules
from regrad_cli.run.era import Era
from regrad_cli.run.old.arithmetic import (  # noqa: F401
    compared,
    converted,
    divided,
    divided_in_place,
    indexed,
    promoted,
    remainder,
    update,
)
from regrad_cli.run.old.builtins2 import (  # noqa: F401
    builtin,
    classic,
    formatted,
    print_statement,
)
from regrad_cli.run.views import Views, supplied

add, sub, mul, truediv, floordiv = (
    operator.add,
    operator.sub,
    operator.mul,
    operator.truediv,
    operator.floordiv,
)
mod, pow, lshift, itruediv = operator.mod, operator.pow, operator.lshift, operator.itruediv
eq, ne, lt, le, gt, ge = (
    operator.eq,
    operator.ne,
    operator.lt,
    operator.le,
    operator.gt,
    operator.ge,
)

era = Era()
views = Views(era)


def begin(chosen: Era) -> None:
    global era, views
    era, views = chosen, Views(chosen, running=True)
    if era.neupy == "0.6" or (era.neupy and "neupy" in sys.modules):
        supplied("neupy:use_release")(era.neupy)


def _absolute(name: str, level: int, scope: dict[str, Any]) -> str:
    """A level of -1 is Python 2's: beside the file if it is there, and else absolute."""
    package = scope.get("__package__")
    if level > 0:
        return importlib.util.resolve_name("." * level + name, package)
    beside = f"{package}.{name.partition('.')[0]}"
    if level and package and beside != scope.get("__name__"):
        found = beside in sys.modules or getattr(importlib.util.find_spec(beside), "origin", None)
        return f"{package}.{name}" if found else name
    return name


def module(name: str, level: int, whole: bool) -> Any:
    """`import a.b.c` gives `a`, or for `whole` the last module."""
    full = _absolute(name, level, sys._getframe(1).f_globals)
    found = views.module(full)
    return found if whole or "." not in name else views.module(full.rsplit(".", name.count("."))[0])


def names(origin: str, level: int, *wanted: str) -> list[Any]:
    origin = _absolute(origin, level, sys._getframe(1).f_globals)
    found = views.module(origin)
    return [views.take(found, origin, name) for name in wanted]


def star(origin: str, level: int) -> None:
    scope = sys._getframe(1).f_globals
    origin = _absolute(origin, level, scope)
    scope.update(views.everything(views.module(origin), origin))


def lend(*wanted: str) -> None:
    """Give the caller's module those built-ins of Python 2 that it mentions."""
    scope = sys._getframe(1).f_globals
    for name in wanted:
        scope.setdefault(name, supplied(rules.BUILTINS[name].supply))


def member(owner: Any, name: str) -> Any:
    """`owner.name`, for a name that `rules.MEMBERS` has."""
    for rule in rules.MEMBERS[name]:
        applies = era.has(rule.when) and rule.supply and (rule.changed or not hasattr(owner, name))
        if applies and (found := supplied(rule.supply)(owner, name)) is not NotImplemented:
            return found
    return getattr(owner, name)
