"""Turning a graph into statements. Equal statements are made once, and constants are folded."""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable, Hashable, Sequence
from typing import Any

import numpy as np

from regrad.direct import convolution, kernels, pooling, threads
from regrad.direct.code import Block, Loop, Statement, Value
from regrad.graph import Graph, Node, Op, Shape, Type, expansion, identical, is_open
from regrad.ops import reshape

Rule = Callable[..., Any]
RULES: dict[Op, Rule] = {}
_LIBRARY = {
    **{f"np_{name}": x for name, x in vars(np).items() if callable(x)},
    **{
        name: x
        for module in (kernels, convolution, pooling, threads)
        for name, x in vars(module).items()
    },
}


def rule(*which: Op) -> Callable[[Rule], Rule]:
    """Register `function(writer, result_type, *values, **attributes)`, which gives the result."""

    def register(function: Rule) -> Rule:
        RULES.update(dict.fromkeys(which, function))
        return function

    return register


class Writer:
    """Only numbers and names of its own go into the source. Anything else is bound to a name."""

    def __init__(self) -> None:
        self.scope: dict[str, Any] = {"__builtins__": _BUILTINS}
        self.blocks: list[Block] = [[]]  # the outermost, and those of the loops being written
        self._made: dict[str, Any] = {}
        self._bound: dict[Hashable, Any] = {}
        self._numbers = itertools.count()

    def value(self, shape: Shape, dtype: np.dtype[Any], depth: int = 0) -> Value:
        large = is_open(shape) or math.prod(shape) >= kernels.SMALL
        return Value(f"v{next(self._numbers)}", shape, dtype, large, depth=depth)

    def bind(self, thing: Any) -> str:
        name = self._bound.setdefault(id(thing), f"b{len(self._bound)}")
        self.scope[name] = thing
        return name

    def constant(self, given: Any, dtype: Any = None) -> Value:
        array = np.asarray(given, dtype)
        key = (array.dtype, array.shape, array.tobytes()) if array.size < kernels.SMALL else None
        if key in self._bound:
            return self._bound[key]
        x = Value(f"v{next(self._numbers)}", array.shape, array.dtype, False, fixed=True)
        self.scope[x.name] = array
        if key:
            self._bound[key] = x
        return x

    def let(self, kind: Type, text: str, *inputs: Value, **traits: Any) -> Value:
        """The value of an expression, outside the loops that do not change it.

        `traits` are those of a `Statement`.
        """
        if text not in self._made:
            y = self.value(*kind, max([x.depth for x in inputs], default=0))
            if not y.large and inputs and all(x.fixed for x in inputs):
                with np.errstate(all="ignore"):
                    y = self.constant(eval(text, self.scope))
            else:
                self.blocks[y.depth].append(Statement((y,), text, inputs, **traits))
            self._made[text] = y
        return self._made[text]

    def let_several(self, kinds: Sequence[Type], text: str, *inputs: Value, **traits: Any) -> Any:
        if text not in self._made:
            depth = max([x.depth for x in inputs], default=0)
            self._made[text] = found = [self.value(*kind, depth) for kind in kinds]
            self.blocks[depth].append(Statement(found, text, inputs, several=True, **traits))
        return self._made[text]

    def inline(self, graph: Graph, given: Sequence[Value]) -> list[Value]:
        return self.write(graph.nodes, graph.outputs, dict(zip(graph.parameters, given)))

    def write(
        self, nodes: Sequence[Node], outputs: Sequence[Node], values: dict[Node, Any]
    ) -> list[Value]:
        for node in nodes:
            op, inputs = node.op, [values[x] for x in node.inputs]
            if op in RULES:
                found = RULES[op](self, node.type, *inputs, **node.attributes)
            elif op == "constant":
                found = self.constant(node.attributes["value"])
            elif op == "item":
                found = inputs[0][node.attributes["index"]]
            elif op == "scan":
                found = self._loop(node, inputs, **node.attributes)
            else:
                body = node.attributes["body"] if op == "call" else expansion(node)
                found = self.inline(body, inputs)
                found = found if isinstance(node.type, list) else found[0]
            values[node] = found
        return [values[x] for x in outputs]

    def _loop(
        self,
        node: Node,
        inputs: list[Value],
        body: Graph,
        states: int,
        sequences: int,
        reverse: bool,
    ) -> list[Value]:
        depth, own, index = len(self.blocks), states + sequences, f"t{next(self._numbers)}"
        # A state goes round without its leading axes of size 1, which the body would only drop.
        first = [self.reshaped(x, _squeezed(x.shape)) for x in inputs[:states]]
        state = [self.value(x.shape, x.dtype, depth) for x in first]
        self.blocks.append([])
        slices = {x: self.step(x, index, depth) for x in inputs[states:own]}
        given = [self.reshaped(x, y.shape) for x, y in zip(state, inputs)]
        results = self.inline(
            body, [*given, *map(slices.__getitem__, inputs[states:own]), *inputs[own:]]
        )
        after = [self.reshaped(y, x.shape) for x, y in zip(state, results)]

        length, stacks = inputs[states].shape[0], {y: x for x, y in slices.items()}
        kept = [x for x in {y.reshapes or y: None for y in results[states:]} if x not in stacks]
        stacks |= {x: self.value((length, *x.shape), x.dtype, depth - 1) for x in kept}
        last = [self.value(x.shape, x.dtype, depth - 1) for x in state]
        targets, block = last + [stacks[x] for x in kept], self.blocks.pop()
        self.blocks[-1].append(
            Loop(targets, first, state, index, length, reverse, block, after + kept)
        )
        assert isinstance(node.type, list)
        found = last + [stacks[y.reshapes or y] for y in results[states:]]
        return [self.reshaped(x, kind.shape) for x, kind in zip(found, node.type)]

    def step(self, sequence: Value, index: str, depth: int) -> Value:
        """The part of a sequence that the loop at this depth has reached."""
        text = f"{sequence}[{index}]"
        if text not in self._made:
            y = self._made[text] = self.value(sequence.shape[1:], sequence.dtype, depth)
            y.step_of = sequence, index
            self.blocks[depth].append(Statement((y,), text, (sequence,), view=True))
        return self._made[text]

    def reshaped(self, x: Value, shape: Shape) -> Value:
        return RULES[reshape](self, Type(shape, x.dtype), x)


def _squeezed(shape: Shape) -> Shape:
    return tuple(itertools.dropwhile(lambda n: identical(n, 1), shape))


_BUILTINS = {**_LIBRARY, "range": range, "reversed": reversed, "__import__": __import__}
