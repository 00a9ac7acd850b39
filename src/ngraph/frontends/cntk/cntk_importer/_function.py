"""A whole CNTK function as one op, whose weights are ngraph's own tensors."""

from collections.abc import Sequence
from typing import Any

import ngraph as ng
from ngraph._lower.arranged import Arranged, plain
from ngraph._lower.context import Lowering, rule
from ngraph.op_graph._loops import ResultOp
from regrad.export import blueprint_of
from regrad.graph import Cell, Node, ancestors, argument, rewrite


class FunctionOp(ng.Op):
    """Its operands are the function's arguments, as (batch, time, ...), and then its weights."""

    def __init__(self, function: Any, inputs: Sequence[Any], label: str = "uid") -> None:
        blueprint = blueprint_of(function)
        self.build: Any = blueprint.build
        self.ports = [port for port in blueprint.inputs if not port.lengths_of]
        pairs = zip(self.ports, inputs)
        built: Any = self.build(
            {port.name: argument(x.axes.lengths, port.dtype) for port, x in pairs}
        )
        outputs = list(built.values())[: len(function.outputs)]
        self.shapes = [x.shape for x in outputs]
        read = {x.attributes["cell"] for x in ancestors(outputs) if x.op == "read"}
        self.weights: dict[Cell, Any] = {}
        for cell, x in built.stored.items():
            # The count of a batch normalisation is read in training only.
            if cell in read or not x.shape or x.shape == (1,):
                make = ng.variable if x.is_parameter else ng.persistent_tensor
                axes = [ng.make_axis(length) for length in cell.type.shape]
                tensor = make(axes, cell.type.dtype, cell.value)
                self.weights[cell] = tensor.named(getattr(x, label) or x.uid)
        super().__init__(args=(*inputs, *self.weights.values()))

    def result(self, index: int, axes: Any, dtype: Any = None) -> Any:
        return ResultOp(self, index, ng.make_axes(axes), dtype)


@rule(FunctionOp)
def _function(lowering: Lowering, op: Any, *operands: Arranged) -> list[Arranged]:
    """As in CNTK, dropout and batch statistics are for computations that train the weights."""
    training = op.metadata.get("mode") != "inference" and any(
        x in lowering.points for x in op.weights.values()
    )
    inputs = {port.name: x.cast(port.dtype).dense() for port, x in zip(op.ports, operands)}
    weights = {cell: x.dense() for cell, x in zip(op.weights, operands[len(inputs) :])}
    built = op.build(inputs, training=training, new_stream=lowering.stream)
    given = set(inputs.values())

    def swap(node: Node, new: list[Node]) -> Node:
        if node in given:
            return node
        return (
            weights.get(node.attributes["cell"], node)
            if node.op == "read"
            else node.with_inputs(new)
        )

    roots = [*built.values(), *built.statistics.values(), *(x.holds for x in built.checks)]
    swapped = dict(zip(roots, rewrite(roots, swap)))
    for cell, node in built.statistics.items():
        lowering.written[op.weights[cell]] = plain(swapped[node])
    lowering.other_checks += [x._replace(holds=swapped[x.holds]) for x in built.checks]
    return [plain(swapped[node]) for node in built.values()]
