"""State that compiled programs and people's scripts both read and write."""

from collections.abc import Iterator, MutableMapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from cudamat import CUDAMatrix
from regrad.graph import Cell


class Slot:
    """A cell, and a CUDAMatrix that mirrors it from the moment a script asks for one.

    A `turned` slot is the transpose of its matrix: the engine has one example in each row.
    """

    def __init__(self, name: str, value: ArrayLike, turned: bool) -> None:
        self.cell = Cell(np.asarray(value, np.float32), name, copy=False)
        self.turned = turned
        self.mirror: CUDAMatrix | None = None

    @property
    def shape(self) -> tuple[int, ...]:
        """The shape of the matrix."""
        return self.cell.type.shape[:: -1 if self.turned else 1]

    @property
    def value(self) -> NDArray[np.float32]:
        self.collect()
        return self.cell.value

    def feed(self, value: ArrayLike) -> None:
        """Take a value, and leave alone the matrix that held the last one."""
        self.cell.value, self.mirror = value, None

    def clear(self) -> None:
        self.feed(np.zeros(self.cell.type.shape, np.float32))

    def lend(self) -> CUDAMatrix:
        if self.mirror is None:
            self.mirror = CUDAMatrix(self._as_matrix(), copy_on_host=False)
        return self.mirror

    def adopt(self, matrix: CUDAMatrix) -> None:
        if not isinstance(matrix, CUDAMatrix):
            raise ValueError(f"{self.cell.name} must be a CUDAMatrix, not {type(matrix).__name__}.")
        self.mirror = matrix

    def collect(self) -> None:
        """Bring in what a script has written to the matrix."""
        if self.mirror is None:
            return
        if self.mirror.shape != self.shape:
            raise ValueError(
                f"{self.cell.name} has shape {self.mirror.shape}, and must have {self.shape}. "
                "For another batch size, call the net's ResetBatchsize first."
            )
        host = self.mirror.copy().asarray()
        self.cell.value = host.T if self.turned else host

    def publish(self) -> None:
        """Pass a program's result on to the matrix."""
        if self.mirror is not None:
            fresh = CUDAMatrix(self._as_matrix(), copy_on_host=False)
            self.mirror.reshape(self.shape).assign(fresh)

    def _as_matrix(self) -> NDArray[np.float32]:
        return self.cell.value.T if self.turned else self.cell.value


class Mirrored:
    """An attribute that shows its owner's slot of the same name as a CUDAMatrix."""

    def __set_name__(self, owner: type, name: str) -> None:
        self.name = name

    def __get__(self, instance: Any, owner: type | None = None) -> Any:
        return self if instance is None else instance._slot(self.name).lend()

    def __set__(self, instance: Any, matrix: CUDAMatrix) -> None:
        instance._slot(self.name).adopt(matrix)


class Matrices(MutableMapping[str, Any]):
    """Named slots, shown as matrices, or as their `.T` if they are shared `transposed`."""

    def __init__(self, slots: dict[str, Slot], transposed: bool) -> None:
        self._slots, self._transposed = slots, transposed

    def __getitem__(self, name: str) -> Any:
        matrix = self._slots[name].lend()
        return matrix.T if self._transposed else matrix

    def __setitem__(self, name: str, matrix: Any) -> None:
        if name not in self._slots:
            raise ValueError(f'There is no parameter "{name}". Declare it in the model first.')
        self._slots[name].adopt(matrix.T if self._transposed else matrix)

    def __delitem__(self, name: str) -> None:
        raise ValueError(f'The parameter "{name}" cannot be removed from a net that is loaded.')

    def __contains__(self, name: object) -> bool:
        return name in self._slots

    def __iter__(self) -> Iterator[str]:
        return iter(self._slots)

    def __len__(self) -> int:
        return len(self._slots)
