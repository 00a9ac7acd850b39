"""Where things are kept from one run to the next."""

import os
import sys
from pathlib import Path

_USUAL_MEGABYTES = 512


def limit() -> int:
    text = os.environ.get("REGRAD_CACHE_MB") or str(_USUAL_MEGABYTES)
    if not text.isdecimal():
        raise ValueError(f"REGRAD_CACHE_MB is {text!r}. Set a whole number, or 0 for no cache.")
    return int(text) * 10**6


def location() -> Path:
    if chosen := os.environ.get("REGRAD_CACHE_DIR"):
        return Path(chosen)
    root = os.environ.get("LOCALAPPDATA" if sys.platform == "win32" else "XDG_CACHE_HOME")
    return Path(root or Path.home() / ".cache", "regrad")


def folder() -> Path | None:
    """None if there is to be no cache, or if others could put machine code into it."""
    if not limit():
        return None
    try:
        folder = location()
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        found = folder.stat()
    except (OSError, RuntimeError):
        return None
    shared = hasattr(os, "getuid") and (found.st_uid != os.getuid() or found.st_mode & 0o022)
    return None if shared else folder
