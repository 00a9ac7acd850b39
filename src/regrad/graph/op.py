"""Ops: JAX functions that build nodes, and whose abstract evaluation is their type rule."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import jax
import numpy as np

from regrad.graph.errors import GraphError, explain
from regrad.graph.node import Node, Type, constant
from regrad.graph.source import user_line

OPS: dict[str, Op] = {}


@contextmanager
def numerics() -> Iterator[None]:
    """The JAX settings that ops are written for, whatever the host program has chosen."""
    with (
        jax.enable_x64(True),
        jax.numpy_rank_promotion("allow"),
        jax.numpy_dtype_promotion("standard"),
        jax.disable_jit(False),
        jax.transfer_guard("allow"),
        jax.debug_nans(False),
        jax.debug_infs(False),
    ):
        yield


class Example:
    """A valid call, for generated tests. A tuple stands for random floats of that shape."""

    def __init__(self, *operands: Any, **attributes: Any) -> None:
        self.operands, self.attributes = operands, attributes


class Op:
    """Arrays are positional and attributes, which must be hashable, go by keyword."""

    def __init__(
        self, function: Callable[..., Any], examples: tuple[Example, ...], elementwise: bool
    ) -> None:
        self.function, self.examples, self.elementwise = function, examples, elementwise
        self.__doc__ = function.__doc__

    def __repr__(self) -> str:
        return self.function.__name__

    def __call__(self, *operands: Node | float, **attributes: Any) -> Node:
        """Build a node. A Python number takes the type of the last operand that is a node."""
        like = next((x.dtype for x in reversed(operands) if isinstance(x, Node)), None)
        inputs = tuple(x if isinstance(x, Node) else constant(x, like) for x in operands)
        try:
            result = _result_type(self, tuple(x.single for x in inputs), tuple(attributes.items()))
        except (TypeError, ValueError, IndexError) as error:
            found = [(f"{x.name or x.op} is {x.type}", x.source) for x in inputs]
            fix = getattr(error, "fix", "Change the operands so that their shapes and types agree.")
            raise GraphError(explain(f"{self}: {error}", user_line(), found, fix)) from None
        return Node(self, inputs, attributes, result)


@functools.lru_cache(maxsize=2048)
def _result_type(
    op: Op, types: tuple[Type, ...], attributes: tuple[tuple[str, Any], ...]
) -> Type | list[Type]:
    with numerics():
        result = jax.eval_shape(
            functools.partial(op.function, **dict(attributes)),
            *(jax.ShapeDtypeStruct(*kind) for kind in types),
        )
    if isinstance(result, tuple | list):
        return [Type(part.shape, np.dtype(part.dtype)) for part in result]
    return Type(result.shape, np.dtype(result.dtype))


def _inlined(function: Callable[..., Any]) -> Callable[..., Any]:
    """jax.numpy's functions are jitted, and JAX keeps their trace for every shape, for ever."""

    @functools.wraps(function)
    def inlined(*operands: Any, **attributes: Any) -> Any:
        with jax.disable_jit():
            return function(*operands, **attributes)

    return inlined


def op(*examples: Example, elementwise: bool = False) -> Callable[[Callable[..., Any]], Op]:
    """Define an op by its JAX function. `elementwise` promises that it commutes with transposes."""

    def define(function: Callable[..., Any]) -> Op:
        name = function.__name__
        if name in OPS:
            raise ValueError(f"There is already an op called {name}.")
        OPS[name] = Op(_inlined(function) if elementwise else function, examples, elementwise)
        return OPS[name]

    return define
