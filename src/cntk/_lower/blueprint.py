"""A function as the engine's exporters take it."""

from __future__ import annotations

import functools
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from cntk._base.types import UNKNOWN_SHAPE
from cntk._graph.infer import infer_graph
from cntk._graph.op_table import Sees
from cntk._graph.primitive import Primitive, primitives
from cntk._graph.summary import stored_names
from cntk._lower.context import Context
from cntk._lower.flatten import FlatGraph
from cntk._lower.sequences import trimmed
from cntk._lower.tensor import INDEX, STATIC, Layout, Tensor, cast, sequence_layout, swap_first
from cntk._lower.translation import translate
from cntk.axis import SEQUENCE, Axis
from cntk.variables import Stored, Variable
from regrad import ops
from regrad.export import Blueprint, Names, Port, with_checks
from regrad.graph import Cell, Node, blame
from regrad.runtime import Check

if TYPE_CHECKING:
    from cntk.ops.functions import Function

_STATEFUL = {
    "User": (
        "A user function is Python code.",
        "Replace it with built-in operators, using clone().",
    ),
    "Assign": ("An exported model has no state.", "Export the value that is assigned."),
}


def titles(function: Function, by_uid: bool = False) -> list[dict[Variable, str]]:
    """A name of its own for each argument, and for each output."""
    names = Names()
    return [
        {x: names.new(x.name or (x.uid if by_uid else role)) for x in side}
        for side, role in ((function.arguments, "input"), (function.outputs, "output"))
    ]


def _uses_time(p: Primitive) -> bool:
    if p.op in ("BatchNormalization", "Dropout", "RandomDistribution"):
        return False
    given, made = (any(x.has_sequence_axis() for x in side) for side in (p.inputs, p.outputs))
    return (given or made) and not (given and made and p.info.sees is Sees.SAMPLE)


class Built(dict[str, Node]):
    """The outputs by name, with what a graph that takes the model in must also know."""

    stored: dict[Cell, Stored]  # the parameter or constant that owns each cell
    statistics: dict[Cell, Node]  # the new values of batch normalization's, in training
    checks: list[Check]


