"""Putting native kernels in the place of the nodes that they do faster.

The graph is flat and has no "grad" node, since a kernel has no derivative.
"""

import itertools
import math
import operator
from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from regrad import ops
from regrad.graph import Graph, Node, Op, ancestors, expansion, rewrite
from regrad.ops.convolution import kernel_slope
from regrad.ops.pooling import to_maxima
from regrad.xla.kernels.correlation import Geometry
from regrad.xla.native import images, matrices
from regrad.xla.native.calls import STAGES, is_row, joined, native
from regrad.xla.native.loops import LOOP
from regrad.xla.native.windows import windows

_LEAST_WORK, _LEAST_IN_ALL = 2**12, 2**21  # multiply-adds of one product, and of a graph
_LEAST_SUMMED = 2**15  # elements
_NARROWEST = 4  # With fewer columns, most of each vector would be idle.


def _work(node: Node) -> int:
    if node.op == "scan":
        length = node.inputs[node.attributes["states"]].shape[0]
        return length * sum(map(_work, node.attributes["body"].nodes))
    if node.op is ops.contract and _suits(node):
        return math.prod(_product_sizes(node))
    if node.op in (ops.convolve, ops.convolve_transposed) and _suits(node):
        return math.prod(node.shape) * math.prod(node.inputs[1].shape[1:])
    if node.op is ops.max_pool and _suits(node):
        return math.prod(node.shape) * math.prod(node.attributes["window"])
    opens = isinstance(node.op, Op) and node.op.composite and not node.op.elementwise
    return sum(map(_work, expansion(node).nodes)) if opens else 0


def is_heavy(graph: Graph) -> bool:
    """Whether the kernels would earn the time to build them."""
    return sum(map(_work, graph.nodes)) >= _LEAST_IN_ALL


def with_native_kernels(outputs: Sequence[Node]) -> list[Node]:
    uses = Counter([*outputs, *(x for node in ancestors(outputs) for x in node.inputs)])
    once = set[Node]()  # the new nodes with one user

    def chosen(node: Node) -> Node | None:
        if node.op == "scan":
            body = node.attributes["body"]
            body = Graph(body.parameters, with_native_kernels(body.outputs))
            stacks = len(body.outputs) > node.attributes["states"]
            kind = LOOP if stacks and _work(node) >= _LEAST_IN_ALL else "scan"
            return Node(kind, node.inputs, {**node.attributes, "body": body}, node.type)
        if node.op in (ops.add, ops.relu, ops.where):
            return joined(node, once)
        if node.op is ops.reduce_sum and _suits(node):
            return _column_sums(node, once)
        return _CHOICES[node.op](node) if node.op in _CHOICES and _suits(node) else None

    def rule(old: Node, inputs: list[Node]) -> Node:
        node = old.with_inputs(inputs)
        node = chosen(node) or node
        if uses[old] == 1:
            once.add(node)
        return node

    return rewrite(outputs, rule)


def _suits(node: Node) -> bool:
    return all(x.dtype == np.float32 and 0 not in x.shape for x in (node, *node.inputs))


def _product_sizes(node: Node) -> tuple[int, ...]:
    """The number of products, and the rows, columns and depth of each."""
    batch, count = node.attributes.get("batch", 0), node.attributes["count"]
    left, right = (x.shape for x in node.inputs)
    split = len(left) - count
    parts = left[:batch], left[batch:split], right[batch + count :], left[split:]
    return tuple(map(math.prod, parts))


def _unturned(x: Node, count: int, rows: int) -> tuple[Node, bool]:
    """If `x`, as `count` matrices of `rows` rows, is the transpose of other matrices, those."""
    inner = x.inputs[0] if x.op is ops.reshape else x
    if inner.op is ops.transpose:
        (source,) = inner.inputs
        order = [a % source.ndim for a in inner.attributes["order"] if source.shape[a] != 1]
        before = [*itertools.accumulate((source.shape[a] for a in order), operator.mul, initial=1)]
        if count in before and count * rows in before:
            first, second = before.index(count), before.index(count * rows)
            if order[:first] + order[second:] + order[first:second] == sorted(order):
                return source, True
    return x, False


