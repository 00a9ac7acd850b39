"""Rules for ops along the sequence axis, outside cycles."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cntk._graph import op_table
from cntk._graph.primitive import Primitive
from cntk._lower.context import Context, Pass, rule
from cntk._lower.flatten import fixed_number
from cntk._lower.indices import as_numbers
from cntk._lower.tensor import (
    INDEX,
    Layout,
    Tensor,
    broadcast,
    cast,
    sequence_layout,
    swap_first,
    trailing,
    with_steps,
)
from regrad import ops
from regrad.export import range_from_data
from regrad.graph import Node, broadcast_shapes


def _moved(x: Tensor, layout: Layout, move: Callable[[Node], Node]) -> Tensor:
    """Rearrange positions, which sparse data survives."""
    return Tensor(move(x.node), layout, x.indices and move(x.indices), x.size)


def _steps(count: int) -> Node:
    return trailing(ops.iota(size=count), 1)


def edge(
    context: Context, p: Primitive, initial: Tensor, layout: Layout, shape: tuple[int, ...]
) -> Node:
    """The `offset` steps that lie before each sequence, or after it for a future value."""
    offset, initial = p.attributes["offset"], initial.dense().ranked(len(shape))
    context.merge(p, [layout.batch, initial.layout.batch])
    full = (offset, *layout.batch.dims, *shape)
    if initial.layout.level < 2:
        result = broadcast(context.fit(initial, layout.batch, len(shape)), full)
    elif p.info.delay > 0:
        places = ops.add(_steps(offset), ops.subtract(initial.layout.lengths, offset))
        result = broadcast(ops.take_steps(initial.node, ops.maximum(places, 0)), full)
    else:
        places = ops.minimum(_steps(offset), ops.subtract(initial.layout.lengths, 1))
        result = broadcast(ops.take_steps(initial.node, places), full)
    if layout.fresh is None:
        return result
    if p.info.delay < 0:
        fix = "Feed whole sequences to a model that looks ahead."
        if not context.graph.is_flag(p.outputs[0]):
            raise p.error(ValueError, "A future value cannot go on from an earlier minibatch.", fix)
        return result
    sample = tuple(map(int, shape))

    def history(now: Pass) -> NDArray[Any]:
        kept = now.history.get(p)
        if kept is None or kept.shape[2:] != sample:
            fix = "Mark every sequence of the first minibatch as starting."
            raise p.error(ValueError, "A sequence goes on, but there is no earlier part.", fix)
        return kept

    return ops.where(
        trailing(layout.fresh, len(shape)), result, context.extra(full, result.dtype, history)
    )


@rule(*op_table.names(lambda row: row.delay))
def _delay(context: Context, p: Primitive, x: Tensor, initial: Tensor) -> Tensor:
    layout, offset = x.layout, p.attributes["offset"]
    if layout.level < 2:
        raise p.error(RuntimeError, "The operand is not a sequence.")
    steps = layout.dims[0]
    if (
        x.indices is not None
        and fixed_number(context.graph.operands[p][1]) == 0
        and not layout.carried
    ):
        signed = offset * p.info.delay
        values = ops.shift(layout.masked(x.node), offset=signed)
        indices = ops.where(ops.equal(values, 0), x.size, ops.shift(x.indices, offset=signed))
        return Tensor(values, layout, indices, x.size)
    shape = broadcast_shapes(x.shape, initial.shape)
    data = broadcast(x.dense().ranked(len(shape)).node, layout.dims + shape)
    outside = edge(context, p, initial, layout, shape)
    if p.info.delay > 0:
        joined = ops.concatenate(outside, data, axis=0)
        context.tails[p] = ops.take_steps(joined, ops.add(_steps(offset), layout.lengths))
        return context.guarded(x.like(ops.step_range(joined, start=0, stop=-offset)))
    beyond = ops.subtract(ops.add(_steps(steps), offset), layout.lengths)
    ending = outside if offset == 1 else ops.take_steps(outside, beyond)
    inside = trailing(ops.less(beyond, 0), len(shape))
    return context.guarded(x.like(ops.where(inside, ops.shift(data, offset=-offset), ending)))


@rule("ReconcileDynamicAxis")
def _reconcile(context: Context, p: Primitive, x: Tensor, like: Tensor) -> Tensor:
    if x.layout.level > like.layout.level:
        fix = "Reduce the first operand, for example with sequence.last."
        raise p.error(ValueError, "The first operand has more dynamic axes than the second.", fix)
    layout = context.merge(p, [like.layout, x.layout])
    result = _moved(x, layout, lambda node: context.spread(x.like(node), layout).node)
    repeated = (x.lead, result.lead) == (1, 2) and x.indices is None
    return replace(result, repeats=x) if repeated else result


@rule("Where")
def _where(context: Context, p: Primitive, condition: Tensor) -> Tensor:
    """Conditions other than zeros and ones can lengthen a sequence, so a run cuts its program."""
    layout, source = condition.layout, context.graph.operands[p][0]
    single, steps = not p.outputs[0].has_sequence_axis(), layout.dims[0]
    if bounds := context.graph.step_range(source):
        places, counts = _range(layout, *bounds)
        if not single:
            places = broadcast(ops.add(_steps(steps), places), layout.dims)
    elif single or context.graph.is_flag(source):
        chosen = layout.masked(ops.not_equal(condition.reshaped(()).node, 0), False)
        counts = ops.reduce_sum(cast(chosen, INDEX), axes=(0,))
        places = ops.argmax(chosen, axes=(0,)) if single else ops.true_positions(chosen)
    else:
        places, counts = _repeats(layout.masked(condition.reshaped(()).node))
    if not single:
        chosen_steps = sequence_layout(layout.batch, places.shape[0], counts)
        return as_numbers(context, p, Tensor(places, chosen_steps), steps)
    if layout.group is None or bounds not in ((0, 1), (-1, 0)):
        found = layout.batch.masked(ops.equal(counts, 1), True)
        fix = "Make sure that every sequence is long enough."
        context.check(p, found, RuntimeError, "A sequence lacks the step that is asked for.", fix)
    return as_numbers(context, p, Tensor(places, layout.batch), steps)


def _range(layout: Layout, begin: int, end: int) -> tuple[Node, Node]:
    """For each sequence, the first step of a slice and the number of its steps."""

    def place(index: int, from_end: bool) -> Node:
        if from_end:
            return ops.maximum(ops.add(layout.lengths, index), 0)
        return ops.minimum(layout.lengths, index)

    start = place(begin, begin < 0)
    return start, ops.maximum(ops.subtract(place(end, end <= 0), start), 0)


def _repeats(weights: Node) -> tuple[Node, Node]:
    """Each step's index, repeated until the count has caught up with the sum of the weights."""
    sums = ops.cumulative_sum(cast(weights, np.float64), axis=0)
    reached = cast(ops.negative(ops.floor(ops.negative(sums))), INDEX)
    counts = ops.reduce_max(reached, axes=(0,))
    slots = range_from_data(ops.reduce_max(counts, axes=(0,)), None, weights.shape[0])
    passed = cast(ops.less_equal(reached, trailing(slots, 2)), INDEX)
    return ops.reduce_sum(passed, axes=(1,)), counts


