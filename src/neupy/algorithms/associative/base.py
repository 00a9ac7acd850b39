"""Single layers that learn from one row at a time."""

import abc
from typing import Any

import numpy as np

from neupy import init
from neupy.algorithms.base import BaseNetwork, Rebuilt
from neupy.core.properties import ArrayProperty, IntProperty, ParameterProperty


def initial_array(value: Any, shape: tuple[int, ...], name: str) -> np.ndarray:
    """A float64 array of its own, from an initializer or an array."""
    if isinstance(value, init.Initializer):
        value = value.sample(shape, return_array=True)
    if np.shape(value) != shape:
        raise ValueError(f"`{name}` must have the shape {shape}, and has {np.shape(value)}.")
    return np.array(value, float)


class BaseAssociative(Rebuilt, BaseNetwork):
    n_inputs = IntProperty(minval=1, required=True)
    n_outputs = IntProperty(minval=1, required=True)
    weight: Any = ParameterProperty(default=init.Normal())
    _learned: tuple[str, ...] = ("weight",)
    _layout: tuple[str, ...] = ("n_inputs", "n_outputs")

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self._prepare()

    def _prepare(self) -> None:
        self.init_weights()

    def init_weights(self) -> None:
        self.weight = initial_array(self.weight, (self.n_inputs, self.n_outputs), "weight")

    def format_input_data(self, X: Any) -> np.ndarray:
        return self._table(X, self.n_inputs)

    def train(self, X_train: Any, epochs: int = 100) -> None:  # type: ignore[override]
        super().train(self.format_input_data(X_train), epochs=epochs)


class BaseStepAssociative(BaseAssociative):
    """Threshold units. The weights of the first `n_unconditioned` inputs stay as they are."""

    n_inputs = IntProperty(minval=2, required=True)
    n_unconditioned = IntProperty(minval=1, required=True)
    weight = ArrayProperty(allow_none=True)
    bias: Any = ParameterProperty(default=init.Constant(-0.5))
    _learned = ("weight", "bias")
    _layout = ("n_inputs", "n_outputs", "n_unconditioned")

    def init_weights(self) -> None:
        if self.n_unconditioned >= self.n_inputs:
            raise ValueError(
                "n_unconditioned must be less than n_inputs, or nothing can be learned."
            )
        if self.weight is None:
            self.weight = np.zeros((self.n_inputs, self.n_outputs))
            self.weight[: self.n_unconditioned] = 1
        super().init_weights()
        self.bias = initial_array(self.bias, (self.n_outputs,), "bias")

    def predict(self, X: Any) -> np.ndarray:
        return (self.format_input_data(X) @ self.weight + self.bias > 0).astype(int)

    @abc.abstractmethod
    def weight_delta(self, input_row: np.ndarray, layer_output: np.ndarray) -> np.ndarray: ...

    def one_training_update(self, X_train: Any, y_train: Any = None) -> Any:
        moved = 0.0
        for row in X_train[:, None]:
            delta = self.weight_delta(row, self.predict(row))
            self.weight[self.n_unconditioned :] += delta
            moved += float(np.linalg.norm(delta))
        return moved
