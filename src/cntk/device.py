"""Choosing between the CPU and GPUs.

Programs run on the default device. The `device` arguments elsewhere in the API are placement
hints, and change no result.
"""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from enum import IntEnum
from types import SimpleNamespace

from regrad import runtime
from regrad.runtime.devices import preferred_accelerators


class DeviceKind(IntEnum):
    """The two kinds of device."""

    CPU = 0
    GPU = 1


def cpu() -> DeviceDescriptor:
    """The CPU."""
    return DeviceDescriptor(DeviceKind.CPU, 0)


def gpu(device_id: int) -> DeviceDescriptor:
    """The GPU with this index."""
    count = len(runtime.accelerators())
    if not 0 <= device_id < count:
        raise ValueError(
            f"There is no GPU {device_id}: JAX sees {count}. "
            "Use C.cpu(), or install regrad[cuda], which needs Linux or WSL 2."
        )
    return DeviceDescriptor(DeviceKind.GPU, device_id)


def all_devices() -> tuple[DeviceDescriptor, ...]:
    """Every GPU, and then the CPU."""
    return (*(gpu(index) for index in range(len(runtime.accelerators()))), cpu())


def get_gpu_properties(device: DeviceDescriptor) -> SimpleNamespace:
    """A GPU's `device_id`, `name`, and `total_memory` and `free_memory` in megabytes."""
    if device.type() != DeviceKind.GPU:
        raise ValueError(f"{device} is not a GPU.")
    found = runtime.accelerators()[device.id()]
    memory = found.memory_stats() or {}
    total, used = memory.get("bytes_limit", 0) >> 20, memory.get("bytes_in_use", 0) >> 20
    return SimpleNamespace(
        device_id=device.id(), name=found.device_kind, total_memory=total, free_memory=total - used
    )


def set_excluded_devices(excluded_devices: Iterable[DeviceDescriptor]) -> None:
    """Keep these devices from becoming the default."""
    _excluded[:] = excluded_devices
    if _default is None or _default in _excluded:
        _choose()


def try_set_default_device(
    new_default_device: DeviceDescriptor, acquire_device_lock: bool = False
) -> bool:
    """Compile later programs for this device. False if it is excluded, or is a CPU to lock."""
    global _default
    if acquire_device_lock and new_default_device.type() == DeviceKind.GPU:
        raise NotImplementedError("GPUs cannot be locked. Set CUDA_VISIBLE_DEVICES per process.")
    if new_default_device in _excluded or acquire_device_lock:
        return False
    on_gpu = new_default_device.type() == DeviceKind.GPU
    runtime.select_device(new_default_device.id() if on_gpu else None)
    _default = new_default_device
    return True


def use_default_device() -> DeviceDescriptor:
    """The device that programs run on: unless another was set, a GPU if there is one.

    That is the first, or for the workers on one machine the first, the second and so on.
    """
    return _default or _choose()


def _choose() -> DeviceDescriptor:
    for device in (*map(gpu, preferred_accelerators()), cpu()):
        if try_set_default_device(device):
            return device
    raise RuntimeError("Every device is excluded. Allow one with set_excluded_devices.")


@dataclass(frozen=True, repr=False)
class DeviceDescriptor:
    """A device, as returned by `cpu()` and `gpu()`."""

    _kind: DeviceKind
    _index: int

    def __call__(self) -> DeviceDescriptor:
        """`device` is a property on some of CNTK's classes and a method on others."""
        return self

    def id(self) -> int:
        """The index among the devices of its kind."""
        return self._index

    def type(self) -> DeviceKind:
        """Whether this is the CPU or a GPU."""
        return self._kind

    def is_locked(self) -> bool:
        """False, as devices are never locked."""
        return False

    def as_string(self) -> str:
        """The text that `repr` gives."""
        return "CPU" if self._kind == DeviceKind.CPU else f"GPU[{self._index}]"

    __repr__ = as_string
    all_devices = staticmethod(all_devices)
    cpu_device = staticmethod(cpu)
    gpu_device = staticmethod(gpu)
    get_gpu_properties = staticmethod(get_gpu_properties)
    set_excluded_devices = staticmethod(set_excluded_devices)
    try_set_default_device = staticmethod(try_set_default_device)
    use_default_device = staticmethod(use_default_device)


_default: DeviceDescriptor | None = None
_excluded: list[DeviceDescriptor] = []
