"""One job of one segment as an engine program, for one feed signature."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from itertools import accumulate, pairwise
from typing import Any

import numpy as np

from cntk._graph.primitive import Primitive
from cntk._lower import Context, translate
from cntk._lower.criteria import total
from cntk._lower.flatten import FlatGraph, Unit
from cntk._lower.packing import Maps, Packing, index_maps
from cntk._lower.tensor import INDEX, STATIC, Layout, Tensor, sequence_layout, swap_first
from cntk._run.feeds import Minibatch
from cntk._run.job import Array, Call, Job, Results, Rows
from cntk._run.repeat import Feed, Repeat
from cntk.variables import Stored, Variable
from regrad import ops
from regrad.graph import Cell, Node, Shape, Sizes, argument, blame, source_of
from regrad.runtime import Program, Runner, Update

Reader = Callable[[Call, list[Array], Results], None]


def _padded(array: Array, shape: Shape, fill: int) -> Array:
    result = np.full(shape, fill, array.dtype) if fill else np.zeros(shape, array.dtype)
    common = tuple(slice(min(a, b)) for a, b in zip(array.shape, shape))
    result[common] = array[common]
    return result


def _values(place: int, dtype: Any, call: Call) -> Array:
    return call.feeds[place].array.astype(dtype, copy=False)


def _indices(place: int, call: Call) -> Array | None:
    return call.feeds[place].indices


def _seed(place: int, dtype: Any, call: Call) -> Array:
    return call.seeds[place].dense().array.astype(dtype, copy=False)


class Prepared:
    """A program, with functions that supply its arguments and functions that read its results.

    The signature's sizes are numbers, to which the feeds are padded, or else the open `sizes`.
    """

    def __init__(
        self,
        graph: FlatGraph,
        units: list[Unit],
        inputs: list[Variable],
        job: Job,
        signature: Any,
        call: Call,
        sizes: Sizes,
    ) -> None:
        self._suppliers: list[tuple[Callable[[Call], Any], int]] = []
        self._readers: list[Reader] = []
        self._arguments: list[Node] = []
        self._results: list[Node] = []
        context = Context(graph, job.training, bool(job.roots))
        self._declare(context, inputs, signature)
        translate(context, units)
        for node, supply in context.extras:
            self._arguments.append(node)
            self._suppliers.append((lambda call, supply=supply: supply(call.now), 0))  # type: ignore[misc]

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
        self.program = Program(self._arguments, self._results, updates, context.checks, sizes)
        self.shapes = sizes.function(source_of(tuple(x.shape for x in self._arguments)))
        self._inputs, self._extras = inputs, [supply for _, supply in context.extras]
        _, choice, kinds, _ = signature
        self._repeatable = (
            not (kinds or job.seeded or any(padded for _, padded in choice))
            and all(len(x.dynamic_axes) < 2 for x in job.outputs)
            and len(self._results) == len(job.outputs) + len(job.totals)
        )
        del self._arguments, self._results

    def repeat(self, run: Runner, call: Call) -> Repeat | None:
        """The short way, if no feed is padded and the results are just outputs and totals."""
        if not self._repeatable:
            return None
        pairs = zip(self._inputs, call.feeds)
        feeds = [Feed(x, feed.array.shape, x.dtype, feed.size) for x, feed in pairs]
        return Repeat(run, feeds, self._extras)

    def arrays(self, call: Call, shapes: Sequence[Shape]) -> list[Array]:
        return [
            x if (x := supply(call)).shape == shape else _padded(x, shape, fill)
            for (supply, fill), shape in zip(self._suppliers, shapes)
        ]

    def results(self, call: Call, arrays: list[Array]) -> Results:
        results = Results()
        for read in self._readers:
            read(call, arrays, results)
        return results

    def _argument(
        self, shape: Any, dtype: Any, supply: Callable[..., Any], name: str = "", fill: int = 0
    ) -> Node:
        self._arguments.append(argument(shape, dtype, name))
        self._suppliers.append((supply, fill))
        return self._arguments[-1]

    def _declare(self, context: Context, inputs: list[Variable], signature: Any) -> None:
        described, choice, kinds, rows = signature
        batches = [self._batch(i, *choice[i]) for i in range(len(choice) - len(kinds))]
        sequences = [
            self._sequences(i, batches[batch], choice[len(batches) + i], carried, continues)
            for i, (batch, carried, continues) in enumerate(kinds)
        ]
        context.packings = [
            self._packing(i, x, rows[i]) for i, x in enumerate(sequences) if rows[i]
        ]
        for place, (variable, (sample, size, group)) in enumerate(zip(inputs, described)):
            layout = [[STATIC], batches, sequences][len(variable.dynamic_axes)][group]
            shape = layout.dims[::-1] + sample
            dtype = variable.dtype
            if variable._producer and context.graph.only_indexes(variable):
                dtype = np.float64  # an earlier stage may have had to widen it
            with blame(variable._source):
                supply = partial(_values, place, dtype)
                parts = [self._argument(shape, dtype, supply, variable.name)]
                if size:
                    parts.append(self._argument(shape, INDEX, partial(_indices, place), fill=size))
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
        self, group: int, batch: Layout, size: tuple[int, bool], carried: bool, continues: bool
    ) -> Layout:
        def column(name: str, dtype: Any) -> Node:
            return self._argument(
                batch.dims,
                dtype,
                lambda call: np.asarray(getattr(call.sequences[group], name), dtype),
            )

        steps, padded = size
        layout = sequence_layout(batch, steps, column("lengths", INDEX) if padded else None)
        layout.group, layout.carried = group, carried
        layout.fresh = column("starts", bool) if continues else None
        return layout

    def _packing(self, group: int, layout: Layout, rows: int) -> Packing:
        steps, batch = layout.dims

        def supply(call: Call) -> Array:
            lengths: Any = call.sequences[group].lengths
            return np.hstack(index_maps(lengths, steps, batch, rows))

        joined = self._argument((steps, 2 * (rows + batch)), INDEX, supply)
        edges = pairwise(accumulate([rows, batch] * 2, initial=0))
        maps = (ops.slice_axis(joined, axis=1, start=start, stop=stop) for start, stop in edges)
        return Packing(layout, Maps(*maps))

    def _gradients(self, context: Context, job: Job) -> dict[Variable, Node | Rows]:
        roots = [context.tensor(x).dense() for x in job.roots]
        seeds = None
        if job.seeded:
            targets, seeds = [x.layout.masked(x.node) for x in roots], []
            for index, root in enumerate(roots):
                shape = root.layout.dims[::-1] + root.shape
                dtype = root.node.dtype
                seed = self._argument(shape, dtype, partial(_seed, index, dtype))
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
        self._readers.append(lambda _, arrays, into: getattr(into, kind).append(arrays[at].item()))

    def _return_tail(self, p: Primitive, node: Node) -> None:
        at = self._result(node)
        self._readers.append(lambda _, arrays, into: into.tails.__setitem__(p, arrays[at]))

    def _return_rows(self, variable: Variable, gradient: Rows) -> None:
        first, second, sparse = (
            self._result(gradient.indices),
            self._result(gradient.rows),
            gradient.sparse,
        )

        def read(call: Call, arrays: list[Array], into: Results) -> None:
            into.gradients[variable] = Rows(arrays[first], arrays[second], sparse)

        self._readers.append(read)

    def _return(self, variable: Variable, x: Tensor, kind: str) -> None:
        layout, size = x.layout, int(x.size)  # it outlasts the translation, so it is a number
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
                live = live, slice(max(*lengths.tolist(), 1))  # type: ignore[union-attr]
            indices = arrays[places[1]][live] if size else None
            getattr(into, kind)[variable] = Minibatch(
                arrays[places[0]][live], lengths, starts, indices, size
            )

        self._readers.append(read)
