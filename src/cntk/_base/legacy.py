"""Spellings from before CNTK 2.0, which public code still uses."""

import importlib
import sys
import types
import warnings
from collections.abc import Callable
from typing import Any

_CONTEXT_API = (
    "LocalExecutionContext",
    "DeferredExecutionContext",
    "SGDParams",
    "CNTKTextFormatReader",
    "UCIFastReader",
    "LazyInputReader",
)
OLD_MODULES = ("blocks", "learner", "utils", "models", "persist", "graph")
_REPLACEMENT = (
    "{name} belongs to CNTK 1.5's interface. Start the program with `regrad run`, "
    "or write `import cntk.v1 as C`. In CNTK 2, C.Trainer does this work."
)


def deprecated(old: str, new: str, stacklevel: int = 3) -> None:
    warnings.warn(f"{old} is now {new}.", DeprecationWarning, stacklevel=stacklevel)


def moved(old: str, *homes: str) -> Callable[[str], Any]:
    """Warn that a module has moved, and give a `__getattr__` that finds its names."""
    deprecated(old, " and ".join(homes), stacklevel=4)
    found: dict[str, Any] = {}
    for home in map(importlib.import_module, homes):
        found |= {name: value for name, value in vars(home).items() if not name.startswith("_")}
    found["__all__"] = list(found)

    def find(name: str) -> Any:
        if name not in found:
            raise AttributeError(f"{old} has no {name!r}. Its names are now in {', '.join(homes)}.")
        return found[name]

    return find


def missing_name(name: str) -> Any:
    """The `__getattr__` of the package."""
    if name in OLD_MODULES:
        return importlib.import_module(f"cntk.{name}")
    if name in _CONTEXT_API:
        raise NotImplementedError(_REPLACEMENT.format(name=name))
    raise AttributeError(f"module 'cntk' has no attribute {name!r}")


class _CallableEval(types.ModuleType):
    def __call__(self, node: Any, arguments: Any = None) -> Any:
        deprecated("cntk.eval(node)", "node.eval()")
        return sys.modules["cntk.ops"].combine(node).eval(arguments)


def make_callable(module_name: str) -> None:
    """`cntk.eval` is a package, and once was a function."""
    sys.modules[module_name].__class__ = _CallableEval
