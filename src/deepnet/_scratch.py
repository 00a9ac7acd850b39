"""Working matrices that the original's layers kept, and that people's subclasses compute in."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cudamat import CUDAMatrix


class Scratch:
    """A matrix that no step of a net reads. A layer gets one for each batch size, when it asks."""

    def __init__(self, first: Callable[[Any], NDArray[Any]]) -> None:
        self._first = first

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    # Without __set__, a subclass that allocates a matrix of this name simply has its own.
    def __get__(self, layer: Any, owner: type | None = None) -> Any:
        if layer is None:
            return self
        key = self._name, layer.batchsize
        if key not in layer._scratch:
            layer._scratch[key] = CUDAMatrix(self._first(layer))
        return layer._scratch[key]


class WithScratch:
    """The scratch matrices of all of deepnet's releases."""

    _scratch: dict[tuple[str, int], CUDAMatrix]

    unitcell = Scratch(lambda x: np.zeros((1, 1)))
    temp = Scratch(lambda x: np.zeros((x.dimensions, x.batchsize)))
    temp2 = Scratch(lambda x: np.zeros((x.dimensions, x.batchsize)))
    temp3 = Scratch(lambda x: np.zeros((x.dimensions, 1)))
    means_temp = Scratch(lambda x: np.zeros((x._units, 1)))
    means_temp2 = Scratch(lambda x: np.zeros((x._units, 1)))
    expanded_batch = Scratch(lambda x: np.zeros((x._units, x.batchsize)))
    expansion_matrix = Scratch(lambda x: np.eye(x.numlabels))
    indices = Scratch(lambda x: np.zeros((1, x.dimensions * x.batchsize)))
    # Where each group of labels begins in the flat state.
    rowshift = Scratch(lambda x: np.arange(0, x._units * x.batchsize, x.numlabels)[None])
