"""CNTK wrapped its C++ objects with these. Here objects need no wrapping."""

from typing import TypeVar

Item = TypeVar("Item")


def map_if_possible(obj: Item) -> Item:
    """The object as it is."""
    return obj


def typemap(f: Item) -> Item:
    """The function as it is."""
    return f
