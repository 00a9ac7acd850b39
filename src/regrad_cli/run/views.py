"""Modules as the program's own files see them. The real modules are never changed."""

import contextlib
import functools
import importlib
import importlib.util
import sys
import warnings
from types import ModuleType
from typing import Any

from regrad_cli.run import rules
from regrad_cli.run.era import Era

_MISSING: Any = object()


@functools.cache
def supplied(spelling: str) -> Any:
    """The object that a rule names, as "module:attribute". A leading dot stands for `old`."""
    module, _, attributes = spelling.partition(":")
    home = importlib.import_module(module, "regrad_cli.run.old")
    return functools.reduce(getattr, filter(None, attributes.split(".")), home)


class Views:
    """Imports, by the rules of one era. `running` is false if names are only looked up."""

    def __init__(self, era: Era, running: bool = False) -> None:
        self.era, self._running = era, running
        self._views: dict[str, ModuleType] = {}
        self._rules: dict[str, dict[str, rules.Rule]] = {}
        for dotted, rule in rules.names(era):
            module, _, name = dotted.rpartition(".")
            self._rules.setdefault(module, {})[name] = rule
        self._modules = {name: x for name, x in rules.MODULES.items() if era.has(x.when)}
        self._renamed = [(old, new) for old, new, when in rules.PACKAGES if era.has(when)]
        if era.cntk == "1.5":
            for table in self._rules, self._modules:
                for name in [x for x in table if x.startswith("cntk")]:
                    del table[name]
        self._viewed = {
            ".".join(parts[:count])
            for parts in (x.split(".") for x in [*self._rules, *self._modules])
            for count in range(1, len(parts) + 1)
        }

    def module(self, name: str) -> ModuleType:
        """Import a module, as the program should see it."""
        if name in self._views:
            return self._views[name]
        for old, new in self._renamed:
            if f"{name}.".startswith(f"{old}."):
                with contextlib.suppress(ModuleNotFoundError):
                    return importlib.import_module(new + name.removeprefix(old))
        rule = self._modules.get(name)
        if rule and (rule.changed or "." in name or not _exists(name)):
            homes = [self._home(x) for x in rule.supply.split()]
        else:
            homes = [importlib.import_module(name)]
            if name not in self._viewed:
                return homes[0]
        if name == "numpy" and self.era.numpy == "1" and self._running:
            # Programs write lists of scalars to files, which np.float64(1.0) would spoil.
            homes[0].set_printoptions(legacy="1.25")
        self._views[name] = _view(name, homes, dict(self._rules.get(name, {})), self)
        return self._views[name]

    def _home(self, name: str) -> ModuleType:
        if name.startswith("="):
            with warnings.catch_warnings(action="ignore"):
                return importlib.import_module(name[1:])
        return supplied(name) if name.startswith(".") else self.module(name)

    def is_virtual(self, name: str) -> bool:
        return name in self._modules

    def seen(self, value: Any, dotted: str) -> Any:
        """A module that is reached as an attribute has its rules too."""
        if type(value) is ModuleType:
            for name in dotted, value.__name__:
                if name in self._viewed and sys.modules.get(name) is value:
                    return self.module(name)
        return value

    def take(self, module: ModuleType, origin: str, name: str) -> Any:
        """`from origin import name`."""
        try:
            return self.seen(getattr(module, name), f"{origin}.{name}")
        except AttributeError:
            pass
        try:
            return self.module(f"{origin}.{name}")
        except ModuleNotFoundError as error:
            if not f".{error.name}".endswith(f".{name}"):
                raise
        place = getattr(module, "__file__", None) or "unknown location"
        message = f"cannot import name {name!r} from {origin!r} ({place})"
        raise ImportError(message, name=f"{origin}.{name}")

    def everything(self, module: ModuleType, origin: str) -> dict[str, Any]:
        """`from origin import *`."""
        return {name: self.take(module, origin, name) for name in self.public(module)}

    @staticmethod
    def public(module: ModuleType) -> list[str]:
        names = getattr(module, "__all__", None)
        return [x for x in vars(module) if not x.startswith("_")] if names is None else list(names)


def _exists(name: str) -> bool:
    return name in sys.modules or bool(importlib.util.find_spec(name))


def _reopened(name: str) -> ModuleType:
    return supplied("regrad_cli.run.hooks").views.module(name)


def _view(
    title: str, homes: list[ModuleType], table: dict[str, rules.Rule], views: Views
) -> ModuleType:
    """A module that has the names of its homes, and those in the table."""
    spaces = [vars(home) for home in homes if type(home) is ModuleType]
    first = spaces[0] if type(homes[0]) is ModuleType else {}

    def find(name: str) -> Any:
        rule = table.get(name)
        if rule and rule.changed:
            return supplied(rule.supply)
        if views.is_virtual(f"{title}.{name}"):
            return views.module(f"{title}.{name}")
        if rule and rule.supply and not any(name in space for space in spaces):
            return supplied(rule.supply)  # before the module's own __getattr__ warns or refuses
        for home in homes[:-1]:
            if (value := getattr(home, name, _MISSING)) is not _MISSING:
                return views.seen(value, f"{title}.{name}")
        return views.seen(getattr(homes[-1], name), f"{title}.{name}")

    def public() -> list[str]:
        names = [x for home in homes for x in views.public(home)]
        names += [x for x, rule in table.items() if rule.supply and rule.starred]
        when, newer = rules.NOT_STARRED.get(title, ("", ""))
        hidden = newer.split() if views.era.has(when) else ()
        return [x for x in dict.fromkeys(names) if x not in hidden]

    class View(ModuleType):
        def __getattribute__(self, name: str) -> Any:
            value = first.get(name, _MISSING)
            if name[:2] == "__":
                if name in ("__class__", "__reduce_ex__"):
                    return super().__getattribute__(name)
                return public() if name == "__all__" else getattr(homes[0], name)
            if value is _MISSING or name in table or type(value) is ModuleType:
                return find(name)
            return value

        def __setattr__(self, name: str, value: Any) -> None:
            table.pop(name, None)
            setattr(homes[0], name, value)

        def __delattr__(self, name: str) -> None:
            delattr(homes[0], name)

        def __dir__(self) -> list[str]:
            return sorted({*table, *(x for home in homes for x in dir(home))})

        def __repr__(self) -> str:
            return repr(homes[0])

        def __reduce_ex__(self, protocol: Any) -> tuple[Any, ...]:
            return _reopened, (title,)

    return View(title)
