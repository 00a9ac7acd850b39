"""The stages that compute a set of variables. Most graphs have one, which is one program."""

from __future__ import annotations

import itertools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from cntk._base import state
from cntk._base.types import UNKNOWN_SHAPE, InferredDimension
from cntk._graph import edit
from cntk._graph.infer import infer_graph
from cntk._graph.primitive import Primitive
from cntk._lower.context import Pass
from cntk._lower.flatten import FlatGraph, Unit, members
from cntk._lower.indices import held
from cntk._run import host
from cntk._run.feeds import Minibatch, bind_all
from cntk._run.job import Job, Results, Rows
from cntk._run.repeat import Shortcut, circumstances
from cntk._run.segment import Segment
from cntk.variables import Stored, Variable
from regrad.runtime import Programs

Gradient = Minibatch | Rows
_tokens = itertools.count()


@dataclass
class Stage:
    """A program, the variables that it hands on, and the Python steps that follow it."""

    segment: Segment
    outputs: tuple[Variable, ...]
    steps: list[Primitive]


@dataclass
class Tape:
    """What a forward pass leaves for a backward pass."""

    plan: Plan
    now: Pass
    values: dict[Variable, Minibatch]
    states: dict[Primitive, Any] = field(default_factory=dict)
    versions: dict[Stored, int] = field(default_factory=dict)

    def value(self, variable: Variable) -> Minibatch:
        variable = self.plan.graph.resolve(variable)
        return Minibatch(variable.value) if isinstance(variable, Stored) else self.values[variable]


class Executor:
    """The plans of one function, and the state that its recurrences carry between calls."""

    def __init__(self, root: Primitive) -> None:
        self.checked = state.checked  # as in CNTK, fixed when a function first runs
        self.root = root
        self.history: dict[Primitive, Any] = {}
        self._plans: Programs[Plan] = Programs()
        self._arguments: list[Variable] = []
        self.last: Shortcut | None = None  # to the root's one output

    def evaluate(self, wanted: tuple[Variable, ...], given: Any) -> dict[Variable, Minibatch]:
        before = circumstances()
        plan, feeds = self.prepare(wanted, given)
        results = plan.run(Job(wanted), feeds)
        if not self.checked and len(wanted) == 1 and [*wanted] == [*self.root.outputs]:
            self.last = self.shortcut(results, before)
        return results.values

    def shortcut(self, results: Results, then: tuple[Any, ...]) -> Shortcut | None:
        return results.repeat and Shortcut(results.repeat, then, self._arguments, self.new_pass)

    def new_pass(self) -> Pass:
        return Pass(next(_tokens), {}, self.history)

    def flat(self, wanted: tuple[Variable, ...]) -> FlatGraph:
        infer_graph([self.root])
        return FlatGraph(self.root, wanted)

    def prepare(
        self, wanted: tuple[Variable, ...], given: Any
    ) -> tuple[Plan, dict[Variable, Minibatch]]:
        """The plan for these variables, and the feeds that it needs."""
        while not (plan := self._plans.get(wanted, lambda: self._plan(wanted, given))).is_current():
            self._plans.clear()
        return plan, bind_all(self._arguments, plan.graph.inputs, given)

    def _plan(self, wanted: tuple[Variable, ...], given: Any) -> Plan:
        graph = self.flat(wanted)
        for variable in graph.inputs:
            if variable.is_placeholder:
                raise ValueError(
                    f"{variable}, made at {variable._source}, has not been replaced. Apply the "
                    "function to an input_variable, or use replace_placeholders or "
                    "update_signature."
                )
        self._arguments = edit.open_arguments(self.root)
        if waiting := [
            x for x in graph.inputs if InferredDimension in x.shape or x.shape == UNKNOWN_SHAPE
        ]:
            self._size_inputs(waiting, bind_all(self._arguments, graph.inputs, given))
            graph = FlatGraph(self.root, wanted)
        return Plan(graph, self)

    def _size_inputs(self, waiting: list[Variable], feeds: Mapping[Variable, Minibatch]) -> None:
        """The first data decides the inferred sizes of an input."""
        for variable in waiting:
            sizes = feeds[variable].view().shape[len(variable.dynamic_axes) :]
            if variable.shape != UNKNOWN_SHAPE:
                sizes = tuple(
                    n if m == InferredDimension else m for m, n in zip(variable.shape, sizes)
                )
            variable._type = variable._type._replace(shape=tuple(sizes))
        edit.retype(self.root)


