"""What saving a file needs of Windows, and `os` does not offer."""

import ctypes
import sys

assert sys.platform == "win32"

_ACCESS_LIST = 4  # DACL_SECURITY_INFORMATION
_security = ctypes.WinDLL("advapi32", use_last_error=True)


def copy_access_list(source: str, target: str) -> None:
    size = ctypes.c_uint32(1 << 17)  # A list has at most 64 kB.
    found = ctypes.create_string_buffer(size.value)
    if not (
        _security.GetFileSecurityW(source, _ACCESS_LIST, found, size, ctypes.byref(size))
        and _security.SetFileSecurityW(target, _ACCESS_LIST, found)
    ):
        raise ctypes.WinError(ctypes.get_last_error())
