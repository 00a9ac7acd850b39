"""Looking inside a computation."""

from typing import Any

from ngraph.op_graph._base import TensorOp


class PrintOp(TensorOp):
    """`x` itself. Each call that needs it also prints it."""

    has_side_effects = True

    def __init__(self, x: Any, prefix: Any = None, **kwargs: Any) -> None:
        self.prefix = None if prefix is None else str(prefix)
        super().__init__(x.dtype, x.axes, args=(x,), **kwargs)
