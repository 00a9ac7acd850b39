"""A stretch of the graph that runs as one program for each job and feed signature."""

from __future__ import annotations

import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from cntk._graph.primitive import Primitive
from cntk._lower import Context, translate
from cntk._lower.context import Pass
from cntk._lower.criteria import total
from cntk._lower.flatten import FlatGraph, Unit, members
from cntk._lower.tensor import INDEX, STATIC, Layout, Tensor, sequence_layout, swap_first
from cntk._run import timing
from cntk._run.buckets import Buckets
from cntk._run.feeds import Minibatch
from cntk.variables import Stored, Variable
from regrad import ops
from regrad.graph import Cell, Node, argument, blame
from regrad.runtime import Program, Update

Array = NDArray[Any]
_SHOW_BATCH = ("UnpackBatchAxis", "ToBatchAxis", "EyeLikeOp")
_SHOW_BOTH = ("CosDistanceWithNegativeSamples", "User")


class Rows(NamedTuple):
    """The gradient of a table as some of its rows. Indices may repeat or lie past the end.

    `sparse` tells that CNTK's gradient is sparse too, which some learners treat differently.
    """

    indices: Any
    rows: Any
    sparse: bool


class Updater(Protocol):
    """A learner whose update can be compiled into the step."""

    def _updates(
        self, gradients: Mapping[Variable, Node | Rows], settings: Node
    ) -> dict[Cell, Update]: ...


class Job(NamedTuple):
    """What a program returns and changes.

    Gradients are those of the sum of `roots`, weighted by fed seeds if `seeded`. They go to the
    `learners` if there are any, and back to the caller otherwise.
    """

    outputs: tuple[Variable, ...] = ()
    training: bool = False
    totals: tuple[Variable, ...] = ()
    counts: tuple[Variable, ...] = ()
    roots: tuple[Variable, ...] = ()
    seeded: bool = False
    wrt: tuple[Variable, ...] = ()
    learners: tuple[Updater, ...] = ()
    tracks: bool = True  # moves running statistics, and keeps what a later minibatch needs
    assigns: bool = True


@dataclass
class Results:
    values: dict[Variable, Minibatch] = field(default_factory=dict)
    totals: list[float] = field(default_factory=list)
    counts: list[int] = field(default_factory=list)
    gradients: dict[Variable, Minibatch | Rows] = field(default_factory=dict)
    tails: dict[Primitive, Array] = field(default_factory=dict)


class Call(NamedTuple):
    """The data of one run. Feeds with equal batch sizes, or equal lengths too, share a group."""

    feeds: list[Minibatch]
    batches: list[int]
    sequences: list[Minibatch]
    seeds: Sequence[Minibatch]
    settings: Sequence[Array]
    now: Pass


Reader = Callable[[Call, list[Array], Results], None]


class Segment:
    def __init__(self, graph: FlatGraph, units: list[Unit], reads: list[Variable]) -> None:
        self.graph, self.units, self.reads = graph, units, dict.fromkeys(reads)
        self.inputs = [x for x in self.reads if not isinstance(x, Stored)]
        self._levels = [len(x.dynamic_axes) for x in self.inputs]
        everything = [p for unit in units for p in members(unit)]
        self._pins_batch = any(p.op in _SHOW_BATCH + _SHOW_BOTH for p in everything)
        self._pins_time = any(p.op in _SHOW_BOTH or graph.shows_padding(p) for p in everything)
        self._buckets = Buckets()
        self._programs: dict[tuple[Job, Any], _Compiled] = {}

    def run(
        self,
        job: Job,
        values: Mapping[Variable, Minibatch],
        now: Pass,
        seeds: Sequence[Minibatch] = (),
        settings: Sequence[Array] = (),
    ) -> Results:
        feeds = [values[x].dense() if job.wrt and x in job.wrt else values[x] for x in self.inputs]
        call = Call(feeds, [], [], seeds, settings, now)
        signature = self._signature(call)
        started = time.perf_counter()
        compiled = known = self._programs.get((job, signature))
        if compiled is None:
            compiled = self._programs[job, signature] = _Compiled(self, job, signature, call)
        arrays = compiled.program(*[supply(call) for supply in compiled.suppliers])
        if timing.recording or timing.tracing:
            timing.note(self._describe(job, compiled), time.perf_counter() - started, known is None)
        results = Results()
        for read in compiled.readers:
            read(call, arrays, results)
        return results

    def _describe(self, job: Job, compiled: _Compiled) -> str:
        kind = "training step" if job.learners else "gradient" if job.wrt else "evaluation"
        last = members(self.units[-1])[-1].source if self.units else "a variable"
        return f"{kind} of {last}, with feeds {compiled.shapes}"

    def _signature(self, call: Call) -> Any:
        """Group the feeds, and describe all that a program depends on."""
        batches, sequences = call.batches, call.sequences
        described = []
        for level, feed in zip(self._levels, call.feeds):
            group = 0
            if level:
                if len(feed.array) not in batches:
                    batches.append(len(feed.array))
                group = batches.index(len(feed.array)) if level == 1 else _group(sequences, feed)
            described.append((feed.array.shape[level:], feed.size, group))
        sizes, ragged = list(batches), [False] * len(batches)
        kinds = []
        for feed in sequences:
            assert feed.lengths is not None
            longest = max(int(feed.lengths.max()), 1)
            sizes.append(longest)
            ragged.append(bool(feed.lengths.min() < longest))
            carried = feed.starts is not None
            kinds.append(
                (batches.index(len(feed.array)), carried, carried and not np.all(feed.starts))
            )
        pinned = [self._pins_batch] * len(batches) + [self._pins_time] * len(sequences)
        return tuple(described), self._buckets.fit(tuple(sizes), ragged, pinned), tuple(kinds)


