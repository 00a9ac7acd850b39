"""The group that this process belongs to."""

import functools
import importlib

from regrad.distributed.group import Group
from regrad.runtime.launchers import find_place


@functools.cache
def world() -> Group:
    """The processes that were launched together. The first call waits for them all."""
    place = find_place()
    if place.size == 1:
        return Group()
    importlib.import_module("regrad.xla")  # it loads JAX without harm to NumPy's generator
    from regrad.distributed.connected import Connected

    return Connected(place)


def joined() -> bool:
    """Whether `world` has been called."""
    return bool(world.cache_info().currsize)
