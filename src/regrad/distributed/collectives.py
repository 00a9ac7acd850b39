"""Running one function on every process, with XLA's collectives between them."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jax.sharding import Mesh, NamedSharding, PartitionSpec

from regrad.graph import Type
from regrad.xla.settings import numerics

RANKS = "ranks"
# Dead processes are found by their heartbeat, so a live one may keep the others waiting.
_WAIT: dict[str, Any] = {"xla_cpu_collective_timeout_seconds": 14 * 24 * 3600}

Function = Callable[..., Sequence[Array]]


class Ring:
    """One device of each process, in the order of their ranks."""

    def __init__(self, devices: Sequence[jax.Device], rank: int) -> None:
        self.device, self._size = devices[rank], len(devices)
        self._mesh = Mesh(np.array(devices), (RANKS,))
        self._sharding = NamedSharding(self._mesh, PartitionSpec(RANKS))
        self._compiled = functools.lru_cache(maxsize=64)(self._compile)

    def run(self, function: Function, vectors: Sequence[Any], **settings: Any) -> list[Array]:
        """Apply `function` to this process's vectors, which are given away, and wait for it."""
        with jax.enable_x64(True):
            types = tuple(Type(x.shape, x.dtype) for x in vectors)
            executable = self._compiled(function, types, tuple(settings.items()))
            parts = [
                x if isinstance(x, Array) else jax.device_put(x, self.device, may_alias=False)
                for x in vectors
            ]
            whole = [
                jax.make_array_from_single_device_arrays(
                    (self._size * len(x),), self._sharding, [x]
                )
                for x in parts
            ]
            return [x.addressable_data(0) for x in jax.block_until_ready(executable(*whole))]

    def _compile(self, function: Function, types: tuple[Type, ...], settings: Any) -> Any:
        spec = self._sharding.spec
        mapped = jax.shard_map(
            lambda *vectors: list(function(*vectors, **dict(settings))),
            mesh=self._mesh,
            in_specs=spec,
            out_specs=spec,
            check_vma=False,
        )
        shapes = [
            jax.ShapeDtypeStruct((self._size * x.shape[0],), x.dtype, sharding=self._sharding)
            for x in types
        ]
        donated = () if function is gathered else tuple(range(len(types)))
        with numerics():
            lowered = jax.jit(mapped, donate_argnums=donated).lower(*shapes)
        try:
            return lowered.compile(_WAIT if self.device.platform == "cpu" else {})
        except jax.errors.JaxRuntimeError:  # another release of XLA may not know the option
            return lowered.compile()


def gathered(vector: Array) -> list[Array]:
    """The vectors of all ranks, end to end."""
    return [lax.all_gather(vector, RANKS, tiled=True)]


def summed(*vectors: Array) -> list[Array]:
    """Each vector's sum over the ranks, in one exchange for each type."""
    sums = list(vectors)
    for dtype in dict.fromkeys(x.dtype for x in vectors):
        places = [i for i, x in enumerate(vectors) if x.dtype == dtype]
        total = lax.psum(jnp.concatenate([vectors[i] for i in places]), RANKS)
        ends = np.cumsum([len(vectors[i]) for i in places])
        for place, part in zip(places, jnp.split(total, ends[:-1])):
            sums[place] = part
    return sums
