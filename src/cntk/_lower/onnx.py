"""ONNX's arithmetic, for the primitives whose "onnxRule" attribute names one of these rules."""

import math
from collections.abc import Callable

from cntk._graph.primitive import Primitive
from cntk._lower.context import Context, rule
from cntk._lower.tensor import INDEX, Tensor, cast
from regrad import ops
from regrad.graph import Node
from regrad.runtime import Check


def _fmod(x: Node, y: Node) -> Node:
    return ops.multiply(ops.sign(x), ops.remainder(ops.absolute(x), ops.absolute(y)))


_FUNCTIONS: dict[str, Callable[..., Node]] = {
    "ONNX.Log": ops.log,
    "ONNX.Sqrt": ops.sqrt,
    "ONNX.Reciprocal": ops.reciprocal,
    "ONNX.Pow": ops.power,
    "ONNX.Erf": ops.erf,
    "ONNX.Mod": _fmod,
    # CNTK writes a quotient as a product with a reciprocal. This pair rounds once.
    "ONNX.Divisor": lambda x: x,
    "ONNX.Div": ops.divide,
}


@rule(*_FUNCTIONS)
def _function(context: Context, p: Primitive, *operands: Tensor) -> Tensor:
    layout, nodes = context.align(p, [x.dense() for x in operands])  # a proxy takes sparse ones
    return Tensor(_FUNCTIONS[p.attributes["onnxRule"]](*nodes), layout)


@rule("ONNX.Require")
def _require(context: Context, p: Primitive, holds: Tensor, x: Tensor, _: Tensor) -> Tensor:
    verdicts = holds.layout.masked(ops.not_equal(holds.node, 0), True)
    context.checks.append(Check(verdicts, ValueError, p.attributes["problem"]))
    layout = context.merge(p, [x.layout, holds.layout])
    return x if layout is x.layout else context.spread(x, layout)


@rule("ONNX.CumSum")
def _running_sum(context: Context, p: Primitive, x: Tensor) -> Tensor:
    return x.like(ops.cumulative_sum(x.dense().node, axis=x.lead))


@rule("ONNX.Slice")
def _clamped_slice(context: Context, p: Primitive, x: Tensor) -> Tensor:
    x, start, stop = x.dense(), p.attributes["beginIndex"], p.attributes["endIndex"] or None
    if not range(x.shape[0])[start:stop]:
        problem = f"Slicing {x.shape[0]} entries from {start} to {stop} leaves none."
        raise p.error(ValueError, problem, "CNTK has no empty tensors. Feed longer data.")
    order = (x.lead, *range(1, x.lead), 0, *range(x.lead + 1, x.node.ndim))
    swap = (lambda node: ops.transpose(node, order=order)) if x.lead else (lambda node: node)
    return x.like(swap(ops.step_range(swap(x.node), start=start, stop=stop)))


@rule("ONNX.Scatter")
def _scatter(context: Context, p: Primitive, *operands: Tensor) -> Tensor:
    """A table (rows, columns), places inside it (count,), and updates (count, columns)."""
    layout = context.merge(p, [x.layout for x in operands])
    table, places, updates = (context.spread(x.dense(), layout).node for x in operands)
    (rows, columns), samples = table.shape[-2:], math.prod(layout.dims)
    places = cast(places, INDEX)
    if layout.dims:  # the tables of all samples, end to end
        starts = ops.reshape(ops.multiply(ops.iota(size=samples), rows), shape=(*layout.dims, 1))
        places = layout.masked(ops.add(places, starts), samples * rows)
    write = ops.add_rows if p.attributes["adds"] else ops.set_rows
    result = write(ops.reshape(table, shape=(-1, columns)), places, updates)
    return Tensor(ops.reshape(result, shape=table.shape), layout)
