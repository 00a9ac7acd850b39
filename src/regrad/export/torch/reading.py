"""From a blueprint to terms. Ops on sequences are restated with the batch first."""

import itertools
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from regrad.export.interface import Blueprint
from regrad.export.probe import PROBES, probe
from regrad.export.recurrences import standard_recurrences
from regrad.export.sizes import Body, Size, Step, merge
from regrad.export.torch.terms import BOOL, LONG, Term, reshaped, swapped
from regrad.graph import OPS, Graph, Node, ancestors, argument, expansion

# These composites have no word in PyTorch, and their parts do.
_EXPANDED = """hardmax densify cosine_similarity batch_norm normalize track_statistics
expected_picks""".split()
_serials = itertools.count(1)  # for loops and draws


class Reading(NamedTuple):
    inputs: dict[str, Term]
    outputs: dict[str, Term]
    statements: list[Term]  # checks on the data, and values that are only kept for their size


def read(blueprint: Blueprint, recurrences: Collection[str]) -> Reading:
    """`recurrences` names the kinds of loop that become modules."""
    modal = replace(blueprint, build=blueprint.marked or blueprint.build)
    builds, graphs = probe(modal, blueprint.inputs)[0], []
    for arguments, outputs in builds:
        results = standard_recurrences(list(outputs.values()), recurrences)
        reads = [x for x in ancestors(results) if x.op == "read"]
        graphs.append(Graph([*arguments.values(), *reads], results))
    body, reader = merge(graphs), _Reader()
    inputs = {
        port.name: Term("input", (), {"port": port}, step.types[0].shape, _wide(port.dtype))
        for port, step in zip(blueprint.inputs, body.parameters)
    }
    written = {cell for x in graphs[-1].walk() for cell in x.attributes.get("cells", ())}
    weights = []
    for x in reads:
        cell = x.attributes["cell"]
        frozen = cell in blueprint.frozen or cell in written or x.dtype.kind != "f"
        attrs = {"cell": cell, "frozen": frozen, "written": cell in written}
        weights.append(Term("read", (), attrs, x.shape, _wide(x.dtype), x.scope))
    found = reader.body(body, graphs[-1], [*inputs.values(), *weights])
    return Reading(inputs, dict(zip(outputs, found)), reader.statements)


def expansions(x: Term) -> Term | None:
    """The rule that takes a composite op apart."""
    whole = x.args[0] if x.op == "item" else x
    if whole.op not in _EXPANDED or "results" in x.attrs:
        return None
    graphs = []
    for index in range(PROBES):
        operands = [argument(_at(y.shape, index), y.dtype) for y in whole.args]
        settings = {k: _at(value, index) for k, value in whole.attrs.items() if k != "results"}
        graphs.append(expansion(OPS[whole.op](*operands, **settings)))
    return _Reader().body(merge(graphs), graphs[0], whole.args, whole)[x.attrs.get("index", 0)]


def _wide(dtype: np.dtype[Any]) -> np.dtype[Any]:
    """PyTorch indexes with int64."""
    return LONG if dtype.kind in "iu" else dtype


def _at(value: Any, index: int) -> Any:
    """As it is in one of the builds."""
    if isinstance(value, tuple):
        return tuple.__new__(type(value), [_at(x, index) for x in value])
    return value.values[index] if isinstance(value, Size) else value


