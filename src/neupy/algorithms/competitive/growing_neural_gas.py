"""Growing neural gas (Fritzke, 1995)."""

from operator import attrgetter
from typing import Any

import numpy as np

from neupy.algorithms.base import BaseNetwork, Rebuilt
from neupy.core.properties import IntProperty, NumberProperty, ProperFractionProperty
from neupy.exceptions import StopTraining


class NeuronNode:
    def __init__(self, weight: Any) -> None:
        self.weight, self.error = weight, 0.0

    def __repr__(self) -> str:
        return f"<NeuronNode error={round(float(self.error), 6)}>"


class NeuralGasGraph:
    """`edges` maps each pair of nodes to its age."""

    def __init__(self) -> None:
        self.edges_per_node: dict[NeuronNode, Any] = {}
        self.edges: dict[tuple[NeuronNode, NeuronNode], int] = {}

    @property
    def nodes(self) -> list[NeuronNode]:
        return list(self.edges_per_node)

    @property
    def n_nodes(self) -> int:
        return len(self.edges_per_node)

    @property
    def n_edges(self) -> int:
        return len(self.edges)

    def add_node(self, node: NeuronNode) -> None:
        self.edges_per_node[node] = set()

    def remove_node(self, node: NeuronNode) -> None:
        if others := self.edges_per_node[node]:
            raise ValueError(
                f"Cannot remove node, because it's connected to {len(others)} other node(s)."
            )
        del self.edges_per_node[node]

    def find_edge_id(self, node_1: NeuronNode, node_2: NeuronNode) -> tuple[NeuronNode, NeuronNode]:
        for pair in ((node_1, node_2), (node_2, node_1)):
            if pair in self.edges:
                return pair
        raise ValueError("Edge between specified nodes doesn't exist.")

    def add_edge(self, node_1: NeuronNode, node_2: NeuronNode) -> None:
        """An edge that is already there becomes new again."""
        if node_2 not in self.edges_per_node[node_1]:
            self.edges_per_node[node_1].add(node_2)
            self.edges_per_node[node_2].add(node_1)
            self.edges[node_1, node_2] = 0
        self.reset_edge(node_1, node_2)

    def reset_edge(self, node_1: NeuronNode, node_2: NeuronNode) -> None:
        self.edges[self.find_edge_id(node_1, node_2)] = 0

    def remove_edge(self, node_1: NeuronNode, node_2: NeuronNode) -> None:
        del self.edges[self.find_edge_id(node_1, node_2)]
        self.edges_per_node[node_1].remove(node_2)
        self.edges_per_node[node_2].remove(node_1)

    def __repr__(self) -> str:
        return f"<NeuralGasGraph n_nodes={self.n_nodes}, n_edges={self.n_edges}>"


class GrowingNeuralGas(Rebuilt, BaseNetwork):
    """Learns the shape of the data as `graph`, adding nodes where the error is largest."""

    n_inputs = IntProperty(minval=1, required=True)
    n_start_nodes = IntProperty(default=2, minval=2)
    max_nodes = IntProperty(default=1000, minval=1)
    n_iter_before_neuron_added = IntProperty(default=1000, minval=1)
    max_edge_age = IntProperty(default=100, minval=1)
    step = NumberProperty(default=0.2, minval=0)
    neighbour_step = NumberProperty(default=0.05, minval=0)
    min_distance_for_update = NumberProperty(default=0.0, minval=0)
    error_decay_rate = ProperFractionProperty(default=0.995)
    after_split_error_decay_rate = ProperFractionProperty(default=0.5)
    _layout = ("n_inputs",)

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.n_updates, self.graph = 0, NeuralGasGraph()

    def format_input_data(self, X: Any) -> np.ndarray:
        return self._table(X, self.n_inputs)

    def initialize_nodes(self, data: np.ndarray) -> None:
        self.graph = NeuralGasGraph()
        for index in np.random.choice(len(data), self.n_start_nodes):
            self.graph.add_node(NeuronNode(data[[index]]))

    def train(self, X_train: Any, epochs: int = 100) -> None:  # type: ignore[override]
        X_train = self.format_input_data(X_train)
        if not self.graph.n_nodes:
            self.initialize_nodes(X_train)
        super().train(X_train, epochs=epochs)

    def _gathered(self) -> tuple[list[NeuronNode], np.ndarray]:
        """The nodes, and a table of their weights. Each node's weight becomes a view of its row."""
        nodes = self.graph.nodes
        table = np.concatenate([node.weight for node in nodes])
        for node, row in zip(nodes, table[:, None]):
            node.weight = row
        return nodes, table

    def one_training_update(self, X_train: Any, y_train: Any = None) -> Any:
        (nodes, table), total, before = self._gathered(), 0.0, self.n_updates
        for row in X_train:
            gaps = table - row
            squares = np.vecdot(gaps, gaps)
            best, second = squares.argsort()[:2]
            distance = float(np.sqrt(squares[best]))
            total += distance
            if distance < self.min_distance_for_update:
                continue
            self.n_updates += 1
            nodes[best].error += distance
            self._pull(nodes[best], nodes[second], row)
            changed = self.graph.n_nodes != len(nodes)
            due = self.n_updates % self.n_iter_before_neuron_added == 0
            if due and self.graph.n_nodes < self.max_nodes:
                self._split()
            if changed or due:
                nodes, table = self._gathered()
            decay = self.error_decay_rate
            for node in nodes:
                node.error *= decay
        if self.n_updates == before and len(X_train) > 1:
            raise StopTraining("Every sample is within min_distance_for_update of a node.")
        return total / len(X_train)

    def _pull(self, winner: NeuronNode, runner_up: NeuronNode, row: np.ndarray) -> None:
        graph = self.graph
        winner.weight += self.step * (row - winner.weight)
        graph.add_edge(winner, runner_up)
        for other in list(graph.edges_per_node[winner]):
            edge = graph.find_edge_id(winner, other)
            if graph.edges[edge] < self.max_edge_age:
                graph.edges[edge] += 1
                other.weight += self.neighbour_step * (row - other.weight)
                continue
            graph.remove_edge(*edge)
            if not graph.edges_per_node[other]:
                graph.remove_node(other)

    def _split(self) -> None:
        graph, error = self.graph, attrgetter("error")
        worst = max((node for node in graph.nodes if graph.edges_per_node[node]), key=error)
        other = max(graph.edges_per_node[worst], key=error)
        between = NeuronNode((worst.weight + other.weight) / 2)
        graph.remove_edge(worst, other)
        graph.add_node(between)
        for node in (worst, other):
            node.error *= self.after_split_error_decay_rate
            graph.add_edge(node, between)

    def predict(self, *args: Any, **kwargs: Any) -> Any:
        raise NotImplementedError("A neural gas predicts nothing. Its result is `graph`.")
