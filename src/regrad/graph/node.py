"""The one node type, and the leaves of a graph."""

from __future__ import annotations

import functools
import itertools
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from regrad.graph.sizes import Dim
from regrad.graph.source import Scope, Source, current_scope, user_line

if TYPE_CHECKING:
    from regrad.graph.op import Op

OPS: dict[str, Op] = {}


def _operator(name: str, reflected: bool = False) -> Callable[[Node, Any], Node]:
    return lambda x, y: OPS[name](y, x) if reflected else OPS[name](x, y)


class Type(NamedTuple):
    shape: tuple[int, ...]
    dtype: np.dtype[Any]

    @property
    def ndim(self) -> int:
        return len(self.shape)

    def like(self, shape: Sequence[int]) -> Type:
        return Type(tuple(shape), self.dtype)

    def __str__(self) -> str:
        return f"{self.dtype.name}{list(self.shape)}"


@dataclass(frozen=True, slots=True, eq=False, repr=False)
class Node:
    """One application of an op.

    `op` is an `Op`, or a word for the few kinds that the executors understand: "argument",
    "constant", "read", "item", "call", "scan", "transform" and "grad". A node with several results
    has a list of types. Inputs exist before their users, so `serial` is a topological order.
    Operators build nodes, except `==`, which is identity.
    """

    op: Op | str
    inputs: tuple[Node, ...]
    attributes: Mapping[str, Any]
    type: Type | list[Type]
    name: str = ""
    # The generated __init__ has no file, and would be taken for the user's code.
    source: Source | None = field(default_factory=functools.partial(user_line, 2))
    scope: Scope = field(default_factory=current_scope)
    serial: int = field(default_factory=itertools.count().__next__)

    @property
    def single(self) -> Type:
        if not isinstance(self.type, Type):
            raise TypeError(f"{self.op} has several results. Take them apart with items().")
        return self.type

    @property
    def shape(self) -> tuple[int, ...]:
        return self.single.shape

    @property
    def dtype(self) -> np.dtype[Any]:
        return self.single.dtype

    @property
    def ndim(self) -> int:
        return len(self.single.shape)

    def with_inputs(self, inputs: Sequence[Node]) -> Node:
        """The same op on other inputs of the same types."""
        if tuple(inputs) == self.inputs:
            return self
        origin = self.name, self.source, self.scope
        return Node(self.op, tuple(inputs), self.attributes, self.type, *origin)

    __array_ufunc__ = None
    __add__, __radd__ = _operator("add"), _operator("add", True)
    __sub__, __rsub__ = _operator("subtract"), _operator("subtract", True)
    __mul__, __rmul__ = _operator("multiply"), _operator("multiply", True)
    __truediv__, __rtruediv__ = _operator("divide"), _operator("divide", True)
    __lt__, __le__ = _operator("less"), _operator("less_equal")
    __gt__, __ge__ = _operator("greater"), _operator("greater_equal")
    __and__, __or__ = _operator("logical_and"), _operator("logical_or")

    def __neg__(self) -> Node:
        return OPS["negative"](self)

    def __invert__(self) -> Node:
        return OPS["logical_not"](self)

    def __repr__(self) -> str:
        return f"<{self.name or self.op} {self.type}>"


def argument(shape: Sequence[int], dtype: DTypeLike, name: str = "") -> Node:
    """A value supplied with each call."""
    return Node("argument", (), {}, Type(tuple(shape), np.dtype(dtype)), name)


def constant(value: ArrayLike, dtype: DTypeLike | None = None) -> Node:
    """A value compiled into the program."""
    if isinstance(value, Dim):
        return OPS["full"](shape=(), value=value, dtype=np.dtype(dtype or np.int64))
    array = np.array(value, dtype)
    array.flags.writeable = False
    return Node("constant", (), {"value": array}, Type(array.shape, array.dtype))


def items(node: Node) -> list[Node]:
    """The separate results of a node."""
    if isinstance(node.type, Type):
        return [node]
    origin = "", node.source, node.scope
    return [Node("item", (node,), {"index": i}, kind, *origin) for i, kind in enumerate(node.type)]
