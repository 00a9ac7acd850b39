"""Hidden files for unfinished saves. A writer holds a lock on its own, which ends with it."""

import contextlib
import os
import platform
import re
import secrets
import sys
import time
import zlib

if sys.platform != "win32":
    import fcntl

_NAME = re.compile(r"\.[0-9a-f]{16,24}\.partial")
_DAY = 24 * 3600
# How many more saves pass before a crowded folder is listed again.
_pauses: dict[str, int] = {}


def _prefix() -> str:
    return f".{zlib.crc32(os.fsencode(platform.node())):08x}"


def create(folder: str, mode: int) -> tuple[int, str]:
    """An open draft and its path. Those that killed writers left in the folder are removed."""
    with contextlib.suppress(OSError):
        _sweep(folder)
    flags = os.O_RDWR | os.O_CREAT | os.O_EXCL | getattr(os, "O_BINARY", 0)
    while True:
        path = os.path.join(folder, f"{_prefix()}{secrets.token_hex(8)}.partial")
        handle = os.open(path, flags, mode)
        if sys.platform != "win32":
            with contextlib.suppress(OSError):  # Where there are no locks, nobody sweeps.
                fcntl.flock(handle, fcntl.LOCK_EX)
        if os.path.exists(path):  # Another save may have swept it before it was locked.
            return handle, path
        os.close(handle)


def _sweep(folder: str) -> None:
    if pause := _pauses.pop(folder, 0):
        _pauses[folder] = pause - 1
        return
    names = os.listdir(folder)
    if len(names) >= 1000:
        _pauses[folder] = len(names) // 1000
    for name in filter(_NAME.fullmatch, names):
        with contextlib.suppress(OSError):
            _remove_if_dead(os.path.join(folder, name), name.startswith(_prefix()))


def _remove_if_dead(path: str, local: bool) -> None:
    age = time.time() - os.lstat(path).st_mtime
    if not local and age < _DAY:  # Some network file systems hide another machine's locks.
        return
    if sys.platform == "win32":
        # Windows removes no open file, but a writer must close its draft just before the rename.
        if age > 10:
            os.remove(path)
        return
    handle = os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK)
    try:
        fcntl.flock(handle, fcntl.LOCK_SH | fcntl.LOCK_NB)
        os.remove(path)
    finally:
        os.close(handle)
