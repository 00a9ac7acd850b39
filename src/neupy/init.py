"""Initializers.

`sample(shape)` gives a float32 tensor from the generator of `neupy.tf`. With `return_array` it
gives a float64 array from NumPy's global generator.
"""

import abc
import math
from typing import Any

import numpy as np

from neupy.tf.random import generator
from neupy.tf.tensor import Constant as _Fixed

__all__ = [
    "Constant",
    "HeNormal",
    "HeUniform",
    "Initializer",
    "Normal",
    "Orthogonal",
    "Uniform",
    "XavierNormal",
    "XavierUniform",
]


def identify_fans(shape: Any) -> tuple[int, int]:
    """How many inputs and how many outputs a weight of this shape connects."""
    sizes = [int(size) for size in shape]
    if not sizes:
        raise ValueError("Cannot scale a weight whose shape is unknown or empty.")
    if len(sizes) == 1:
        return sizes[0], 1
    window = math.prod(sizes[:-2])
    return sizes[-2] * window, sizes[-1] * window


def _normal(shape: Any, mean: float, std: float, seed: int | None, as_array: bool) -> Any:
    shape = tuple(map(int, shape))
    if as_array:
        return _global(seed).normal(mean, std, shape)
    values = generator(seed).standard_normal(shape, np.float32)
    values *= std
    values += mean
    return _Fixed(values)


def _uniform(shape: Any, low: float, high: float, seed: int | None, as_array: bool) -> Any:
    shape = tuple(map(int, shape))
    if as_array:
        return _global(seed).uniform(low, high, shape)
    return _Fixed(generator(seed).uniform(low, high, shape).astype(np.float32))


def _global(seed: int | None) -> Any:
    if seed is not None:
        np.random.seed(seed)
    return np.random


class Initializer(abc.ABC):
    @abc.abstractmethod
    def sample(self, shape: Any, return_array: bool = False) -> Any: ...

    def __repr__(self) -> str:
        return f"{type(self).__name__}()"


class Constant(Initializer):
    def __init__(self, value: Any = 0) -> None:
        self.value = value

    def sample(self, shape: Any, return_array: bool = False) -> Any:
        values = np.full(tuple(map(int, shape)), self.value, float if return_array else np.float32)
        return values if return_array else _Fixed(values)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.value})"


class Normal(Initializer):
    def __init__(self, mean: float = 0, std: float = 0.01, seed: int | None = None) -> None:
        self.mean, self.std, self.seed = mean, std, seed

    def sample(self, shape: Any, return_array: bool = False) -> Any:
        return _normal(shape, self.mean, self.std, self.seed, return_array)

    def __repr__(self) -> str:
        return f"{type(self).__name__}(mean={self.mean}, std={self.std})"


class Uniform(Initializer):
    def __init__(self, minval: float = 0, maxval: float = 1, seed: int | None = None) -> None:
        self.minval, self.maxval, self.seed = minval, maxval, seed

    def sample(self, shape: Any, return_array: bool = False) -> Any:
        return _uniform(shape, self.minval, self.maxval, self.seed, return_array)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.minval}, {self.maxval})"


class Orthogonal(Initializer):
    """A matrix with orthogonal rows or columns of length `scale`. A vector is scaled noise."""

    def __init__(self, scale: float = 1.0, seed: int | None = None) -> None:
        self.scale, self.seed = scale, seed

    def sample(self, shape: Any, return_array: bool = False) -> Any:
        if len(shape) not in (1, 2):
            raise ValueError(f"Orthogonal makes vectors and matrices, not the shape {shape}.")
        values = _normal(shape, 0, 1 if len(shape) == 2 else 0.01, self.seed, True)
        if values.ndim == 2:
            left, _, right = np.linalg.svd(values, full_matrices=False)
            values = left if left.shape == values.shape else right
        values = self.scale * values
        return values if return_array else _Fixed(values.astype(np.float32))

    def __repr__(self) -> str:
        return f"{type(self).__name__}(scale={self.scale})"


class InitializerWithGain(Initializer):
    """The variance is `gain` over a number of connections."""

    def __init__(self, gain: float = 1.0, seed: int | None = None) -> None:
        self.gain, self.seed = gain, seed

    def __repr__(self) -> str:
        return f"{type(self).__name__}(gain={self.gain})"


class HeNormal(InitializerWithGain):
    def sample(self, shape: Any, return_array: bool = False) -> Any:
        std = math.sqrt(self.gain / identify_fans(shape)[0])
        return _normal(shape, 0, std, self.seed, return_array)


class HeUniform(InitializerWithGain):
    def sample(self, shape: Any, return_array: bool = False) -> Any:
        edge = math.sqrt(3 * self.gain / identify_fans(shape)[0])
        return _uniform(shape, -edge, edge, self.seed, return_array)


class XavierNormal(InitializerWithGain):
    def sample(self, shape: Any, return_array: bool = False) -> Any:
        std = math.sqrt(self.gain / sum(identify_fans(shape)))
        return _normal(shape, 0, std, self.seed, return_array)


class XavierUniform(InitializerWithGain):
    def sample(self, shape: Any, return_array: bool = False) -> Any:
        edge = math.sqrt(3 * self.gain / sum(identify_fans(shape)))
        return _uniform(shape, -edge, edge, self.seed, return_array)
