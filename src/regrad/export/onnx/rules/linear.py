"""Matrix products."""

import math

from regrad import ops
from regrad.export.onnx.builder import Builder, Value
from regrad.export.onnx.walk import rule


@rule(ops.contract)
def _contract(b: Builder, left: Value, right: Value, *, count: int, batch: int = 0) -> Value:
    split = left.ndim - count
    lead, inner = left.shape[:batch], math.prod(left.shape[split:])
    rows, columns = left.shape[batch:split], math.prod(right.shape[batch + count :])
    if batch or not rows:  # otherwise MatMul itself repeats the right operand over the rows
        rows = (math.prod(rows),)
    operands = b.reshape(left, (*lead, *rows, inner)), b.reshape(right, (*lead, inner, columns))
    product = b.MatMul(*(b.cast(x, b.results[0].dtype) for x in operands))
    return b.reshape(product._replace(shape=(*lead, *rows, columns)), b.shape)
