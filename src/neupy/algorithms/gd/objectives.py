"""Losses of (expected, predicted)."""

from typing import Any

from neupy import tf
from neupy.tf.arithmetic import root

__all__ = [
    "binary_crossentropy",
    "binary_hinge",
    "categorical_crossentropy",
    "categorical_hinge",
    "mae",
    "mse",
    "msle",
    "rmse",
    "rmsle",
]


def is_mean(loss: Any) -> bool:
    """Whether this is known to be the mean of a term for each row."""
    loss = getattr(loss, "func", loss)
    return any(loss is globals()[name] for name in __all__) and loss not in (rmse, rmsle)


def _chances(predicted: Any) -> tf.Tensor:
    least = 1e-16 if tf.convert_to_tensor(predicted).dtype == tf.float64 else 1e-7
    return tf.clip_by_value(predicted, least, 1 - least)


def mse(expected: Any, predicted: Any) -> tf.Tensor:
    return tf.reduce_mean(tf.squared_difference(predicted, expected))


def rmse(expected: Any, predicted: Any) -> tf.Tensor:
    return root(mse(expected, predicted))


def mae(expected: Any, predicted: Any) -> tf.Tensor:
    return tf.reduce_mean(abs(tf.subtract(expected, predicted)))


def msle(expected: Any, predicted: Any) -> tf.Tensor:
    return mse(tf.log(tf.add(expected, 1)), tf.log(tf.add(predicted, 1)))


def rmsle(expected: Any, predicted: Any) -> tf.Tensor:
    return root(msle(expected, predicted))


def binary_crossentropy(expected: Any, predicted: Any) -> tf.Tensor:
    p = _chances(predicted)
    return -tf.reduce_mean(expected * tf.log(p) + tf.subtract(1, expected) * tf.log(1 - p))


def categorical_crossentropy(expected: Any, predicted: Any) -> tf.Tensor:
    return -tf.reduce_mean(tf.reduce_sum(expected * tf.log(_chances(predicted)), axis=-1))


def binary_hinge(expected: Any, predicted: Any, delta: float = 1) -> tf.Tensor:
    """The targets are -1 and 1."""
    return tf.reduce_mean(tf.nn.relu(delta - tf.multiply(predicted, expected)))


def categorical_hinge(expected: Any, predicted: Any, delta: float = 1) -> tf.Tensor:
    """The targets are one-hot. The right class must lead the others, and 0, by `delta`."""
    right = tf.reduce_sum(tf.multiply(expected, predicted), axis=-1)
    wrong = tf.reduce_max(tf.subtract(1, expected) * predicted, axis=-1)
    return tf.reduce_mean(tf.nn.relu(wrong - right + delta))
