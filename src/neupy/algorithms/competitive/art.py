"""Adaptive resonance for binary patterns."""

from typing import Any

import numpy as np

from neupy.algorithms.base import BaseNetwork, Rebuilt
from neupy.core.properties import IntProperty, ProperFractionProperty


class ART1(Rebuilt, BaseNetwork):
    """A pattern joins the first cluster that shares at least `rho` of its ones."""

    rho = ProperFractionProperty(default=0.5)
    n_clusters = IntProperty(default=2, minval=2)
    _layout = ("n_clusters",)

    def _patterns(self, X: Any) -> np.ndarray:
        known = hasattr(self, "weight_21")
        X = self._table(X, len(self.weight_21) if known else None)
        if not np.isin(X, (0, 1)).all():
            raise ValueError("ART1 takes only zeros and ones.")
        if not known:
            self.weight_21: np.ndarray = np.ones((X.shape[1], self.n_clusters))
            # An empty cluster stands for all ones, so it never beats one that holds the pattern.
            self.weight_12 = np.array([self._upward(ones) for ones in self.weight_21.T])
        return X

    def _upward(self, kept: np.ndarray) -> np.ndarray:
        return self.step * kept / ((self.step + kept.sum() - 1) or 1)

    def train(self, X: Any) -> np.ndarray:  # type: ignore[override]
        """Learn the patterns in one epoch, and return the cluster of each."""
        X = self._patterns(X)
        self._clusters = np.zeros(len(X))
        super().train(X, np.arange(len(X)), epochs=1)
        return vars(self).pop("_clusters")

    def one_training_update(self, X_train: Any, y_train: Any = None) -> Any:
        """`y_train` numbers the rows, which may be shuffled. The error is the share left over."""
        self._clusters[y_train], joined = np.transpose([self._place(x) for x in X_train])
        return 1 - joined.mean()

    def _place(self, pattern: np.ndarray) -> tuple[int, bool]:
        """The cluster, and whether the pattern joined it or is only nearest to it."""
        if not pattern.any():
            return 0, False  # learning it would blank the cluster
        shared = pattern[:, None] * self.weight_21
        match = shared.sum(axis=0) / pattern.sum()
        for cluster in np.argsort(-(self.weight_12 @ pattern), kind="stable"):
            if match[cluster] >= self.rho:
                self.weight_21[:, cluster] = shared[:, cluster]
                self.weight_12[cluster] = self._upward(shared[:, cluster])
                return cluster, True
        return max(range(self.n_clusters), key=lambda cluster: (match[cluster], cluster)), False

    def predict(self, X: Any) -> np.ndarray:
        """This network never stops learning: here it takes the rows in order, without signals."""
        return np.array([self._place(pattern)[0] for pattern in self._patterns(X)], float)
