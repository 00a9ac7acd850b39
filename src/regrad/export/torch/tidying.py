"""Rules that remove what a person would not have written."""

import operator
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from regrad.export.sizes import Size
from regrad.export.torch.terms import (
    BOOL,
    LONG,
    Shape,
    Term,
    other_than,
    ranked,
    reshaped,
    transposed,
    value_of,
    without_ones,
)
from regrad.graph import OPS

REDUCTIONS = {f"reduce_{kind}" for kind in "sum mean prod max min all".split()} | {"log_sum_exp"}
_OWN_ELEMENTWISE = {"leaky_relu", "divide_or_zero", "stabilize", "random_zeros", "by_mode"}
COMPARISONS = {"equal", "not_equal", "less", "less_equal", "greater", "greater_equal"}
_FOLDED: dict[str, Callable[..., Any]] = {
    "add": operator.add,
    "subtract": operator.sub,
    "multiply": operator.mul,
    "negative": operator.neg,
    "maximum": max,
    "minimum": min,
    "equal": operator.eq,
    "not_equal": operator.ne,
    "stop_gradient": lambda x: x,
}
# The first operand at which PyTorch takes a Python number.
_TAKES_NUMBERS = dict.fromkeys(
    [*COMPARISONS, *"add subtract multiply divide maximum minimum power".split()], 0
) | dict.fromkeys("where clip remainder floor_divide power_or_zero".split(), 1)


def is_elementwise(x: Term) -> bool:
    return x.op in _OWN_ELEMENTWISE or (x.op in OPS and OPS[x.op].elementwise and x.op != "either")


def _broadcast(shapes: Sequence[Shape]) -> Shape:
    rank = max(map(len, shapes), default=0)
    columns = zip(*((1,) * (rank - len(x)) + x for x in shapes))
    return tuple(next((n for n in column if n != 1), 1) for column in columns)


def is_positive(x: Term, strictly: bool = True, depth: int = 6) -> bool:
    """Whether that can be seen from how it is made."""

    def holds(y: Term, strictly: bool = strictly) -> bool:
        return depth > 0 and is_positive(y, strictly, depth - 1)

    if (value := value_of(x)) is not None:
        return isinstance(value, Size) or value > 0 or (value == 0 and not strictly)
    if x.op == "add":
        return all(holds(y, False) for y in x.args) and any(map(holds, x.args))
    if x.op == "maximum":
        return any(map(holds, x.args))
    if x.op in ("reshape", "transpose", "reduce_sum", "reduce_mean", "sqrt"):
        return holds(x.args[0])
    if x.op in ("power", "power_or_zero", "floored_sqrt") and holds(x.args[0], True):
        return True
    if x.op == "multiply" and all(map(holds, x.args)):
        return True
    squares = x.op == "multiply" and x.args[0] is x.args[1]
    never_negative = "absolute relu exp floored_sqrt sigmoid softplus".split()
    return not strictly and (squares or x.op in never_negative)


def shapes(x: Term) -> Term | None:
    first = x.args[0] if x.args else x
    if x.op in ("reshape", "broadcast", "transpose", "slice") and first.op == "full":
        return x.new("full", value=first["value"])
    if x.op in ("reshape", "broadcast", "fit_length") and first.shape == x.shape:
        return first
    match x.op, first.op:
        case "reshape", "reshape":
            return reshaped(first.args[0], x.shape)
        case "reshape", "broadcast" if without_ones(x.shape) == without_ones(first.shape):
            sizes = zip(ranked(first.args[0], first.ndim).shape, first.shape)
            own = iter([n for n, whole in sizes if whole != 1])
            shape = [n if n == 1 else next(own) for n in x.shape]
            return first.on(reshaped(first.args[0], shape), shape=x.shape)
        case "broadcast", "reshape" if _only_leads(first):
            return x.on(*first.args)
        case "reshape", op if op in REDUCTIONS:
            whole, axes = first.args[0].shape, first["axes"]
            if x.shape == tuple(n for axis, n in enumerate(whole) if axis not in axes):
                return first.on(*first.args, shape=x.shape, keepdims=False)
            if x.shape == tuple(1 if axis in axes else n for axis, n in enumerate(whole)):
                return first.on(*first.args, shape=x.shape, keepdims=True)
        case "broadcast", _ if without_ones(first.shape) == without_ones(x.shape):
            return reshaped(first, x.shape)
        case "broadcast", "broadcast":
            return x.on(*first.args)
        case "transpose", "transpose":
            return transposed(first.args[0], (first["order"][axis] for axis in x["order"]))
        case "transpose", _:
            long = [axis for axis in x["order"] if first.shape[axis] != 1]
            return reshaped(first, x.shape) if long == sorted(long) else None
        case "slice", _ if (x["start"], x["stop"], x["step"]) == (0, None, 1):
            return first
        case "concatenate", _ if len(x.args) == 1:
            return first
        case "pad", _ if not any(n != 0 for pair in x["widths"] for n in pair):
            return first
        case op, _ if op in REDUCTIONS and all(first.shape[axis] == 1 for axis in x["axes"]):
            return reshaped(first, x.shape)
        case "softmax" | "log_softmax", _ if not x["axes"]:
            wide = reshaped(first, (*x.shape, 1))
            return reshaped(x.on(wide, shape=wide.shape, axes=(x.ndim,)), x.shape)
    return None


