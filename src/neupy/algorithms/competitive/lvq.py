"""Learning vector quantization."""

from typing import Any

import numpy as np
from scipy.spatial.distance import cdist

from neupy import init
from neupy.algorithms.base import BaseNetwork, Rebuilt
from neupy.core.properties import IntProperty, NumberProperty, ParameterProperty, TypedListProperty
from neupy.exceptions import NotTrained


class LVQ(Rebuilt, BaseNetwork):
    """Each row pulls its nearest prototype if that has its class, and otherwise pushes it away.

    Classes are numbered from 0. The step falls to `minstep` in `n_updates_to_stepdrop` rows.
    """

    n_inputs = IntProperty(minval=1, required=True)
    n_subclasses = IntProperty(minval=2, allow_none=True)
    n_classes = IntProperty(minval=2, required=True)
    prototypes_per_class = TypedListProperty(allow_none=True)
    weight = ParameterProperty(allow_none=True)
    n_updates_to_stepdrop = IntProperty(minval=1, allow_none=True)
    minstep = NumberProperty(default=1e-5, minval=0)
    _learned = ("weight", "n_subclasses", "prototypes_per_class")
    _layout = ("n_inputs", "n_classes")

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self.n_updates, self.initialized = 0, self.weight is not None
        self.n_subclasses = self.n_subclasses or self.n_classes
        if self.n_subclasses < self.n_classes:
            raise ValueError("Each class needs a prototype: n_subclasses is less than n_classes.")
        if isinstance(self.weight, init.Initializer):
            # The wrong way round, as in NeuPy, whose tests ask for it. `train` turns it.
            self.weight = self.weight.sample((self.n_inputs, self.n_subclasses), return_array=True)
        if self.prototypes_per_class is None:
            each, rest = divmod(self.n_subclasses, self.n_classes)
            lucky = np.random.choice(self.n_classes, rest, replace=False) if rest else []
            self.prototypes_per_class = [each + (i in lucky) for i in range(self.n_classes)]
        counts = self.prototypes_per_class
        if len(counts) != self.n_classes or sum(counts) != self.n_subclasses:
            raise ValueError(
                f"prototypes_per_class is {counts}. It needs {self.n_classes} entries that add up "
                f"to {self.n_subclasses}."
            )
        self.subclass_to_class = np.repeat(np.arange(self.n_classes), counts).tolist()

    @property
    def training_step(self) -> float:
        if self.n_updates_to_stepdrop is None:
            return self.step
        left = max(0, 1 - self.n_updates / self.n_updates_to_stepdrop)
        return self.minstep + (self.step - self.minstep) * left

    def _prototypes(self) -> np.ndarray:
        if not self.initialized:
            raise NotTrained("This network hasn't been trained. Call train first.")
        shape = self.n_subclasses, self.n_inputs
        if self.weight.shape not in (shape, shape[::-1]):
            raise ValueError(f"`weight` must have the shape {shape}, and has {self.weight.shape}.")
        return self.weight if self.weight.shape == shape else self.weight.T

    def predict(self, X: Any) -> np.ndarray:
        prototypes = self._prototypes()
        nearest = cdist(self._table(X, self.n_inputs), prototypes).argmin(axis=1)
        return np.take(self.subclass_to_class, nearest)

    def train(self, X_train: Any, y_train: Any, *args: Any, **kwargs: Any) -> None:  # type: ignore[override]
        x, y = self._table(X_train, self.n_inputs), self._table(y_train, 1)
        if not np.isin(y, range(self.n_classes)).all():
            raise ValueError(f"The classes must be 0 to {self.n_classes - 1}: {np.unique(y)}.")
        if not self.initialized:
            members = np.arange(self.n_classes)[:, None] == y.T
            sizes = members.sum(axis=1)
            if len(x) <= self.n_subclasses or any(sizes < self.prototypes_per_class):
                raise ValueError(
                    f"The classes have {sizes.tolist()} samples, too few to pick "
                    f"{self.prototypes_per_class} prototypes from. Ask for fewer."
                )
            draws = zip(self.prototypes_per_class, members / sizes[:, None])
            picks = [np.random.choice(len(x), count, False, chances) for count, chances in draws]
            self.weight, self.initialized = x[np.concatenate(picks)], True
        self.weight = np.array(self._prototypes(), np.result_type(self.weight, np.float32))
        super().train(x, y, *args, **kwargs)

    def one_training_update(self, X_train: Any, y_train: Any = None) -> Any:
        hits = 0
        for row, label in zip(X_train, np.ravel(y_train).tolist()):
            gaps = row - self.weight
            distances = np.sqrt(np.vecdot(gaps, gaps))
            best, second = distances.argsort(kind="stable")[:2].tolist()
            right, next_right = (self.subclass_to_class[unit] == label for unit in (best, second))
            pulls = self._pair(right, next_right, float(distances[best]), float(distances[second]))
            for unit, pull in zip((best, second), pulls or [1 if right else -1]):
                self.weight[unit] += (self.training_step * pull) * gaps[unit]
            hits += right
            self.n_updates += 1
        return 1 - hits / len(X_train)

    def _pair(
        self, first: bool, second: bool, near: float, far: float
    ) -> tuple[float, float] | None:
        """The pulls on the two nearest prototypes if both move, given which of them is right."""
        return None


class LVQ2(LVQ):
    """If the runner-up is right and within the window `epsilon` of a wrong winner, both move."""

    epsilon = NumberProperty(default=0.1)

    def _in_window(self, near: float, far: float) -> bool:
        return near > (1 - self.epsilon) * far and far < (1 + self.epsilon) * near

    def _pair(
        self, first: bool, second: bool, near: float, far: float
    ) -> tuple[float, float] | None:
        return (-1, 1) if second and not first and self._in_window(near, far) else None


class LVQ21(LVQ2):
    """Both also move if it is the winner that is right."""

    def _pair(
        self, first: bool, second: bool, near: float, far: float
    ) -> tuple[float, float] | None:
        if first != second and self._in_window(near, far):
            return (1, -1) if first else (-1, 1)
        return None


class LVQ3(LVQ21):
    """If both are right, both are pulled by `slowdown_rate` times the step."""

    step = NumberProperty(default=0.01, minval=0)
    slowdown_rate = NumberProperty(default=0.4, minval=0)

    def _pair(
        self, first: bool, second: bool, near: float, far: float
    ) -> tuple[float, float] | None:
        if first and second:
            return self.slowdown_rate, self.slowdown_rate
        return super()._pair(first, second, near, far)
