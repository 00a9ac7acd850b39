"""Counting subnormal numbers as zero during a call, as XLA does.

The executors then agree on what underflows, and a decaying average cannot slow a step a
hundredfold, as subnormal numbers do on some processors. It is done on Linux x86-64 only.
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


def flushing(function: Callable[..., Any], *arguments: Any) -> Any:
    if not _KNOWN:
        return function(*arguments)
    before = _Environment()
    _get(before)
    try:
        _set(_FLUSHING)
        return function(*arguments)
    finally:
        _set(before)
