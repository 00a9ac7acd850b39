"""The one cache of programs in memory."""

from collections import OrderedDict, deque
from collections.abc import Callable, Iterator, Sequence
from typing import Any, Generic, TypeVar

from regrad.graph import Sizes

T = TypeVar("T")

# An executable takes megabytes, and about 100 of the 65,530 memory maps that Linux allows.
MOST_PROGRAMS = 128


class Programs(Generic[T]):
    """Programs, or things that hold one, by key. The least recently used goes first."""

    def __init__(self) -> None:
        self._kept: OrderedDict[object, T] = OrderedDict()

    def get(self, key: object, build: Callable[[], T]) -> T:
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


class OpenPrograms(Generic[T]):
    """Programs with open sizes. A key gets another only for sizes that its others cannot take."""

    def __init__(self) -> None:
        self._kept: Programs[deque[tuple[Callable[..., bool], T]]] = Programs()

    def get(self, key: object, values: Sequence[int], build: Callable[[Sizes], T]) -> T:
        """`build` must finish the program, since its sizes are closed afterwards."""
        variants = self._kept.get(key, lambda: deque(maxlen=MOST_PROGRAMS))
        for serves, found in tuple(variants):
            if serves(*values):
                return found
        sizes = Sizes(values)
        found = build(sizes)
        variants.appendleft((sizes.close(), found))
        return found
