"""An older name for `cntk.layers.blocks`."""

from cntk._base.legacy import moved

__getattr__ = moved(__name__, "cntk.layers.blocks")
