"""Averaging classifiers by how sure each one is."""

from typing import Any

import numpy as np

from neupy.algorithms.base import BaseSkeleton


class DynamicallyAveragedNetwork(BaseSkeleton):
    """Each network has one output, the chance of the class 1."""

    release = "0.6"

    def __init__(self, networks: Any) -> None:
        if len(networks) < 2:
            raise ValueError(f"An ensemble needs at least two networks, and has {len(networks)}.")
        for index, network in enumerate(networks):
            layer = network.connection.output_layers[0]
            if network.connection.output_shapes_per_layer[layer][1:] != [1]:
                raise ValueError(f"Network #{index} must have one output unit.")
            network.verbose = False
        self.networks = networks
        self.weight: Any = None
        super().__init__()

    def get_params(self, deep: bool = False) -> dict[str, Any]:
        return {"networks": self.networks}

    def train(self, input_data: Any, target_data: Any, *args: Any, **kwargs: Any) -> None:
        for network in self.networks:
            network.train(input_data, target_data, *args, **kwargs)

    def fit(self, X: Any, y: Any = None, *args: Any, **kwargs: Any) -> Any:
        self.train(X, y, *args, **kwargs)
        return self

    def predict_proba(self, input_data: Any) -> np.ndarray:
        chances = np.hstack([network.predict(input_data) for network in self.networks])
        if not np.all((chances >= 0) & (chances <= 1)):
            raise ValueError("The networks must predict from 0 to 1. End each in a Sigmoid.")
        sureness = np.maximum(chances, 1 - chances)
        self.weight = sureness / sureness.sum(axis=1, keepdims=True)
        return np.sum(self.weight * chances, axis=1)

    def predict(self, input_data: Any) -> np.ndarray:
        return np.round(self.predict_proba(input_data))

    def __repr__(self) -> str:
        return f"{type(self).__name__}(networks={self.networks})"