class Plan:
    def __init__(self, graph: FlatGraph, executor: Executor) -> None:
        self.graph, self._executor = graph, executor
        self.stages = _stages(graph)
        self.whole = (
            self.stages[0].segment if len(self.stages) == 1 and not self.stages[0].steps else None
        )
        self.assigned = {graph.operands[p][0] for p in graph.order if p.op == "Assign"}
        self.assigns_parameters = any(x.is_parameter for x in self.assigned)
        self.keeps_batch = self.whole is not None and all(
            p.op != "ToBatchAxis" for p in graph.order
        )
        self._jobs: Programs[Job] = Programs()
        self._revision, self._assumed = state.revision, graph.assumptions()

    def is_current(self) -> bool:
        """Whether all that its programs have compiled in still holds."""
        if self._revision != state.revision and self._assumed == self.graph.assumptions():
            self._revision = state.revision
        return self._revision == state.revision

    def run(
        self, job: Job, feeds: Mapping[Variable, Minibatch], settings: Sequence[Any] = ()
    ) -> Results:
        """Do a job, whose variables may be those of blocks. The results use the same variables."""
        flat = self._jobs.get(job, lambda: self._resolved(job))
        if self.whole:
            results = self.whole.run(flat, feeds, self._executor.new_pass(), settings=settings)
            self._remember(results)
        else:
            results = self._run_in_stages(flat, feeds)
        if job.outputs != flat.outputs:
            results.values = {x: results.values[y] for x, y in zip(job.outputs, flat.outputs)}
        return results

    def _resolved(self, job: Job) -> Job:
        names = ("outputs", "totals", "counts", "roots")
        fields: Any = {name: tuple(map(self.graph.resolve, getattr(job, name))) for name in names}
        return job._replace(**fields)

    def _remember(self, results: Results) -> None:
        if results.tails:
            self._executor.history = self._executor.history | results.tails

    def _run_in_stages(self, job: Job, feeds: Mapping[Variable, Minibatch]) -> Results:
        tape = self.forward(feeds, job.training, bool(job.roots))
        results = Results({x: tape.value(x) for x in job.outputs})
        results.totals = [float(_live(tape.value(x)).sum(dtype=np.float64)) for x in job.totals]
        results.counts = [sample_count(x, tape.value(x)) for x in job.counts]
        if job.roots:
            values = {x: tape.value(x).dense() for x in job.roots}
            seeds = {x: y._replace(array=np.ones_like(y.array)) for x, y in values.items()}
            results.gradients = self.backward(tape, seeds, job.wrt)
        return results

    def forward(
        self,
        feeds: Mapping[Variable, Minibatch],
        training: bool,
        retain: bool,
    ) -> Tape:
        """Run every stage. If `retain`, assignments wait for the backward pass."""
        tape = Tape(self, self._executor.new_pass(), dict(feeds))
        staged = self.whole is None
        for stage in self.stages:
            if stage.segment.units:
                job = Job(stage.outputs, training, assigns=not (retain or staged))
                results = stage.segment.run(job, tape.values, tape.now)
                tape.values.update(results.values)
                self._remember(results)
            for p in stage.steps:
                inputs = [tape.value(x) for x in self.graph.operands[p]]
                if p.op == "Where":
                    found = host.where(*inputs)
                    outputs = [found._replace(array=held(self.graph, p, found.array))]
                else:
                    tape.states[p], outputs = host.forward(p, inputs, retain)
                tape.values.update(zip(p.outputs, outputs))
        if retain:
            tape.versions = {x: x._version for x in self.graph.users if isinstance(x, Stored)}
        elif staged:
            self._assign(tape)
        return tape

    def _assign(self, tape: Tape) -> None:
        for p in self.graph.order if self.assigned else ():
            if p.op == "Assign":
                self.graph.operands[p][0]._stored().value = tape.values[p.outputs[0]].array

    def backward(
        self, tape: Tape, seeds: Mapping[Variable, Minibatch], wrt: Sequence[Variable]
    ) -> dict[Variable, Gradient]:
        """Chain the stages' gradients. Each program computes its forward values again."""
        for stored, version in tape.versions.items():
            if stored._version != version:
                raise RuntimeError(f"{stored} has changed since forward(). Call forward() again.")
        pending: dict[Variable, Gradient] = {}
        for variable, seed in seeds.items():
            _accumulate(pending, self.graph.resolve(variable), seed)
        for stage in reversed(self.stages):
            for p in reversed(stage.steps):
                self._pull_through(p, tape, pending)
            roots = tuple(x for x in stage.outputs if x in pending)
            sources = [x for x in stage.segment.inputs if x._producer and x.needs_gradient]
            points = (*sources, *(x for x in wrt if x in stage.segment.reads))
            if roots and points:
                job = Job(
                    (), True, roots=roots, seeded=True, wrt=points, tracks=False, assigns=False
                )
                given = [dense_gradient(x, pending.pop(x)) for x in roots]
                found = stage.segment.run(job, tape.values, tape.now, given).gradients
                for variable, gradient in found.items():
                    _accumulate(pending, variable, gradient)
        results = {x: pending.get(x) or _zeros(tape.value(x)) for x in wrt}
        self._assign(tape)
        return results

    def _pull_through(self, p: Primitive, tape: Tape, pending: dict[Variable, Gradient]) -> None:
        if p.op != "User" or not any(y in pending and y.needs_gradient for y in p.outputs):
            return
        seeds = [
            dense_gradient(y, pending.pop(y) if y in pending else _zeros(tape.values[y]))
            for y in p.outputs
        ]
        operands = self.graph.operands[p]
        found = host.backward(p, tape.states[p], [tape.value(x) for x in operands], seeds)
        for place, gradient in found.items():
            _accumulate(pending, operands[place], gradient)


