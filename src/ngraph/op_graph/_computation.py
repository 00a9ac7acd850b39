"""What a computation returns, and what it must be given."""

from collections.abc import Collection, Iterable
from typing import Any

from ngraph._errors import refuse
from ngraph.op_graph._base import Op
from ngraph.op_graph._deriv import tensors_needed
from ngraph.op_graph._state import ParallelOp, as_ops


class ComputationOp(ParallelOp):
    """Results, and the tensors whose values a call supplies."""

    def __init__(self, returns: Any, *args: Any, **kwargs: Any) -> None:
        if isinstance(returns, dict | str) or not isinstance(returns, Op | Collection | None):
            fix = "Pass an op, or a list or set of ops. make_bound_computation takes a dict."
            raise refuse(f"A computation cannot return a {type(returns).__name__}.", fix=fix)
        self.returns = returns
        listed = [returns] if isinstance(returns, Op) else returns
        self.values = list(as_ops(() if listed is None else listed))
        super().__init__(self.values, **kwargs)
        used = self.placeholders()
        everything = len(args) == 1 and isinstance(args[0], str) and args[0] == "all"
        for arg in () if everything else args:
            if not (isinstance(arg, Op) and arg.tensor.is_input):
                fix = "Its parameters must be placeholders, variables or persistent tensors."
                raise refuse(f"A computation cannot be given a value for {arg!r}.", fix=fix)
        self.parameters = as_ops(used if everything else args)
        self.require({x.tensor for x in self.parameters}, used)

    def require(self, supplied: Collection[Op], used: Iterable[Any]) -> None:
        """Refuse to go without a placeholder, unless only a derivative's unused half reads it."""
        if missing := [x for x in used if x not in supplied and x.initial_value is None]:
            needed = tensors_needed(self.values)
            if missing := [x for x in missing if x in needed]:
                fix = "Supply every placeholder that the results depend on."
                raise refuse("The computation lacks a value for a placeholder.", missing, fix)


def computation(returns: Any, *args: Any) -> ComputationOp:
    """Describe a function from the tensors `args`, or "all" placeholders, to `returns`."""
    return ComputationOp(returns, *args)
