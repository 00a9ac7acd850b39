"""Ops on single elements. Operands are matched by the names of their axes."""

import math
from collections.abc import Callable
from typing import Any

from ngraph._errors import refuse
from ngraph.op_graph._base import Op, TensorOp
from ngraph.op_graph._state import as_op, as_ops
from ngraph.op_graph._views import broadcast, check_lengths
from ngraph.op_graph.axes import Axis
from regrad.graph import Node

safelog_cutoff = 50.0


class ElementWiseOp(TensorOp):
    """An op whose operands all have the axes of its result."""


class UnaryElementWiseOp(ElementWiseOp):
    def __init__(self, x: Any, **kwargs: Any) -> None:
        x = as_op(x)
        super().__init__(args=(x,), axes=x.axes, **kwargs)


class EngineOp(UnaryElementWiseOp):
    """Any elementwise function of the engine, for the importers."""

    def __init__(self, function: Callable[[Node], Node], x: Any, **kwargs: Any) -> None:
        self.function = function
        super().__init__(x, **kwargs)


class BinaryElementWiseOp(ElementWiseOp):
    """The result has x's axes and then y's others, unless y has them all: then y's order wins."""

    def __init__(self, x: Any, y: Any, **kwargs: Any) -> None:
        x, y = as_ops((x, y))
        axes = y.axes if x.axes.is_sub_set(y.axes) else x.axes | y.axes
        check_lengths(type(self).__name__, axes, x, y, stretch=True)
        super().__init__(args=(broadcast(x, axes), broadcast(y, axes)), axes=axes, **kwargs)


class CommutativeBinaryElementWiseOp(BinaryElementWiseOp):
    is_commutative = True


class SurrogateOp(BinaryElementWiseOp):
    """The value of x with the derivative of y."""


class StopGradient(UnaryElementWiseOp):
    """x, with no derivative."""


class NegativeOp(UnaryElementWiseOp):
    """-x."""


class AbsoluteOp(UnaryElementWiseOp):
    """|x|, whose slope at zero is zero."""


class SinOp(UnaryElementWiseOp):
    """The sine."""


class CosOp(UnaryElementWiseOp):
    """The cosine."""


class TanhOp(UnaryElementWiseOp):
    """The hyperbolic tangent."""


class ExpOp(UnaryElementWiseOp):
    """e to the power x."""


class LogOp(UnaryElementWiseOp):
    """The natural logarithm. That of an exponential or a softmax does not underflow."""


class ReciprocalOp(UnaryElementWiseOp):
    """1 / x."""


class SignOp(UnaryElementWiseOp):
    """-1, 0 or 1."""


class SquareOp(UnaryElementWiseOp):
    """x * x."""


class SqrtOp(UnaryElementWiseOp):
    """The square root."""


class SigmoidOp(UnaryElementWiseOp):
    """The logistic function, which binary cross entropy fuses with."""


class SigmoidAtomicOp(UnaryElementWiseOp):
    """The logistic function, never fused."""


class Add(CommutativeBinaryElementWiseOp):
    """x + y."""


class Subtract(BinaryElementWiseOp):
    """x - y."""


class Multiply(CommutativeBinaryElementWiseOp):
    """x * y."""


class Divide(BinaryElementWiseOp):
    """x / y."""


class FloorDivide(BinaryElementWiseOp):
    """x // y, with no derivative."""


class Mod(BinaryElementWiseOp):
    """x % y, with no derivative."""


class Power(BinaryElementWiseOp):
    """x ** y."""


class Maximum(CommutativeBinaryElementWiseOp):
    """The larger. At a tie neither side gets a derivative."""


class Minimum(CommutativeBinaryElementWiseOp):
    """The smaller. At a tie neither side gets a derivative."""


class Equal(CommutativeBinaryElementWiseOp):
    """1 where x == y, else 0."""


class NotEqual(CommutativeBinaryElementWiseOp):
    """1 where x != y, else 0."""


class Greater(BinaryElementWiseOp):
    """1 where x > y, else 0."""


class GreaterEqual(BinaryElementWiseOp):
    """1 where x >= y, else 0."""