def casts(x: Term) -> Term | None:
    first = x.args[0] if x.args else x
    if x.op == "cast":
        if first.dtype == x.dtype:
            return first
        if first.op == "full":
            value = first["value"]
            return x.new(
                "full", value=value if isinstance(value, Size) else x.dtype.type(value).item()
            )
        if first.op == "cast" and first.args[0].dtype in (BOOL, LONG) and first.dtype != BOOL:
            return x.on(*first.args)  # whole numbers, which CNTK passes around as floats
    if x.op == "not_equal" and value_of(x.args[1]) == 0 and first.shape == x.shape:
        return _as_flags(first)
    if x.op == "where" and x.dtype.kind == "f" and list(map(value_of, x.args[1:])) == [1, 0]:
        return x.new("broadcast", x.new("cast", first, shape=first.shape))
    return None


def _as_flags(x: Term) -> Term | None:
    if x.dtype == BOOL:
        return x
    if x.op == "add":
        either = [y for y in map(_as_flags, x.args) if y]
        return x.new("logical_or", *either, dtype=BOOL) if either[1:] else None
    inner = _as_flags(x.args[0]) if x.op in ("cast", "reshape", "transpose", "broadcast") else None
    if inner is None or x.op == "cast":
        return inner
    return x.new(x.op, inner, dtype=BOOL, **x.attrs)


def numbers(x: Term) -> Term | None:
    """Leave to broadcasting what it does anyway, and write plain numbers where they can stand."""
    if not is_elementwise(x):
        return None
    if x.op == "equal" and x.args[0] is x.args[1] and x.args[0].dtype == LONG:
        return x.new("full", value=True)
    values = list(map(value_of, x.args))
    if x.op in _FOLDED and not any(n is None or isinstance(n, Size) for n in values):
        with np.errstate(all="ignore"):
            return x.new("full", value=x.dtype.type(_FOLDED[x.op](*values)).item())
    for index, y in enumerate(x.args):
        others = x.args[:index] + x.args[index + 1 :]
        lean = None
        if y.op == "broadcast" or (y.op == "reshape" and _only_leads(y)):
            lean = y.args[0]
        elif y.op == "full":
            tensors = x.args[1:] if x.op == "where" else x.args
            typed = any(z.dtype == y.dtype and z.op != "number" for z in tensors if z is not y)
            if index >= _TAKES_NUMBERS.get(x.op, 9) and typed and y.dtype != BOOL:
                lean = y.new("number", shape=(), value=y["value"])
            elif y.shape:
                lean = y.new("full", shape=(), value=y["value"])
        if lean and _broadcast([z.shape for z in (lean, *others)]) == x.shape:
            return x.on(*others[:index], lean, *others[index:])
    for op, neutral in (("add", 0), ("multiply", 1)):
        pair = other_than(x, op, lambda y, n=neutral: y.op == "number" and value_of(y) == n)  # type: ignore[misc]
        if pair:
            return pair[1]
    if x.op in ("subtract", "divide") and x.args[1].op == "number":
        return x.args[0] if values[1] == (x.op == "divide") else None
    return None


def _only_leads(x: Term) -> bool:
    inner = x.args[0]
    return x.shape == (1,) * (x.ndim - inner.ndim) + inner.shape


def quotients(x: Term) -> Term | None:
    """CNTK divides by multiplying with a reciprocal that is zero at zero."""

    def is_reciprocal(y: Term) -> bool:
        return (y.args[0] if y.op == "reshape" else y).op == "reciprocal_or_zero"

    if pair := other_than(x, "multiply", is_reciprocal):
        factor, above = pair
        below = reshaped(
            (factor.args[0] if factor.op == "reshape" else factor).args[0], factor.shape
        )
        return x.new("divide" if is_positive(below) else "divide_or_zero", above, below)
    if x.op == "power_or_zero" and (is_positive(x.args[0]) or (value_of(x.args[1]) or 0) >= 1):
        return x.new("power", *x.args)
    if x.op == "reciprocal" and x.args[0].op == "sqrt":
        return x.new("rsqrt", *x.args[0].args)
    if x.op == "floored_sqrt" and is_positive(x.args[0]):
        return x.new("sqrt", *x.args)
    return None


def unit_axes(x: Term) -> Term | None:
    """Add axes of size 1 as late as can be, where they often go again."""
    tensors = [y for y in x.args if y.op != "number"]
    if not is_elementwise(x) or len(tensors) != 1 or x.fixed or tensors[0].op != "reshape":
        return None
    (inner,) = tensors[0].args
    if inner.ndim >= x.ndim or without_ones(inner.shape) != without_ones(x.shape):
        return None
    args = (y if y.op == "number" else inner for y in x.args)
    return reshaped(x.on(*args, shape=inner.shape), x.shape) if inner.dtype.kind == "f" else None


RULES = (shapes, casts, numbers, quotients, unit_axes)
