"""Self-organizing feature maps."""

import math
from typing import Any, NamedTuple

import numpy as np
from scipy.linalg.blas import dasum
from scipy.spatial.distance import cdist

from neupy import init
from neupy.algorithms.associative.kohonen import Kohonen
from neupy.algorithms.competitive.neighbours import (
    find_neighbours_on_hexagon_grid,
    find_neighbours_on_rect_grid,
    find_step_scaler_on_hexagon_grid,
    find_step_scaler_on_rect_grid,
)
from neupy.core.properties import (
    ChoiceProperty,
    IntProperty,
    NumberProperty,
    ParameterProperty,
    TypedListProperty,
)
from neupy.exceptions import NotTrained, WeightInitializationError
from neupy.tf.values import is_sparse


def neg_euclid_distance(X: np.ndarray, weight: np.ndarray) -> np.ndarray:
    return -cdist(X, weight.T)


def _divided(values: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    return values / np.where(lengths == 0, 1, lengths)


def cosine_similarity(X: np.ndarray, weight: np.ndarray) -> np.ndarray:
    lengths = np.linalg.norm(X, axis=1, keepdims=True) * np.linalg.norm(weight, axis=0)
    return _divided(X @ weight, lengths)


def decay_function(value: float, epoch: int, reduction_rate: int | None) -> float:
    return value if reduction_rate is None else value / (1 + epoch / reduction_rate)


def sample_data(data: np.ndarray, features_grid: Any) -> np.ndarray:
    """Random rows as the weights."""
    count = math.prod(features_grid)
    return data[np.random.choice(len(data), count, replace=count > len(data))].T


def linear_initialization(data: np.ndarray, features_grid: Any) -> np.ndarray:
    """A regular grid in the plane of the first two principal components of the scaled data."""
    mean, std = data.mean(axis=0), data.std(axis=0)
    _, sizes, axes = np.linalg.svd(_divided(data - mean, std), False)
    signs = np.sign(axes[np.arange(len(axes)), np.abs(axes).argmax(axis=1)])
    spans = (axes * (signs * sizes**2 / len(data))[:, None])[: min(2, len(features_grid))]
    places = np.meshgrid(*(np.linspace(-1, 1, n) for n in features_grid), indexing="ij")
    return (mean + std * (np.reshape(places, (len(places), -1))[: len(spans)].T @ spans)).T


class Distance(NamedTuple):
    name: str
    func: Any


class GridType(NamedTuple):
    name: str
    find_neighbours: Any
    find_step_scaler: Any


_FROM_DATA = {"init_pca": linear_initialization, "sample_from_data": sample_data}


class SOFMWeightParameter(ParameterProperty):
    """A name reads back as the function that will make the weights from the data."""

    expected_type = (np.ndarray, init.Initializer, str)

    def __get__(self, instance: Any, owner: type | None = None) -> Any:
        value = super().__get__(instance, owner)
        return _FROM_DATA[value] if isinstance(value, str) else value

    def validate(self, value: Any) -> None:
        if isinstance(value, str) and value not in _FROM_DATA:
            raise ValueError(f"`weight` cannot be {value!r}. Choose from {list(_FROM_DATA)}.")


class SOFM(Kohonen):
    """Each row pulls its nearest unit, and those within `learning_radius` of it on the grid.

    The radius falls by one every `reduce_radius_after` epochs. The step and the width `std` of the
    pull have halved after `reduce_step_after` and `reduce_std_after` epochs. None keeps them.
    """

    n_outputs = IntProperty(minval=1, allow_none=True)
    weight = SOFMWeightParameter(default=init.Normal())
    features_grid = TypedListProperty(allow_none=True)
    distance = ChoiceProperty(
        default="euclid",
        choices={
            "dot_product": Distance("dot_product", np.dot),
            "euclid": Distance("euclid", neg_euclid_distance),
            "cos": Distance("cosine", cosine_similarity),
        },
    )
    grid_type = ChoiceProperty(
        default="rect",
        choices={
            "rect": GridType(
                "rectangle", find_neighbours_on_rect_grid, find_step_scaler_on_rect_grid
            ),
            "hexagon": GridType(
                "hexagon", find_neighbours_on_hexagon_grid, find_step_scaler_on_hexagon_grid
            ),
        },
    )
    learning_radius = IntProperty(default=0, minval=0)
    std = NumberProperty(default=1, minval=0)
    reduce_radius_after = IntProperty(default=100, minval=1, allow_none=True)
    reduce_std_after = IntProperty(default=100, minval=1, allow_none=True)
    reduce_step_after = IntProperty(default=100, minval=1, allow_none=True)
    _learned = ("weight", "n_outputs", "features_grid")
    _layout = ("n_inputs", "distance", "grid_type")

    def _prepare(self) -> None:
        if self.n_outputs is None and self.features_grid is None:
            raise ValueError("Give at least one of the options n_outputs, features_grid.")
        grid = self.features_grid or (self.n_outputs,)
        self.features_grid = (*grid, 1) if len(grid) == 1 else grid
        self.n_outputs = self.n_outputs or math.prod(grid)
        if math.prod(grid) != self.n_outputs:
            raise ValueError(f"Feature grid {grid} does not have n_outputs={self.n_outputs} cells.")
        hexagon = self.grid_type.name == "hexagon"
        if hexagon and len(grid) > 2:
            raise ValueError(f"A hexagon grid is one or two dimensional, unlike {grid}.")
        if self.weight is linear_initialization and (hexagon or len(grid) > 2):
            raise WeightInitializationError(
                "Cannot apply PCA to a hexagon grid or in three dimensions. Use 'sample_from_data'."
            )
        self.initialized = False
        if not callable(self.weight):
            self.init_weights()

    def init_weights(self, X_train: Any = None) -> None:
        if self.initialized:
            raise WeightInitializationError("The weights are already there. Make a new SOFM.")
        if callable(self.weight):
            # The weights are as precise as the data, which training rounds to float32.
            table = self.format_input_data(X_train)
            rows = np.asarray(table if is_sparse(X_train) else X_train).reshape(table.shape)
            rows = table if rows.dtype == np.float32 else rows.astype(float, copy=False)
            self.weight = self.weight(rows, self.features_grid)
        else:
            super().init_weights()
        if self.distance.name == "cosine":
            self.weight = _divided(self.weight, np.linalg.norm(self.weight, axis=0))
        self.initialized = True

    def train(self, X_train: Any, epochs: int = 100) -> None:  # type: ignore[override]
        if not self.initialized:
            self.init_weights(X_train)
        super().train(X_train, epochs=epochs)

    def predict_raw(self, X: Any) -> np.ndarray:
        if not self.initialized:
            raise NotTrained("This map takes its first weights from the data. Call train first.")
        return self.distance.func(self.format_input_data(X), self.weight)

    def update_indexes(self, layer_output: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The units that move when the largest output wins, and the step of each."""
        epoch, radius = self.last_epoch, self.learning_radius
        if self.reduce_radius_after is not None:
            radius = max(0, radius - epoch // self.reduce_radius_after)
        center = np.unravel_index(layer_output.argmax(), self.features_grid)
        near = self.grid_type.find_neighbours(np.empty(self.features_grid), center, radius)
        std = decay_function(self.std, epoch, self.reduce_std_after)
        shares = self.grid_type.find_step_scaler(near, center, std).ravel()
        units = np.flatnonzero(near)
        return units, decay_function(self.step, epoch, self.reduce_step_after) * shares[units]

    def one_training_update(self, X_train: Any, y_train: Any = None) -> Any:
        # With a row for each unit, neighbours are cheap to pick. Their steps hold for the epoch.
        units, kind = np.array(self.weight.T, float, order="C"), self.distance.name
        halves = np.einsum("ij,ij->i", units, units) / 2
        pulls: dict[int, tuple[np.ndarray, np.ndarray]] = {}
        total = 0.0
        for row in X_train.astype(float):
            scores = units.dot(row)
            if kind == "euclid":
                scores -= halves
            winner = scores.argmax()
            if winner not in pulls:
                near, steps = self.update_indexes(scores[None])
                pulls[winner] = near, steps[:, None]
            near, steps = pulls[winner]
            moved = units.take(near, axis=0)
            gaps = row - moved
            moved += steps * gaps
            squares = np.vecdot(moved, moved)
            units[near] = _divided(moved, np.sqrt(squares)[:, None]) if kind == "cosine" else moved
            halves[near] = squares / 2
            total += dasum(gaps.ravel()) / gaps.size
        self.weight[...] = units.T
        return total / len(X_train)