class Less(BinaryElementWiseOp):
    """1 where x < y, else 0."""


class LessEqual(BinaryElementWiseOp):
    """1 where x <= y, else 0."""


def _unary(name: str, kind: type[UnaryElementWiseOp]) -> Callable[[Any], TensorOp]:
    def build(x: Any) -> TensorOp:
        return kind(x)

    build.__name__, build.__qualname__, build.__doc__ = name, name, kind.__doc__
    return build


def _binary(name: str, kind: type[BinaryElementWiseOp]) -> Callable[..., TensorOp]:
    def build(x: Any, y: Any, dtype: Any = None) -> TensorOp:
        return kind(x, y, dtype=dtype)

    build.__name__, build.__qualname__, build.__doc__ = name, name, kind.__doc__
    return build


stop_gradient = _unary("stop_gradient", StopGradient)
negative = _unary("negative", NegativeOp)
absolute = _unary("absolute", AbsoluteOp)
sin = _unary("sin", SinOp)
cos = _unary("cos", CosOp)
tanh = _unary("tanh", TanhOp)
exp = _unary("exp", ExpOp)
log = _unary("log", LogOp)
reciprocal = _unary("reciprocal", ReciprocalOp)
sign = _unary("sign", SignOp)
square = _unary("square", SquareOp)
sqrt = _unary("sqrt", SqrtOp)
sigmoid = _unary("sigmoid", SigmoidOp)
sigmoidAtomic = _unary("sigmoidAtomic", SigmoidAtomicOp)
add = _binary("add", Add)
subtract = _binary("subtract", Subtract)
multiply = _binary("multiply", Multiply)
divide = _binary("divide", Divide)
floordivide = _binary("floordivide", FloorDivide)
mod = _binary("mod", Mod)
power = _binary("power", Power)
maximum = _binary("maximum", Maximum)
minimum = _binary("minimum", Minimum)
equal = _binary("equal", Equal)
not_equal = _binary("not_equal", NotEqual)
greater = _binary("greater", Greater)
greater_equal = _binary("greater_equal", GreaterEqual)
less = _binary("less", Less)
less_equal = _binary("less_equal", LessEqual)


def value_of(tensor: Any) -> TensorOp:
    """The value at the moment this op runs. Derivatives do not pass through it."""
    return tensor if tensor.is_constant else stop_gradient(tensor)


def safelog(x: Any, limit: float = -safelog_cutoff) -> TensorOp:
    """The logarithm, kept from falling under `limit`."""
    return maximum(log(x + math.exp(limit)), limit)


class OneHotOp(TensorOp):
    def __init__(self, x: Any, axis: Axis, **kwargs: Any) -> None:
        self.axis = axis
        super().__init__(args=(x,), axes=axis + x.axes, **kwargs)


def one_hot(x: Any, axis: Axis) -> TensorOp:
    """One at the index `x` of a new first axis, and zero elsewhere."""
    return OneHotOp(x, axis)


class RngOp(TensorOp):
    """Fresh numbers on each call, from NumPy's global generator. `x` only gives the axes."""

    def __init__(self, distribution: str, params: dict[str, float], x: Any, **kwargs: Any) -> None:
        if distribution not in ("uniform", "normal"):
            raise refuse(
                f"There is no distribution {distribution!r}.", fix="Use uniform or normal."
            )
        self.distribution, self.params = distribution, params
        super().__init__(args=(x,), axes=x.axes, **kwargs)


class StreamOp(Op):
    """A new random stream on each call."""


class DropoutOp(BinaryElementWiseOp):
    """x, with each element zeroed at the rate y. Ops that share a stream drop the same places."""

    def __init__(self, x: Any, rate: Any, stream: StreamOp) -> None:
        super().__init__(x, rate, dtype=x.dtype if x.dtype.kind == "f" else None)
        self.args += (stream,)


def uniform(x: Any, low: float = 0.0, high: float = 1.0) -> TensorOp:
    return RngOp("uniform", {"low": low, "high": high}, x)


def normal(x: Any, loc: float = 0.0, scale: float = 1.0) -> TensorOp:
    return RngOp("normal", {"loc": loc, "scale": scale}, x)
