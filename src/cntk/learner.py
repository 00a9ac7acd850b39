"""An older name for `cntk.learners`."""

from cntk._base.legacy import moved

__getattr__ = moved(__name__, "cntk.learners")
