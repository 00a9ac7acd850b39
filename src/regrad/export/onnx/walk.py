"""Applying each step's rule, loops included."""

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import numpy as np

from regrad import ops
from regrad.export.onnx.builder import Builder, Unsupported, Value, element_type, onnx
from regrad.export.sizes import Body, Size, Step
from regrad.graph import Graph, Node, Op, Type, expansion, explain, rewrite

Rule = Callable[..., Value | Sequence[Value]]
Function = TypeVar("Function", bound=Rule)
_RULES: dict[Op | str, Rule] = {}
_SINGLE: set[Op | str] = set()


def rule(*which: Op | str, single: bool = False) -> Callable[[Function], Function]:
    """Register `function(builder, *operands, **attributes)`.

    With `single`, float64 is computed in float32, because onnxruntime has no kernel for it.
    """

    def register(function: Function) -> Function:
        _RULES.update(dict.fromkeys(which, function))
        _SINGLE.update(which if single else ())
        return function

    return register


def can_write(node: Node) -> bool:
    if node.op in _RULES or node.op in ("constant", "item", "scan", ops.label):
        return True
    composite = isinstance(node.op, Op) and node.op.composite
    return composite and all(map(can_write, expansion(node).walk()))


def spelled_out(graph: Graph) -> Graph:
    """With its parts in the place of each composite op that has no rule."""

    def replace(node: Node, inputs: list[Node]) -> Node:
        if node.op == "item" and inputs[0] in results:
            return results[inputs[0]][node.attributes["index"]]
        if node.op == "scan":
            settings = {**node.attributes, "body": spelled_out(node.attributes["body"])}
            return Node("scan", tuple(inputs), settings, node.type, "", node.source)
        if isinstance(node.op, str) or node.op in (*_RULES, ops.label) or not can_write(node):
            return node.with_inputs(inputs)
        parts = spelled_out(expansion(node))
        new = dict(zip(parts.parameters, inputs))
        for x in parts.nodes:
            new[x] = Node(
                x.op, tuple(map(new.__getitem__, x.inputs)), x.attributes, x.type, "", node.source
            )
        results[node] = [new[x] for x in parts.outputs]
        return node if isinstance(node.type, list) else results.pop(node)[0]

    results: dict[Node, list[Node]] = {}
    return Graph(graph.parameters, rewrite(graph.outputs, replace))


def emit(b: Builder, body: Body, given: Sequence[Value]) -> list[Value]:
    values = {
        step: [x._replace(shape=step.types[0].shape)] for step, x in zip(body.parameters, given)
    }
    for (x,) in values.values():
        b.remember(x)
    for step in body.steps:
        b.results = step.types
        try:
            results = _apply(b, step, [values[x] for x in step.inputs])
        except Unsupported as refusal:
            problem, fix = refusal.args
            message = f"{step.op} cannot be exported to ONNX: {problem}."
            raise NotImplementedError(explain(message, step.source, fix=fix)) from None
        values[step] = [
            b.cast(x, kind.dtype)._replace(shape=kind.shape) for x, kind in zip(results, step.types)
        ]
        for x in values[step]:
            b.remember(x)
    return [values[step][0] for step in body.outputs]


def _apply(b: Builder, step: Step, inputs: list[list[Value]]) -> Sequence[Value]:
    operands = [x[0] for x in inputs]
    if step.op == "item":
        return [inputs[0][step.attributes["index"]]]
    if step.op == "constant":
        return [b.value(step.attributes["value"], step.types[0].dtype)]
    if step.op == "scan":
        return _scan(b, operands, **step.attributes)
    if step.op is ops.label:
        return [b.label(operands[0], b.names.new(step.attributes["name"]))]
    if step.op not in _RULES:
        fix = "Export the part of the model that comes before it, or replace this step."
        raise Unsupported("ONNX has no such operator", fix)
    if step.op in _SINGLE:
        operands = [b.cast(x, np.float32) if x.dtype == np.float64 else x for x in operands]
    elif isinstance(step.op, Op) and step.op.elementwise and step.op is not ops.cast:
        flags = int(step.op is ops.where)
        common = _promoted([x.dtype for x in operands[flags:]])
        operands = [b.cast(x, bool if i < flags else common) for i, x in enumerate(operands)]
    result = _RULES[step.op](b, *operands, **step.attributes)
    return [result] if isinstance(result, Value) else result


def _promoted(dtypes: Sequence[np.dtype[Any]]) -> np.dtype[Any]:
    return np.result_type(*([x for x in dtypes if x.kind == "f"] or dtypes))


def describe(name: str, kind: Type, title: Callable[[Size], str | None] = lambda _: None) -> Any:
    shape = [title(n) if isinstance(n, Size) else n for n in kind.shape]
    return onnx.helper.make_tensor_value_info(name, element_type(kind.dtype), shape)


def finish(b: Builder, name: str, inputs: Sequence[Any], outputs: Sequence[Any]) -> Any:
    """The graph, with its labels in place and without the nodes that nothing needs."""
    needed, nodes = {x.name for x in outputs}, []
    for node in reversed(b.nodes):
        if needed.intersection(b.labels.get(x, x) for x in node.output):
            nodes.append(node)
            b.demands[node.op_type] = max(b.demands[node.op_type], b.needs[node.output[0]])
            needed |= _renamed(node, b.labels)
    return onnx.helper.make_graph(nodes[::-1], name, inputs, outputs)


def _renamed(node: Any, labels: dict[str, str]) -> set[str]:
    """Apply the labels, and return the names that the node reads."""
    node.name = labels.get(node.name, node.name)
    for names in (node.input, node.output):
        names[:] = [labels.get(x, x) for x in names]
    inner = (x for attribute in node.attribute for x in attribute.g.node)
    return set(node.input).union(*(_renamed(x, labels) for x in inner))


def _scan(
    b: Builder, operands: list[Value], *, body: Body, states: int, sequences: int, reverse: bool
) -> list[Value]:
    results, own = b.results, states + sequences
    used = {x for step in body.steps for x in step.inputs} | set(body.outputs)
    scanned = [i for i in range(states, own) if body.parameters[i] in used] or [states]
    kept = [*range(states), *scanned]
    inner = Builder(b.names, b.opset, b)
    given = [
        Value(b.names.new("state" if i < states else "step"), x.dtype) if i in kept else x
        for i, x in enumerate(operands)
    ]
    outputs = [inner.Identity(x) for x in emit(inner, body, given)]
    graph = finish(
        inner,
        b.names.new("body"),
        [describe(given[i].name, body.parameters[i].types[0]) for i in kept],
        [describe(x.name, step.types[0]) for x, step in zip(outputs, body.outputs)],
    )
    settings = {"body": graph, "num_scan_inputs": len(scanned)}
    if reverse:
        settings["scan_input_directions"] = [1] * len(scanned)
        if outputs[states:]:
            settings["scan_output_directions"] = [1] * len(outputs[states:])
    return b.node("Scan", [operands[i] for i in kept], [x.dtype for x in results], **settings)
