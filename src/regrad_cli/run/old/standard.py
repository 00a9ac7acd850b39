"""What Python 3's own library has dropped since 3.6."""

import inspect
import random
import sys
from collections.abc import Set
from importlib import reload
from importlib.util import module_from_spec, spec_from_file_location
from typing import Any, NamedTuple

__all__ = ["load_source", "reload"]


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


def load_source(name: str, pathname: str) -> Any:
    from regrad_cli.run.loading import Loader

    loader = Loader(name, pathname)
    spec: Any = spec_from_file_location(name, pathname, loader=loader)
    sys.modules[name] = module = module_from_spec(spec)
    loader.exec_module(module)
    return module
