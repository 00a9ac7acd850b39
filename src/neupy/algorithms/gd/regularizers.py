"""Penalties on the weights, added to the training loss."""

import functools
from collections.abc import Callable
from typing import Any

from neupy import tf


class Regularizer:
    """Sums `function(weight, *args, **kwargs)` over trainable variables not named in `exclude`."""

    def __init__(self, function: Callable[..., Any], *args: Any, **kwargs: Any) -> None:
        self.exclude = kwargs.pop("exclude", ["bias"])
        self.function, self.args, self.kwargs = function, args, kwargs

    def __call__(self, network: Any) -> tf.Tensor:
        # A pickle finds the function under its name, and there it is decorated.
        penalty = getattr(self.function, "penalty", self.function)
        costs = (
            penalty(x, *self.args, **self.kwargs)
            for (_, name), x in network.variables.items()
            if getattr(x, "trainable", False) and name not in self.exclude
        )
        return sum(costs, tf.constant(0.0))

    def __repr__(self) -> str:
        named = (f"{key}={x!r}" for key, x in (self.kwargs | {"exclude": self.exclude}).items())
        return f"{self.function.__name__}({', '.join([*map(repr, self.args), *named])})"


def define_regularizer(function: Callable[..., Any]) -> Callable[..., Regularizer]:
    """Turn a penalty on one weight into something like `l2`."""

    @functools.wraps(function)
    def configure(*args: Any, **kwargs: Any) -> Regularizer:
        return Regularizer(configure, *args, **kwargs)

    vars(configure)["penalty"] = function
    return configure


@define_regularizer
def l1(weight: Any, decay_rate: float = 0.01) -> tf.Tensor:
    return decay_rate * tf.reduce_sum(abs(weight))


@define_regularizer
def l2(weight: Any, decay_rate: float = 0.01) -> tf.Tensor:
    return decay_rate * tf.reduce_sum(tf.square(weight))


@define_regularizer
def maxnorm(weight: Any, decay_rate: float = 0.01) -> tf.Tensor:
    return decay_rate * tf.reduce_max(abs(weight))
