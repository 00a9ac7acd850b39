"""Ops. A primitive has a type rule and a kernel in each executor. Any other op is made of ops."""

from __future__ import annotations

import functools
from collections.abc import Callable, Hashable, Sequence
from typing import Any

from regrad.graph.closed import Graph
from regrad.graph.errors import GraphError, explain
from regrad.graph.node import OPS, Node, Type, argument, constant
from regrad.graph.source import user_line

Function = Callable[..., Any]
Settings = tuple[tuple[str, Hashable], ...]


class Example:
    """A valid call, for generated tests. A tuple stands for random floats of that shape."""

    def __init__(self, *operands: Any, **attributes: Any) -> None:
        self.operands, self.attributes = operands, attributes


class Op:
    """Arrays are positional and attributes, which must be hashable, go by keyword.

    A `composite` op's `function` takes nodes and builds its results from other ops. A primitive's
    takes types and gives the types of the results. `elementwise` promises NumPy's broadcasting, and
    that the op commutes with transposes.
    """

    def __init__(
        self, function: Function, examples: Sequence[Example], composite: bool, elementwise: bool
    ) -> None:
        self.function, self.examples = function, examples
        self.composite, self.elementwise = composite, elementwise
        self.name, self.__doc__ = function.__name__, function.__doc__
        self.pullback: Function | None = None
        if self.name in OPS:
            raise ValueError(f"There is already an op called {self.name}.")
        OPS[self.name] = self

    def __repr__(self) -> str:
        return self.name

    def __call__(self, *operands: Node | float, **attributes: Any) -> Node:
        """Build a node. A Python number takes the type of the last operand that is a node."""
        inputs: Any = operands
        if not all(type(x) is Node for x in operands):
            like = next((x.dtype for x in reversed(operands) if isinstance(x, Node)), None)
            inputs = tuple(x if isinstance(x, Node) else constant(x, like) for x in operands)
        try:
            result = _result_type(self, tuple([x.single for x in inputs]), (*attributes.items(),))
        except (TypeError, ValueError, IndexError) as error:
            cause = error.__cause__ if isinstance(error, GraphError) and error.__cause__ else error
            found = [(f"{x.name or x.op} is {x.type}", x.source) for x in inputs]
            fix = getattr(cause, "fix", "Change the operands so that their shapes and types agree.")
            raise GraphError(explain(f"{self}: {cause}", user_line(), found, fix)) from cause
        return Node(self, inputs, attributes, result)

    def slope(self, rule: Function) -> Function:
        """Define the gradient, as `rule(index, g, y, *operands, **attributes)`.

        It gives the gradient for the operand at `index`, or None for zero, from the gradient `g` of
        the result `y`. Where there are several results, `g` is a list in which None stands for
        zero, and `y` is None. An elementwise op may leave its gradient in the shape of `y`.
        """
        self.pullback = rule
        return rule

    def slopes(self, *rules: Function | None) -> Op:
        """The same with a rule `(g, y, *operands, **attributes)` for each of the first operands."""

        def rule(index: int, *nodes: Any, **attributes: Any) -> Node | None:
            chosen = rules[index] if index < len(rules) else None
            return chosen and chosen(*nodes, **attributes)

        self.slope(rule)
        return self


@functools.lru_cache(maxsize=4096)
def _result_type(op: Op, types: tuple[Type, ...], settings: Settings) -> Type | list[Type]:
    if not op.composite:
        return op.function(*types, **dict(settings))
    graph, several = _expanded(op, types, settings)
    return [x.single for x in graph.outputs] if several else graph.outputs[0].single


@functools.lru_cache(maxsize=1024)
def _expanded(op: Op, types: tuple[Type, ...], settings: Settings) -> tuple[Graph, bool]:
    operands = [argument(*kind) for kind in types]
    found = op.function(*operands, **dict(settings))
    several = not isinstance(found, Node)
    return Graph(operands, found if several else [found]), several


def expansion(node: Node) -> Graph:
    """What the node of a composite op computes from its inputs."""
    types = tuple([x.single for x in node.inputs])
    return _expanded(node.op, types, (*node.attributes.items(),))[0]


def op(*examples: Example, elementwise: bool = False) -> Callable[[Function], Op]:
    """Define an op by a function of nodes. Its type and its gradient follow from that."""
    return lambda function: Op(function, examples, True, elementwise)


def primitive(*examples: Example, elementwise: bool = False) -> Callable[[Function], Op]:
    """Define an op by its type rule."""
    return lambda function: Op(function, examples, False, elementwise)
