"""Rules for ops that rearrange or pick elements."""

import math

import numpy as np

from cntk._base import axes
from cntk._graph import shapes
from cntk._graph.primitive import Primitive
from cntk._lower.context import Context, rule
from cntk._lower.indices import as_numbers
from cntk._lower.tensor import INDEX, Layout, Tensor, broadcast, cast, trailing, widened
from regrad import ops
from regrad.graph import items


@rule("Reshape")
def _reshape(context: Context, p: Primitive, x: Tensor) -> Tensor:
    try:
        shape = shapes.reshaped(x.shape, p)
    except ValueError as error:
        raise p.error(ValueError, *error.args) from None
    if min(shape, default=0) < 0:  # several free sizes keep their values, in order
        free = iter(n for n, declared in zip(x.shape, p.inputs[0].shape) if declared < 0)
        shape = tuple(n if n >= 0 else next(free, -1) for n in shape)
    return x.reshaped(shape)


@rule("Squeeze")
def _squeeze(context: Context, p: Primitive, x: Tensor) -> Tensor:
    gone = shapes.squeezed(p)
    return x.reshaped(tuple(n for place, n in enumerate(x.shape) if place not in gone))


def permuted(x: Tensor, order: tuple[int, ...]) -> Tensor:
    return x.like(ops.transpose(x.node, order=(*range(x.lead), *(x.lead + i for i in order))))


@rule("TransposeAxes")
def _transpose(context: Context, p: Primitive, x: Tensor) -> Tensor:
    order = axes.permutation(p.attributes, len(x.shape))
    return permuted(x.ranked(len(order)), order)


@rule("Slice")
def _slice(context: Context, p: Primitive, x: Tensor) -> Tensor:
    node = x.node
    for place, begin, end, stride in axes.slices(p.attributes, len(x.shape)):
        axis = x.lead + place
        try:
            start, stop = axes.slice_bounds(begin, end, node.shape[axis])
        except RuntimeError as error:
            raise p.error(RuntimeError, *error.args) from None
        if stride < 0:  # the same range, read from its far end
            start += (stop - start - 1) % -stride
        node = ops.slice_axis(node, axis=axis, start=start, stop=stop, step=abs(stride))
        if stride < 0:
            node = ops.flip(node, axis=axis)
    return x.like(node)


@rule("Splice")
def _splice(context: Context, p: Primitive, *operands: Tensor) -> Tensor:
    rank = max(len(x.shape) for x in operands)
    place = axes.position(p.attributes["axis"], rank)
    parts = [x.ranked(rank - min(place, 0)) for x in operands]
    place, layout = max(place, 0), context.merge(p, [x.layout for x in parts])
    common = tuple(map(max, zip(*(x.shape for x in parts))))
    nodes = [
        broadcast(
            context.fit(x, layout, len(common)),
            (*layout.dims, *common[:place], x.shape[place], *common[place + 1 :]),
        )
        for x in parts
    ]
    return Tensor(ops.concatenate(*nodes, axis=len(layout.dims) + place), layout)


@rule("Pad")
def _pad(context: Context, p: Primitive, x: Tensor) -> Tensor:
    settings = p.attributes
    widths = ((0, 0),) * x.lead + tuple(zip(settings["paddingHead"], settings["paddingFoot"]))[::-1]
    mode = ("constant", "reflect", "symmetric")[settings["paddingMode"]]
    return x.like(ops.pad(x.node, widths=widths, mode=mode, value=settings["paddingConstantValue"]))


@rule("OneHotOp")
def _one_hot(context: Context, p: Primitive, x: Tensor) -> Tensor:
    size, indices = p.attributes["numClass"], cast(x.node, INDEX)
    dtype = np.dtype(p.outputs[0].dtype)
    place = axes.position(p.attributes["onehotAxis"], len(x.shape) + 1)
    if not p.attributes["oneHotOutputSparse"] or place != len(x.shape):
        return x.like(ops.one_hot(indices, size=size, axis=x.lead + place, dtype=dtype))
    indices = trailing(ops.where(ops.less(indices, 0), size, ops.minimum(indices, size)), 1)
    return Tensor(ops.full(shape=indices.shape, value=1, dtype=dtype), x.layout, indices, size)


@rule("Gather")
def _gather(context: Context, p: Primitive, picks: Tensor, table: Tensor) -> Tensor:
    rows = table.shape[0]
    live = widened(picks.layout.masked(picks.node))
    context.check(
        p,
        ops.logical_and(ops.greater(live, -1), ops.less(live, rows)),
        IndexError,
        f"An index is outside the table, which has {rows} entries.",
        f"Keep the indices between 0 and {rows - 1}.",
    )
    if not table.lead:
        indices = picks.layout.masked(cast(picks.node, INDEX), rows)
        return context.guarded(picks.like(ops.take(table.node, indices)))
    layout = context.merge(p, [picks.layout, table.layout])
    flat = context.spread(picks, layout).reshaped((-1,) + (1,) * (len(table.shape) - 1))
    source = context.spread(table, layout).node
    taken = ops.take_along(source, cast(flat.node, INDEX), axis=len(layout.dims))
    return Tensor(taken, layout).reshaped(picks.shape + table.shape[1:])


@rule("TopK")
def _top_k(context: Context, p: Primitive, x: Tensor) -> list[Tensor]:
    # Among equal values CNTK lists the later one first.
    mirrored = ops.flip(x.node, axis=x.node.ndim - 1)
    values, places = items(ops.top_k(mirrored, k=p.attributes["numItems"]))
    found = x.like(ops.subtract(x.shape[-1] - 1, places))
    return [x.like(values), as_numbers(context, p, found, x.shape[-1])]


@rule("EyeLikeOp")
def _eye(context: Context, p: Primitive, x: Tensor) -> Tensor:
    rows, columns = x.layout.dims + x.shape
    indices = trailing(ops.minimum(ops.iota(size=rows), columns), 1)
    result = Tensor(
        ops.full(shape=(rows, 1), value=1, dtype=x.node.dtype), x.layout, indices, columns
    )
    return result if p.attributes.get("OutputSparse", True) else result.dense()


@rule("ToBatchAxis")
def _to_batch(context: Context, p: Primitive, x: Tensor) -> Tensor:
    x = x.dense() if len(x.shape) == 1 else x
    return Tensor(x.node, Layout(1, x.shape[:1]), x.indices, x.size)


@rule("UnpackBatchAxis")
def _unpack_batch(context: Context, p: Primitive, x: Tensor) -> Tensor:
    return Tensor(x.node, indices=x.indices, size=x.size)


def folded(x: Tensor) -> Tensor:
    """All dynamic axes as one, which a static value gains."""
    if x.lead == 1:
        return x
    count = math.prod(x.layout.dims)
    mask = x.layout.mask and ops.reshape(x.layout.mask, shape=(-1,))
    return Tensor(ops.reshape(x.node, shape=(-1, *x.shape)), Layout(1, (count,), mask))
