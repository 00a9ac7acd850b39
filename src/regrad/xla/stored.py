"""Marking the large values that are to be in memory, and not computed again for each user.

XLA copies cheap arithmetic into every loop that needs its result. Along a chain of residual sums,
each such loop then reads all earlier terms, and a dropout mask is drawn several times. The marks
also show `workspace` what takes memory.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Sequence

from jax import lax

from regrad import ops
from regrad.graph import Node, ancestors, rewrite
from regrad.xla.kernels import KERNELS
from regrad.xla.scatters import ADDED_ALONG

STORED = "stored"
KERNELS[STORED] = lax.optimization_barrier

_LARGE = 2**14  # elements
_CHEAP = 6  # steps of arithmetic for each element, which cost less than a trip to memory
_DEAR = ops.exp, ops.log, ops.tanh, ops.sigmoid, ops.power, ops.divide
_VIEWS = ops.reshape, ops.broadcast, ops.slice_axis, ops.split, "item"
# These compute their operands on the way, or write over them.
_ABSORBING = ops.concatenate, ops.transpose, ops.pad, ops.reduce_sum, ops.reduce_max, ADDED_ALONG


def with_stored_values(outputs: Sequence[Node]) -> list[Node]:
    """An equivalent graph. It must be flat."""
    order, results = ancestors(outputs), set(outputs)
    spread = _broadcast_values(order)
    dear, stored = _dear_to_repeat(order, spread), set[Node]()
    loops: dict[Node, set[Node]] = defaultdict(set)  # some of those that need each value
    wanted_whole = set[Node]()
    for node in reversed(order):
        computed = getattr(node.op, "elementwise", False) and _size(node) >= _LARGE
        repeated = node in dear and (len(loops[node]) > 1 or node in spread)
        if computed and node not in results and (repeated or node in wanted_whole):
            stored.add(node)
        ends = node in stored or node in results or not _fuses(node)
        for x in node.inputs:
            if len(loops[x]) < 2:
                loops[x] |= {node} if ends else loops[node]
            if not _fuses(node) and node.op not in _ABSORBING:
                wanted_whole.add(x)

    def rule(node: Node, inputs: list[Node]) -> Node:
        new = node.with_inputs(inputs)
        return Node(STORED, (new,), {}, new.type) if node in stored else new

    return rewrite(outputs, rule)


def _fuses(node: Node) -> bool:
    if node.op == "item":
        return _fuses(node.inputs[0])
    return node.op in _VIEWS or getattr(node.op, "elementwise", False)


def _size(node: Node) -> int:
    return max(math.prod(x.shape) for x in (node.type if isinstance(node.type, list) else [node]))


def _broadcast_values(order: Sequence[Node]) -> set[Node]:
    """Those whose elements one loop would compute several times."""
    found = set[Node]()
    for node in filter(_fuses, reversed(order)):
        passes_on = node.op is ops.reshape and node in found
        found.update(x for x in node.inputs if passes_on or _size(x) < _size(node))
    return found


def _dear_to_repeat(order: Sequence[Node], spread: set[Node]) -> set[Node]:
    """The values with several uses that take more than one large array, or many steps."""
    users = Counter(x for node in order for x in set(node.inputs))
    reads, steps, found = dict[Node, set[Node]](), dict[Node, int](), set[Node]()
    for node in order:
        if not _fuses(node) or _size(node) < _LARGE:
            continue
        inner = [x for x in node.inputs if x in reads and x not in found]
        large = {x for x in node.inputs if x not in inner and _size(x) >= _size(node)}
        reads[node] = set([*large.union(*(reads[x] for x in inner))][:2])
        own = 0 if node.op in _VIEWS else _CHEAP + 1 if node.op in _DEAR else 1
        steps[node] = min(own + sum(steps[x] for x in inner), _CHEAP + 1)
        shared = users[node] > 1 or node in spread
        if own and shared and (len(reads[node]) > 1 or steps[node] > _CHEAP):
            found.add(node)
    return found
