"""Cutting an array into its parts at once, as the gates of a recurrent cell do.

The gradient of each slice is an array of the full size, nearly all zeros, and these are then added.
The gradient of one split is a concatenation.
"""

from collections import defaultdict
from collections.abc import Sequence
from itertools import pairwise

from regrad import ops
from regrad.graph import Node, ancestors, blame, is_open, items, rewrite


def _span(node: Node) -> tuple[int, int]:
    return node.attributes["start"], node.attributes["stop"]


def join_slices(outputs: Sequence[Node]) -> list[Node]:
    """An equivalent graph, with one split for the slices of a value that do not overlap."""
    groups: dict[tuple[Node, int], list[Node]] = defaultdict(list)
    for node in ancestors(outputs):
        if node.op is ops.slice_axis and node.attributes.get("step", 1) == 1:
            (x,), axis = node.inputs, node.attributes["axis"]
            if not is_open((x.shape[axis], *_span(node))):
                groups[x, axis].append(node)
    cuts: dict[Node, tuple[int, ...]] = {}
    for (x, axis), nodes in groups.items():
        spans = set(map(_span, nodes))
        edges = tuple(sorted({0, x.shape[axis]}.union(*spans)))
        inside = edges[0] == 0 and edges[-1] == x.shape[axis]
        if len(spans) == len(nodes) > 1 and inside and spans <= set(pairwise(edges)):
            cuts |= dict.fromkeys(nodes, edges)
    splits: dict[tuple[Node, int], list[Node]] = {}

    def rule(node: Node, inputs: list[Node]) -> Node:
        if node not in cuts:
            return node.with_inputs(inputs)
        x, axis = key = inputs[0], node.attributes["axis"]
        if key not in splits:
            with blame(node.source, node.scope):
                splits[key] = items(ops.split(x, axis=axis, edges=cuts[node]))
        return splits[key][cuts[node].index(node.attributes["start"])]

    return rewrite(outputs, rule) if cuts else list(outputs)
