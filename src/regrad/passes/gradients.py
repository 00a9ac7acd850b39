"""Differentiating the graph itself, for the direct executor and for XLA on one CPU.

What an op passes back is a small graph of its own, made once for each signature and used through
a "call" node. It may compute forward values again, since the executor merges equal steps.
"""

import functools
from collections.abc import Container, Hashable, Sequence
from typing import Any

from regrad import ops
from regrad.graph import (
    Graph,
    Node,
    Op,
    Type,
    ancestors,
    argument,
    dependents,
    expansion,
    identical,
    items,
    rewrite,
)
from regrad.ops.linear import right_slope
from regrad.passes.slices import join_slices

Slopes = dict[Node, Any]  # a node with several results has a list, with None for zero


def can_differentiate(graph: Graph) -> bool:
    """A few rare primitives, and the second-order solvers, have gradients in JAX alone."""
    nodes = list(graph.walk())
    return not any(x.op == "grad" for x in nodes) or not any(map(_lacks_slope, nodes))


def _lacks_slope(node: Node) -> bool:
    if not isinstance(node.op, Op):
        return node.op == "transform"
    passes_floats = _is_float(node) and any(map(_is_float, node.inputs))
    return passes_floats and not (node.op.composite or node.op.pullback)


def without_gradients(outputs: Sequence[Node]) -> list[Node]:
    """An equivalent graph in which ordinary nodes have taken the place of the "grad" nodes."""
    order = ancestors(outputs)
    if not any(map(_differentiates, order)):
        return list(outputs)
    outputs = join_slices(outputs)
    order, wanted = ancestors(outputs), dict[Hashable, list[Node]]()
    for node in order:
        if node.op == "grad":
            wanted.setdefault(_roots(node), []).extend(node.inputs[len(_roots(node)[1]) :])
    new: dict[Node, Node] = {}
    found: dict[Hashable, Slopes] = {}
    pulling = _Pulling()
    for node in order:
        if node.op == "grad":
            count, roots = key = _roots(node)
            if key not in found:  # all gradients of one target come from one pass
                given = [new[x] for x in roots]
                seeds = given[count:] or [_filled(y.single, 1) for y in given]
                points = {new[x] for x in wanted[key] if x in new}
                found[key] = pulling.backward(given[:count], seeds, points)
        elif node.op == "item" and node.inputs[0].op == "grad":
            key = _roots(node.inputs[0])
            point = new[node.inputs[0].inputs[len(key[1]) + node.attributes["index"]]]
            # A node of its own, since a gradient may be taken here too.
            new[node] = ops.label(found[key].get(point) or ops.zeros(node.single), name="")
        elif node.op == "scan" and _differentiates(node):
            body = node.attributes["body"]
            body = Graph(body.parameters, without_gradients(body.outputs))
            new[node] = _scan([new[x] for x in node.inputs], node, body)
        else:
            new[node] = node.with_inputs([new[x] for x in node.inputs])
    return pulling.finished([new[x] for x in outputs])


def _differentiates(node: Node) -> bool:
    if node.op == "scan":
        return any(x.op == "grad" for x in node.attributes["body"].walk())
    return node.op == "grad"


def _roots(node: Node) -> tuple[int, tuple[Node, ...]]:
    count = node.attributes["targets"]
    return count, node.inputs[: count + node.attributes["seeds"]]


def _filled(kind: Type, value: float) -> Node:
    return ops.full(shape=kind.shape, value=value, dtype=kind.dtype)


def _is_float(node: Node) -> bool:
    return isinstance(node.type, list) or node.type.dtype.kind == "f"


def _fitted(g: Node, kind: Type) -> Node:
    """Sum over the axes along which an operand was broadcast."""
    if not identical(g.shape, kind.shape):
        extra = g.ndim - kind.ndim
        pairs = enumerate(zip(kind.shape, g.shape[extra:]), extra)
        grown = [axis for axis, (n, m) in pairs if not identical(n, m) and n == 1]
        g = ops.reshape(ops.reduce_sum(g, axes=(*range(extra), *grown)), shape=kind.shape)
    return ops.converted(g, kind.dtype)


