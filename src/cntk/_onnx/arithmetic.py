"""ONNX's arithmetic as CNTK primitives, where CNTK's own is clamped, inexact or missing.

The attribute "onnxRule" picks a rule of `cntk._lower.onnx`, and is saved like any other. So the
original still runs such a file, with its own arithmetic, unless it holds a proxy.
"""

import functools
import math
from typing import Any

import numpy as np

from cntk import ops
from cntk.ops._build import block, call

Tensor = Any  # a Variable, or a Function with one output
LIMIT = 2**53  # integers are held as float64, which is exact below this


def _marked(op: str, *operands: Any, rule: str = "", **attributes: Any) -> Tensor:
    return call(op, *operands, onnxRule=f"ONNX.{rule or op}", **attributes)


log, sqrt, reciprocal, power = (
    functools.partial(_marked, op) for op in ("Log", "Sqrt", "Reciprocal", "Pow")
)


def proxy(rule: str, *operands: Tensor, **attributes: Any) -> Tensor:
    """An operator that CNTK lacks. Its result has the shape of the first operand."""
    return _marked("CustomProxyOp", *operands, rule=rule, customOp=rule, **attributes)


def typed(x: Tensor, dtype: Any) -> Tensor:
    return x if x.dtype == dtype else ops.cast(x, dtype)


def divide(x: Any, y: Any) -> Tensor:
    def body(a: Tensor, b: Tensor) -> Tensor:
        return _marked("ElementTimes", a, _marked("Reciprocal", b, rule="Divisor"), rule="Div")

    return block("ElementDivide", body, x, y)


def require(x: Tensor, holds: Tensor, problem: str) -> Tensor:
    """`x`, unless some of the flags, which broadcast to it, are 0. Then the call fails."""
    message = f"{problem}.\nChange the data, or run the ONNX file in onnxruntime."
    return _marked("Select", typed(holds, x.dtype), x, math.nan, rule="Require", problem=message)


def sign(x: Tensor) -> Tensor:
    return ops.greater(x, 0) - ops.less(x, 0)


def truncated(x: Tensor) -> Tensor:
    return sign(x) * ops.floor(ops.abs(x))


def quotient(x: Any, y: Any) -> Tensor:
    """Whole numbers divided, towards zero. The quarter makes up for the original's division."""
    return truncated(divide(x + 0.25 * sign(x), y))


def modulo(x: Tensor, y: Any) -> Tensor:
    """For whole numbers under 2**52."""
    return x - y * ops.floor(divide(x + 0.5, y))


def maximum(x: Any, y: Any) -> Tensor:
    """Unlike `element_max`, it keeps a NaN on either side."""
    return ops.element_select(ops.greater(x, y) + ops.not_equal(x, x), x, y)


def minimum(x: Any, y: Any) -> Tensor:
    return ops.element_select(ops.less(x, y) + ops.not_equal(x, x), x, y)


def exact(x: Tensor, where: str, size: Tensor | None = None) -> Tensor:
    """Integers, refused if float64 may have rounded them. `size` bounds their partial sums."""
    problem = f"In {where}, an integer reaches 2**53 or is divided by zero"
    return require(x, ops.less(ops.abs(x) if size is None else size, LIMIT), problem)


def wrapped(x: Tensor, dtype: np.dtype[Any], where: str) -> Tensor:
    """Exact integers, as they overflow in this type."""
    if dtype.itemsize == 8:
        problem = f"In {where}, an unsigned integer falls below zero"
        return x if dtype.kind == "i" else require(x, ops.greater_equal(x, 0), problem)
    span = 2.0 ** (8 * dtype.itemsize)
    x = x - span * ops.floor(x * (1 / span))
    return x - span * ops.greater_equal(x, span / 2) if dtype.kind == "i" else x
