"""A stretch of the graph that runs as one program.

Each job is prepared once with its sizes left open, and runs directly. Where compiling would gain,
calls are also counted by bucket, and a bucket that has earned it gets a program of fixed sizes.
"""

from __future__ import annotations

import functools
import time
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from cntk._graph.op_table import Sees
from cntk._lower.context import Pass
from cntk._lower.flatten import FlatGraph, Unit, members
from cntk._lower.packing import work_per_position
from cntk._run import timing
from cntk._run.buckets import Buckets, Widths
from cntk._run.feeds import Minibatch
from cntk._run.job import Array, Call, Job, Results
from cntk._run.prepared import Prepared
from cntk._run.repeat import Repeat
from cntk.variables import Stored, Variable
from regrad.graph import Shape, Sizes
from regrad.runtime import (
    Estimate,
    Ledger,
    OpenPrograms,
    Programs,
    Runner,
    compilations,
    must_compile,
)


class _Form(NamedTuple):
    """All that a program depends on, but for the numbers of samples and steps."""

    feeds: tuple[tuple[Shape, int, int], ...]  # a sample's shape, its size if sparse, its group
    kinds: tuple[tuple[int, bool, bool], ...]  # a sequence group's batch, and whether it goes on
    ragged: tuple[bool, ...]  # for each batch and then each sequence group


class _Fitted(NamedTuple):
    """A program at one call's sizes. One that runs directly has an `estimate`."""

    prepared: Prepared
    run: Runner
    shapes: Sequence[Shape]
    estimate: Estimate | None = None
    repeat: Repeat | None = None


