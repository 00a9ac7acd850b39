"""The losses. All but one are those of 0.8."""

from typing import Any

from neupy import tf
from neupy.algorithms.gd import objectives
from neupy.algorithms.gd.objectives import *  # noqa: F403

__all__ = list(objectives.__all__)


def categorical_hinge(expected: Any, predicted: Any, delta: float = 1) -> tf.Tensor:  # type: ignore[no-redef]
    """The targets are one-hot. The right class must lead the others by `delta`."""
    right = tf.reduce_sum(tf.multiply(expected, predicted), axis=-1)
    others = tf.where(tf.equal(expected, 1), float("-inf"), predicted)
    return tf.reduce_mean(tf.nn.relu(tf.reduce_max(others, axis=-1) - right + delta))
