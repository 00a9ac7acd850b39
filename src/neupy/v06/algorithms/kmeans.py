"""Lloyd's k-means."""

from typing import Any

import numpy as np
from scipy.spatial.distance import cdist

from neupy.core.properties import IntProperty, WithdrawProperty
from neupy.exceptions import NotTrained
from neupy.v06.algorithms.base import BaseNetwork


class RBFKMeans(BaseNetwork):
    """The first rows are the first `centers`. An epoch's error is how far each of them moved."""

    n_clusters = IntProperty(minval=2, required=True)
    step = WithdrawProperty()
    centers: Any = None
    _supervised = False

    def predict(self, input_data: Any) -> np.ndarray:
        if self.centers is None:
            raise NotTrained("This network hasn't been trained. Call train first.")
        distances = cdist(self._table(input_data, self.centers.shape[1]), self.centers)
        return distances.argmin(axis=1)[:, None].astype(float)

    def train_epoch(self, input_train: Any, target_train: Any = None) -> np.ndarray:
        before, nearest = self.centers.copy(), self.predict(input_train)[:, 0]
        for cluster in np.unique(nearest):
            self.centers[int(cluster)] = input_train[nearest == cluster].mean(axis=0)
        return np.abs(self.centers - before)

    def train(self, input_train: Any, epsilon: float = 1e-5, epochs: int = 100) -> None:  # type: ignore[override]
        rows = self._table(input_train)
        if len(rows) <= self.n_clusters:
            raise ValueError(f"{len(rows)} samples are too few for {self.n_clusters} clusters.")
        self.centers = rows[: self.n_clusters].copy()
        super().train(rows, epsilon=epsilon, epochs=epochs)
