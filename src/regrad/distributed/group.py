"""The processes of a job, and what they do together."""

import socket
import weakref
from collections.abc import Sequence
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from regrad.graph import Cell

Table = NDArray[np.float64]

BITS = (1, 2, 4, 8, 16)  # that `add_up_roughly` can send for a number


class StandIn(Protocol):
    def stand_in(self, table: Table) -> None:
        """Take part, with nothing to add, in what follows a meeting of other ranks."""


class Group:
    """Every method but `meet` must follow a meeting, and be called alike by all ranks.

    This class is the group of one process, which has nobody to wait for and needs no JAX.
    """

    def __init__(self) -> None:
        self.rank, self.size = 0, 1
        self.hosts = [socket.gethostname()]
        # Purposes that a rank serves while it waits for another. All ranks register the same.
        self.stand_ins: weakref.WeakValueDictionary[str, StandIn] = weakref.WeakValueDictionary()

    def meet(self, purpose: str, *numbers: float, yields: bool = False) -> Table:
        """Wait until all ranks are here for this purpose, and return their numbers by rank.

        The purpose completes "rank 1 is ...". The numbers of a rank that stands in are zeros. A
        meeting that `yields` is given up, with an empty table, if others wait for something else.
        """
        return np.array([numbers], np.float64)

    def gather(self, array: NDArray[Any]) -> NDArray[Any]:
        """Every rank's array, stacked. They must have one shape and type."""
        return np.array(array)[None]

    def share(self, data: bytes) -> list[bytes]:
        """Every rank's bytes."""
        return [data]

    def broadcast(self, data: bytes) -> bytes:
        """The bytes of rank 0."""
        return data

    def add_up(self, cells: Sequence[Cell]) -> None:
        """Replace each cell's vector by its sum over the ranks."""

    def new_errors(self, cells: Sequence[Cell]) -> list[Cell]:
        """The state with which `add_up_roughly` starts on these cells."""
        return []

    def add_up_roughly(self, cells: Sequence[Cell], errors: Sequence[Cell], bits: int) -> None:
        """The same with a few bits for each number. What is lost goes into the next sum."""

    def finish(self) -> None:
        """Wait for the others to finish too, and disconnect. Local work can go on."""
