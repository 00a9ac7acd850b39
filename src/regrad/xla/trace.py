"""Interpreting a graph on JAX values."""

import functools
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import jax
import jax.numpy as jnp

from regrad import ops
from regrad.graph import Graph, Node, Op, ancestors, argument, dependents, expansion
from regrad.xla import sharding  # noqa: F401 - it has a kernel
from regrad.xla.fences import fenced
from regrad.xla.kernels import KERNELS
from regrad.xla.loops import run_scan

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
        value = _apply(node, fenced(node, [values[x] for x in node.inputs]))
        values[node] = value + nudges[node] if node in nudges else value
    return [values[x] for x in outputs]


def _apply(node: Node, operands: Sequence[Any], kernels: Mapping[Any, Any] = KERNELS) -> Any:
    if node.op in kernels:
        return kernels[node.op](*operands, **node.attributes)
    if isinstance(node.op, Op):
        return _with_own_slope(node)(*operands) if node.op.pullback else _expand(node, *operands)
    if node.op == "constant":
        return jnp.asarray(node.attributes["value"])
    if node.op == "item":
        return operands[0][node.attributes["index"]]
    if node.op == "transform":
        return _transform(operands, **node.attributes)
    return run_scan(trace, operands, **node.attributes)


def _inline(graph: Graph, arrays: Sequence[Any], kernels: Mapping[Any, Any] = KERNELS) -> list[Any]:
    """An op's own arithmetic, which has no guards that fences would have to keep."""
    values = dict(zip(graph.parameters, arrays))
    for node in graph.nodes:
        values[node] = _apply(node, [values[x] for x in node.inputs], kernels)
    return [values[x] for x in graph.outputs]


def _expand(node: Node, *arrays: Any) -> Any:
    results = _inline(expansion(node), arrays)
    return tuple(results) if isinstance(node.type, list) else results[0]


def _with_own_slope(node: Node) -> Callable[..., Any]:
    """A composite op of one result, with the gradient that it defines."""

    def slope(index: int, g: Any, y: Any, *arrays: Any) -> Any:
        given = [argument(x.shape, x.dtype) for x in (g, y, *arrays)]
        found = node.op.pullback(index, *given, **node.attributes)  # type: ignore[union-attr, misc]
        # JAX can only transpose what is plainly linear in the gradient.
        plain = KERNELS | {ops.divide: jnp.divide}
        return found and _inline(Graph(given, [found]), [g, y, *arrays], plain)[0]

    def function(*arrays: Any) -> Any:
        return _expand(node, *arrays)

    places = range(len(node.inputs))
    if node.op.elementwise and node.op is not ops.clip_gradient:  # type: ignore[union-attr]
        both_ways = jax.custom_jvp(function)
        both_ways.defjvps(*(functools.partial(slope, index) for index in places))
        return both_ways
    backwards = jax.custom_vjp(function)
    backwards.defvjp(
        lambda *arrays: (y := backwards(*arrays), (y, *arrays)),
        lambda kept, g: tuple(slope(index, g, *kept) for index in places),
    )
    return backwards


def _transform(
    operands: Sequence[Any], function: Callable[..., Any], body: Graph, count: int, settings: Any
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
