"""Initializers. They give float64 arrays from NumPy's global generator.

A weight's first axis counts as its inputs and the rest as its outputs, and `gain` scales the
deviation. The variances are twice those of 0.8.
"""

import math
from typing import Any

import numpy as np

from neupy import init
from neupy.core import properties

__all__ = list(init.__all__)


class UninitializedException(Exception):
    """A weight is read before its layer is connected."""


def identify_fans(shape: Any) -> tuple[int, int]:
    return shape[0], math.prod(shape[1:])


class Initializer(init.Initializer):
    def get_value(self) -> Any:
        raise UninitializedException("This weight has no value yet. Connect its layer to an Input.")


class _Arrays(Initializer):
    seed: Any = None  # 0.6.5's pickles have none

    def sample(self, shape: Any, return_array: bool = True) -> Any:
        return super().sample(shape, return_array)  # type: ignore[safe-super]


class Constant(_Arrays, init.Constant):
    pass


class Normal(_Arrays, init.Normal):
    pass


class Uniform(_Arrays, init.Uniform):
    pass


class Orthogonal(_Arrays, init.Orthogonal):
    def sample(self, shape: Any, return_array: bool = True) -> Any:
        if len(shape) not in (1, 2):
            return super().sample(shape)
        noise = np.random.randn(*shape)
        if len(shape) == 2:
            left, _, right = np.linalg.svd(noise, full_matrices=False)
            noise = left if shape[0] > shape[1] else right
        return self.scale * noise


class InitializerWithGain(Initializer):
    _fans: int  # 1 counts the inputs, and 2 also the outputs
    _uniform = False

    def __init__(self, gain: Any = 1.0) -> None:
        self.gain = math.sqrt(2) if gain == "relu" else gain

    def sample(self, shape: Any, return_array: bool = True) -> Any:
        std = self.gain * math.sqrt(2 / sum(identify_fans(shape)[: self._fans]))
        edge = math.sqrt(3) * std
        return (Uniform(-edge, edge) if self._uniform else Normal(0, std)).sample(shape)


class HeNormal(InitializerWithGain):
    _fans = 1


class HeUniform(InitializerWithGain):
    _fans, _uniform = 1, True


class XavierNormal(InitializerWithGain):
    _fans = 2


class XavierUniform(InitializerWithGain):
    _fans, _uniform = 2, True


class ParameterProperty(properties.ParameterProperty):
    def convert(self, value: Any) -> Any:
        if type(value).__module__ == init.__name__:
            # Made before an optimizer's options showed the program to be for 0.6.
            options = {name: x for name, x in vars(value).items() if x is not None}
            return globals()[type(value).__name__](**options)
        return Constant(value) if isinstance(value, int | float | np.number) else value
