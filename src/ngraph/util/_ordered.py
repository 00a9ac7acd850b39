"""The type of `op.variables()`: a set that can also be indexed."""

from collections.abc import Iterable, Iterator, MutableSet
from typing import Any, TypeVar

T = TypeVar("T")


class OrderedSet(MutableSet[T]):
    def __init__(self, items: Iterable[T] = ()) -> None:
        self._items = dict.fromkeys(items)

    def __contains__(self, item: object) -> bool:
        return item in self._items

    def __iter__(self) -> Iterator[T]:
        return iter(self._items)

    def __len__(self) -> int:
        return len(self._items)

    def __getitem__(self, index: Any) -> Any:
        return list(self._items)[index]

    def __and__(self, other: Any) -> "OrderedSet[T]":
        return OrderedSet(item for item in self if item in other)

    def __repr__(self) -> str:
        return f"OrderedSet({list(self)})"

    def add(self, value: T) -> None:
        self._items[value] = None

    def discard(self, value: T) -> None:
        self._items.pop(value, None)

    def update(self, items: Iterable[T]) -> None:
        self._items.update(dict.fromkeys(items))

    def union(self, other: Iterable[T]) -> "OrderedSet[T]":
        return OrderedSet([*self, *other])

    def intersection(self, other: Iterable[T]) -> "OrderedSet[T]":
        return self & set(other)

    def difference(self, other: Iterable[T]) -> "OrderedSet[T]":
        unwanted = set(other)
        return OrderedSet(item for item in self if item not in unwanted)