class Export:
    """Inputs and outputs are (batch, time, ...), and ragged sequences come with their lengths.

    With `single`, they take the form of the original's ONNX files instead: the batch has one
    entry, time comes first, and unnamed variables go by their uid. Without `time`, a
    sequence shows one step, as it does inside a loop.
    """

    def __init__(self, function: Function, single: bool = False, time: bool = True) -> None:
        root, self._single, self._time = function._primitive, single, time
        infer_graph([root])
        self._graph = graph = FlatGraph(root, function.outputs)
        for p in graph.order:
            if p.op in _STATEFUL:
                problem, fix = _STATEFUL[p.op]
                raise p.error(NotImplementedError, f"This cannot be exported. {problem}", fix)
            if not time and _uses_time(p):
                problem = "The time axis cannot be dropped, because this works along it."
                raise p.error(ValueError, problem, "Export the model with its time axis.")
        self.inputs, self.outputs = titles(function, single)
        names = Names([*self.inputs.values(), *self.outputs.values()])
        self._owners: dict[Axis, str] = {}  # the first input on each sequence axis
        ports = [self._port(x, name) for x, name in self.inputs.items()]
        self.lengths = {
            axis: names.new(f"{name}_lengths") for axis, name in self._owners.items() if not single
        }
        ports += [
            Port(name, ("batch",), np.dtype(np.int64), self._owners[axis])
            for axis, name in self.lengths.items()
        ]
        self._labels = self._named_values(root)
        stored = {x: name for x, name in stored_names(function).items() if x in graph.users}
        self.blueprint = Blueprint(
            ports,
            self._build,
            {x._cell: (x.name or x.uid) if single else name for x, name in stored.items()},
            {x._cell for x in graph.users if x.is_constant},  # type: ignore[attr-defined]
            functools.partial(self._build, marking=True),
            lambda: Export(function, time=False).blueprint,
        )

    def _port(self, x: Variable, name: str) -> Port:
        if x.is_placeholder or x.shape == UNKNOWN_SHAPE:
            raise ValueError(
                f"{x}, made at {x._source}, has no type yet. "
                "Apply the function to an input_variable, or use update_signature."
            )
        lead: tuple[Any, ...] = ((1 if self._single else "batch"),)[: len(x.dynamic_axes)]
        if x.has_sequence_axis() and self._time:
            axis = x.dynamic_axes[-1]
            owner = self._owners.setdefault(axis, name)
            if self._single:
                lead = ("Sequence" if axis == SEQUENCE else f"Sequence_{owner}", 1)
            else:
                lead += ("time" if axis == SEQUENCE else f"{owner}_time",)
        sizes = (n if n >= 0 else f"{name}_axis{i}" for i, n in enumerate(x.shape))
        return Port(name, (*lead, *sizes), np.dtype(x.dtype), sparse=x.is_sparse)

    def _named_values(self, root: Primitive) -> dict[Variable, list[str]]:
        results = {(self._graph.resolve(x), name) for x, name in self.outputs.items()}
        labels: dict[Variable, list[str]] = {}
        for p in primitives(root, inside_blocks=True):
            for x in map(self._graph.resolve, p.outputs if p.name else ()):
                if (x, p.name) not in results and p.name not in labels.get(x, ()):
                    labels.setdefault(x, []).append(p.name)
        return labels

    def _declare(self, context: Context, arguments: Mapping[str, Node]) -> None:
        batch: Layout | None = None
        for x, name in self.inputs.items():
            node, layout = arguments[name], STATIC
            timed = x.has_sequence_axis() and self._time
            if timed and not self._single:
                node = swap_first(node)
            if x.dynamic_axes:
                layout = batch = batch or Layout(1, (node.shape[timed],), group=0)
            if x.has_sequence_axis() and not timed:
                layout = Layout(2, layout.dims, parent=layout, group=0)
            elif timed and x.dynamic_axes not in context.layouts:
                lengths = arguments.get(self.lengths.get(x.dynamic_axes[-1], ""))
                layout = sequence_layout(layout, node.shape[0], lengths and cast(lengths, INDEX))
                layout.group = len(context.layouts)
            layout = context.layouts.setdefault(x.dynamic_axes, layout)
            if node.shape[: len(layout.dims)] != layout.dims:
                raise ValueError(f"{name} differs from an earlier input in its batch or time size.")
            context.tensors[x] = Tensor(node, layout)

    def _build(
        self,
        arguments: Mapping[str, Node],
        training: bool = False,
        new_stream: Callable[[], Node] | None = None,
        marking: bool = False,
    ) -> Built:
        """`training` turns on dropout and batch statistics, and `marking` builds both modes.

        A caller that runs the graph itself gives `new_stream`, which each random op calls. It also
        tests the `checks`, which otherwise go into the outputs.
        """
        context = Context(self._graph, training, differentiating=False, exporting=True)
        context.labels, context.marking = self._labels, marking
        context.new_stream = ops.fresh_stream if marking else new_stream
        self._declare(context, arguments)
        translate(context, self._graph.units)
        outputs, lengths = {}, {}
        for variable, name in self.outputs.items():
            with blame(variable._source):
                x = context.tensor(self._graph.resolve(variable)).dense()
                if x.lead < 2:
                    outputs[name] = x.node
                    continue
                x = trimmed(x)
                node = x.layout.masked(x.node)
                outputs[name] = node if self._single else swap_first(node)
                if x.layout.group is None and x.layout.mask and not self._single:
                    lengths[f"{name}_lengths"] = x.layout.lengths
        outputs |= {k: v for k, v in lengths.items() if k not in outputs}
        built = Built(outputs if new_stream else with_checks(outputs, context.checks))
        built.stored = {x._cell: x for x in self._graph.users if isinstance(x, Stored)}
        built.statistics, built.checks = context.statistics, context.checks
        return built
