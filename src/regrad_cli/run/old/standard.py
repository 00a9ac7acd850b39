"""What Python 3's own library has dropped since 3.6, and its reading of old pickles."""

import inspect
import pickle
import random
import sys
from collections.abc import Set
from importlib import reload
from importlib.machinery import PathFinder
from importlib.util import module_from_spec, spec_from_file_location
from typing import Any, NamedTuple

from regrad_cli.run.old.files2 import as_bytes, binary

__all__ = ["find_module", "load_source", "reload"]


class ArgSpec(NamedTuple):
    args: list[str]
    varargs: str | None
    keywords: str | None
    defaults: tuple[Any, ...] | None


def getargspec(func: Any) -> ArgSpec:
    return ArgSpec(*inspect.getfullargspec(func)[:4])


def _exact(x: Any) -> Any:
    return int(x) if isinstance(x, float) and x.is_integer() else x


def randrange(*bounds: Any, **named: Any) -> int:
    return random.randrange(*map(_exact, bounds), **{k: _exact(x) for k, x in named.items()})


def randint(a: Any, b: Any) -> int:
    return random.randint(_exact(a), _exact(b))


def sample(population: Any, k: int, **options: Any) -> list[Any]:
    return random.sample(
        tuple(population) if isinstance(population, Set) else population, k, **options
    )


# Data sets were pickled by Python 2, whose arrays need this encoding.


def load(file: Any, *, encoding: str = "latin1", **options: Any) -> Any:
    return pickle.load(binary(file), encoding=encoding, **options)


def loads(data: Any, *, encoding: str = "latin1", **options: Any) -> Any:
    return pickle.loads(as_bytes(data), encoding=encoding, **options)


class Unpickler(pickle.Unpickler):
    def __init__(self, file: Any, *, encoding: str = "latin1", **options: Any) -> None:
        super().__init__(binary(file), encoding=encoding, **options)


def find_module(name: str, path: Any = None) -> tuple[None, str | None, None]:
    """Programs ask this to learn whether a library is installed. No file is opened."""
    if not (spec := PathFinder.find_spec(name, path)):
        raise ImportError(f"No module named {name!r}", name=name)
    return None, spec.origin, None


def load_source(name: str, pathname: str) -> Any:
    from regrad_cli.run.loading import Loader

    loader = Loader(name, pathname)
    spec: Any = spec_from_file_location(name, pathname, loader=loader)
    sys.modules[name] = module = module_from_spec(spec)
    loader.exec_module(module)
    return module
