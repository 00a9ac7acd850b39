"""Batch normalisation as one op, so that the engine can use its short derivative."""

from typing import Any

from ngraph.op_graph._base import Op
from ngraph.op_graph._loops import ResultOp
from ngraph.op_graph._views import broadcast


class BatchNormOp(Op):
    """Its operands are x, gamma, beta, and perhaps a mean and a variance to use."""

    def __init__(self, x: Any, gamma: Any, *others: Any, epsilon: float) -> None:
        self.epsilon = epsilon
        super().__init__(args=(x, gamma, *(broadcast(y, gamma.axes) for y in others)))
        self.reading_order = (self.args[1], self.args[0], *self.args[2:])


def batch_norm(x: Any, gamma: Any, beta: Any, epsilon: float) -> list[ResultOp]:
    """The standardised `x`, and its mean and biased variance for each element of `gamma`."""
    op = BatchNormOp(x, gamma, beta, epsilon=epsilon)
    return [ResultOp(op, i, axes) for i, axes in enumerate((x.axes, gamma.axes, gamma.axes))]


def normalize(x: Any, gamma: Any, beta: Any, mean: Any, variance: Any, epsilon: float) -> ResultOp:
    return ResultOp(BatchNormOp(x, gamma, beta, mean, variance, epsilon=epsilon), 0, x.axes)
