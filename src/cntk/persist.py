"""An older name for `cntk.ops.functions`."""

from cntk._base.legacy import moved
from cntk.ops.functions import Function

__getattr__ = moved(__name__, "cntk.ops.functions")


def save_model(root_op: Function, filename: str) -> None:
    """An older name for `Function.save`."""
    root_op.save(filename)
