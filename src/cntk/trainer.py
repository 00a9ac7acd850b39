"""An older name for `cntk.train.trainer`."""

from cntk._base.legacy import moved

__getattr__ = moved(__name__, "cntk.train.trainer")
