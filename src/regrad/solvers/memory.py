"""Refusing a matrix that cannot fit, before the system kills the process for it."""

from regrad.machine import memory_limit


def require_memory(needed: int, task: str, alternative: str) -> None:
    limit = memory_limit()
    if needed > limit:
        raise MemoryError(
            f"{task} needs about {needed / 2**30:,.1f} GiB, and this machine has "
            f"{limit / 2**30:,.1f} GiB. {alternative}"
        )