class _Reader:
    def __init__(self) -> None:
        self.statements: list[Term] = []
        self._state: tuple[Term, ...] = ()  # what keeps a draw in the loop that is being read

    def body(
        self, body: Body, graph: Graph, given: Sequence[Term], within: Term | None = None
    ) -> list[Term]:
        terms = {step: [x] for step, x in zip(body.parameters, given)}
        wanted: dict[Step, set[int]] = {}
        for step in body.steps:
            if step.op == "item":
                wanted.setdefault(step.inputs[0], set()).add(step.attributes["index"])
        for step, node in zip(body.steps, graph.nodes):
            if step.op == "item":
                terms[step] = [terms[step.inputs[0]][step.attributes["index"]]]
                continue
            origin, (shape, dtype) = within or node, step.types[0]
            args = tuple(terms[x][0] for x in step.inputs)
            attrs = {k: v for k, v in step.attributes.items() if k != "dtype"}
            x = Term(str(step.op), args, attrs, shape, _wide(dtype), origin.scope, origin.source)
            found = self._step(x, step, node, wanted.get(step, ()))
            terms[step] = found if isinstance(found, list) else [found]
        return [terms[step][0] for step in body.outputs]

    def _step(self, x: Term, step: Step, node: Node, wanted: Collection[int]) -> Term | list[Term]:
        if x.op == "scan":
            return self._loop(x, step, node.attributes["body"])
        if x.op == "recurrent":
            return _recurrent(x, 2 in wanted)
        if len(step.types) > 1 or isinstance(node.type, list):
            x = x.on(*x.args, results=len(step.types))
            kinds = enumerate(step.types)
            return [x.new("item", x, shape=s, dtype=_wide(d), index=i) for i, (s, d) in kinds]
        match x.op:
            case "label":
                x.args[0].label = x.args[0].label or x["name"]
                return x.args[0]
            case "checked":
                for holds, (error, message) in zip(x.args[1:], x["failures"]):
                    text = message.partition("\n")[0]
                    self.statements.append(x.new("check", holds, error=error, message=text))
                return x.args[0]
            case "count_up":  # a loop may need its size, and nothing else of it
                self.statements.append(x.new("spare", x))
            case "dropout":
                return x.on(x.args[0], x.args[2], serial=next(_serials))
            case "draw":
                return x.new("draw", *self._state, kind=x["kind"], serial=next(_serials))
            case "choose":
                return x.on(x.args[1], serial=next(_serials))
        return _plain(x)

    def _loop(self, x: Term, step: Step, graph: Graph) -> list[Term]:
        count, own, loop = x["states"], x["states"] + x["sequences"], next(_serials)
        # A delay of one step keeps its state as a queue of one.
        queued = [y.ndim > 1 and y.shape[0] == 1 for y in x.args[:count]]
        firsts = [_head(y) if queue else y for y, queue in zip(x.args, queued)]
        states = [y.new("state", y, loop=loop, index=i) for i, y in enumerate(firsts)]
        steps = [y.new("step", y, shape=y.shape[1:], loop=loop, axis=0) for y in x.args[count:own]]
        given = [reshaped(state, y.shape) for state, y in zip(states, x.args)]
        outer, self._state = self._state, (*states, *steps)[:1]
        found = self.body(x["body"], graph, [*given, *steps, *x.args[own:]])
        self._state = outer
        news = [_head(y) if queue else y for y, queue in zip(found, queued)]
        length = x.args[count].shape[0]
        settings = {"loop": loop, "states": count, "length": length, "reverse": x["reverse"]}
        closed = x.new("loop", *states, *news, *found[count:], **settings)
        results = []
        for index, y in enumerate([*states, *found[count:]]):
            item = x.new("item", closed, shape=y.shape, dtype=y.dtype, index=index)
            if index < count:
                results.append(reshaped(item, x.args[index].shape))
            else:
                shape = (*y.shape[:1], length, *y.shape[1:])
                axis = min(y.ndim, 1)
                stack = item.new("stack", item, shape=shape, axis=axis, reverse=x["reverse"])
                results.append(swapped(stack))
        return results


def _head(x: Term) -> Term:
    """Without the first axis, whose size is 1."""
    if x.op in ("where", "broadcast"):
        args = (_head(y) if y.ndim == x.ndim else y for y in x.args)
        return x.on(*args, shape=x.shape[1:])
    return reshaped(x, x.shape[1:])


