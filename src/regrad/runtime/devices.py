"""Where programs run."""

import functools
import os

import jax

from regrad.runtime.launchers import find_place

_ACCELERATED = "gpu"
_AUTOMATIC = -1

_selected: int | None = _AUTOMATIC


def _local_devices(backend: str | None = None) -> list[jax.Device]:
    if find_place().size > 1:
        # The processes of a job may share a GPU, and joining the job starts the backends again.
        os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    return jax.local_devices(backend=backend)


def accelerators() -> list[jax.Device]:
    """The GPUs that JAX can use."""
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


@functools.cache
def current_device() -> jax.Device:
    if _selected is None:
        return _local_devices("cpu")[0]
    indices = preferred_accelerators() if _selected == _AUTOMATIC else [_selected]
    return accelerators()[indices[0]] if indices else _local_devices()[0]
