"""Rules for the ops that move elements."""

from typing import Any

from ngraph._errors import refuse
from ngraph._lower.arranged import Arranged, dropped, plain, reshaped
from ngraph._lower.context import Lowering, rule
from ngraph.op_graph import _views
from ngraph.op_graph._elementwise import OneHotOp
from ngraph.op_graph.axes import Axes
from ngraph.op_graph.lookuptable import LookupTableOp
from regrad import ops
from regrad.graph import items


def by_name(x: Arranged, have: Axes, want: Axes, shape: tuple[int, ...]) -> Arranged:
    """A value with the axes `have` as one with the axes `want`, which hold them all."""
    places = [want.index(axis) for axis in have]
    for at, place in enumerate(places):
        if x.shape[at] == shape[place]:
            continue
        if x.shape[at] != 1:
            problem = f"The axis {have[at].name} has the lengths {x.shape[at]} and {shape[place]}."
            raise refuse(problem, fix="Axes of one name must have one length.")
        if at in x.dims:
            rest = tuple(i for i in x.dims if i != at)
            x = Arranged(dropped(x.node, x.dims.index(at)), rest, x.shape)
    return x.moved(places, shape)


@rule(_views.BroadcastOp, _views.ReorderAxes, _views.Transpose, _views.ExpandDims)
def _rearranged(lowering: Lowering, op: Any, x: Arranged) -> Arranged:
    return by_name(x, op.args[0].axes, op.axes, lowering.shape(op))


@rule(_views.AxesCastOp, _views.ContiguousOp)
def _renamed(lowering: Lowering, op: Any, x: Arranged) -> Arranged:
    return x


@rule(_views.ReshapeOp)
def _reshape(lowering: Lowering, op: Any, x: Arranged) -> Arranged:
    shape = lowering.shape(op)
    if not x.dims:
        return x._replace(shape=shape)
    old, new = ([i for i, n in enumerate(each) if n != 1] for each in (x.shape, shape))
    if [x.shape[i] for i in old] != [shape[i] for i in new]:
        return plain(reshaped(x.dense(), shape))
    # Only axes of length one come or go, so the layout can stay.
    dims = tuple(i for i in x.dims if i in old)
    node = reshaped(x.node, [x.shape[i] for i in dims])
    return Arranged(node, tuple(new[old.index(i)] for i in dims), shape)


@rule(_views.TensorSliceOp)
def _slice(lowering: Lowering, op: Any, x: Arranged) -> Arranged:
    node, dims, places = x.node, list(x.dims), []
    shape: list[int] = []
    for at, part in enumerate(op.slices):
        places.append(len(shape))
        length, dim = x.shape[at], dims.index(at) if at in dims else None
        if part != slice(None) and op.args[0].axes[at].is_batch:
            lowering.fix_batch()
        if isinstance(part, slice):
            span = range(length)[part]
            shape.append(len(span))
            if dim is not None and len(span) != length:
                bounds = {
                    "start": span.start,
                    "stop": max(span.start, span.stop),
                    "step": span.step,
                }
                node = ops.slice_axis(node, axis=dim, **bounds)
        elif dim is not None:
            index = range(length)[part]
            if node is x.node and 2 < length <= 2 * lowering.picks[op.args[0].tensor, at]:
                # Taken apart at once, the derivative is one join and not a sum of padded copies.
                if (node, dim) not in lowering.memo:
                    first = x.sparing([at, *(i for i in dims if i != at)])
                    lowering.memo[node, dim] = items(ops.unstack(first))
                node = lowering.memo[node, dim][index]
            else:
                if length > 1:
                    node = ops.slice_axis(node, axis=dim, start=index, stop=index + 1)
                node = dropped(node, dim)
            dims.remove(at)
    return Arranged(node, tuple(places[i] for i in dims), tuple(shape), x.literal)


@rule(_views.UnsliceOp)
def _unslice(lowering: Lowering, op: Any, x: Arranged) -> Arranged:
    shape = lowering.shape(op)
    spans = [range(length)[part] for length, part in zip(shape, op.slices)]
    order = [i for i in x.order if i in x.dims or len(spans[i]) != shape[i]]
    widths = tuple((spans[i].start, shape[i] - spans[i].stop) for i in order)
    if not any(map(any, widths)):
        return x
    return Arranged(ops.pad(x.dense(order), widths=widths), tuple(order), shape)


@rule(_views.StackOp)
def _stack(lowering: Lowering, op: Any, *parts: Arranged) -> Arranged:
    axes, at = op.axes - op.axis, op.axes.index(op.axis)
    values = [by_name(x, arg.axes, axes, parts[0].shape) for x, arg in zip(parts, op.args)]
    order = values[0].order
    nodes = [ops.expand_dims(x.cast(op.dtype).dense(order), axes=(0,)) for x in values]
    shape = (*parts[0].shape[:at], len(parts), *parts[0].shape[at:])
    return Arranged(ops.concatenate(*nodes, axis=0), (at, *(i + (i >= at) for i in order)), shape)


@rule(_views.ConcatOp)
def _concatenate(lowering: Lowering, op: Any, *parts: Arranged) -> Arranged:
    at, values = op.axes.index(op.axis), []
    for x, arg in zip(parts, op.args):
        shape = tuple(x.shape[arg.axes.index(axis)] for axis in op.axes)
        values.append(by_name(x, arg.axes, op.axes, shape).cast(op.dtype))
    order = [i for i in values[0].order if i == at or any(i in x.dims for x in values)]
    node = ops.concatenate(*(x.dense(order) for x in values), axis=order.index(at))
    length = sum(x.shape[at] for x in values)
    return Arranged(node, tuple(order), (*shape[:at], length, *shape[at + 1 :]))


@rule(OneHotOp)
def _one_hot(lowering: Lowering, op: Any, x: Arranged) -> Arranged:
    shape = lowering.shape(op)
    indices = lowering.indices(op, x.node, shape[0])
    node = ops.one_hot(indices, size=shape[0], axis=indices.ndim, dtype=op.dtype)
    return Arranged(node, (*(i + 1 for i in x.dims), 0), (shape[0], *x.shape))


@rule(LookupTableOp)
def _lookup(lowering: Lowering, op: Any, table: Arranged, words: Arranged) -> Arranged:
    order = (op.lut_axis, 1 - op.lut_axis)
    size = table.shape[op.lut_axis]
    indices = lowering.indices(op, words.dense(), size)
    rows = ops.take(table.real().dense(order), indices)
    if not op.update:
        rows = ops.stop_gradient(rows)
    elif op.pad_idx is not None:
        padding = ops.equal(ops.expand_dims(indices, axes=(1,)), op.pad_idx % size)
        rows = ops.where(padding, ops.stop_gradient(rows), rows)
    return Arranged(rows, order, tuple(rows.shape[i] for i in order))