def _scan(inputs: Sequence[Node], like: Node, body: Graph, **changes: Any) -> Node:
    settings = {**like.attributes, "body": body, **changes}
    states = settings["states"]
    length = inputs[states].shape[0]
    stacks = [x.single.like((length, *x.shape)) for x in body.outputs[states:]]
    return Node("scan", tuple(inputs), settings, [*(x.single for x in inputs[:states]), *stacks])


class _Pulling:
    """Backward passes over one graph."""

    def __init__(self) -> None:
        self._wider: dict[Node, Node] = {}  # for a scan, one that also keeps values for later

    def backward(
        self,
        targets: Sequence[Node],
        seeds: Sequence[Node | None],
        points: Container[Node],
        left_out: Container[Node] = (),
    ) -> Slopes:
        """Every gradient on the way to `points`. `left_out` pass none to their second operands."""
        region: dict[Node, None] = {}
        for node in ancestors(targets):
            flows = node.op is not ops.stop_gradient and any(x in region for x in node.inputs)
            if node in points or (flows and _is_float(node)):
                region[node] = None
        found: Slopes = {}

        def add(x: Node, g: Node | None) -> None:
            if g is not None:
                found[x] = found[x] + g if x in found else g

        for target, seed in zip(targets, seeds):
            add(target, seed)
        for node in reversed(region):
            wanted = [x in region for x in node.inputs]
            if node not in found or not any(wanted):
                continue
            if node.op == "item":
                (whole,), index, g = node.inputs, node.attributes["index"], found[node]
                parts = found.setdefault(whole, [None] * len(whole.type))
                parts[index] = parts[index] + g if parts[index] else g
                continue
            if node in left_out:
                wanted[1] = False
            pull = self._through_scan if node.op == "scan" else _through_op
            for x, g in zip(node.inputs, pull(node, found[node], tuple(wanted))):
                add(x, g)
        return found

    def finished(self, outputs: Sequence[Node]) -> list[Node]:
        """With each scan run once, in its widest form."""
        made: dict[Node, Node] = {}

        def rule(node: Node, inputs: list[Node]) -> Node:
            if node.op != "scan":
                return node.with_inputs(inputs)
            while node in self._wider:
                node = self._wider[node]
            if node not in made:
                made[node] = _scan(inputs, node, node.attributes["body"])
            return made[node]

        return rewrite(outputs, rule) if self._wider else list(outputs)

    def _through_scan(
        self, node: Node, g: Sequence[Node | None], wanted: Sequence[bool]
    ) -> list[Node | None]:
        """A scan in the other direction, over what the forward one has kept of each step.

        What every step multiplies by or adds gets its gradient in one go afterwards.
        """
        body: Graph = node.attributes["body"]
        states, own = node.attributes["states"], node.attributes["sequences"]
        own += states
        parameters, results = body.parameters, join_slices(body.outputs)
        forward = dependents([*parameters, *ancestors(results)], set(parameters))
        carried = [i for i in range(states) if _is_float(parameters[i])]
        stacked = [i for i in range(states, len(results)) if i < len(g) and g[i]]
        seeds = {i: argument(*results[i].single) for i in carried + stacked}
        moving = carried + [i for i in range(states, len(wanted)) if wanted[i]]
        shared = {parameters[i]: i for i in moving if i >= own}
        products = [
            x
            for x in forward
            if x.op in (ops.contract, ops.add)
            and x.inputs[1] in shared
            and not x.attributes.get("batch")
        ]
        points, inner = {parameters[i] for i in moving}, _Pulling()
        found = inner.backward([results[i] for i in seeds], [*seeds.values()], points, {*products})
        products = [x for x in products if x in found]
        reached = [i for i in moving if i >= states and parameters[i] in found]
        sums = {i: argument(*parameters[i].single) for i in reached if i >= own}
        sliced = [i for i in reached if i < own]
        outputs = [
            *(found.get(parameters[i]) or ops.zeros(parameters[i].single) for i in carried),
            *(total + found[parameters[i]] for i, total in sums.items()),
            *(found[parameters[i]] for i in sliced),
            *(found[x] for x in products),
        ]

        inside = ancestors(outputs, forward)
        lefts = {x.inputs[0]: None for x in products if x.op is ops.contract}
        used = [x for y in inside for x in y.inputs] + outputs + [*lefts]
        outer = dict(zip(parameters[states:], node.inputs[states:]))
        needed = list(dict.fromkeys([parameters[states], *used]))
        kept = [x for x in needed if x in forward and x not in outer]
        kept += [x for x in lefts if x not in outer.keys() | kept]
        wider = _scan(node.inputs, node, Graph(parameters, [*results, *kept]))
        self._wider.setdefault(node, wider)
        outer |= zip(kept, items(wider)[len(results) :])
        fixed = [x for x in parameters[own:] if x in needed]
        steps = [x for x in needed if x in outer and x not in parameters[own:]]

        first = [g[i] or ops.zeros(parameters[i].single) for i in carried]
        first += [ops.zeros(x.single) for x in sums.values()]
        given: list[Any] = [*(g[i] for i in stacked), *(outer[x] for x in steps + fixed)]
        mine = [*(seeds[i] for i in carried), *sums.values(), *(seeds[i] for i in stacked)]
        back = _scan(
            first + given,
            node,
            Graph(mine + steps + fixed, outputs),
            states=len(first),
            sequences=len(stacked) + len(steps),
            reverse=not node.attributes["reverse"],
        )
        values = iter(items(back))
        slopes = dict(zip([*carried, *sums, *sliced], values))
        for product, slope in zip(products, values):
            left, right = product.inputs
            if product.op is ops.contract:
                if left in parameters[own:]:
                    slope = ops.reduce_sum(slope, axes=(0,))
                slope = right_slope(slope, outer[left], count=product.attributes["count"])
            part, place = _fitted(slope, right.single), shared[right]
            slopes[place] = slopes[place] + part if place in slopes else part
        return [slopes.get(i) if flag else None for i, flag in enumerate(wanted)]


