"""An older name for `cntk.logging.graph`."""

from cntk._base.legacy import moved

__getattr__ = moved(__name__, "cntk.logging.graph")
