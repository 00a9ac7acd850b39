"""Interpreting a graph on JAX values."""

from collections.abc import Callable, Sequence
from typing import Any

import jax
import jax.numpy as jnp

from regrad.graph import Graph, Node, Op, ancestors, dependents
from regrad.passes.arithmetic import fenced
from regrad.runtime.loops import run_scan

Values = dict[Node, Any]


def trace(graph: Graph, *arrays: Any) -> list[Any]:
    """The outputs of a graph. This is an ordinary JAX function of the arrays."""
    return _evaluate(graph.outputs, dict(zip(graph.parameters, arrays, strict=True)), {})


def _evaluate(outputs: Sequence[Node], values: Values, nudges: Values) -> list[Any]:
    """Extend `values` to the outputs. `nudges` are zeros to add to nodes being differentiated."""
    order = ancestors(outputs, values)
    groups: dict[tuple[int, tuple[Node, ...]], list[Node]] = {}
    for node in order:
        if node.op == "grad":
            roots = node.inputs[: node.attributes["targets"] + node.attributes["seeds"]]
            groups.setdefault((node.attributes["targets"], roots), []).append(node)
    if groups:
        # Gradients go first, because each also yields the forward values on its way.
        pullbacks = [_Pullback(nodes) for nodes in groups.values()]
        for pullback in pullbacks:
            nested = all(any(x in other.region for other in pullbacks) for x in pullback.nodes)
            if not nested:
                pullback.run(values, nudges)
    for node in order:
        if node in values:
            continue
        if node.op == "grad":
            _Pullback([node]).run(values, nudges)
            continue
        value = _apply(node, [values[x] for x in node.inputs])
        values[node] = value + nudges[node] if node in nudges else value
    return [values[x] for x in outputs]


def _apply(node: Node, operands: list[Any]) -> Any:
    if isinstance(node.op, Op):
        return node.op.function(*fenced(node, operands), **node.attributes)
    if node.op == "constant":
        return jnp.asarray(node.attributes["value"])
    if node.op == "item":
        return operands[0][node.attributes["index"]]
    if node.op == "transform":
        return _transform(operands, **node.attributes)
    return run_scan(trace, operands, **node.attributes)


def _transform(
    operands: list[Any], function: Callable[..., Any], body: Graph, count: int, settings: Any
) -> Any:
    def inner(*arrays: Any) -> list[Any]:
        return trace(body, *arrays, *operands[count:])

    return tuple(function(inner, *operands[:count], **dict(settings)))


class _Pullback:
    """All `grad` nodes of one target, as one `jax.vjp`: XLA would not merge repeated loops."""

    def __init__(self, nodes: list[Node]) -> None:
        first = nodes[0]
        count = first.attributes["targets"]
        self.skip = count + first.attributes["seeds"]
        self.nodes = nodes
        self.targets, self.seeds = first.inputs[:count], first.inputs[count : self.skip]
        wanted = {x for node in nodes for x in node.inputs[self.skip :]}
        self.region = dependents(ancestors(self.targets), wanted)
        self.wrt = [x for x in self.region if x in wanted]

    def run(self, values: Values, nudges: Values) -> None:
        feeding = [x for node in self.region for x in node.inputs if x not in self.region]
        leaves = [x for x in self.wrt if not x.inputs]
        _evaluate(feeding + leaves, values, nudges)
        outside = {node: value for node, value in values.items() if node not in self.region}

        def forward(points: list[Any]) -> tuple[list[Any], list[Any]]:
            inner, zeros = dict(outside), dict(nudges)
            for node, point in zip(self.wrt, points):
                (zeros if node.inputs else inner)[node] = point
            return _evaluate(self.targets, inner, zeros), _evaluate(list(self.region), inner, zeros)

        points = [
            nudges.get(x, jnp.zeros(x.shape, x.dtype)) if x.inputs else values[x] for x in self.wrt
        ]
        results, pull, passed = jax.vjp(forward, points, has_aux=True)
        for node, value in zip(self.region, passed):
            values.setdefault(node, value)
        seeds = _evaluate(self.seeds, values, nudges) or [jnp.ones_like(y) for y in results]
        found = dict(zip(self.wrt, pull(seeds)[0]))
        for node in self.nodes:
            values[node] = tuple(
                found[x] if x in found else jnp.zeros(x.shape, x.dtype)
                for x in node.inputs[self.skip :]
            )
