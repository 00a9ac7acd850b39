"""Collectives through rank 0, for Windows, where XLA has none between CPUs.

Every rank sends its vectors to rank 0. That plays all ranks under `vmap`, which has the same
collectives, and sends each its results.
"""

import functools
import socket
from collections.abc import Sequence
from typing import Any

import jax
import numpy as np
from jax import Array
from numpy.typing import NDArray

from regrad.distributed.collectives import RANKS, Function
from regrad.xla.settings import numerics


class Line:
    """A connection that carries lists of arrays."""

    def __init__(self, connection: socket.socket) -> None:
        connection.settimeout(None)  # A slow rank is waited for, and a dead one's socket closes.
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        with connection:  # It stays open for as long as the stream does.
            self._stream = connection.makefile("rwb")

    def send(self, arrays: Sequence[Any]) -> None:
        for array in [len(arrays), *arrays]:
            np.lib.format.write_array(self._stream, np.asarray(array), allow_pickle=False)
        self._stream.flush()

    def receive(self) -> list[NDArray[Any]]:
        read = functools.partial(np.lib.format.read_array, self._stream, allow_pickle=False)
        try:
            return [read() for _ in range(int(read()))]
        except ValueError:  # NumPy's word for a stream that ends early
            raise ConnectionResetError("the other side has hung up") from None


class Hub:
    """It serves as a `Ring`. Rank 0 has a line to each other rank, in order, and they have one."""

    def __init__(self, lines: Sequence[Line], rank: int) -> None:
        self.device, self._lines, self._rank = jax.devices("cpu")[0], lines, rank

    def run(self, function: Function, vectors: Sequence[Any], **settings: Any) -> list[Array]:
        if self._rank:
            self._lines[0].send(vectors)
            own = self._lines[0].receive()
        else:
            parts = [vectors, *(line.receive() for line in self._lines)]
            with numerics():
                played = _played(function, tuple(settings.items()))(*map(np.stack, zip(*parts)))
            own, *others = map(list, zip(*map(np.asarray, played)))
            for line, results in zip(self._lines, others):
                line.send(results)
        with jax.enable_x64(True):
            return [jax.device_put(x, self.device, may_alias=False) for x in own]


@functools.cache
def _played(function: Function, settings: Any) -> Function:
    return jax.jit(jax.vmap(functools.partial(function, **dict(settings)), axis_name=RANKS))
