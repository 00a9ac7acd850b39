"""A whole CNTK function as one op, whose weights are ngraph's own tensors."""

from collections.abc import Sequence
from typing import Any

import numpy as np

import ngraph as ng
from cntk._export import Export
from cntk._lower import Context, translate
from cntk._lower.sequences import trimmed
from cntk._lower.tensor import swap_first
from ngraph._lower.context import Lowering, rule
from ngraph._lower.value import Value, plain
from ngraph.op_graph._loops import ResultOp
from regrad.graph import Cell, Node, ancestors, argument, rewrite


class _Drawing(Context):
    """Each random op gets a new stream on each call, seeded from NumPy's global generator."""

    def stream(self, p: Any, layout: Any, count: int) -> Node:
        exporting, self.exporting = self.exporting, False
        stream = super().stream(p, layout, count)
        self.exporting = exporting
        return stream


class _Translation(Export):
    def translate(self, nodes: Sequence[Node], training: bool) -> tuple[list[Node], Context]:
        """The outputs as (batch, time, ...), for inputs of that form."""
        context = _Drawing(self._graph, training, differentiating=False, exporting=True)
        self._declare(context, dict(zip(self.inputs.values(), nodes)))
        translate(context, self._graph.units)
        found = [context.tensor(self._graph.resolve(x)).dense() for x in self.outputs]
        return [x.node if x.lead < 2 else swap_first(trimmed(x).node) for x in found], context

    def stored(self) -> dict[Cell, Any]:
        return {x._cell: x for x in self._graph.users if x.is_parameter or x.is_constant}  # type: ignore[attr-defined]


class FunctionOp(ng.Op):
    """Its operands are the function's arguments, as (batch, time, ...), and then its weights."""

    def __init__(self, function: Any, inputs: Sequence[Any], label: str = "uid") -> None:
        self.translation = _Translation(function)
        examples = [argument(x.axes.lengths, v.dtype) for x, v in zip(inputs, function.arguments)]
        outputs = self.translation.translate(examples, training=False)[0]
        self.shapes = [x.shape for x in outputs]
        read = {x.attributes["cell"] for x in ancestors(outputs) if x.op == "read"}
        self.weights: dict[Cell, Any] = {}
        for cell, x in self.translation.stored().items():
            # The count of a batch normalisation is read in training only.
            if cell in read or not x.shape or x.shape == (1,):
                make = ng.variable if x.is_parameter else ng.persistent_tensor
                axes = [ng.make_axis(length) for length in cell.type.shape]
                tensor = make(axes, cell.type.dtype, cell.value)
                self.weights[cell] = tensor.named(getattr(x, label) or x.uid)
        super().__init__(args=(*inputs, *self.weights.values()))

    def result(self, index: int, axes: Any, dtype: Any = None) -> Any:
        return ResultOp(self, index, ng.make_axes(axes), dtype)


def _seed() -> np.ndarray:
    return np.array([np.random.randint(2**63, dtype=np.uint64), 0], np.uint64)


@rule(FunctionOp)
def _function(lowering: Lowering, op: Any, *operands: Value) -> list[Value]:
    """As in CNTK, dropout and batch statistics are for computations that train the weights."""
    training = op.metadata.get("mode") != "inference" and any(
        x in lowering.points for x in op.weights.values()
    )
    count = len(operands) - len(op.weights)
    inputs = [x.cast(v.dtype).dense() for x, v in zip(operands, op.translation.inputs)]
    weights = {cell: x.dense() for cell, x in zip(op.weights, operands[count:])}
    outputs, context = op.translation.translate(inputs, training)
    lowering.draws += [(node, _seed) for node, _ in context.extras]
    given = set(inputs)

    def swap(node: Node, new: list[Node]) -> Node:
        if node in given:
            return node
        return (
            weights.get(node.attributes["cell"], node)
            if node.op == "read"
            else node.with_inputs(new)
        )

    found = rewrite([*outputs, *context.statistics.values()], swap)
    for cell, node in zip(context.statistics, found[len(outputs) :]):
        lowering.written[op.weights[cell]] = plain(node)
    return [plain(node) for node in found[: len(outputs)]]
