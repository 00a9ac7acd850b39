"""The one cache of programs in memory."""

from collections import OrderedDict
from collections.abc import Callable, Hashable, Iterator
from typing import Any, Generic, TypeVar

T = TypeVar("T")

# An executable takes megabytes, and about 100 of the 65,530 memory maps that Linux allows.
MOST_PROGRAMS = 128


class Programs(Generic[T]):
    """Programs, or things that hold one, by key. The least recently used goes first."""

    def __init__(self) -> None:
        self._kept: OrderedDict[Hashable, T] = OrderedDict()

    def get(self, key: Hashable, build: Callable[[], T]) -> T:
        try:
            self._kept.move_to_end(key)
            return self._kept[key]
        except KeyError:
            pass  # not around `build`, whose errors would show this one as their cause
        found = self._kept[key] = build()
        if len(self._kept) > MOST_PROGRAMS:
            self._kept.popitem(last=False)
        return found

    def clear(self) -> None:
        self._kept.clear()

    def __iter__(self) -> Iterator[Any]:
        return iter(list(self._kept))
