"""Unique names, and the scopes that prefix them. Weight files are keyed by these names."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Self
from weakref import WeakValueDictionary

_owners: WeakValueDictionary[str, NameableValue] = WeakValueDictionary()
# One suffix counter serves a whole class, so a model has Linear_0, Bias_0, Affine_1, Linear_1.
_suffixes: Counter[type] = Counter()
# A scope that has held a value stays taken, or names would depend on when garbage is collected.
_used_scopes: set[NameScope] = set()
_open_scopes: ContextVar[tuple[NameScope, ...]] = ContextVar("name_scopes", default=())


class NameableValue:
    """An object whose name no other living one has. A taken name gets a numeric suffix."""

    def __init__(
        self,
        name: str | None = None,
        graph_label_type: str | None = None,
        docstring: str | None = None,
    ) -> None:
        self.name = type(self).__name__ if name is None else name
        self.graph_label_type = graph_label_type or self.name
        self.__doc__ = docstring

    @staticmethod
    def get_object_by_name(name: str) -> NameableValue:
        return _owners[name]

    @property
    def name(self) -> str:
        return self._name

    @name.setter
    def name(self, name: str) -> None:
        if not isinstance(name, str):
            raise ValueError(f"A name must be a string, not {name!r}.")
        self._name = self.asked_name = self._qualified(name)
        if self._name in _owners:
            while (numbered := f"{self.asked_name}_{_suffixes[type(self)]}") in _owners:
                _suffixes[type(self)] += 1
            self._name = numbered
        _owners[self._name] = self

    def _qualified(self, name: str) -> str:
        return name

    @property
    def graph_label(self) -> str:
        return f"{self.graph_label_type}[{self.name}]"

    @property
    def short_name(self) -> str:
        parts = self.name.partition("_")[0].split(".")
        return parts[min(1, len(parts) - 1)]

    @property
    def safe_name(self) -> str:
        """The name as an identifier."""
        return re.sub(r"\W", "_", self.name)

    def named(self, name: str) -> Self:
        self.name = name
        return self


class NameScope(NameableValue):
    """A prefix for names."""

    def __init__(self, name: str | None = None, **kwargs: str) -> None:
        super().__init__(name, **kwargs)

    @classmethod
    def get_or_create_scope(cls, name: str | NameScope | None) -> NameScope | None:
        if name is None or isinstance(name, NameScope):
            return name
        found = _owners.get(name)
        return found if isinstance(found, NameScope) else NameScope(name)


class ScopedNameableValue(NameableValue):
    """A value whose name starts with those of the scopes that were open when it was made."""

    def __init__(
        self,
        name: str | None = None,
        graph_label_type: str | None = None,
        docstring: str | None = None,
        scope: str | NameScope | None = None,
    ) -> None:
        self._scope = NameScope.get_or_create_scope(scope or get_full_scope_name())
        if self._scope is not None:
            _used_scopes.update((self._scope, *_open_scopes.get()))
        super().__init__(name, graph_label_type, docstring)

    def _qualified(self, name: str) -> str:
        return f"{self._scope.name}/{name}" if self._scope else name

    @property
    def scope(self) -> NameScope | None:
        return self._scope

    @property
    def unscoped_name(self) -> str:
        return self.name.rpartition("/")[2] if self._scope else self.name


def get_current_name_scope() -> NameScope | None:
    scopes = _open_scopes.get()
    return scopes[-1] if scopes else None


def get_full_scope_name() -> str | None:
    return "/".join(scope.name for scope in _open_scopes.get()) or None


@contextmanager
def name_scope(name: str | None = None, reuse_scope: bool = False) -> Iterator[NameScope | None]:
    """Prefix the names of the values made inside. Without `reuse_scope` the scope is a new one."""
    scope = NameScope.get_or_create_scope(name) if reuse_scope else NameScope(name)
    token = _open_scopes.set((*_open_scopes.get(), scope) if scope else ())
    try:
        yield scope
    finally:
        _open_scopes.reset(token)
