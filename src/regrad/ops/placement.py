"""Marks that say how a value is laid out over several devices. They change no result."""

from contextvars import ContextVar

from jax import Array, lax
from jax.sharding import Mesh, NamedSharding, PartitionSpec

from regrad.graph import Example, op

# Set while a program is traced for several devices. It has one axis.
MESH: ContextVar[Mesh | None] = ContextVar("mesh", default=None)


@op(Example((4, 3), axis=0, devices=(0, 1)))
def shard(x: Array, *, axis: int, devices: tuple[int, ...]) -> Array:
    """Give each device a part of `axis`. A program uses all the devices that its marks name."""
    mesh = MESH.get()
    if mesh is None:
        return x
    parts = PartitionSpec(*[None] * axis, *mesh.axis_names)
    return lax.with_sharding_constraint(x, NamedSharding(mesh, parts))
