"""Classes that only the original's compiler passes made. Programs may name them in isinstance."""

from typing import Any

from ngraph._errors import refuse
from ngraph.op_graph._base import Op


class _PassOp(Op):
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        problem = f"{type(self).__name__} belongs to the original's compiler, which XLA replaces."
        raise refuse(problem, fix="Build with the ng functions.", kind=NotImplementedError)


class AssignOneDOp(_PassOp): ...


class DotLowDimension(_PassOp): ...


class InputOp(_PassOp): ...


class LiteralScalarOp(_PassOp): ...


class OneHotTwoDimOp(_PassOp): ...


class PatternLabelOp(_PassOp): ...


class PatternSkipOp(_PassOp): ...


class ReadOp(_PassOp): ...


class ReturnOp(_PassOp): ...


class WriteOp(_PassOp): ...


class MutateInsteadOfCopyWithNewArgsMixin:
    """For an op that takes new operands in place."""

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(**kwargs)

    def copy_with_new_args(self, args: Any) -> Any:
        self.args = tuple(args)
        return self
