"""Sharing buffers between tensors that are never alive together."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from ngraph.analysis._pictures import Drawable, literal
from ngraph.analysis.dataflow import DataFlowGraph, TensorDescription
from regrad.extras import require_extra


class Buffer(NamedTuple):
    color: int
    size: int


class InterferenceGraph(Drawable):
    """Tensors are `neighbors` if one op has both alive. Their `weights` are sizes in bytes."""

    def __init__(self, lives: Mapping[Any, set[TensorDescription]]) -> None:
        self.neighbors: dict[TensorDescription, set[TensorDescription]] = {}
        for together in {frozenset(tensors) for tensors in lives.values()}:
            for tensor in together:
                self.neighbors.setdefault(tensor, set()).update(together)
        for tensor, others in self.neighbors.items():
            others.discard(tensor)
        self.weights = {tensor: tensor.tensor_size for tensor in self.neighbors}

    def color(self) -> tuple[int, list[Buffer]]:
        """Give each tensor a `buffer`, largest first. Returns the total bytes and the buffers."""
        barred: dict[Buffer, set[TensorDescription]] = {}
        for tensor in sorted(self.weights, key=lambda x: (-self.weights[x], x.op.serial)):
            free = (buffer for buffer, others in barred.items() if tensor not in others)
            tensor.buffer = next(free, Buffer(len(barred), self.weights[tensor]))
            barred.setdefault(tensor.buffer, set()).update(self.neighbors[tensor])
        return sum(buffer.size for buffer in barred), list(barred)

    def _graphviz(self, name: str = "") -> Any:
        picture = require_extra("graphviz", "plot").Graph(name)
        for tensor, others in self.neighbors.items():
            here = tensor.op.serial
            picture.node(str(here), literal(tensor.graph_label))
            picture.edges((str(here), str(x.op.serial)) for x in others if x.op.serial > here)
        return picture


def assign_buffers(transformer: Any, results: Any) -> tuple[DataFlowGraph, int]:
    """The data flow graph, and the bytes that its tensors need when they share buffers."""
    flow = DataFlowGraph(transformer, results)
    return flow, InterferenceGraph(flow.liveness()).color()[0]
