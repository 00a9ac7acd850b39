"""Where programs run. On a machine without a plugin for a GPU, that is known without JAX."""

import functools
import importlib.util
import os
from typing import Any

from regrad import ops
from regrad.graph import Node
from regrad.runtime.launchers import find_place

_ACCELERATED = "gpu"
_AUTOMATIC = -1

_selected: int | None = _AUTOMATIC


def _local_devices(backend: str | None = None) -> list[Any]:
    from regrad.xla import local_devices

    if find_place().size > 1:
        # The processes of a job may share a GPU, and joining the job starts the backends again.
        os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    return local_devices(backend=backend)


def accelerators() -> list[Any]:
    """The GPUs that JAX can use."""
    if _ACCELERATED == "gpu" and not importlib.util.find_spec("jax_plugins"):
        return []
    return [device for device in _local_devices() if device.platform == _ACCELERATED]


def preferred_accelerators() -> list[int]:
    """Their indices, best first. The processes that share a machine each prefer another."""
    count, first = len(accelerators()), find_place().local_rank
    return [(first + step) % count for step in range(count)]


def select_device(index: int | None) -> None:
    """Run later programs on the accelerator with this index, or on the CPU for None."""
    global _selected
    if index is not None and not 0 <= index < len(accelerators()):
        raise ValueError(f"There is no GPU {index}: JAX sees {len(accelerators())}.")
    _selected = index
    forget_devices()


def forget_devices() -> None:
    """Look the current device up again when it is next needed."""
    current_device.cache_clear()
    on_cpu.cache_clear()


@functools.cache
def on_cpu() -> bool:
    return _selected is None or not accelerators()


@functools.cache
def current_device() -> Any:
    if _selected is None:
        return _local_devices("cpu")[0]
    indices = preferred_accelerators() if _selected == _AUTOMATIC else [_selected]
    return accelerators()[indices[0]] if indices else _local_devices()[0]


def split(x: Node, axis: int, devices: tuple[int, ...]) -> Node:
    """`x` with `axis` divided among the devices with these indices, if that makes several."""
    from regrad.xla.sharding import resolved

    several = len(resolved(devices, current_device())) > 1
    return ops.placement.shard(x, axis=axis, devices=devices) if several else x