def _group(sequences: list[Minibatch], feed: Minibatch) -> int:
    for index, other in enumerate(sequences):
        if np.array_equal(other.lengths, feed.lengths):  # type: ignore[arg-type]
            if other.starts is None:
                sequences[index] = feed
            return index
    sequences.append(feed)
    return len(sequences) - 1


def _padded(array: Array, shape: tuple[int, ...], fill: int = 0) -> Array:
    if array.shape == shape:
        return array
    result = np.full(shape, fill, array.dtype) if fill else np.zeros(shape, array.dtype)
    common = tuple(slice(min(a, b)) for a, b in zip(array.shape, shape))
    result[common] = array[common]
    return result


class _Compiled:
    """A program, with functions that supply its arguments and functions that read its results."""

    def __init__(self, segment: Segment, job: Job, signature: Any, call: Call) -> None:
        self.suppliers: list[Callable[[Call], Any]] = []
        self.readers: list[Reader] = []
        self._arguments: list[Node] = []
        self._results: list[Node] = []
        context = Context(segment.graph, job.training, bool(job.roots))
        self._declare(context, segment.inputs, signature)
        self.shapes = [
            context.tensors[x].layout.dims[::-1] + context.tensors[x].shape for x in segment.inputs
        ]
        translate(context, segment.units)
        for node, supply in context.extras:
            self._arguments.append(node)
            self.suppliers.append(lambda call, supply=supply: supply(call.now))  # type: ignore[misc]

        for variable in job.outputs:
            self._return(variable, context.tensor(variable), "values")
        for variable in job.totals:
            self._return_number(total(context.tensor(variable).dense()), "totals")
        for variable in job.counts:
            self._return_number(context.tensor(variable).layout.count(INDEX), "counts")
        updates: dict[Cell, Update] = {}
        if job.tracks:
            updates.update(context.statistics)
            for p, tail in context.tails.items():
                self._return_tail(p, tail)
        if job.assigns:
            updates.update(context.assignments)
        gradients = self._gradients(context, job) if job.wrt else {}
        for index, learner in enumerate(job.learners):
            shape = call.settings[index].shape
            settings = self._argument(shape, np.float64, lambda c, i=index: c.settings[i])
            updates.update(learner._updates(gradients, settings))
        for variable, gradient in () if job.learners else gradients.items():
            if isinstance(gradient, Rows):
                self._return_rows(variable, gradient)
            else:
                self._return(variable, context.tensor(variable).like(gradient), "gradients")
        self.program = Program(self._arguments, self._results, updates, context.checks)
        del self._arguments, self._results

    def _argument(self, shape: Any, dtype: Any, supply: Callable[..., Any], name: str = "") -> Node:
        self._arguments.append(argument(shape, dtype, name))
        self.suppliers.append(supply)
        return self._arguments[-1]

    def _declare(self, context: Context, inputs: list[Variable], signature: Any) -> None:
        described, choice, kinds = signature
        batches = [self._batch(i, *choice[i]) for i in range(len(choice) - len(kinds))]
        sequences = [
            self._sequences(i, batches[batch], *choice[len(batches) + i], carried, continues)
            for i, (batch, carried, continues) in enumerate(kinds)
        ]
        for place, (variable, (sample, size, group)) in enumerate(zip(inputs, described)):
            layout = [[STATIC], batches, sequences][len(variable.dynamic_axes)][group]
            shape = layout.dims[::-1] + sample
            with blame(variable._source):
                parts = [
                    self._argument(
                        shape,
                        variable.dtype,
                        lambda call, i=place, s=shape: _padded(call.feeds[i].array, s),
                        variable.name,
                    )
                ]
                if size:
                    supply = lambda call, i=place, s=shape, n=size: _padded(
                        call.feeds[i].indices, s, n
                    )  # noqa: E731
                    parts.append(self._argument(shape, INDEX, supply))
                parts = [swap_first(x) if layout.level == 2 else x for x in parts]
            context.tensors[variable] = Tensor(parts[0], layout, parts[1] if size else None, size)
            context.layouts.setdefault(variable.dynamic_axes, layout)

    def _batch(self, group: int, size: int, padded: bool) -> Layout:
        mask = None
        if padded:
            count = self._argument((), INDEX, lambda call: np.int32(call.batches[group]))
            mask = ops.less(ops.iota(size=size), count)
        return Layout(1, (size,), mask, group=group)

    def _sequences(
        self, group: int, batch: Layout, steps: int, padded: bool, carried: bool, continues: bool
    ) -> Layout:
        def column(name: str, dtype: Any) -> Node:
            return self._argument(
                batch.dims,
                dtype,
                lambda call: _padded(getattr(call.sequences[group], name), batch.dims),
            )

        layout = sequence_layout(batch, steps, column("lengths", INDEX) if padded else None)
        layout.group, layout.carried = group, carried
        layout.fresh = column("starts", bool) if continues else None
        return layout

    def _gradients(self, context: Context, job: Job) -> dict[Variable, Node | Rows]:
        roots = [context.tensor(x).dense() for x in job.roots]
        seeds = None
        if job.seeded:
            targets, seeds = [x.layout.masked(x.node) for x in roots], []
            for index, root in enumerate(roots):
                shape = root.layout.dims[::-1] + root.shape
                supply = lambda call, i=index, s=shape: _padded(call.seeds[i].dense().array, s)  # noqa: E731
                seed = self._argument(shape, root.node.dtype, supply)
                seeds.append(swap_first(seed) if root.lead == 2 else seed)
        else:
            targets = [total(x) for x in roots]
        points = [context.tensor(x).node for x in job.wrt]
        gradients: dict[Variable, Node | Rows] = {}
        for variable, point, found in zip(job.wrt, points, ops.row_grad(targets, points, seeds)):
            if isinstance(found, Node):
                gradients[variable] = found
            elif isinstance(variable, Stored):
                gradients[variable] = Rows(*found, point in context.sparse_tables)
            else:
                zeros = ops.full(shape=point.shape, value=0, dtype=point.dtype)
                gradients[variable] = ops.add_rows(zeros, *found)
        return gradients

    def _result(self, node: Node) -> int:
        self._results.append(node)
        return len(self._results) - 1

    def _return_number(self, node: Node, kind: str) -> None:
        at = self._result(node)
        self.readers.append(lambda _, arrays, into: getattr(into, kind).append(arrays[at].item()))

    def _return_tail(self, p: Primitive, node: Node) -> None:
        at = self._result(node)
        self.readers.append(lambda _, arrays, into: into.tails.__setitem__(p, arrays[at]))

    def _return_rows(self, variable: Variable, gradient: Rows) -> None:
        first, second, sparse = (
            self._result(gradient.indices),
            self._result(gradient.rows),
            gradient.sparse,
        )

        def read(call: Call, arrays: list[Array], into: Results) -> None:
            into.gradients[variable] = Rows(arrays[first], arrays[second], sparse)

        self.readers.append(read)

    def _return(self, variable: Variable, x: Tensor, kind: str) -> None:
        layout, size = x.layout, x.size
        parts = [x.node] if x.indices is None else [x.node, layout.masked(x.indices, size)]
        places = [self._result(swap_first(node) if x.lead == 2 else node) for node in parts]
        level, group, batch = layout.level, layout.group, layout.batch.group
        derived = self._result(layout.lengths) if level == 2 and group is None else 0

        def read(call: Call, arrays: list[Array], into: Results) -> None:
            live: Any = ...
            lengths = starts = None
            if level:
                live = slice(None if batch is None else call.batches[batch])
            if level == 2:
                if group is None:
                    lengths = arrays[derived][live]
                else:
                    _, lengths, starts, *_ = call.sequences[group]
                live = live, slice(max(np.max(lengths), 1))  # type: ignore[arg-type]
            indices = arrays[places[1]][live] if size else None
            getattr(into, kind)[variable] = Minibatch(
                arrays[places[0]][live], lengths, starts, indices, size
            )

        self.readers.append(read)
