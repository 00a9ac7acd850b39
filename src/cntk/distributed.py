"""An older name for `cntk.train.distributed`."""

from cntk._base.legacy import moved

__getattr__ = moved(__name__, "cntk.train.distributed")
