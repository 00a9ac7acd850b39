"""Writing files so that a crash or a full disk loses nothing."""

import contextlib
import errno
import os
import re
import shutil
import sys
import tempfile
import time
import zlib
from collections.abc import Iterator
from typing import IO, Any

from regrad.io import _drafts

if sys.platform == "win32":
    from regrad.io._windows import copy_access_list

_FULL = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
_IN_USE = 32  # Windows' ERROR_SHARING_VIOLATION
_STANDARD = {"/dev/stdout": 1, "/dev/stderr": 2}


@contextlib.contextmanager
def replacing(path: Any, durable: bool = True, like: Any = None) -> Iterator[IO[bytes]]:
    """A seekable file whose contents reach `path` only once they are complete.

    The outcome is that of `open(path, "wb")`: permissions, owner and links stay, a pipe is written
    to, and a read-only file is refused. Missing folders are made. A `durable` file is on the disk
    at the end, so that it also outlasts a loss of power. A new file takes the permissions of the
    file `like`, if there is one, so that what lies beside a private file is private too.
    """
    name = os.fsdecode(path)
    callers = None
    try:
        with _into_stream(name) if is_stream(name) else _into_file(name, durable, like) as stream:
            try:
                yield stream
            except OSError as error:
                callers = error if error.filename or error.errno not in _FULL else None
                raise
    except OSError as error:
        if error is callers or error.errno is None:
            raise
        named = OSError(error.errno, error.strerror, name)
        for note in getattr(error, "__notes__", ()):
            named.add_note(note)
        raise named from None


def write_bytes(path: Any, data: bytes) -> None:
    with replacing(path) as stream:
        stream.write(data)


def writable(path: Any) -> os.stat_result | None:
    """The status of the file, or None if there is none. One that is read-only raises."""
    try:
        with open(os.open(path, os.O_WRONLY), "wb") as probe:  # Nothing is cut off.
            return os.fstat(probe.fileno())
    except FileNotFoundError:
        return None
    except PermissionError as error:
        if sys.platform == "win32" and os.access(path, os.W_OK):  # It is not marked read-only.
            error.strerror = (
                "Another program has the file open, or you may not change it. "
                "Close it there, or save under another name"
            )
        raise


def move(source: str, path: str) -> None:
    """Put a finished file's contents at `path`, as `replacing` does, and remove the file."""
    target, old = os.path.realpath(path), writable(path)
    if not (_may_replace(target, old, source) and _renamed(source, target)):
        with open(source, "rb") as file, replacing(path) as stream:
            shutil.copyfileobj(file, stream)
        os.remove(source)


def is_stream(path: Any) -> bool:
    """Whether it is a pipe, a device or an open descriptor, and so no file in a folder."""
    if _descriptor(os.fsdecode(path)) is not None:
        return True
    return os.path.exists(path) and not os.path.isfile(path) and not os.path.isdir(path)


def _descriptor(name: str) -> int | None:
    numbered = re.fullmatch(r"/(?:dev|proc/self)/fd/(\d{1,9})", name)
    return int(numbered[1]) if numbered else _STANDARD.get(name)


@contextlib.contextmanager
def _into_stream(name: str) -> Iterator[IO[bytes]]:
    with tempfile.TemporaryFile(buffering=0) as spool:
        with open(spool.fileno(), "w+b", closefd=False) as stream:
            yield stream
        # Opening a descriptor anew would write over what else goes to the same file.
        number = _descriptor(name)
        with open(name if number is None else os.dup(number), "wb") as target:
            spool.seek(0)
            shutil.copyfileobj(spool, target)


