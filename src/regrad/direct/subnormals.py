"""Counting subnormal numbers as zero during a call, as XLA does.

The executors then agree on what underflows, and a decaying average cannot slow a step a
hundredfold, as subnormal numbers do on some processors. It is done on x86-64 Linux and Windows.
"""

import ctypes
import platform
import sys
from collections.abc import Callable
from typing import Any

_Environment = ctypes.c_uint32 * 8  # the C library's fenv_t, which ends with the register MXCSR
_FLUSH = 0x8040
_KNOWN = sys.platform == "linux" and platform.machine() == "x86_64"
_FLUSHING = _Environment()
if _KNOWN:
    _library = ctypes.PyDLL(None)
    _get, _set = _library.fegetenv, _library.fesetenv
    _get.restype = _set.restype = None
    _get(_FLUSHING)
    _FLUSHING[7] |= _FLUSH
_windows: Any = sys.platform == "win32" and ctypes.PyDLL("ucrtbase")
_DN_FLUSH, _MCW_DN = 0x1000000, 0x3000000  # of Windows' float.h


def flushing(function: Callable[..., Any], *arguments: Any) -> Any:
    if _windows:
        control = _windows._controlfp(0, 0)
        try:
            _windows._controlfp(_DN_FLUSH, _MCW_DN)
            return function(*arguments)
        finally:
            _windows._controlfp(control, _MCW_DN)
    if not _KNOWN:
        return function(*arguments)
    before = _Environment()
    _get(before)
    try:
        _set(_FLUSHING)
        return function(*arguments)
    finally:
        _set(before)
