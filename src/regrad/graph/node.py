"""The one node type, and the leaves of a graph."""

from __future__ import annotations

import functools
import itertools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from regrad.graph.source import Scope, Source, current_scope, user_line

if TYPE_CHECKING:
    from regrad.graph.op import Op


class Type(NamedTuple):
    shape: tuple[int, ...]
    dtype: np.dtype[Any]

    def __str__(self) -> str:
        return f"{self.dtype.name}{list(self.shape)}"


@dataclass(frozen=True, slots=True, eq=False, repr=False)
class Node:
    """One application of an op.

    `op` is an `Op`, or a word for the few kinds that the tracer itself understands: "argument",
    "constant", "read", "item", "scan", "transform" and "grad". A node with several results has a
    list of types. Inputs exist before their users, so `serial` is a topological order.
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

    def __repr__(self) -> str:
        return f"<{self.name or self.op} {self.type}>"


def argument(shape: Sequence[int], dtype: DTypeLike, name: str = "") -> Node:
    """A value supplied with each call."""
    return Node("argument", (), {}, Type(tuple(shape), np.dtype(dtype)), name)


def constant(value: ArrayLike, dtype: DTypeLike | None = None) -> Node:
    """A value compiled into the program."""
    array = np.array(value, dtype)
    array.flags.writeable = False
    return Node("constant", (), {"value": array}, Type(array.shape, array.dtype))


def items(node: Node) -> list[Node]:
    """The separate results of a node."""
    if isinstance(node.type, Type):
        return [node]
    origin = "", node.source, node.scope
    return [Node("item", (node,), {"index": i}, kind, *origin) for i, kind in enumerate(node.type)]
