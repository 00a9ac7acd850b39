"""A stretch of the graph that runs as one program for each job and feed signature."""

from __future__ import annotations

import time
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from cntk._graph.op_table import Sees
from cntk._lower.context import Pass
from cntk._lower.flatten import FlatGraph, Unit, members
from cntk._lower.packing import work_per_position
from cntk._run import timing
from cntk._run.buckets import Buckets, Widths
from cntk._run.compiled import Compiled
from cntk._run.feeds import Minibatch
from cntk._run.job import Array, Call, Job, Results
from cntk.variables import Stored, Variable
from regrad.runtime import Programs, compilations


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
        work = work_per_position(graph, units) if 2 in self._levels else {}
        self._work = [work.get(x.dynamic_axes, 0) * x.has_sequence_axis() for x in self.inputs]
        self._buckets, self._widths = Buckets(), Widths()
        self._programs: Programs[Compiled] = Programs()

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
        started, before = time.perf_counter(), compilations()
        compiled = self._programs.get(
            (job, signature),
            lambda: Compiled(self.graph, self.units, self.inputs, job, signature, call),
        )
        known = bool(compiled.program.tier)
        arrays = compiled.program(*[f(call) for f in compiled.suppliers], compiled=now.trains)
        if timing.recording or timing.tracing:
            seconds, cause = time.perf_counter() - started, ""
            if compilations() != before:
                others = sum(key[0] == job for key in self._programs) > 1
                cause = "repeated calls" if known else "new feed sizes" if others else "a new graph"
            description = self._describe(job, compiled)
            timing.note(description, seconds, compiled.program.tier, not known, cause)
        results = Results()
        for read in compiled.readers:
            read(call, arrays, results)
        return results

    def _describe(self, job: Job, compiled: Compiled) -> str:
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
        if not sequences and (choice := self._buckets.known(tuple(batches))):
            return tuple(described), choice, (), ()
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
        choice = self._buckets.fit(tuple(sizes), ragged, pinned)
        rows = []
        for group, (feed, (batch, *_)) in enumerate(zip(sequences, kinds)):
            steps, padded = choice[len(batches) + group]
            work = max(n for n, x in zip(self._work, described) if x[2] == group)
            room = steps, choice[batch][0]
            rows.append(self._widths.fit(feed.lengths, room, work) if padded else 0)
        return tuple(described), choice, tuple(kinds), tuple(rows)


def _group(sequences: list[Minibatch], feed: Minibatch) -> int:
    for index, other in enumerate(sequences):
        if np.array_equal(other.lengths, feed.lengths):  # type: ignore[arg-type]
            if other.starts is None:
                sequences[index] = feed
            return index
    sequences.append(feed)
    return len(sequences) - 1
