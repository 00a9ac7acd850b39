"""Nodes describe a network. Nothing is built until a context runs them."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from cntk import ops
from regrad.graph.source import user_line


class ComputationNode:
    """A call of the BrainScript function `op_name` on the attributes that `params` lists.

    `name` and `tag` may be set at any time. The tags are "criterion", "eval" and "output".
    """

    __array_ufunc__ = None  # so that `array * node` is a node
    tag: str | None = None
    _rule: Callable[..., Any] | None = None

    def __init__(
        self,
        op_name: str,
        params: Sequence[str] | None = None,
        name: str | None = None,
        reader: Any = None,
    ) -> None:
        if not isinstance(op_name, str) or not isinstance(name, str | None):
            raise ValueError(f"op_name and name are strings, not {op_name!r} and {name!r}.")
        self.op_name, self.params, self.name, self.reader = op_name, params or [], name, reader
        self._source = user_line()

    def __repr__(self) -> str:
        return f"{self.op_name}(name={self.name!r})"

    @cached_property
    def rank(self) -> int:
        """The number of axes of a sample."""
        from cntk.v1._network import Network

        return len(Network([self], "float", closed=False)[self].shape)

    def __add__(self, other: Any) -> ComputationNode:
        return call(ops.plus, self, other)

    def __radd__(self, other: Any) -> ComputationNode:
        return call(ops.plus, other, self)

    def __sub__(self, other: Any) -> ComputationNode:
        return call(ops.minus, self, other)

    def __rsub__(self, other: Any) -> ComputationNode:
        return call(ops.minus, other, self)

    def __mul__(self, other: Any) -> ComputationNode:
        return call(ops.element_times, self, other)

    def __rmul__(self, other: Any) -> ComputationNode:
        return call(ops.element_times, other, self)

    def __truediv__(self, other: Any) -> ComputationNode:
        return call(ops.element_divide, self, other)

    def __rtruediv__(self, other: Any) -> ComputationNode:
        return call(ops.element_divide, other, self)

    def __matmul__(self, other: Any) -> ComputationNode:
        return call(ops.times, self, other)

    def __rmatmul__(self, other: Any) -> ComputationNode:
        return call(ops.times, other, self)

    def __abs__(self) -> ComputationNode:
        return call(ops.abs, self)

    def __getitem__(self, key: Any) -> ComputationNode:
        """Slices as in NumPy, but an index keeps its axis."""
        parts = tuple(key) if isinstance(key, tuple | list) else (key,)
        for part in parts:
            if not isinstance(part, int | np.integer | slice | list):
                raise IndexError(f"{part!r} is no index. Use a whole number or a slice.")
            ends: Any = (part.start, part.stop) if isinstance(part, slice) else (None, None)
            if None not in ends and 0 <= ends[1] <= ends[0]:
                raise ValueError(f"{part} is empty. Let it end after it starts.")
        return call(lambda x: x[parts], self)

    def __iter__(self) -> Any:
        raise TypeError("A node is not a sequence. Take its parts by index.")


def call(rule: Callable[..., Any], *operands: Any, name: str | None = None) -> ComputationNode:
    """The node for `rule(*operands)` in the 2.x interface. Arrays become constants."""
    node = ComputationNode(rule.__name__, [f"_{i}" for i in range(len(operands))], name)
    node._rule = rule
    for key, x in zip(node.params, operands):
        setattr(node, key, x if isinstance(x, ComputationNode | Named) else Weights(value=x))
    return node


class Named(str):
    """An operand that is given by the name of a node, which may be made later."""


class Axis(ComputationNode):
    """A sequence axis."""

    def __init__(self, name: str | None = None) -> None:
        super().__init__("DynamicAxis", name=name)


class Input(ComputationNode):
    """Sequences of samples. Without an axis they lie along the default one."""

    tag = "feature"

    def __init__(self, shape: Any, axis: Any, sparse: bool, name: str | None) -> None:
        super().__init__("Input", name=name)
        self.shape, self.axis, self.sparse = tuple(np.ravel(shape).tolist()), axis, sparse


class Weights(ComputationNode):
    """A parameter, or with a rate of zero a constant. `value` may be an initializer."""

    def __init__(
        self, value: Any, shape: Any = None, rate: float = 0.0, name: str | None = None
    ) -> None:
        super().__init__("ParameterTensor", name=name)
        if not isinstance(value, dict):
            value = np.array(value, np.float64, ndmin=1)
        self.value = value
        self.shape = tuple(np.ravel(value.shape if shape is None else shape).tolist())
        self.learningRateMultiplier = rate
