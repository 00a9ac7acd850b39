"""Ops on single elements."""

from typing import Any

from regrad import ops
from regrad.export.onnx.builder import Builder, Value
from regrad.export.onnx.walk import rule
from regrad.graph import Op

_SAME = {
    ops.negative: "Neg",
    ops.exp: "Exp",
    ops.log: "Log",
    ops.sqrt: "Sqrt",
    ops.reciprocal: "Reciprocal",
    ops.sign: "Sign",
    ops.floor: "Floor",
    ops.sin: "Sin",
    ops.tanh: "Tanh",
    ops.sigmoid: "Sigmoid",
    ops.relu: "Relu",
    ops.absolute: "Abs",
    ops.add: "Add",
    ops.subtract: "Sub",
    ops.multiply: "Mul",
    ops.power: "Pow",
    ops.maximum: "Max",
    ops.minimum: "Min",
    ops.equal: "Equal",
    ops.less: "Less",
    ops.less_equal: "LessOrEqual",
    ops.greater: "Greater",
    ops.greater_equal: "GreaterOrEqual",
    ops.logical_and: "And",
    ops.logical_or: "Or",
    ops.logical_not: "Not",
}
_SAME_IN_SINGLE = {
    ops.softplus: "Softplus",
    ops.cos: "Cos",
    ops.tan: "Tan",
    ops.asin: "Asin",
    ops.acos: "Acos",
    ops.atan: "Atan",
    ops.sinh: "Sinh",
    ops.cosh: "Cosh",
    ops.asinh: "Asinh",
    ops.atanh: "Atanh",
    ops.elu: "Elu",
    ops.erf: "Erf",
}


def _register(which: Op, kind: str) -> None:
    rule(which, single=which in _SAME_IN_SINGLE)(lambda b, *operands: getattr(b, kind)(*operands))


for _pair in (_SAME | _SAME_IN_SINGLE).items():
    _register(*_pair)


@rule(ops.stop_gradient, ops.cast)
def _unchanged(b: Builder, x: Value, **_: Any) -> Value:
    return x  # every result is cast to its type


@rule(ops.where)
def where(b: Builder, flag: Value, if_true: Value, if_false: Value) -> Value:
    if if_true.dtype == bool:  # onnxruntime's Where takes no flags as values
        return b.Or(b.And(flag, if_true), b.And(b.Not(flag), if_false))
    return b.Where(flag, if_true, if_false)


@rule(ops.not_equal)
def _not_equal(b: Builder, x: Value, y: Value) -> Value:
    return b.Not(b.Equal(x, y))


@rule(ops.divide)
def _divide(b: Builder, x: Value, y: Value) -> Value:
    return b.Div(*(b.cast(part, b.results[0].dtype) for part in (x, y)))


@rule(ops.rsqrt)
def _rsqrt(b: Builder, x: Value) -> Value:
    return b.Reciprocal(b.Sqrt(b.cast(x, b.results[0].dtype)))


@rule(ops.floor_divide)
def _floor_divide(b: Builder, x: Value, y: Value) -> Value:
    return b.Floor(b.Div(x, y)) if x.dtype.kind == "f" else b.Div(b.Sub(x, b.Mod(x, y)), y)


@rule(ops.remainder)
def _remainder(b: Builder, x: Value, y: Value) -> Value:
    if x.dtype.kind != "f":
        return b.Mod(x, y)
    rest = b.Mod(x, y, fmod=1)
    return b.Where(b.Less(b.Mul(rest, b.Sign(y)), 0), b.Add(rest, y), rest)


@rule(ops.log_add_exp)
def _log_add_exp(b: Builder, x: Value, y: Value) -> Value:
    # The test for equality keeps two infinities from giving NaN.
    gap = b.Where(b.Equal(x, y), 0, b.Neg(b.Abs(b.Sub(x, y))))
    return b.Add(b.Max(x, y), b.Log(b.Add(b.Exp(gap), 1)))
