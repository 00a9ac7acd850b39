"""Refusing a matrix that cannot fit, before the system kills the process for it."""

import contextlib
import os
from pathlib import Path


def memory_limit() -> float:
    """The bytes of this machine or container, or infinity where the system does not say."""
    limits = [float("inf")]
    with contextlib.suppress(AttributeError, ValueError, OSError):
        limits.append(os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES"))
    for name in ("memory.max", "memory/memory.limit_in_bytes"):
        with contextlib.suppress(ValueError, OSError):
            limits.append(int(Path("/sys/fs/cgroup", name).read_text()))
    return min(limits)


def require_memory(needed: int, task: str, alternative: str) -> None:
    limit = memory_limit()
    if needed > limit:
        raise MemoryError(
            f"{task} needs about {needed / 2**30:,.1f} GiB, and this machine has "
            f"{limit / 2**30:,.1f} GiB. {alternative}"
        )
