"""Cutting sequences into pieces, for truncated backpropagation through time."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple


class Stretch(NamedTuple):
    """Consecutive steps of one sequence, in each stream."""

    length: int = 0
    streams: Sequence[Any] = ()
    starts: bool = True

    def split(self, steps: int) -> tuple[Stretch, Stretch]:
        # A sparse stream may have several rows for each step.
        ends = [x.shape[0] // self.length * steps for x in self.streams]
        return (
            Stretch(steps, [x[:end] for x, end in zip(self.streams, ends)], self.starts),
            Stretch(self.length - steps, [x[end:] for x, end in zip(self.streams, ends)], False),
        )


class Lanes:
    """Sequences lie back to back in parallel lanes, and a minibatch takes some steps of each."""

    def __init__(self) -> None:
        self._unfinished: dict[int, tuple[int, Stretch]] = {}  # by lane, with its row

    def cut(self, lanes: int, steps: int, read: Callable[[], Stretch | None]) -> list[Stretch]:
        """The rows of a minibatch. A sequence keeps its row, where recurrences find their state."""
        old, self._unfinished = self._unfinished, {}
        taken = {row for row, _ in old.values()}
        free = (row for row in itertools.count() if row not in taken)
        rows: dict[int, Stretch] = {}
        for lane in sorted({*range(lanes), *old}):
            room = steps
            while room:
                if lane in old:
                    row, stretch = old.pop(lane)
                elif lane < lanes and (fresh := read()) is not None:
                    row, stretch = next(free), fresh
                else:
                    break
                if stretch.length > room:
                    stretch, rest = stretch.split(room)
                    self._unfinished[lane] = row, rest
                rows[row], room = stretch, room - stretch.length
        return [rows.get(row, Stretch()) for row in range(max(rows, default=-1) + 1)]