def trimmed(x: Tensor) -> Tensor:
    """For an export: without the steps that no sequence reaches. A run cuts its program instead."""
    layout = x.layout
    if layout.mask is None or layout.group is not None:
        return x
    if layout.longest is None:
        count = ops.reduce_max(layout.lengths, axes=(0,))
        layout.longest = range_from_data(count, layout.dims[0], layout.dims[0])
    steps = layout.longest
    tight = sequence_layout(layout.batch, steps.shape[0], layout.lengths)
    return _moved(x, tight, lambda node: ops.take(node, steps))


@rule("PackedIndex")
def _packed_index(context: Context, p: Primitive, source: Tensor, places: Tensor) -> Tensor:
    return places


def _places(context: Context, p: Primitive, places: Tensor, source: Layout) -> Node:
    context.merge(p, [places.layout.batch, source.batch])
    if source.level < 2:
        raise p.error(ValueError, "The operand is not a sequence.")
    return places.layout.masked(cast(places.reshaped(()).node, INDEX), source.dims[0])


@rule("GatherPacked")
def _gather(context: Context, p: Primitive, x: Tensor, places: Tensor) -> Tensor:
    steps = _places(context, p, places, x.layout)
    return _moved(x, places.layout, lambda node: ops.take_steps(node, steps))


@rule("ScatterPacked")
def _scatter(context: Context, p: Primitive, x: Tensor, places: Tensor, like: Tensor) -> Tensor:
    context.merge(p, [x.layout, places.layout])
    steps, data = _places(context, p, places, like.layout), context.spread(x, places.layout).node
    return like.like(ops.put_steps(data, steps, length=like.layout.dims[0]))


@rule("ToSequenceOp", "ToSequenceLikeOp")
def _to_sequence(context: Context, p: Primitive, x: Tensor, other: Tensor | None = None) -> Tensor:
    x = x.dense() if len(x.shape) == 1 else x
    available = x.shape[0]
    if other is None:
        layout = sequence_layout(x.layout, available, None)
    else:
        context.merge(p, [x.layout, other.layout.batch])
        if p.op == "ToSequenceOp":
            given = context.spread(other.dense().reshaped(()), x.layout).node
            layout = sequence_layout(x.layout, available, cast(given, INDEX))
        else:
            layout = other.layout
        if p.op == "ToSequenceOp" or available < layout.dims[0]:
            lengths = layout.lengths
            fits = ops.logical_and(
                ops.greater_equal(lengths, 0), ops.less_equal(lengths, available)
            )
            problem = "A sequence length is outside the steps of the operand."
            context.check(p, fits, ValueError, problem, "Pad the operand to the longest sequence.")
    return _moved(x, layout, lambda node: with_steps(swap_first(node), layout.dims[0]))


@rule("UnpackSequenceOp")
def _unpack(context: Context, p: Primitive, x: Tensor) -> list[Tensor]:
    x = trimmed(x) if context.exporting and context.graph.shows_padding(p) else x
    layout, padding = x.layout, p.attributes["sequenceUnpackPaddingValue"]
    x = x.dense() if padding else x
    indices = x.indices and swap_first(layout.masked(x.indices, x.size))
    ones = ops.full(shape=layout.dims, value=1, dtype=x.node.dtype)
    return [
        Tensor(swap_first(layout.masked(x.node, padding)), layout.batch, indices, x.size),
        Tensor(swap_first(layout.masked(ones)), layout.batch),
    ]
