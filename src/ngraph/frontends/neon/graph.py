"""Collections of ops that can be searched. Each layer, model and optimizer is one."""

from __future__ import annotations

import functools
import inspect
from collections import OrderedDict
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, nullcontext
from contextvars import ContextVar
from typing import Any
from xml.sax.saxutils import quoteattr

import ngraph as ng
from ngraph.op_graph._base import watchers
from ngraph.util.names import NameScope, name_scope
from regrad.extras import require_extra
from regrad.graph import inside

_running: ContextVar[SubGraph | None] = ContextVar("running", default=None)
# The keywords that the Sequentials being called hand to their layers.
handed: ContextVar[frozenset[str]] = ContextVar("handed", default=frozenset())


def takes(function: Callable[..., Any], keyword: str) -> bool:
    parameters = inspect.signature(function).parameters.values()
    return any(x.name == keyword or x.kind is x.VAR_KEYWORD for x in parameters)


class ScopedDict(OrderedDict[str, Any]):
    """A dict whose keys lose everything up to the name of `scope`."""

    def __init__(self, scope: NameScope | str | None, *args: Any, **kwargs: Any) -> None:
        if not isinstance(scope, NameScope | str | None):
            raise ValueError(f"{scope!r} is not a scope. Pass a NameScope, its name or None.")
        self._prefix = None if scope is None else f"{getattr(scope, 'name', scope)}/"
        super().__init__(*args, **kwargs)

    def __setitem__(self, key: str, value: Any) -> None:
        super().__setitem__(key.rpartition(self._prefix)[2] if self._prefix else key, value)

    def __str__(self) -> str:
        return str(dict(self))


def _scope_path(op: ng.Op) -> list[str]:
    return op.scope.name.split("/") if op.scope else []


class ComputationalGraph:
    """The given ops, or else all that are made from now on."""

    def __init__(self, ops: Any = None) -> None:
        self.ops = [] if ops is None else ops
        self.scope: NameScope | None = None
        if ops is None:
            watchers.add(self)

    def __iter__(self) -> Iterator[Any]:
        return iter(self.ops)

    def _by_name(self, ops: Iterable[Any]) -> ScopedDict:
        return ScopedDict(self.scope, [(op.name, op) for op in ops])

    @property
    def variables(self) -> ScopedDict:
        return self._by_name(op.tensor for op in self if op.tensor.is_trainable)

    @property
    def placeholders(self) -> ScopedDict:
        return self._by_name(op.tensor for op in self if op.tensor.is_placeholder)

    @property
    def computations(self) -> ScopedDict:
        return self._by_name(op for op in self if isinstance(op, ng.ComputationOp))

    @property
    def scopes(self) -> ScopedDict:
        """A subgraph for each scope, which holds the ops of its inner scopes too."""
        members: dict[str, list[Any]] = {}
        for op in self:
            path = _scope_path(op)
            for depth in range(len(path), 0, -1):
                members.setdefault("/".join(path[:depth]), []).append(op)
        return ScopedDict(self.scope, [(k, SubGraph(ops, k, True)) for k, ops in members.items()])

    @property
    def modes(self) -> dict[str, ComputationalGraph]:
        """For each mode, such as "inference", the ops made in it and all that they need."""
        members: dict[str, list[Any]] = {}
        for op in self:
            if "mode" in op.metadata:
                members.setdefault(op.metadata["mode"], []).append(op)
        return {k: ComputationalGraph(ng.Op.all_op_references(ops)) for k, ops in members.items()}

    def select(self, css: str) -> list[Any]:
        """The ops and scopes that a CSS selector picks.

        An op is an element of its type, inside one for each of its scopes. Its attributes are
        name, scope and its metadata, and its class is the metadata's label.
        """
        tree: dict[Any, Any] = {}
        for op in self:
            branch = tree
            for name in _scope_path(op):
                branch = branch.setdefault(name, {})
            branch[op] = None
        items: list[Any] = []

        def markup(item: Any, inside: dict[Any, Any] | None) -> str:
            if inside is None:
                tag, fields = type(item).__name__, {"id": item.name, "name": item.unscoped_name}
                fields |= {"scope": item.scope.name} if item.scope else {}
                fields |= {"class" if k == "label" else k: v for k, v in item.metadata.items()}
            else:
                tag, fields = item.partition("_")[0].strip("<>"), {"id": item, "class": "scope"}
            fields["data-place"] = str(len(items))
            items.append(item if inside is None else NameScope.get_or_create_scope(item))
            attributes = " ".join(f"{key}={quoteattr(str(x))}" for key, x in fields.items())
            children = "".join(markup(*pair) for pair in (inside or {}).items())
            return f"<{tag} {attributes}>{children}</{tag}>"

        text = f"<subgraph>{''.join(markup(*pair) for pair in tree.items())}</subgraph>"
        found = require_extra("parsel", "ngraph").Selector(text=text, type="html").css(css)
        return [items[int(x.attrib["data-place"])] for x in found if "data-place" in x.attrib]


