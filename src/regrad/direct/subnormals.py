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
_library: Any = _KNOWN and ctypes.PyDLL(None)


def flushing(function: Callable[..., Any], *arguments: Any) -> Any:
    if not _library:
        return function(*arguments)
    state = _Environment()
    _library.fegetenv(state)
    before = state[7]
    try:
        state[7] = before | _FLUSH
        _library.fesetenv(state)
        return function(*arguments)
    finally:
        state[7] = before
        _library.fesetenv(state)
