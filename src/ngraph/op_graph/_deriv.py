"""Derivatives. The engine computes them; here they are only asked for."""

from collections.abc import Iterable
from typing import Any

from ngraph._errors import refuse
from ngraph.op_graph._base import Op, TensorOp
from ngraph.op_graph._elementwise import Add, Multiply, NegativeOp, Subtract
from ngraph.op_graph._reduce import DotOp, Sum, TensorSizeOp
from ngraph.op_graph._state import ValueOp, as_op
from ngraph.op_graph._views import ConcatOp, IndexOp, StackOp, UnsliceOp, check_lengths

_LINEAR = (Add, Subtract, NegativeOp, Sum, IndexOp, StackOp, ConcatOp, UnsliceOp, ValueOp)


class DerivOp(TensorOp):
    """The derivative of `sum(dependent * error)`. Its operands are `dependent` and `error`."""

    def __init__(self, dependent: Any, independent: Any, error: Any = None, **kwargs: Any) -> None:
        self.dependent, self.independent = as_op(dependent), independent.tensor
        args = [self.dependent] if error is None else [self.dependent, as_op(error)]
        if not self.dependent.axes.is_equal_set(() if error is None else args[1].axes):
            fix = "Sum the op to a scalar, or pass an `error` that has the same axes."
            raise refuse("This derivative has no single value.", args, fix)
        check_lengths("deriv", self.dependent.axes, *args)
        super().__init__(args=args, axes=independent.axes, **kwargs)

    def operands_needed(self) -> list[Op]:
        """The ops whose values enter the derivative: the slope of x + y needs neither."""
        needed, moving = list(self.args[1:]), set()
        for op in Op.ordered_ops([self.dependent]):
            sources = (op.value_tensor,) if isinstance(op, ValueOp) else op.args
            if op.tensor is self.independent:
                moving.add(op)
            elif any(x in moving for x in sources) and not isinstance(op, TensorSizeOp):
                moving.add(op)
                if isinstance(op, Multiply | DotOp) or getattr(op, "is_bilinear", False):
                    needed += [x for x, other in zip(op.args, op.args[::-1]) if other in moving]
                elif not isinstance(op, _LINEAR):
                    needed += op.args
        return needed


def tensors_needed(results: Iterable[Op]) -> set[Op]:
    """The stored tensors that can influence the results."""
    seen: set[Op] = set()
    pending = list(results)
    while pending:
        if (op := pending.pop()) not in seen:
            seen.add(op)
            pending += op.operands_needed() if isinstance(op, DerivOp) else op.all_deps
    return {op.tensor for op in seen}


def deriv(dependent: Any, independent: Any, error: Any = None) -> TensorOp:
    """The derivative of a scalar, or of a tensor weighted by `error`. It can be nested."""
    return DerivOp(dependent, independent, error)
