"""`scipy.sparse`, imported once a sparse matrix is made. It takes longer than all of cntk."""

import functools
import importlib
import sys
from typing import Any

import numpy as np


def issparse(value: Any) -> bool:
    module = sys.modules.get("scipy.sparse")  # without it, no sparse matrix can exist
    return module is not None and module.issparse(value)


@functools.cache
def _no_rows() -> Any:
    return __getattr__("csr_matrix")((0, 1))


def csr_rows(values: Any, columns: Any, bounds: Any, width: int) -> Any:
    """A CSR matrix whose rows lie between `bounds`, from parts that are known to be sound.

    SciPy's constructor checks them, which takes longer than reading a small minibatch.
    """
    matrix = object.__new__(type(_no_rows()))
    vars(matrix).update(vars(_no_rows()), _shape=(len(bounds) - 1, int(width)))
    matrix.data, matrix.indices = values, columns
    matrix.indptr = np.asarray(bounds, columns.dtype)
    return matrix


class Pending:
    """The parts of a CSR matrix. Feeding needs no more, and all else makes the matrix of them."""

    def __init__(self, values: Any, columns: Any, bounds: Any, width: int) -> None:
        self.data, self.indices, self.indptr = values, columns, bounds
        self.shape, self.dtype = (len(bounds) - 1, int(width)), values.dtype

    def _matrix(self) -> Any:
        return csr_rows(self.data, self.indices, self.indptr, self.shape[1])

    def __getitem__(self, key: Any) -> Any:
        return self._matrix()[key]

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        return getattr(self._matrix(), name)


def __dir__() -> list[str]:
    return dir(importlib.import_module("scipy.sparse"))


def __getattr__(name: str) -> Any:
    if name.startswith("_"):
        raise AttributeError(name)
    return getattr(importlib.import_module("scipy.sparse"), name)
