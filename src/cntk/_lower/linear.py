"""Rules for matrix products."""

from cntk._graph.primitive import Primitive
from cntk._lower.context import Context, rule
from cntk._lower.shapes import permuted
from cntk._lower.tensor import Tensor, swap_first, trailing
from regrad import ops


@rule("Times", "TransposeTimes")
def _times(context: Context, p: Primitive, left: Tensor, right: Tensor) -> Tensor:
    left, right = _without_repeats(context, p, left, right)
    if p.op == "TransposeTimes":
        right = right.reshaped((1, 1, *right.shape)[-2:])
        if right.indices is not None and len(left.shape) == 1 and left.shape[0] == right.size:
            return _dot_with_sparse_rows(context, p, left.dense(), right)
        right = permuted(right.dense(), (1, 0))
    right = right.dense()
    count = len(right.shape) - p.attributes.get("outputRank", 1)
    if left.indices is not None and count == 1 and not right.lead and left.size == right.shape[0]:
        result = _lookup(context, left, right)
    else:
        result = context.guarded(_product(context, p, left.dense(), right, count))
    if p.attributes.get("inferInputRankToMap") == -2 and result.lead == 2:
        total = ops.reduce_sum(result.layout.masked(result.node), axes=(0,))
        return Tensor(total, result.layout.batch)
    return result


def _without_repeats(
    context: Context, p: Primitive, left: Tensor, right: Tensor
) -> tuple[Tensor, Tensor]:
    """Attention repeats a matrix at each step. Unrepeated, it takes one product per sequence."""
    if (left.repeats or right.repeats) and left.indices is right.indices is None:
        layout = context.merge(p, [left.layout, right.layout])
        if right.repeats and left.layout is layout:
            return left, right.repeats
        if left.repeats and right.layout is layout:
            return left.repeats, right
    return left, right


def _lookup(context: Context, x: Tensor, table: Tensor) -> Tensor:
    """A sparse product is a weighted sum of rows, so its gradient touches only those."""
    assert x.indices is not None
    context.sparse_tables.add(table.node)
    rows = ops.take(table.node, x.layout.masked(x.indices, x.size))
    weighted = ops.multiply(rows, trailing(x.node, len(table.shape) - 1))
    return context.guarded(x.like(ops.reduce_sum(weighted, axes=(x.node.ndim - 1,))))


def _dot_with_sparse_rows(context: Context, p: Primitive, vector: Tensor, rows: Tensor) -> Tensor:
    assert rows.indices is not None
    layout = context.merge(p, [vector.layout, rows.layout])
    indices, weights = (
        context.spread(rows.like(x), layout).node for x in (rows.indices, rows.node)
    )
    source = context.spread(vector.ranked(2), layout).node
    picked = ops.take_along(source, indices, axis=source.ndim - 1)
    return Tensor(ops.reduce_sum(ops.multiply(picked, weights), axes=(source.ndim - 1,)), layout)


def _product(context: Context, p: Primitive, left: Tensor, right: Tensor, count: int) -> Tensor:
    layout = context.merge(p, [left.layout, right.layout])
    lead = len(layout.dims)
    if not right.lead:
        return left.like(ops.contract(context.guarded(left).node, right.node, count=count))
    if not left.lead or (left.lead, right.lead) == (1, 2):
        # The axes that only the right has pass through the product as extra columns.
        columns, own = context.guarded(right).node, lead - left.lead
        split = left.node.ndim - count
        order = (*range(own, lead + count), *range(own), *range(lead + count, columns.ndim))
        columns = ops.transpose(columns, order=order)
        product = ops.contract(left.node, columns, count=count, batch=left.lead)
        order = (*range(split, split + own), *range(split), *range(split + own, product.ndim))
        return right.like(ops.transpose(product, order=order))
    if (left.lead, right.lead) == (2, 1):
        rows_first = swap_first(context.guarded(left).node)
        return left.like(swap_first(ops.contract(rows_first, right.node, count=count, batch=1)))
    first, second = (context.spread(x, layout) for x in (left, right))
    if len(second.shape) == 2 and count == second.shape[1] == len(first.shape) == 1:
        # One dot product for each sample, as in a loss, fuses better as a sum.
        terms = ops.multiply(first.node, second.reshaped(second.shape[:1]).node)
        return Tensor(ops.reduce_sum(terms, axes=(lead,), keepdims=True), layout)
    return Tensor(ops.contract(first.node, second.node, count=count, batch=lead), layout)
