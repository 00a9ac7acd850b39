"""Keeping images channels-last from one convolution to the next.

XLA's CPU convolutions want that layout, and it would otherwise transpose around each of them.
"""

from collections.abc import Sequence

from regrad import ops
from regrad.graph import Node, Op, blame, items, rewrite
from regrad.graph.traversal import ancestors


def _to_last(rank: int) -> tuple[int, ...]:
    return (0, *range(2, rank), 1)


def keep_channels_last(outputs: Sequence[Node]) -> list[Node]:
    """An equivalent graph whose convolutions, and the ops between them, work channels-last."""
    order = ancestors(outputs)
    if not any(node.op in (ops.convolve, ops.convolve_transposed) for node in order):
        return list(outputs)
    # A gradient is taken at a node in its own layout, so no shortcut may pass it by.
    pinned = {
        x
        for node in order
        if node.op == "grad"
        for x in node.inputs[node.attributes["targets"] + node.attributes["seeds"] :]
    }
    moved: dict[Node, Node] = {}
    tuples: dict[Node, list[Node]] = {}

    def last(x: Node, rank: int) -> Node:
        if x in moved and x.ndim == rank:
            return moved[x]
        if not x.ndim:
            return x
        full = ops.reshape(x, shape=(1,) * (rank - x.ndim) + x.shape) if x.ndim < rank else x
        return ops.transpose(full, order=_to_last(rank))

    def relaid(node: Node, inputs: list[Node]) -> Node | None:
        op, settings = node.op, dict(node.attributes)
        if node.op == "item" and inputs[0] in tuples:
            return tuples[inputs[0]][0] if settings["index"] == 0 else None
        if not isinstance(op, Op) or not inputs:
            return None
        if op in (ops.convolve, ops.convolve_transposed) and not settings.get("channels_last"):
            return op(last(inputs[0], node.ndim), inputs[1], **settings | {"channels_last": True})
        if op.elementwise and any(x in moved and x.ndim == node.ndim for x in inputs):
            return op(*(last(x, node.ndim) for x in inputs), **settings)
        if inputs[0] not in moved:
            return None
        rank = inputs[0].ndim
        # Where windows overlap, unpooling depends on their order.
        blocks = op is ops.max_unpool and settings["window"] == settings["strides"]
        if blocks or op in (ops.max_pool, ops.average_pool):
            for key in ("window", "strides", "padding"):
                settings[key] = tuple(settings[key][axis] for axis in _to_last(rank))
            return op(*(last(x, rank) for x in inputs), **settings)
        if op in (ops.normalize, ops.batch_norm) and settings["axis"] == 1:
            return op(moved[inputs[0]], *inputs[1:], **settings | {"axis": rank - 1})
        if op is ops.dropout:
            # The mask is drawn as before, so the layout does not change what is dropped.
            order, shared = _to_last(rank), settings.get("shared", ())
            drawn = tuple(order.index(axis) for axis in settings.get("order", range(rank)))
            settings |= {"order": drawn, "shared": tuple(map(order.index, shared))}
            return op(moved[inputs[0]], *inputs[1:], **settings)
        if op is ops.concatenate:
            axis = _to_last(rank).index(settings["axis"] % rank)
            return op(*(last(x, rank) for x in inputs), axis=axis)
        return None

    def rule(node: Node, inputs: list[Node]) -> Node:
        with blame(node.source, node.scope):
            result = relaid(node, inputs)
            if result is None:
                return node.with_inputs(inputs)
            if isinstance(result.type, list):
                tuples[result] = items(result)
                return result
            rank = result.ndim
            restored = ops.transpose(result, order=(0, rank - 1, *range(1, rank - 1)))
        if node not in pinned:
            moved[restored] = result
        return restored

    return rewrite(outputs, rule)
