"""What becomes of a dotted name under plain Python, and under `regrad run`."""

import contextlib
import difflib
import functools
import importlib
import importlib.util
import multiprocessing
import re
import warnings
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from types import ModuleType
from typing import NamedTuple

from regrad_cli.run import rules
from regrad_cli.run.era import OUR_NAMES, Era
from regrad_cli.run.views import Views, supplied

# Only these are imported. Of other libraries, the table alone is known.
_LOOKED_UP = (*OUR_NAMES, "numpy", "scipy", "collections", "itertools", "string", "math", "time")
_GONE = {name: rule for name, rule in rules.NAMES if not rule.changed}

Importer = Callable[[str], ModuleType]


class Problem(NamedTuple):
    problem: str
    fix: str
    handled: bool = False  # by `regrad run`


def by_rule(problem: str, rule: rules.Rule, era: Era) -> Problem:
    if rule.supply and not era.has(rule.when):
        return Problem(problem, f"{rule.fix} Or start with: regrad run --{rule.when}")
    return Problem(problem, rule.fix, bool(rule.supply))


@functools.cache
def _views(era: Era) -> Views:
    return Views(era)


@functools.cache
def _with_neupy_06() -> ProcessPoolExecutor:
    """Choosing that release cannot be undone, and the next file may be for another."""
    context = multiprocessing.get_context("spawn")
    return ProcessPoolExecutor(1, context, supplied("neupy:use_release"), ("0.6",))


def _is_for_neupy_06(dotted: str, era: Era) -> bool:
    return era.neupy == "0.6" and dotted.partition(".")[0] == "neupy"


def _is_looked_up(top: str, era: Era) -> bool:
    return top in _LOOKED_UP or (top == "tensorflow" and bool(era.neupy))


@functools.cache
def starred(origin: str, era: Era) -> tuple[set[str], set[str]] | None:
    """The names that `import *` gives under Python and under `regrad run`, if they are known."""
    if _is_for_neupy_06(origin, era):
        return _with_neupy_06().submit(starred, origin, Era()).result()
    if not _is_looked_up(origin.partition(".")[0], era):
        return None
    found = set[str](), set[str]()
    with warnings.catch_warnings(action="ignore"):
        for names, importer in zip(found, (importlib.import_module, _views(era).module)):
            with contextlib.suppress(ImportError):
                names.update(_views(era).public(importer(origin)))
    return found if found[1] else None


@functools.cache
def problem_of(dotted: str, era: Era) -> Problem | None:
    parts = dotted.split(".")
    prefixes = [".".join(parts[:count]) for count in range(len(parts), 0, -1)]
    if parts[0] in OUR_NAMES and parts[-1] in rules.REFUSED:
        return Problem(f"regrad does not support {parts[-1]}.", rules.REFUSED[parts[-1]])
    if _is_for_neupy_06(dotted, era):
        return _with_neupy_06().submit(problem_of, dotted, Era()).result()
    if era.neupy == "0.6" and re.fullmatch(rules.THEANO, dotted):
        return None
    if not _is_looked_up(parts[0], era):
        return _listed_problem(prefixes, era)
    with warnings.catch_warnings(action="ignore"):
        stopped = _stopper(parts, _views(era).module)
        other_release = era.cntk == "1.5" or parts[0] == "tensorflow"
        plain = None if other_release else _stopper(parts, importlib.import_module)
    if stopped:
        listed = _listed_problem(prefixes, era)
        return listed if listed and not listed.handled else stopped
    if plain:
        homes = (rules.MODULES[x] for x in prefixes if x in rules.MODULES)
        rule = next((_GONE[x] for x in prefixes if x in _GONE), next(homes, None))
        return Problem(plain.problem, rule.fix if rule else plain.fix, True)
    return None


def _stopper(parts: list[str], importer: Importer) -> Problem | None:
    """An attribute such as cntk.utils may hide the module that an import would find."""
    problem = _follow(parts, importer)
    for count in range(2, len(parts)) if problem else ():
        with contextlib.suppress(ImportError, AttributeError, NotImplementedError):
            functools.reduce(getattr, parts[count:], importer(".".join(parts[:count])))
            return None
    return problem


def _listed_problem(prefixes: list[str], era: Era) -> Problem | None:
    if fix := rules.absence(prefixes[0]):
        name = next(x for x in prefixes if x in rules.ABSENT)
        if "." in name or name == "theano" or not importlib.util.find_spec(name):
            return Problem(f"There is no {name}.", fix)
    for name in prefixes:
        rule = _GONE.get(name) or rules.MODULES.get(name)
        if rule and not rule.changed and ("." in name or not importlib.util.find_spec(name)):
            return by_rule(f"There is no {name}.", rule, era)
    return None


def _follow(parts: list[str], importer: Importer) -> Problem | None:
    found: object = importer(parts[0])
    for index, part in enumerate(parts[1:], 2):
        name = ".".join(parts[:index])
        if not isinstance(found, ModuleType) or part.startswith("__"):
            return None
        try:
            found = getattr(found, part)
        except NotImplementedError as error:
            return Problem(f"regrad does not support {name}.", str(error))
        except (AttributeError, ImportError) as error:
            try:
                found = importer(name)
            except ImportError:
                return Problem(f"There is no {name}.", _suggestion(dir(found), part, str(error)))
    return None


def _suggestion(known: list[str], name: str, message: str) -> str:
    if not message.startswith("module "):  # the library gives its own advice
        return message.splitlines()[0]
    return nearest(known, name)


def nearest(known: list[str], name: str) -> str:
    close = difflib.get_close_matches(name, known, 1, 0.75)
    return f"The nearest name is {close[0]}." if close else "Look for its successor in the docs."
