"""One program on several devices of this process. XLA divides the work and adds the exchanges."""

import contextlib
import functools
from collections.abc import Iterable, Iterator
from typing import Any

import jax
import numpy as np
from jax.sharding import Mesh, NamedSharding, PartitionSpec

from regrad.graph import Node
from regrad.ops.callback import callback
from regrad.ops.placement import MESH, shard
from regrad.runtime.devices import current_device


def _resolved(indices: Iterable[int], like: jax.Device) -> tuple[jax.Device, ...]:
    """Devices of the same kind. Indices wrap around, so a program runs on a smaller machine too."""
    found = like.client.local_devices()
    return tuple(found[index] for index in sorted({index % len(found) for index in indices}))


def split(x: Node, axis: int, devices: tuple[int, ...]) -> Node:
    """`x` with `axis` divided among the devices with these indices, if that makes several."""
    several = len(_resolved(devices, current_device())) > 1
    return shard(x, axis=axis, devices=devices) if several else x


def spread(nodes: Iterable[Node], device: jax.Device) -> NamedSharding | None:
    """Where a program keeps its state and arguments, a copy on each device. None for one device."""
    listed = list(nodes)
    indices = [index for x in listed if x.op is shard for index in x.attributes["devices"]]
    devices = _resolved(indices, device)
    if len(devices) < 2 or any(x.op is callback for x in listed):
        return None
    return _copies(devices)


@functools.cache
def _copies(devices: tuple[jax.Device, ...]) -> NamedSharding:
    # Cells know their place by its identity, so programs on the same devices must share it.
    return NamedSharding(Mesh(np.array(devices), ("parts",)), PartitionSpec())


@contextlib.contextmanager
def dividing(place: Any) -> Iterator[None]:
    """Let the marks take effect in what is traced for the result of `spread`."""
    token = MESH.set(place and place.mesh)
    try:
        yield
    finally:
        MESH.reset(token)
