"""State that outlives a call."""

import threading
from typing import Any

import jax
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
        self._device: jax.Device | None = None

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
            self.buffer, self._device = array, None

    def on_device(self, device: jax.Device) -> jax.Array:
        """The buffer itself. The caller holds `STATE_LOCK` and has enabled 64-bit types."""
        if self._device is not device:
            self.buffer = jax.device_put(self.buffer, device, may_alias=False)
            self._device = device
        return self.buffer
