"""State that outlives a call."""

import threading
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from regrad.graph.node import Node, Type

# Programs give their input buffers away, so reading, dispatching and writing back are one step.
STATE_LOCK = threading.RLock()


class Cell:
    """A mutable array of fixed type. It owns its buffer: `value` copies in both directions."""

    def __init__(self, value: ArrayLike, name: str = "", *, copy: bool = True) -> None:
        # The data stays with NumPy until a program needs it, so building a model starts no device.
        self.buffer: Any = np.array(value, order="C") if copy else np.asarray(value, order="C")
        self.type = Type(self.buffer.shape, self.buffer.dtype)
        self.name = name
        self.device: Any = None  # where the buffer is, unless it is NumPy's

    def read(self) -> Node:
        """The value at the start of a call."""
        return Node("read", (), {"cell": self}, self.type, self.name)

    @property
    def value(self) -> NDArray[Any]:
        with STATE_LOCK:
            return np.array(self.buffer)

    @value.setter
    def value(self, value: ArrayLike) -> None:
        array = np.array(value, self.type.dtype, order="C")
        if array.shape != self.type.shape:
            raise ValueError(
                f"{self.name or 'This state'} has shape {self.type.shape}, "
                f"and cannot take a value of shape {array.shape}."
            )
        with STATE_LOCK:
            self.buffer, self.device = array, None

    def writable(self) -> NDArray[Any]:
        """The buffer itself, as NumPy's. The caller holds `STATE_LOCK`."""
        if not (isinstance(self.buffer, np.ndarray) and self.buffer.flags.writeable):
            self.buffer, self.device = np.array(self.buffer), None
        return self.buffer