@contextlib.contextmanager
def _into_file(name: str, durable: bool, like: Any) -> Iterator[IO[bytes]]:
    target = os.path.realpath(name)
    folder = os.path.dirname(target)
    if os.path.isdir(target) or not os.path.basename(name):
        raise OSError(errno.EISDIR, "This is a folder. Name a file")
    if (old := writable(target)) is None:
        try:
            os.makedirs(folder, exist_ok=True)
        except FileExistsError:  # Only here does Windows tell that a part of the path is a file.
            raise OSError(errno.ENOTDIR, os.strerror(errno.ENOTDIR)) from None
    inherits = old is None and like is not None and os.path.isfile(like)
    try:
        handle, draft = _drafts.create(folder, 0o600 if old or inherits else 0o666)
        if inherits:
            _made_like(like, os.stat(like), draft)
        renamable = _may_replace(target, old, draft)
    except OSError as error:
        if old is None or error.errno not in (errno.EACCES, errno.EPERM, errno.EROFS):
            raise
        (handle, draft), renamable = _drafts.create(tempfile.gettempdir(), 0o600), False
    try:
        with open(handle, "w+b", buffering=0) as held:
            with open(handle, "w+b", closefd=False) as stream:
                yield stream
            if durable:
                os.fsync(handle)
            with contextlib.suppress(OSError):
                os.utime(draft)
            if sys.platform == "win32":
                held.close()
            if not (renamable and _renamed(draft, target)):
                _overwrite(target, draft)
            elif durable:
                _sync_folder(folder)
    finally:
        with contextlib.suppress(FileNotFoundError):
            os.remove(draft)


def _may_replace(target: str, old: os.stat_result | None, draft: str) -> bool:
    return old is None or (
        old.st_nlink < 2 and os.path.isfile(target) and _made_like(target, old, draft)
    )


def _made_like(target: str, old: os.stat_result, draft: str) -> bool:
    """Give the draft the target's owner, group, mode and access list, if that is allowed."""
    try:
        new = os.stat(draft)
        if sys.platform == "win32":
            copy_access_list(os.fsdecode(target), draft)
        elif (new.st_uid, new.st_gid) != (old.st_uid, old.st_gid):
            os.chown(draft, old.st_uid, old.st_gid)
        if sys.platform == "linux":
            with contextlib.suppress(OSError):  # What the folder hands down may admit more people.
                os.removexattr(draft, "system.posix_acl_access")
        shutil.copystat(target, draft)
        os.utime(draft)
    except OSError:
        return False
    return True


def _rename(draft: str, target: str) -> None:
    """On Windows, virus scanners and indexers hold a new file for a moment."""
    for pause in (0.01, 0.05, 0.2, 0.5, 1):
        try:
            return os.replace(draft, target)
        except OSError as error:
            if getattr(error, "winerror", None) != _IN_USE:
                raise
        time.sleep(pause)
    os.replace(draft, target)


def _renamed(draft: str, target: str) -> bool:
    try:
        _rename(draft, target)
    except OSError as error:
        # A file that is mounted by itself, as in a container, or that is open under Windows.
        held = error.errno in (errno.EBUSY, errno.EACCES) and os.path.isfile(target)
        if held or error.errno == errno.EXDEV:
            return False
        raise
    return True


def _overwrite(target: str, draft: str) -> None:
    """Copy into the file itself. That can be cut short, so a whole copy stays until it is done."""
    label = f"{os.path.basename(target)[:50]}.{zlib.crc32(os.fsencode(target)):08x}.saved"
    spare = os.path.join(os.path.dirname(draft), label)
    with open(os.open(target, os.O_WRONLY | getattr(os, "O_BINARY", 0)), "wb") as file:
        _reserve(file.fileno(), os.path.getsize(draft))
        _rename(draft, spare)
        try:
            with open(spare, "rb") as source:
                shutil.copyfileobj(source, file)
            file.truncate()
            os.fsync(file.fileno())
        except BaseException as error:
            error.add_note(f"The file is half written. Its new contents are whole in {spare}.")
            raise
    with contextlib.suppress(FileNotFoundError):
        os.remove(spare)


def _reserve(handle: int, size: int) -> None:
    """Find a full disk before the first byte is overwritten."""
    if sys.platform == "linux" and size > (before := os.fstat(handle).st_size):
        try:
            os.posix_fallocate(handle, before, size - before)
        except OSError as error:
            os.ftruncate(handle, before)
            if error.errno in _FULL:
                raise


def _sync_folder(folder: str) -> None:
    with contextlib.suppress(OSError):  # Not every system can.
        handle = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(handle)
        finally:
            os.close(handle)
