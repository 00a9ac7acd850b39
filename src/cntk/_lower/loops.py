"""Cycles become scans. Whatever is not on the cycle itself has been computed before it."""

from cntk._lower.context import Context
from cntk._lower.flatten import Loop, members
from cntk._lower.sequences import edge
from cntk._lower.tensor import Layout, Tensor, broadcast, swap_first, trailing
from cntk.variables import Variable
from regrad import ops
from regrad.graph import Node, broadcast_shapes
from regrad.runtime import Check

Shapes = list[tuple[int, ...]]


class _Grew(Exception):
    """The state turned out larger than it was taken to be, because a size was free."""


class Scan:
    def __init__(self, context: Context, loop: Loop) -> None:
        self.context, self.loop, graph = context, loop, context.graph
        inside = set(members(loop))
        for p in inside:
            mixes = p.info.sees.across_steps and (p.op != "BatchNormalization" or context.training)
            if mixes or not all(x.has_sequence_axis() for x in p.outputs):
                fix = "Move it out of the recurrence."
                raise p.error(
                    RuntimeError, "This op needs whole sequences, but is in a cycle.", fix
                )
        outer = [x for p in loop.body for x in graph.operands[p] if x._producer not in inside]
        self.sequences = [x for x in dict.fromkeys(outer) if context.tensor(x).layout.level == 2]
        self.results = [
            x
            for p in members(loop)
            for x in p.outputs
            if x in graph.wanted or any(q not in inside for q in graph.users.get(x, ()))
        ]
        first = loop.delays[0]
        layouts = [context.tensor(x).layout for x in self.sequences]
        if not layouts and first.outputs[0].dynamic_axes not in context.layouts:
            fix = "Tie it to an input with sequence.broadcast_as."
            raise first.error(ValueError, "Nothing tells how long this recurrence runs.", fix)
        self.layout = context.merge(
            first, layouts or [context.layouts[first.outputs[0].dynamic_axes]]
        )
        self.packing = context.packing(loop, list(map(context.tensor, outer)))
        self.inner = self.packing.layout if self.packing else self.layout
        self.shapes: Shapes = [tuple(max(n, 1) for n in p.outputs[0].shape) for p in loop.delays]
        self.checks: list[Check] = []
        # If zeros keep a step finite, dead positions need a guard around the loop, and none in it.
        given = list(map(context.tensor, outer))
        self.guarded_outside = (
            context.differentiating
            and self.inner.mask is not None
            and not self.layout.carried
            and all(p.info.tame for p in loop.body)
            and all(x.layout.level != 1 and x.indices is None for x in given)
        )

    def build(self) -> None:
        context, layout, delays = self.context, self.layout, self.loop.delays
        starts = [
            context.converted(p, context.tensor(context.graph.operands[p][1])) for p in delays
        ]
        self.shapes = [broadcast_shapes(a, x.shape) for a, x in zip(self.shapes, starts)]
        inner, packing = self.inner, self.packing
        inputs = [ops.iota(size=layout.dims[0]), *([inner.mask] if inner.mask else [])]
        inputs += [packing.maps.owners, packing.maps.slots] if packing else []
        for tensor in map(context.tensor, self.sequences):
            tensor = packing.pack(tensor) if packing else tensor
            parts = (tensor.node, tensor.indices) if tensor.indices else (tensor.node,)
            fitted = (context.fit(tensor.like(x), inner, len(tensor.shape)) for x in parts)
            inputs += map(self._guarded, fitted)
        extras, checks = len(context.extras), len(context.checks)
        while True:
            initial = [
                edge(context, p, x, layout, s) for p, x, s in zip(delays, starts, self.shapes)
            ]
            if self.guarded_outside:
                filled = ops.greater(layout.lengths, 0)
                initial = [ops.where(trailing(filled, x.ndim - 2), x, 0) for x in initial]
            try:
                last, stacked = ops.scan(
                    self._step, initial, inputs, reverse=delays[0].info.delay < 0
                )
                break
            except _Grew:
                del context.extras[extras:], context.checks[checks:]
        verdicts = stacked[len(self.results) :]
        context.checks += [check._replace(holds=x) for check, x in zip(self.checks, verdicts)]
        for variable, node in zip(self.results, stacked):
            result = Tensor(self._guarded(node), inner)
            context.tensors[variable] = packing.unpack(result) if packing else result
        for p in members(self.loop):  # values that never leave the loop only tell their layout
            for output in p.outputs:
                context.tensors.setdefault(output, Tensor(inputs[0], layout))
        if delays[0].info.delay > 0:
            context.tails.update(zip(delays, last))

    def _guarded(self, sequence: Node) -> Node:
        return self.inner.masked(sequence) if self.guarded_outside else sequence

    def _step(self, state: list[Node], slices: list[Node]) -> tuple[list[Node], list[Node]]:
        context, delays, parts = self.context, self.loop.delays, iter(slices)
        step, live = next(parts), self.inner.mask and next(parts)
        mask = None if self.guarded_outside else live
        now = Layout(2, self.inner.dims[1:], mask, self.inner.batch, step=step)
        kept = state
        if self.packing:  # The state stays by sequence, and each step advances some of them.
            owners, slots = next(parts), next(parts)
            state = [_moved(queue, owners, slots) for queue in kept]
        values: dict[Variable, Tensor] = {}
        for variable in self.sequences:
            whole = context.tensor(variable)
            values[variable] = Tensor(next(parts), now, whole.indices and next(parts), whole.size)
        # Each state is a queue of the `offset` steps to come, oldest first.
        backwards = delays[0].info.delay < 0
        for p, queue in zip(delays, state):
            place = queue.shape[0] - 1 if backwards else 0
            head = ops.slice_axis(queue, axis=0, start=place, stop=place + 1)
            values[p.outputs[0]] = context.guarded(
                Tensor(ops.reshape(head, shape=queue.shape[1:]), now)
            )
        before = len(context.checks)
        for p in self.loop.body:
            operands = [values.get(x) or context.tensor(x) for x in context.graph.operands[p]]
            values.update(zip(p.outputs, context.apply(p, operands)))
        self.checks, context.checks[before:] = context.checks[before:], []

        fed = [values[context.graph.operands[p][0]].dense() for p in delays]
        grown = [broadcast_shapes(shape, x.shape) for shape, x in zip(self.shapes, fed)]
        if grown != self.shapes:
            self.shapes = grown
            raise _Grew
        new_state = [_pushed(queue, x, backwards) for queue, x in zip(state, fed)]
        if self.packing:
            new_state = [_moved(queue, slots, owners) for queue in new_state]
            live = ops.less(slots, now.dims[0])
        if live is not None:
            # Dead steps leave the state alone, so going backwards starts at a sequence's own end.
            new_state = [
                ops.where(trailing(live, old.ndim - 2), new, old)
                for new, old in zip(new_state, kept)
            ]
        outputs = [values[x].dense().node for x in self.results]
        return new_state, outputs + [check.holds for check in self.checks]


def _pushed(queue: Node, x: Tensor, backwards: bool) -> Node:
    length, rank = queue.shape[0], queue.ndim - 2
    new = broadcast(x.ranked(rank).node, (1, *queue.shape[1:]))
    if length == 1:
        return new
    start = 0 if backwards else 1
    rest = ops.slice_axis(queue, axis=0, start=start, stop=start + length - 1)
    return ops.concatenate(*((new, rest) if backwards else (rest, new)), axis=0)


def _moved(queue: Node, sources: Node, places: Node) -> Node:
    return swap_first(ops.move(swap_first(queue), sources, places))
