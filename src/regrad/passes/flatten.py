"""A differentiated graph in primitives, with each value computed once.

Gradients are written to compute forward values again, and loops to keep more than is used. Here
equal nodes merge, changes of shape collapse, and a loop keeps only the work that varies by step.
"""

from collections.abc import Container, Hashable, Sequence
from typing import Any

from regrad import ops
from regrad.graph import Graph, Node, Op, Type, ancestors, argument, dependents, expansion, items

_IDENTITIES = ops.label, ops.stop_gradient, ops.clip_gradient
_RESHAPING = ops.reshape, ops.transpose, ops.broadcast, ops.slice_axis, ops.reduce_sum, ops.cast


def flattened(outputs: Sequence[Node], whole: Container[Op]) -> list[Node]:
    """An equivalent graph, which must have no "grad" node. The `whole` ops are not opened."""
    outputs = _Flattening(whole).outputs(outputs, {})
    if any(x.op == "scan" for x in ancestors(outputs)):
        # Only now is it known which of a forward loop's results the backward one reads.
        outputs = _Flattening(whole).outputs(outputs, {})
    return outputs


class _Flattening:
    def __init__(self, whole: Container[Op]) -> None:
        self._whole = whole
        self._made: dict[Hashable, Any] = {}

    def outputs(self, outputs: Sequence[Node], given: dict[Node, Node]) -> list[Node]:
        new: dict[Node, Any] = dict(given)  # a list where there are several results
        order = ancestors(outputs, given)
        read = {(x.inputs[0], x.attributes["index"]) for x in order if x.op == "item"}
        for node in order:
            inputs = [new[x] for x in node.inputs]
            if node.op == "item":
                new[node] = inputs[0][node.attributes["index"]]
            elif node.op == "scan":
                wanted = [(node, index) in read for index in range(len(node.type))]
                new[node] = self._loop(node, inputs, wanted)
            else:
                new[node] = self._node(node, inputs)
        return [new[x] for x in outputs]

    def _inlined(self, body: Graph, inputs: Sequence[Node]) -> list[Node]:
        return self.outputs(body.outputs, dict(zip(body.parameters, inputs)))

    def _node(self, node: Node, inputs: list[Node]) -> Any:
        op = node.op
        if op == "argument":
            return node
        if op in _IDENTITIES:
            return inputs[0]
        if op == "call" or (isinstance(op, Op) and op.composite and op not in self._whole):
            found = self._inlined(node.attributes.get("body") or expansion(node), inputs)
            return found if isinstance(node.type, list) else found[0]
        if _only_reshapes(node):
            x = inputs[0].inputs[0] if inputs[0].op is ops.reshape else inputs[0]
            return x if x.shape == node.shape else self._once(ops.reshape(x, shape=node.shape))
        if op is ops.transpose and inputs[0].op is ops.transpose:
            inner = inputs[0].attributes["order"]
            order = tuple(inner[axis] % node.ndim for axis in node.attributes["order"])
            both = ops.transpose(inputs[0].inputs[0], order=order)
            return self._node(both, [*both.inputs])
        if op is ops.where and inputs[1].op is ops.where:
            flags, kept, _ = inputs[1].inputs
            if flags is inputs[0] and kept.type == inputs[1].type:
                inputs[1] = kept  # masked twice
        return self._once(node.with_inputs(inputs))

    def _once(self, node: Node) -> Any:
        if node.op == "constant":
            key: Hashable = node.single, node.attributes["value"].tobytes()
        else:
            key = node.op, node.inputs, *node.attributes.items()
        if key not in self._made:
            self._made[key] = items(node) if isinstance(node.type, list) else node
        return self._made[key]

    def _loop(self, node: Node, inputs: list[Node], wanted: list[bool]) -> list[Node | None]:
        body, states = node.attributes["body"], node.attributes["states"]
        own = states + node.attributes["sequences"]
        slices = {x: argument(x.shape[1:], x.dtype) for x in inputs[states:own]}
        state = [argument(*x.single) for x in inputs[:states]]
        # With the outer nodes in its body, what depends on them alone is an outer node too.
        given = [*state, *(slices[x] for x in inputs[states:own]), *inputs[own:]]
        needed = [i for i, flag in enumerate(wanted) if flag or i < states]
        results = self.outputs([body.outputs[i] for i in needed], dict(zip(body.parameters, given)))
        varying = {*state, *slices.values()}
        inside = dependents(ancestors(results, set(inputs[own:])), varying)
        stacked = list(dict.fromkeys(map(_unshaped, results[states:])))
        outputs = [*results[:states], *stacked]
        used = dict.fromkeys([*(x for y in inside for x in y.inputs), *outputs])
        steps = {x: step for x, step in slices.items() if step in used or x is inputs[states]}
        fixed = [x for x in used if x not in inside and x.op != "constant"]
        length = inputs[states].shape[0]
        types = [x.single for x in state] + [Type((length, *x.shape), x.dtype) for x in stacked]
        body = Graph([*state, *steps.values(), *fixed], outputs)
        settings = {**node.attributes, "body": body, "sequences": len(steps)}
        found = self._once(Node("scan", (*inputs[:states], *steps, *fixed), settings, types))
        new: list[Node | None] = [*found[:states], *[None] * (len(wanted) - states)]
        for index, x in zip(needed[states:], results[states:]):
            stack = found[states + stacked.index(_unshaped(x))]
            new[index] = self._node(ops.reshape(stack, shape=(length, *x.shape)), [stack])
        return new


def _unshaped(x: Node) -> Node:
    return x.inputs[0] if x.op is ops.reshape else x


def _only_reshapes(node: Node) -> bool:
    if node.op not in _RESHAPING or [x.dtype for x in node.inputs] != [node.dtype]:
        return False
    (x,) = node.inputs
    if node.op is ops.transpose:
        order = [axis % x.ndim for axis in node.attributes["order"] if x.shape[axis] != 1]
        return order == sorted(order)
    sizes = [[n for n in y.shape if n != 1] for y in (x, node)]
    return node.op is ops.reshape or (sizes[0] == sizes[1] and node.attributes.get("step", 1) > 0)
