"""Which op feeds which, and which tensors are alive as each runs."""

import math
from collections.abc import Iterable
from typing import Any

from ngraph.analysis._pictures import Drawable, literal
from ngraph.op_graph._base import Op
from ngraph.op_graph._deriv import DerivOp
from ngraph.op_graph._loops import ResultOp
from ngraph.op_graph._state import as_ops
from ngraph.op_graph._views import IndexOp
from ngraph.util._ordered import OrderedSet
from regrad.extras import require_extra


class TensorDescription:
    """The storage of an op's value, which its views share."""

    def __init__(self, op: Any) -> None:
        self.op, self.name, self.graph_label = op, op.name, op.graph_label
        self.axes, self.shape, self.dtype = op.axes, op.axes.lengths, op.dtype
        self.is_persistent = op.is_persistent
        self.buffer: Any = None

    @property
    def tensor_size(self) -> int:
        """In bytes."""
        if None in self.shape:
            raise ValueError(f"{self.name} has the axes ({self.axes}). Set their lengths first.")
        return math.prod(self.shape) * self.dtype.itemsize

    def __repr__(self) -> str:
        return self.name


class DataFlowGraph(Drawable):
    """`instructions` are the ops of the results in running order; `successors` are their users."""

    def __init__(self, transformer: Any, results: Any) -> None:
        self.transformer = transformer
        self.results = as_ops([results] if isinstance(results, Op) else results)
        self.instructions = Op.ordered_ops(self.results)
        self.successors: dict[Op, OrderedSet[Op]] = {op: OrderedSet() for op in self.instructions}
        for op in self.instructions:
            for x in op.all_deps:
                self.successors[x].add(op)
        self._descriptions: dict[Op, TensorDescription] = {}

    @property
    def inputs(self) -> list[Op]:
        return [op for op in self.instructions if not op.all_deps]

    def topsort(self) -> list[Op]:
        return list(self.instructions)

    def can_reach(self, outs: Iterable[Op], order: Iterable[Op] | None = None) -> Any:
        """The ops that lead to `outs`: a set, or a list in the given order."""
        found = set(Op.ordered_ops(outs))
        return found if order is None else [op for op in order if op in found]

    def _storage(self, ops: Iterable[Any]) -> list[TensorDescription]:
        found = []
        for op in ops:
            base = op.tensor
            while isinstance(base, IndexOp):
                base = base.args[0].tensor
            if base.is_tensor_op:
                if base not in self._descriptions:
                    self._descriptions[base] = TensorDescription(base)
                found.append(self._descriptions[base])
        return found

    def liveness(self) -> dict[Op, set[TensorDescription]]:
        """For each op, the tensors in memory while it runs. Persistent ones always are.

        A derivative counts as one op, which uses every value that its dependent was made from.
        """
        order = self.instructions
        final_derivs = {op.dependent: op for op in order if isinstance(op, DerivOp)}.values()
        first: dict[TensorDescription, int] = {}
        last: dict[TensorDescription, int] = {}
        for at, op in enumerate(order):
            used = [op, *op.args]
            if isinstance(op, ResultOp):
                used += op.args[0].args
            elif op in final_derivs:
                used += Op.ordered_ops([op.dependent])
            for tensor in self._storage(used):
                first.setdefault(tensor, 0 if tensor.is_persistent else at)
                last[tensor] = len(order) if tensor.is_persistent else at
        returned = [x for op in self.results for x in getattr(op, "values", [op])]
        last.update(dict.fromkeys(self._storage(returned), len(order)))
        alive: dict[Op, set[TensorDescription]] = {op: set() for op in order}
        for tensor, start in first.items():
            for op in order[start : last[tensor] + 1]:
                alive[op].add(tensor)
        return alive

    def _graphviz(self, name: str = "") -> Any:
        picture = require_extra("graphviz", "plot").Digraph(name)
        for op, users in self.successors.items():
            picture.node(str(op.serial), literal(op.graph_label))
            picture.edges((str(op.serial), str(user.serial)) for user in users)
        return picture