def _product(node: Node) -> Node | None:
    count, rows, columns, depth = sizes = _product_sizes(node)
    if min(rows, columns) < _NARROWEST or rows * columns * depth < _LEAST_WORK:
        return None
    operands, turned = zip(*map(_unturned, node.inputs, (count, count), (rows, depth)))
    row = node.inputs[1].shape[node.attributes.get("batch", 0) + node.attributes["count"] :]
    return native(
        node, matrices.product, *operands, stages=STAGES, row=row, sizes=sizes, turned=turned
    )


def _column_sums(node: Node, once: set[Node]) -> Node | None:
    (x,) = node.inputs
    axes = sorted(axis % x.ndim for axis in node.attributes["axes"])
    row, size = x.shape[len(axes) :], math.prod(x.shape)
    if axes != list(range(len(axes))) or size < _LEAST_SUMMED or math.prod(row) < 2 * _NARROWEST:
        return None
    alike = x.op is ops.multiply and all(y.type == x.type for y in x.inputs)
    named: dict[str, Node] = {}
    for name, y in zip("ab", x.inputs if alike else [x]):
        named[name] = y
        centred = y.op is ops.subtract and _suits(y) and is_row(y.inputs[1], row)
        if centred and y.inputs[0].type == y.type:
            named[name], named[f"{name}_centre"] = y.inputs
        y = named[name]
        if y.op is ops.broadcast or (y in once and getattr(y.op, "elementwise", False)):
            return None  # XLA's own sum does not have to store it first
    return native(node, matrices.column_sums, named=named, columns=math.prod(row))


def _geometry(node: Node, kernel: Node) -> Geometry | None:
    """None for the convolutions that `kernels.correlation` has better forms of."""
    settings, window = node.attributes, kernel.shape[2:]
    if not settings.get("channels_last") or settings.get("groups", 1) > 1:
        return None
    geometry = Geometry(*(settings[name] for name in Geometry._fields))
    result = node.inputs[1] if node is kernel else node
    axes = zip(window, node.inputs[0].shape[1:], result.shape[1:])
    spanned = any(taps > 1 and 1 in sizes for taps, *sizes in axes)
    return None if spanned or math.prod(kernel.shape[:2]) < _NARROWEST else geometry


def _convolution(node: Node) -> Node | None:
    x, kernel = node.inputs
    geometry, function = _geometry(node, kernel), images.convolve
    if geometry and node.op is ops.convolve_transposed:
        if max(geometry.strides, default=1) > 1:
            return native(node, images.spread, x, kernel, geometry=geometry)
        reach = [(taps - 1) * gap for taps, gap in zip(kernel.shape[2:], geometry.dilation)]
        padding = tuple((n - low, n - high) for n, (low, high) in zip(reach, geometry.padding))
        geometry, function = geometry._replace(padding=padding), images.convolve_mirrored
    where = geometry and windows(x.shape, kernel.shape[2:], geometry)
    if where is None:
        return None
    return native(node, function, x, kernel, stages=STAGES, row=node.shape[-1:], where=where)


def _kernel_slope(node: Node) -> Node | None:
    x, g = node.inputs
    geometry = _geometry(node, node)
    where = geometry and windows(x.shape, node.shape[2:], geometry)
    if where is None or math.prod(where.result(g.shape[-1])) != math.prod(g.shape):
        return None
    return native(node, images.kernel_slope, x, g, where=where)


def _pooling(node: Node) -> Node | None:
    x = node.inputs[-1]
    window, strides, padding = (node.attributes[key] for key in ("window", "strides", "padding"))
    if x.ndim != 4 or any((window[a], strides[a], padding[a]) != (1, 1, (0, 0)) for a in (0, 3)):
        return None
    where = windows(x.shape, window[1:3], Geometry(strides[1:3], padding[1:3], (1, 1)))
    if where is None or where.channels < _NARROWEST:
        return None
    if node.op is ops.max_pool:
        return native(node, images.max_pool, x, where=where)
    return native(node, images.to_maxima, *node.inputs, stages=("gate",), gate=1, where=where)


_CHOICES: dict[Any, Callable[[Node], Node | None]] = {
    ops.contract: _product,
    ops.convolve: _convolution,
    ops.convolve_transposed: _convolution,
    kernel_slope: _kernel_slope,
    ops.max_pool: _pooling,
    to_maxima: _pooling,
}