def sample_count(variable: Variable, data: Minibatch) -> int:
    if data.lengths is not None:
        return int(data.lengths.sum())
    return len(data.array) if variable.dynamic_axes else 1


def _live(data: Minibatch) -> Any:
    if data.lengths is None:
        return data.array
    return data.array[np.arange(data.array.shape[1]) < data.lengths[:, None]]


def _zeros(like: Minibatch) -> Minibatch:
    return Minibatch(np.zeros_like(like.dense().array), like.lengths)


def dense_gradient(variable: Variable, gradient: Gradient) -> Minibatch:
    if isinstance(gradient, Minibatch):
        return gradient
    table, inside = np.zeros(variable.shape, variable.dtype), gradient.indices < variable.shape[0]
    np.add.at(table, gradient.indices[inside], gradient.rows[inside])
    return Minibatch(table)


def _accumulate(pending: dict[Variable, Gradient], variable: Variable, new: Gradient) -> None:
    old = pending.get(variable)
    if isinstance(old, Rows) and isinstance(new, Rows):
        indices, rows = (np.concatenate(pair) for pair in zip(old[:2], new[:2]))
        new = Rows(indices, rows, old.sparse and new.sparse)
    elif old is not None:
        first = dense_gradient(variable, old)
        new = first._replace(array=first.array + dense_gradient(variable, new).array)
    pending[variable] = new


def _stages(graph: FlatGraph) -> list[Stage]:
    """Cut the graph wherever Python must run, or a size that depends on data must be known."""

    def on_host(unit: Unit) -> bool:
        if isinstance(unit, Primitive) and unit.op == "Where":
            single = not unit.outputs[0].has_sequence_axis()
            return not (single or graph.is_flag(graph.operands[unit][0]))
        return isinstance(unit, Primitive) and unit.op == "User"

    loose = {
        p.outputs[0].dynamic_axes
        for p in graph.order
        if _has_loose_padding(graph, p) and not on_host(p)
    }
    ready: dict[Variable, int] = {}  # the first stage whose program can use the variable
    units: dict[int, list[Unit]] = {}
    steps: dict[int, list[Primitive]] = {}
    for unit in graph.units:
        operands = [x for p in members(unit) for x in graph.operands[p]]
        stage = max((ready.get(x, 0) for x in operands), default=0)
        if on_host(unit):
            assert isinstance(unit, Primitive)
            steps.setdefault(stage, []).append(unit)
            stage += 1
        else:
            if isinstance(unit, Primitive) and graph.shows_padding(unit):
                stage += operands[0].dynamic_axes in loose
            units.setdefault(stage, []).append(unit)
        ready.update((y, stage) for p in members(unit) for y in p.outputs)

    count = max([0, *units, *steps]) + 1
    single = count == 1 and not steps
    stages = []
    for index in range(count):
        inside = dict.fromkeys(p for unit in units.get(index, ()) for p in members(unit))
        reads = [x for p in inside for x in graph.operands[p] if x._producer not in inside]
        segment = Segment(
            graph,
            units.get(index, []),
            [x for x in graph.users if not x._producer] if single else reads,
        )
        outputs = tuple(
            y
            for p in inside
            for y in p.outputs
            if y in graph.wanted
            or p.op == "Assign"
            or any(q not in inside for q in graph.users.get(y, ()))
        )
        stages.append(Stage(segment, outputs, steps.get(index, [])))
    return stages


def _has_loose_padding(graph: FlatGraph, p: Primitive) -> bool:
    """Whether the primitive makes sequences that may all be shorter than their array."""
    if p.op == "ToSequenceOp" and len(p.inputs) > 1:
        source = graph.operands[p][1]._producer
        while source and source.op == "StopGradient":
            source = graph.operands[source][0]._producer
        return not (source and source.op == "ConvolutionSequenceShape")
    return p.op == "Where"
