"""What was worked out from a file's text, kept for the next start outside the program's folder."""

import contextlib
import functools
import hashlib
import marshal
import os
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

from regrad.io import caches

_MOST_ENTRIES = 4000


@functools.cache
def _version() -> bytes:
    stamps = sorted((x.name, x.stat().st_mtime_ns) for x in Path(__file__).parent.glob("*.py"))
    return repr((sys.version, sys.flags.optimize, stamps)).encode()


def remembered(title: str, source: bytes, work_out: Callable[[], Any]) -> Any:
    """The result of `work_out`, which `marshal` can store and which depends on `source` alone."""
    if not (root := caches.folder()):
        return work_out()
    path = root / "programs" / hashlib.sha256(os.fsencode(title)).hexdigest()
    with contextlib.suppress(OSError):
        stored = path.read_bytes()
        if stored[:32] == _digest(source, stored[32:]):
            return marshal.loads(stored[32:])
    result = work_out()
    with contextlib.suppress(OSError):
        path.parent.mkdir(exist_ok=True)
        if len(entries := list(path.parent.iterdir())) > _MOST_ENTRIES:
            for old in sorted(entries, key=os.path.getmtime)[: _MOST_ENTRIES // 2]:
                old.unlink()
        data = marshal.dumps(result)
        path.write_bytes(_digest(source, data) + data)  # half of an entry fails its digest
    return result


def _digest(source: bytes, data: bytes) -> bytes:
    return hashlib.sha256(_version() + hashlib.sha256(source).digest() + data).digest()