class Segment:
    def __init__(self, graph: FlatGraph, units: list[Unit], reads: list[Variable]) -> None:
        self.graph, self.units, self.reads = graph, units, dict.fromkeys(reads)
        self.inputs = [x for x in self.reads if not isinstance(x, Stored)]
        self._levels = [len(x.dynamic_axes) for x in self.inputs]
        everything = [p for unit in units for p in members(unit)]
        self._pins_batch = any(p.info.sees in (Sees.BATCH, Sees.PADDING) for p in everything)
        self._pins_time = any(
            p.info.sees is Sees.PADDING or graph.shows_padding(p) for p in everything
        )
        self._buckets, self._widths = Buckets(), Widths()
        self._open: OpenPrograms[Prepared] = OpenPrograms()
        self._fitted: Programs[_Fitted] = Programs()
        self._padded: Programs[_Fitted] = Programs()
        self._ledgers: Programs[Ledger] = Programs()

    def run(
        self,
        job: Job,
        values: Mapping[Variable, Minibatch],
        now: Pass,
        seeds: Sequence[Minibatch] = (),
        settings: Sequence[Array] = (),
    ) -> Results:
        feeds = [
            feed if (feed := values[x]).indices is None or x not in job.wrt else feed.dense()
            for x in self.inputs
        ]
        call = Call(feeds, [], [], seeds, settings, now)
        if timing.recording or timing.tracing:
            return self._timed(job, call)
        prepared, run, shapes, _, repeat = self._choose(job, call)
        results = prepared.results(call, run(prepared.arrays(call, shapes)))
        results.repeat = repeat
        return results

    def _timed(self, job: Job, call: Call) -> Results:
        started, before = time.perf_counter(), compilations()
        prepared, run, shapes, estimate, _ = self._choose(job, call)
        program = prepared.program
        first, found = not program.tier, run(prepared.arrays(call, shapes))
        cause = "repeated calls" if estimate else "its first call"
        seconds, cause = time.perf_counter() - started, cause * (compilations() != before)
        timing.note(self._describe(job, shapes, estimate), seconds, program.tier, first, cause)
        return prepared.results(call, found)

    def _choose(self, job: Job, call: Call) -> _Fitted:
        form, sizes = self._form(call)
        direct = None
        if not must_compile():
            direct = self._fitted.get((job, form, sizes), lambda: self._fit(job, form, sizes, call))
            if direct.estimate and not direct.estimate.gains:
                return direct
        key = job, self._bucket(form, sizes, call)

        def build() -> _Fitted:
            prepared = Prepared(self.graph, self.units, self.inputs, *key, call, Sizes(()))
            prepared.program.start()
            run = prepared.program.compiled
            return _Fitted(prepared, run, prepared.shapes(), None, prepared.repeat(run, call))

        def padded() -> _Fitted:
            return self._padded.get(key, build)

        if not (direct and direct.estimate):
            return padded()
        ledger = self._ledgers.get(key, Ledger)
        if ledger.switched(direct.estimate, padded):
            return padded()
        if not direct.repeat:
            return direct
        # Sizes that are still padded must be counted by the buckets, to become exact in time.
        repeat = direct.repeat._replace(account=(ledger, direct.estimate))
        return direct._replace(repeat=repeat if self._buckets.known(sizes) else None)

    def _fit(self, job: Job, form: _Form, sizes: Shape, call: Call) -> _Fitted:
        """Free sizes are open too, and so is the number of a sparse vector's entries."""
        values, feeds = list(sizes), []
        for variable, (sample, size, group) in zip(self.inputs, form.feeds):
            free = [n < 0 for n in variable.shape] + [False] * (len(sample) - len(variable.shape))
            if size:
                free[-1] = sample[-1] > 1
            values += [n for n, flag in zip(sample, free) if flag]
            feeds.append((tuple(None if flag else n for n, flag in zip(sample, free)), size, group))

        def build(symbols: Sizes) -> Prepared:
            dims = iter(symbols.dims)
            choice = [(next(dims), ragged) for ragged in form.ragged]
            described = [
                (tuple(next(dims) if n is None else n for n in sample), *rest)
                for sample, *rest in feeds
            ]
            signature = described, choice, form.kinds, [0] * len(form.kinds)
            prepared = Prepared(self.graph, self.units, self.inputs, job, signature, call, symbols)
            _ = prepared.program.direct
            return prepared

        prepared = self._open.get((job, *feeds, form.kinds, form.ragged), values, build)
        program, shapes = prepared.program, prepared.shapes(*values)
        if not program.direct:
            return _Fitted(prepared, program.compiled, shapes)
        run = program.at(values)
        return _Fitted(prepared, run, shapes, program.estimate(values), prepared.repeat(run, call))

    def _describe(self, job: Job, shapes: Sequence[Shape], estimate: Estimate | None) -> str:
        kind = "training step" if job.learners else "gradient" if job.wrt else "evaluation"
        last = members(self.units[-1])[-1].source if self.units else "a variable"
        fed = "any size" if estimate else f"feeds {[x for x in shapes if len(x) > 1]}"
        return f"{kind} of {last}, for {fed}"

    def _form(self, call: Call) -> tuple[_Form, Shape]:
        """Group the feeds. The sizes are those of the batches, and then the longest sequences."""
        batches, sequences = call.batches, call.sequences
        described = []
        for level, feed in zip(self._levels, call.feeds):
            group = 0
            if level:
                if len(feed.array) not in batches:
                    batches.append(len(feed.array))
                group = batches.index(len(feed.array)) if level == 1 else _group(sequences, feed)
            described.append((feed.array.shape[level:], feed.size, group))
        sizes, ragged, kinds = list(batches), [False] * len(batches), []
        for feed in sequences:
            assert feed.lengths is not None
            lengths, carried = feed.lengths.tolist(), feed.starts is not None
            sizes.append(max(*lengths, 1))
            ragged.append(min(lengths) < sizes[-1])
            continues = feed.starts is not None and not all(feed.starts.tolist())
            kinds.append((batches.index(len(feed.array)), carried, continues))
        return _Form(tuple(described), tuple(kinds), tuple(ragged)), tuple(sizes)

    @functools.cached_property
    def _work(self) -> list[int]:
        work = work_per_position(self.graph, self.units)
        return [work.get(x.dynamic_axes, 0) * x.has_sequence_axis() for x in self.inputs]

    def _bucket(self, form: _Form, sizes: Shape, call: Call) -> Any:
        """The signature of the program of fixed sizes that this call would take."""
        count = len(call.batches)
        if not form.kinds and (choice := self._buckets.known(sizes)):
            return form.feeds, choice, (), ()
        pinned = [self._pins_batch] * count + [self._pins_time] * len(form.kinds)
        choice = self._buckets.fit(sizes, form.ragged, pinned)
        rows = []
        for group, (feed, (batch, *_)) in enumerate(zip(call.sequences, form.kinds)):
            steps, padded = choice[count + group]
            work = max(n for n, x in zip(self._work, form.feeds) if x[2] == group)
            room = steps, choice[batch][0]
            rows.append(self._widths.fit(feed.lengths, room, work) if padded else 0)
        return form.feeds, choice, form.kinds, tuple(rows)


def _group(sequences: list[Minibatch], feed: Minibatch) -> int:
    for index, other in enumerate(sequences):
        if other.lengths.tolist() == feed.lengths.tolist():  # type: ignore[union-attr]
            if other.starts is None:
                sequences[index] = feed
            return index
    sequences.append(feed)
    return len(sequences) - 1
