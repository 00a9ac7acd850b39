"""Initial weights, as functions of their axes. They draw from NumPy's global generator."""

import math
from typing import Any

import numpy as np

from ngraph.frontends.neon.axis import is_shadow_axis
from ngraph.op_graph.axes import Axes


def _fan(w_axes: Axes, outputs: bool) -> int:
    return math.prod(axis.length for axis in w_axes if is_shadow_axis(axis) == outputs)


class ConstantInit:
    def __init__(self, val: Any = 0.0) -> None:
        self.val = val

    def __call__(self, w_axes: Axes) -> Any:
        return self.val


class GaussianInit:
    def __init__(self, mean: float = 0.0, std: float = 0.01) -> None:
        self.mean, self.std = mean, std

    def __call__(self, w_axes: Axes) -> Any:
        return np.random.normal(self.mean, self.std, w_axes.lengths)


class UniformInit:
    def __init__(self, low: float = -0.01, high: float = 0.01) -> None:
        self.low, self.high = low, high

    def __call__(self, w_axes: Axes) -> Any:
        return np.random.uniform(self.low, self.high, w_axes.lengths)


class GlorotInit:
    """Uniform, with the variance 2 / (inputs + outputs)."""

    def __call__(self, w_axes: Axes) -> Any:
        limit = math.sqrt(6 / (_fan(w_axes, False) + _fan(w_axes, True)))
        return UniformInit(-limit, limit)(w_axes)


class XavierInit:
    """Uniform, with the variance 1 / inputs."""

    def __call__(self, w_axes: Axes) -> Any:
        limit = math.sqrt(3 / _fan(w_axes, False))
        return UniformInit(-limit, limit)(w_axes)


class KaimingInit:
    """Normal, with the variance 2 / inputs."""

    def __call__(self, w_axes: Axes) -> Any:
        return GaussianInit(0, math.sqrt(2 / _fan(w_axes, False)))(w_axes)
