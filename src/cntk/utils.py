"""An older name for `cntk.internal`."""

from cntk._base.legacy import moved

__getattr__ = moved(__name__, "cntk.internal", "cntk.logging")