class SubGraph(ComputationalGraph):
    """Ops under a name scope."""

    def __init__(self, ops: Any = None, name: str | None = None, reuse_scope: bool = False) -> None:
        super().__init__([] if ops is None else ops)
        self._layer = type(self).__name__, name or ""
        name = type(self).__name__ if name is None else name
        scope: Any = NameScope.get_or_create_scope(name) if reuse_scope else NameScope(name)
        self.scope, self.name = scope, scope.name

    @contextmanager
    def _as_layer(self) -> Iterator[None]:
        """Enter the engine's scope, once however many of its methods call each other."""
        with nullcontext() if _running.get() is self else inside(*self._layer):
            token = _running.set(self)
            try:
                yield
            finally:
                _running.reset(token)

    @staticmethod
    def scope_op_creation(method: Callable[..., Any]) -> Callable[..., Any]:
        """Decorate a method, so that its ops join this subgraph and get its scope and metadata."""

        @functools.wraps(method)
        def scoped(self: SubGraph, *args: Any, **kwargs: Any) -> Any:
            # A subclass may pass on all that a Sequential handed to it, some of it for others.
            kwargs = {k: x for k, x in kwargs.items() if k not in handed.get() or takes(method, k)}
            tags = getattr(self, "metadata", None)
            with self._as_layer(), scope_ops(self.name, subgraph=self, metadata=tags):
                return method(self, *args, **kwargs)

        return scoped

    @property
    def inputs(self) -> ScopedDict:
        """The placeholders that it reads, and the operands made outside it."""
        own, found = set(self.ops), []
        for op in self:
            found += (
                [op.tensor] if op.tensor.is_placeholder else [x for x in op.args if x not in own]
            )
        return self._by_name(found)

    @property
    def outputs(self) -> ScopedDict:
        """The ops that nothing in it uses."""
        used = {x for op in self for x in op.all_deps}
        return self._by_name(op.tensor for op in self if not (op.is_state_op or op in used))

    @property
    def side_effects(self) -> ScopedDict:
        """The ops that run for their effect and not for their value."""
        return self._by_name(x for op in self for x in op.control_deps if x is not op.tensor)

    def train_outputs(self, *args: Any, **kwargs: Any) -> Any:
        """The older spelling of a call."""
        return self(*args, **kwargs)  # type: ignore[operator]

    def inference_outputs(self, *args: Any, **kwargs: Any) -> Any:
        """The older spelling of a call in inference mode."""
        from ngraph.frontends.neon._basic import Layer

        with Layer.inference_mode_on():
            return self.train_outputs(*args, **kwargs)


@contextmanager
def scope_ops(
    name: str | None = None,
    mode: str | None = None,
    subgraph: SubGraph | None = None,
    metadata: dict[str, Any] | None = None,
) -> Iterator[SubGraph]:
    """Give the ops made inside a scope, a mode and metadata, and add them to a subgraph."""
    subgraph = SubGraph(name=name, reuse_scope=True) if subgraph is None else subgraph
    tags = (metadata or {}) | ({} if mode is None else {"mode": mode})
    with name_scope(name, reuse_scope=True), ng.Op.all_ops() as made, ng.metadata(**tags):
        yield subgraph
    subgraph.ops.extend(made)
