"""Marks that say how a value is laid out over several devices. They change no result."""

from regrad.graph import Example, Type, primitive


@primitive(Example((4, 3), axis=0, devices=(0, 1)))
def shard(x: Type, *, axis: int, devices: tuple[int, ...]) -> Type:
    """Give each device a part of `axis`. A program uses all the devices that its marks name."""
    return x
