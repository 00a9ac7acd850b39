"""An older name for `cntk.internal`."""

from cntk._legacy import moved

__getattr__ = moved(__name__, "cntk.internal", "cntk.logging")