def _through_op(node: Node, g: Any, wanted: tuple[bool, ...]) -> list[Node | None]:
    listed = g if isinstance(g, list) else [g]
    types, present = tuple([x.single for x in node.inputs]), tuple([x is not None for x in listed])
    body, used, gives = _pullback(node.op, types, (*node.attributes.items(),), present, wanted)
    if not body.outputs:
        return [None] * len(wanted)
    given = [*node.inputs, node, *listed]
    inputs, kinds = tuple([given[i] for i in used]), [x.single for x in body.outputs]
    if len(kinds) > 1:
        found = iter(items(Node("call", inputs, {"body": body}, kinds)))
    else:
        found = iter([Node("call", inputs, {"body": body}, kinds[0]) if body.nodes else inputs[0]])
    return [next(found) if flag else None for flag in gives]


@functools.lru_cache(maxsize=2048)
def _pullback(
    op: Op | str,
    types: tuple[Type, ...],
    settings: tuple[tuple[str, Any], ...],
    present: tuple[bool, ...],
    wanted: tuple[bool, ...],
) -> tuple[Graph, list[int], list[bool]]:
    """A graph of some of (*inputs, result, *gradients); which it takes; which slopes it gives."""
    attributes, y = dict(settings), None
    inputs = [argument(*kind) for kind in types]
    node = None if isinstance(op, str) else op(*inputs, **attributes)
    if isinstance(op, Op) and node and op.pullback:
        g = [argument(*x.single) if flag else None for x, flag in zip(items(node), present)]
        y = argument(*node.type) if isinstance(node.type, Type) else None
        parts = [
            op.pullback(index, g[0] if y else g, y, *inputs, **attributes) if flag else None
            for index, flag in enumerate(wanted)
        ]
        parts = [part and _fitted(part, kind) for part, kind in zip(parts, types)]
    else:
        body = expansion(node) if node else attributes["body"]
        inputs = list(body.parameters)
        g = [argument(*x.single) if flag else None for x, flag in zip(body.outputs, present)]
        found = _Pulling().backward(body.outputs, g, {x for x, flag in zip(inputs, wanted) if flag})
        parts = [found.get(x) if flag else None for x, flag in zip(inputs, wanted)]
    outputs = [x for x in parts if x]
    given, needed = [*inputs, y, *g], set(ancestors(outputs))
    used = {index: x for index, x in enumerate(given) if x and x in needed}
    return Graph([*used.values()], outputs), [*used], [x is not None for x in parts]
