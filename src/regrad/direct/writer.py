"""Turning a graph into statements. Equal statements are made once, and constants are folded."""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable, Hashable, Sequence
from typing import Any

import numpy as np

from regrad.direct import convolution, kernels, pooling
from regrad.direct.code import Block, Loop, Statement, Value
from regrad.graph import Graph, Node, Op, Shape, Type, expansion, is_open

Rule = Callable[..., Any]
RULES: dict[Op, Rule] = {}
_LIBRARY = {
    **{f"np_{name}": x for name, x in vars(np).items() if callable(x)},
    **{name: x for module in (kernels, convolution, pooling) for name, x in vars(module).items()},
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
        self.block: Block = []
        self._made: dict[str, Any] = {}
        self._bound: dict[Hashable, Any] = {}
        self._numbers = itertools.count()

    def value(self, shape: Shape, dtype: np.dtype[Any]) -> Value:
        large = is_open(shape) or math.prod(shape) >= kernels.SMALL
        return Value(f"v{next(self._numbers)}", shape, dtype, large)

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
        """The value of an expression. `traits` are those of a `Statement`."""
        if text not in self._made:
            y = self.value(*kind)
            if not y.large and inputs and all(x.fixed for x in inputs):
                with np.errstate(all="ignore"):
                    y = self.constant(eval(text, self.scope))
            else:
                self.block.append(Statement((y,), text, inputs, **traits))
            self._made[text] = y
        return self._made[text]

    def let_several(self, kinds: Sequence[Type], text: str, *inputs: Value, **traits: Any) -> Any:
        if text not in self._made:
            self._made[text] = found = [self.value(*kind) for kind in kinds]
            self.block.append(Statement(found, text, inputs, several=True, **traits))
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
        outer, own = (self.block, self._made), states + sequences
        self.block, self._made = [], {}
        state, index = [self.value(x.shape, x.dtype) for x in inputs[:states]], next(self._numbers)
        slices = []
        for x in inputs[states:own]:
            text = f"{x}[t{index}]"
            if text not in self._made:  # not by `let`, which would fold that of a constant
                self._made[text] = self.value(x.shape[1:], x.dtype)
                self.block.append(Statement((self._made[text],), text, (x,), view=True))
            slices.append(self._made[text])
        results = self.inline(body, [*state, *slices, *inputs[own:]])
        assert isinstance(node.type, list)
        targets, length = [self.value(*kind) for kind in node.type], inputs[states].shape[0]
        loop = Loop(
            targets, inputs[:states], state, f"t{index}", length, reverse, self.block, results
        )
        self.block, self._made = outer
        self.block.append(loop)
        return targets


_BUILTINS = {**_LIBRARY, "range": range, "reversed": reversed, "__import__": __import__}
