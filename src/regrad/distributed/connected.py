"""A group of several processes.

An exchange starts with `meet`, in which every rank says what it is about to do. So ranks
that have fallen out of step get an error, where bare collectives would hang or mix up their data.
"""

from __future__ import annotations

import atexit
import contextlib
import json
import os
import sys
import threading
from collections.abc import Iterator, Sequence
from typing import Any, NoReturn

import jax
import numpy as np
from numpy.typing import NDArray

from regrad.distributed import quantization
from regrad.distributed.collectives import Function, Ring, gathered, summed
from regrad.distributed.connection import connect
from regrad.distributed.group import Group, Table
from regrad.distributed.hub import Hub
from regrad.graph import STATE_LOCK, Cell
from regrad.runtime.devices import current_device
from regrad.runtime.launchers import Place
from regrad.xla.executable import on_device

_CALL = np.dtype([("purpose", "S40"), ("yields", "i8"), ("numbers", "f8", 6)])
_FINISHING, _ENDED = "finishing", "ended"
_GRACE = 5  # seconds for which a failed process waits to tell the others


class Connected(Group):
    def __init__(self, place: Place) -> None:
        super().__init__()
        self.rank, self.size = place.rank, place.size
        self._closed = ""  # why there can be no more exchanges
        self._lost = False
        self._hosts: Ring | Hub
        self._devices: Ring | Hub
        hub = connect(place)
        atexit.register(self._at_exit, os.getpid())
        if hub:
            self._hosts = self._devices = hub
            self.hosts *= self.size
        else:
            self._form_rings()

    def _form_rings(self) -> None:
        """Host data goes between CPUs. State stays on the ranks' own devices, if NCCL allows."""
        firsts = [jax.local_devices(rank, "cpu")[0] for rank in range(self.size)]
        self._hosts = self._devices = Ring(firsts, self.rank)
        with _quiet():  # gloo announces its connections on the standard output
            self.gather(np.zeros((), np.int64))
        own = current_device()
        hardware = [os.environ.get("CUDA_VISIBLE_DEVICES"), own.local_hardware_id]
        card = json.dumps([self.hosts[0], own.platform, own.id, hardware])
        self.hosts, platforms, ids, cards = map(
            list, zip(*map(json.loads, self.share(card.encode())))
        )
        apart = len({*map(str, zip(self.hosts, cards))}) == self.size
        if len(set(platforms)) == 1 and (apart or own.platform == "cpu"):
            known = {device.id: device for device in jax.devices(own.platform)}
            self._devices = Ring([known[index] for index in ids], self.rank)

    def meet(self, purpose: str, *numbers: float, yields: bool = False) -> Table:
        while True:
            calls = self._roll_call(purpose, numbers, yields)
            purposes = [text.decode() for text in calls["purpose"]]
            kinds, table = set(purposes), calls["numbers"]
            if len(kinds) == 1 or kinds == {_FINISHING, _ENDED}:
                return table[:, : len(numbers)]
            served = [kind for kind in kinds if kind in self.stand_ins]
            if _ENDED in kinds or (len(served) != 1 and not calls["yields"].any()):
                self._part(purposes)
            if len(served) == 1:
                table[[kind != served[0] for kind in purposes]] = 0
                if purpose == served[0]:
                    return table[:, : len(numbers)]
                self.stand_ins[served[0]].stand_in(table)
            elif yields:
                return table[:0, : len(numbers)]

    def _roll_call(self, purpose: str, numbers: Sequence[float], yields: bool) -> NDArray[Any]:
        call = np.zeros((), _CALL)
        call["purpose"], call["yields"], call["numbers"][: len(numbers)] = purpose, yields, numbers
        return self.gather(call)

    def _part(self, purposes: list[str]) -> NoReturn:
        own = purposes[self.rank]
        other = (
            purposes.index(_ENDED)
            if _ENDED in purposes
            else next(rank for rank, purpose in enumerate(purposes) if purpose != own)
        )
        doing = "has ended" if purposes[other] == _ENDED else f"is {purposes[other]}"
        self._closed = (
            f"Rank {other} {doing}, while rank {self.rank} is {own}. If rank {other} has failed, "
            "its own output says why. Otherwise make every rank take the same steps in the same "
            "order: one that has no data passes an empty minibatch, {}."
        )
        raise RuntimeError(self._closed)

    def _run(
        self, ring: Ring | Hub, function: Function, vectors: Sequence[Any], **settings: Any
    ) -> Any:
        if self._closed:
            raise RuntimeError(self._closed)
        try:
            return ring.run(function, vectors, **settings)
        except BaseException as error:
            self._lost = True  # this rank no longer knows where the others are
            self._closed = (
                f"Rank {self.rank} has lost contact with the others: one of them has died, or the "
                "network has failed. Start the job again, from its last checkpoint."
            )
            if isinstance(error, jax.errors.JaxRuntimeError | ValueError | ConnectionError):
                raise RuntimeError(self._closed) from error
            raise

    # Data on the host

    def gather(self, array: NDArray[Any]) -> NDArray[Any]:
        vector = np.frombuffer(array.tobytes(), np.uint8)
        found = np.array(self._run(self._hosts, gathered, [vector])[0])
        return found.view(array.dtype).reshape(self.size, *array.shape)

    def share(self, data: bytes) -> list[bytes]:
        lengths = self.gather(np.array(len(data), np.int64))
        rows = self.gather(_padded(data, int(lengths.max())))
        return [row[:length].tobytes() for row, length in zip(rows, lengths)]

    def broadcast(self, data: bytes) -> bytes:
        length = int(self.gather(np.array(len(data), np.int64))[0])
        if not length:
            return data[:length]
        words = _padded(b"" if self.rank else data, length).view(np.int32)
        return np.asarray(self._run(self._hosts, summed, [words])[0]).tobytes()[:length]

    # State on the devices

    def add_up(self, cells: Sequence[Cell]) -> None:
        self._transform(summed, cells)

    def new_errors(self, cells: Sequence[Cell]) -> list[Cell]:
        lengths = quantization.error_lengths([x.type.shape[0] for x in cells], self.size)
        return [Cell(np.zeros(length, np.float32), copy=False) for length in lengths]

    def add_up_roughly(self, cells: Sequence[Cell], errors: Sequence[Cell], bits: int) -> None:
        self._transform(quantization.quantized_sum, [*errors, *cells], bits=bits)

    def _transform(self, function: Function, cells: Sequence[Cell], **settings: Any) -> None:
        if not cells:
            return
        with STATE_LOCK, jax.enable_x64(True):
            vectors = [on_device(cell, self._devices.device) for cell in cells]
        # The cells are the caller's own, so other threads need not wait for the network.
        for cell, vector in zip(cells, self._run(self._devices, function, vectors, **settings)):
            cell.buffer = vector

    # The end

    def finish(self) -> None:
        if self._closed or sys.exception():
            return  # in a `finally` after an error, the exit tells the others
        self.meet(_FINISHING)
        self._closed = "The workers have finished, and can exchange nothing more."
        jax.distributed.shutdown()

    def _at_exit(self, owner: int) -> None:
        if os.getpid() != owner:
            return
        if not self._closed:
            if hasattr(sys, "last_value"):  # an exception has ended the program
                timer = threading.Timer(_GRACE, _exit_at_once)
                timer.daemon = True
                timer.start()
            with contextlib.suppress(RuntimeError):
                self._roll_call(_ENDED, (), False)
        if self._lost:  # JAX's own farewell would wait for the dead, and then abort
            _exit_at_once()


def _padded(data: bytes, length: int) -> NDArray[np.uint8]:
    """Few sizes, so few compilations."""
    room = max(256, 1 << (length - 1).bit_length())
    return np.frombuffer(data.ljust(room, b"\0"), np.uint8)


def _flush() -> None:
    for stream in (sys.stdout, sys.stderr):
        with contextlib.suppress(OSError, ValueError, AttributeError):
            stream.flush()


def _exit_at_once() -> None:
    _flush()
    os._exit(1)


@contextlib.contextmanager
def _quiet() -> Iterator[None]:
    _flush()
    kept = os.dup(1)
    try:
        with open(os.devnull, "wb") as nowhere:
            os.dup2(nowhere.fileno(), 1)
        yield
    finally:
        os.dup2(kept, 1)
        os.close(kept)