def _recurrent(x: Term, wants_cell: bool) -> list[Term]:
    """PyTorch's layers go forwards. Only the last cell state needs them to stop at each length."""
    data, weights = swapped(x.args[0]), x.args[1:5]
    given: Mapping[str, Term] = dict(zip(x["given"], x.args[5:]))
    (batch, _, _), size = data.shape, weights[1].shape[1]
    lengths = [given["lengths"]] if "lengths" in given else []

    def turned(y: Term) -> Term:
        if not x["reverse"]:
            return y
        return y.new("reverse", y, *lengths) if lengths else y.new("flip", y, axis=1)

    zeros = x.new("full", shape=(batch, size), value=0.0)
    names = ("hidden", "cell")[: 1 + (x["kind"] == "lstm")]
    first = [given.get(name, zeros) for name in names] if given.keys() & set(names) else []
    first = [reshaped(y, (1, *y.shape)) for y in first]
    run = x.new(
        "recurrent",
        *(turned(data), *weights, *first, *lengths * wants_cell),
        kind=x["kind"],
        first=len(first),
        whole=wants_cell,
        reverse=x["reverse"],
        results=3 if wants_cell else 2,
    )
    every = x.new("item", run, shape=(*data.shape[:2], size), index=0)
    last = [zeros.new("item", run, index=index) for index in (1, 2)]
    if not wants_cell:
        last[0] = zeros.new("last_step", every, *lengths)
    return [swapped(turned(every)), *last]


def _plain(x: Term) -> Term:
    """With fewer kinds of op, and axes that count from the front."""
    first = x.args[0] if x.args else x
    match x.op:
        case "constant":
            value = x["value"]
            if isinstance(value, Size):
                return x.new("full", value=value)
            if isinstance(value, tuple):
                return x.new("sizes", values=value)
            flat = np.ravel(value)
            if flat.size and (flat == flat[0]).all():
                return x.new("full", value=flat[0].item())
        case "full":
            return x.new("full", value=x["value"])
        case "reshape" | "expand_dims" | "broadcast":
            return x.new("broadcast" if x.op == "broadcast" else "reshape", first)
        case "shard":
            return first
        case "transpose":
            return x.on(first, order=tuple(axis % x.ndim for axis in x["order"]))
        case "slice_axis":
            size = first.shape[axis := x["axis"] % x.ndim]
            start, stop = (_from_end(x[name], size) for name in ("start", "stop"))
            stop, step = None if x["stop"] == size else stop, x.attrs.get("step", 1)
            return x.new("slice", first, axis=axis, start=start, stop=stop, step=step)
        case "step_range":
            return x.new("slice", first, axis=0, start=x["start"], stop=x["stop"], step=1)
        case "shift" | "fit_length":
            return x.on(first, axis=0)
        case "length_mask":
            return swapped(x.new("length_mask", first, shape=x.shape[::-1], dtype=BOOL))
        case "true_positions":
            return swapped(x.on(swapped(first), shape=x.shape[::-1]))
        case "take_steps" | "put_steps":
            steps, settings = swapped(x.args[1]), {"shape": swapped(x).shape}
            if steps.ndim == 2:
                return swapped(x.on(swapped(first), steps, **settings))
            column = reshaped(steps, (*steps.shape, 1))
            if x.op == "take_steps":
                return x.new("take_step", swapped(first), steps)
            one = reshaped(first, (first.shape[0], 1, *first.shape[1:]))
            return swapped(x.on(one, column, **settings))
    if "axis" in x.attrs:
        return x.on(*x.args, axis=x["axis"] % max(x.ndim, first.ndim))
    if "axes" in x.attrs:
        rank = max(y.ndim for y in x.args)
        return x.on(*x.args, axes=tuple(sorted(axis % rank for axis in x["axes"])))
    return x


def _from_end(place: Any, size: Any) -> Any:
    """As a negative number, if that is the same at every size."""
    back = place - size if isinstance(place, Size) else place
    return back if isinstance(back, int) and back < 0 else place
