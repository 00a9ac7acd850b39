"""Choosing padded sizes, so that minibatches of many shapes share few programs."""

import math
from collections.abc import Sequence
from typing import Any

Sizes = tuple[int, ...]
Choice = tuple[tuple[int, bool], ...]  # for each dimension: its size, and whether it is padded

_EXACT_SIZES = 2  # a full minibatch and a short last one
_STEADY_CALLS = 30
_WORTH_PACKING = 10**7  # multiplications saved in a forward pass
_MOST_PACKED = 3  # programs


def _round_up(size: int) -> int:
    """8, 16, 32, 48, 64, 96, 128, 192, ..."""
    power = max(8, 1 << (size - 1).bit_length())
    return power * 3 // 4 if power > 32 and size <= power * 3 // 4 else power


class Buckets:
    """A dimension is exact until it has taken several sizes, or its sequences differ in length.

    The choice depends only on the sizes seen so far, so a program repeats its results exactly.
    """

    def __init__(self) -> None:
        self._exact: dict[Sizes, Choice] = {}
        self._padded: list[Choice] = []
        self._seen: dict[int, set[int]] = {}
        self._last: Sizes = ()
        self._repeats = 0

    def known(self, sizes: Sizes) -> Choice | None:
        """A short cut for sizes that are not ragged and have been exact before."""
        choice = self._exact.get(sizes)
        if choice:
            self._last = sizes
        return choice

    def fit(self, sizes: Sizes, ragged: Sequence[bool], pinned: Sequence[bool]) -> Choice:
        """`pinned` dimensions keep their size, because results depend on it."""
        self._repeats = self._repeats + 1 if sizes == self._last else 0
        self._last = sizes
        if not any(ragged) and (sizes in self._exact or self._repeats >= _STEADY_CALLS):
            return self._exact.setdefault(sizes, tuple((size, False) for size in sizes))
        choice = []
        # Ragged programs have masks already, and are the slowest to compile.
        allowed = 1 if any(ragged) else _EXACT_SIZES
        for place, size in enumerate(sizes):
            seen = self._seen.setdefault(place, set())
            if len(seen) <= _EXACT_SIZES:
                seen.add(size)
            loose = not pinned[place] and (ragged[place] or len(seen) > allowed)
            choice.append((_round_up(size), True) if loose else (size, ragged[place]))
        if not any(padded for _, padded in choice):
            return self._exact.setdefault(sizes, tuple(choice))
        return self._reused(tuple(choice), sizes, ragged, pinned)

    def _reused(
        self, fresh: Choice, sizes: Sizes, ragged: Sequence[bool], pinned: Sequence[bool]
    ) -> Choice:
        def holds(choice: Choice) -> bool:
            return len(choice) == len(sizes) and all(
                (room == size and (padded or not uneven)) or (room > size and padded and not fixed)
                for (room, padded), size, uneven, fixed in zip(choice, sizes, ragged, pinned)
            )

        def volume(choice: Choice) -> int:
            return math.prod(room for room, _ in choice)

        # The more programs there are, the more padding is worth saving another compilation.
        best = min(filter(holds, self._padded), key=volume, default=None)
        if best and volume(best) <= volume(fresh) * 1.2 ** len(self._padded):
            return best
        self._padded.append(fresh)
        return fresh


class Widths:
    """Choosing how many rows a ragged minibatch is packed into. Zero leaves it padded."""

    def __init__(self) -> None:
        self._known: list[tuple[Sizes, int]] = []

    def fit(self, lengths: Any, room: Sizes, work: int) -> int:
        """`room` is the padded steps and batch size, and `work` what one position costs."""
        (steps, batch), total = room, int(lengths.sum())
        fitting = [rows for kind, rows in self._known if kind == room and rows * steps >= total]
        if fitting:
            return min(fitting)
        if len(self._known) >= _MOST_PACKED or (steps * batch - total) * work < _WORTH_PACKING:
            return 0
        # Another minibatch drawn like this one then fits 99 times in 100.
        rows = math.ceil((total + 3.3 * lengths.std() * math.sqrt(len(lengths))) / steps)
        if not 0 < rows <= 0.8 * batch:
            return 0
        self._known.append((room, rows))
        return rows
