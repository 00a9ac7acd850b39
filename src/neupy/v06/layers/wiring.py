"""In 0.6 layers remember all that they were ever connected to, and get their weights at once."""

import inspect
from typing import Any

from neupy.exceptions import LayerConnectionError
from neupy.layers.topology import Edges, filter_graph, reachable


def _merges(layer: Any) -> bool:
    parameters = list(inspect.signature(layer.output).parameters.values())
    return len(parameters) != 1 or parameters[0].kind is inspect.Parameter.VAR_POSITIONAL


class LayerGraph:
    """The edges among all layers that have met. Each of them has it as its `graph`."""

    def __init__(self, layer: Any) -> None:
        self.forward_graph: Edges = {layer: []}
        self.backward_graph: Edges = {layer: []}

    def absorb(self, other: "LayerGraph") -> None:
        if other is not self:
            self.forward_graph.update(other.forward_graph)
            self.backward_graph.update(other.backward_graph)
            for layer in other.forward_graph:
                layer.graph = self

    def add_edges(self, ends: list[Any], starts: list[Any]) -> None:
        if not reachable(self.forward_graph, starts).isdisjoint(ends):
            raise LayerConnectionError(f"Connecting {ends} to {starts} would create a cycle.")
        for end in ends:
            for start in starts:
                if start not in self.forward_graph[end]:
                    self.forward_graph[end].append(start)
                    self.backward_graph[start].append(end)
        # Depth first, from the last end: the order in which 0.6.5 draws the weights.
        pending = [end for end in ends if end.output_shape]
        while pending:
            source = pending.pop()
            pending += [x for x in self.forward_graph[source] if self._shape(source, x)]

    def _shape(self, source: Any, layer: Any) -> bool:
        """Give a layer its input shape and its weights, and say whether that is news."""
        if _merges(layer):
            if not all(x.input_shape for x in self.backward_graph[layer]):
                return False
            shape = [x.output_shape for x in self.backward_graph[layer]]
        else:
            shape = source.output_shape
            if layer.input_shape and layer.input_shape != shape:
                raise LayerConnectionError(
                    f"`{source.name}` gives the shape {shape}, and `{layer.name}` already takes "
                    f"{layer.input_shape}. Make a new layer for this place."
                )
        if layer.input_shape == shape:
            return False
        layer.input_shape = shape
        layer.initialize()
        return True

    def between(self, starts: list[Any], ends: list[Any]) -> tuple[Edges, Edges]:
        """The edges forward and backward, among the layers on the way from starts to ends."""
        kept = reachable(self.forward_graph, starts) & reachable(self.backward_graph, ends)
        return filter_graph(self.forward_graph, kept), filter_graph(self.backward_graph, kept)


def connect(ends: list[Any], starts: list[Any]) -> LayerGraph:
    """Files are matched to layers by order, so graphs merge as in 0.6.5: later ends come first."""
    for end in ends:
        for start in starts:
            end.graph.absorb(start.graph)
    ends[0].graph.add_edges(ends, starts)
    return ends[0].graph
