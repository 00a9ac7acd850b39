"""The cores and the memory that this process may use."""

import contextlib
import ctypes
import os
import sys
from collections.abc import Collection
from pathlib import Path

CAN_CHOOSE_CORES = sys.platform in ("linux", "win32")

if sys.platform == "win32":
    _kernel = ctypes.WinDLL("kernel32")
    _THIS_PROCESS = ctypes.c_void_p(-1)


def cores() -> list[int]:
    if sys.platform == "linux":
        return sorted(os.sched_getaffinity(0))
    if sys.platform == "win32":
        own, every = ctypes.c_size_t(), ctypes.c_size_t()
        _kernel.GetProcessAffinityMask(_THIS_PROCESS, ctypes.byref(own), ctypes.byref(every))
        if own.value:  # It is 0 if the process spans several groups of 64.
            return [core for core in range(64) if own.value >> core & 1]
    return list(range(os.cpu_count() or 1))


def current_core() -> int:
    if sys.platform == "win32":
        return int(_kernel.GetCurrentProcessorNumber())
    return int(Path("/proc/self/stat").read_text().rpartition(")")[2].split()[36])


def keep_to(chosen: Collection[int]) -> None:
    """Run every thread, and each process started from now on, on these cores."""
    if sys.platform == "win32":
        _kernel.SetProcessAffinityMask(_THIS_PROCESS, ctypes.c_size_t(sum(1 << x for x in chosen)))
    elif sys.platform == "linux":
        for thread in os.listdir("/proc/self/task"):
            with contextlib.suppress(ProcessLookupError):  # it has ended
                os.sched_setaffinity(int(thread), chosen)


def memory_limit() -> float:
    """The bytes of this machine or container, or infinity where the system does not say."""
    limits = [float("inf")]
    if sys.platform == "win32":
        status = (ctypes.c_uint64 * 8)(64)  # MEMORYSTATUSEX: its own size, then the total
        return status[1] if _kernel.GlobalMemoryStatusEx(status) else limits[0]
    with contextlib.suppress(ValueError, OSError):
        limits.append(os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES"))
    for name in ("memory.max", "memory/memory.limit_in_bytes"):
        with contextlib.suppress(ValueError, OSError):
            limits.append(int(Path("/sys/fs/cgroup", name).read_text()))
    return min(limits)
