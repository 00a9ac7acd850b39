"""One program on several devices of this process. XLA divides the work and adds the exchanges."""

import contextlib
import functools
from collections.abc import Iterable, Iterator
from contextvars import ContextVar
from typing import Any

import jax
import numpy as np
from jax.sharding import Mesh, NamedSharding, PartitionSpec

from regrad.graph import Node
from regrad.ops.callback import callback
from regrad.ops.placement import shard
from regrad.xla.kernels.table import kernel

_MESH: ContextVar[Mesh | None] = ContextVar("mesh", default=None)  # it has one axis


@kernel(shard)
def _shard(x: jax.Array, *, axis: int, devices: tuple[int, ...]) -> jax.Array:
    mesh = _MESH.get()
    if mesh is None:
        return x
    parts = PartitionSpec(*[None] * axis, *mesh.axis_names)
    return jax.lax.with_sharding_constraint(x, NamedSharding(mesh, parts))


def resolved(indices: Iterable[int], like: jax.Device) -> tuple[jax.Device, ...]:
    """Devices of the same kind. Indices wrap around, so a program runs on a smaller machine too."""
    found = like.client.local_devices()
    return tuple(found[index] for index in sorted({index % len(found) for index in indices}))


def spread(nodes: Iterable[Node], device: jax.Device) -> NamedSharding | None:
    """Where a program keeps its state and arguments, a copy on each device. None for one device."""
    listed = list(nodes)
    indices = [index for x in listed if x.op is shard for index in x.attributes["devices"]]
    devices = resolved(indices, device)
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
    token = _MESH.set(place and place.mesh)
    try:
        yield
    finally:
        _MESH.reset(token)
