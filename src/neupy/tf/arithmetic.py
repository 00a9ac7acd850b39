"""Functions of single elements, reductions and linear algebra."""

import functools
import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from neupy.tf import values
from neupy.tf.tensor import Tensor, apply, convert_to_tensor, named
from neupy.tf.values import Built, alike, node
from regrad import ops
from regrad.graph import Node, Op
from regrad.ops import solve


def _titled(name: str, function: Any) -> Any:
    # Layers keep these functions among their options, and pickles find them by name.
    function.__name__ = function.__qualname__ = name
    return function


def _unary(title: str, compute: Callable[[Tensor], Tensor] | Op) -> Callable[..., Tensor]:
    def function(x: Any, name: str | None = None) -> Tensor:
        result = apply(compute, x) if isinstance(compute, Op) else compute(convert_to_tensor(x))
        return named(result, name)

    return _titled(title, function)


def _binary(title: str, rule: Callable[..., Built]) -> Callable[..., Tensor]:
    def function(x: Any, y: Any, name: str | None = None) -> Tensor:
        return Tensor(rule, x, y, name=name)

    return _titled(title, function)


def _folding(title: str, op: Callable[..., Node], fold: Any) -> Callable[..., Tensor]:
    return _binary(title, values.binary(op, fold))


exp, log, sqrt = _unary("exp", ops.exp), _unary("log", ops.log), _unary("sqrt", ops.sqrt)
sin, cos, tan = _unary("sin", ops.sin), _unary("cos", ops.cos), _unary("tan", ops.tan)
asin, acos, atan = _unary("asin", ops.asin), _unary("acos", ops.acos), _unary("atan", ops.atan)
sinh, cosh, tanh = _unary("sinh", ops.sinh), _unary("cosh", ops.cosh), _unary("tanh", ops.tanh)
sigmoid, softplus = _unary("sigmoid", ops.sigmoid), _unary("softplus", ops.softplus)
relu, elu = _unary("relu", ops.relu), _unary("elu", ops.elu)
sign, floor = _unary("sign", ops.sign), _unary("floor", ops.floor)
reciprocal = _unary("reciprocal", ops.reciprocal)
stop_gradient = _unary("stop_gradient", ops.stop_gradient)
absolute, negative = _unary("absolute", operator.abs), _unary("negative", operator.neg)
logical_not = _unary("logical_not", operator.invert)
square = _unary("square", lambda x: x * x)
rsqrt = _unary("rsqrt", lambda x: reciprocal(sqrt(x)))
ceil = _unary("ceil", lambda x: -floor(-x))
log_sigmoid = _unary("log_sigmoid", lambda x: -softplus(-x))
softsign = _unary("softsign", lambda x: x / (1 + abs(x)))
is_nan = _unary("is_nan", lambda x: ~(abs(x) <= np.inf))
is_finite = _unary("is_finite", lambda x: abs(x) < np.inf)

add = _binary("add", values.add)
subtract = _binary("subtract", values.subtract)
multiply = _binary("multiply", values.multiply)
floordiv = _binary("floordiv", values.floor_divide)
mod = _binary("mod", values.remainder)
divide, power = _binary("divide", values.divide), _binary("power", values.power)
equal = _folding("equal", ops.equal, np.equal)
not_equal = _folding("not_equal", ops.not_equal, np.not_equal)
less = _binary("less", values.less)
less_equal = _binary("less_equal", values.less_equal)
greater = _folding("greater", ops.greater, np.greater)
greater_equal = _folding("greater_equal", ops.greater_equal, np.greater_equal)
logical_and = _binary("logical_and", values.logical_and)
logical_or = _binary("logical_or", values.logical_or)
# On a tie the first operand gets the whole gradient.
maximum = _folding("maximum", lambda x, y: ops.where(ops.less(x, y), y, x), np.maximum)
minimum = _folding("minimum", lambda x, y: ops.where(ops.greater(x, y), y, x), np.minimum)


def squared_difference(x: Any, y: Any, name: str | None = None) -> Tensor:
    return square(subtract(x, y), name)


def add_n(inputs: Any, name: str | None = None) -> Tensor:
    return named(convert_to_tensor(functools.reduce(add, inputs)), name)


def clip_by_value(t: Any, clip_value_min: Any, clip_value_max: Any, name: Any = None) -> Tensor:
    return Tensor(lambda *x: ops.clip(*alike(*x)), t, clip_value_min, clip_value_max, name=name)


def clip_by_norm(t: Any, clip_norm: Any, axes: Any = None, name: str | None = None) -> Tensor:
    squares = reduce_sum(square(t), axes, keepdims=True)
    return multiply(t, clip_norm / sqrt(maximum(squares, clip_norm * clip_norm)), name)


def _shared_extreme(op: Op) -> Callable[..., Node]:
    def reduce(x: Node, *, axes: tuple[int, ...], keepdims: bool) -> Node:
        y = op(x, axes=axes, keepdims=keepdims)
        if values.exporting.get() or not values.is_float(x):
            return y
        # TensorFlow shares the gradient among tied elements, where the engine gives each all of it.
        fixed = ops.stop_gradient(y)
        tied = node(ops.equal(x, fixed if keepdims else ops.expand_dims(fixed, axes=axes)), x.dtype)
        count = ops.maximum(ops.reduce_sum(tied, axes=axes, keepdims=keepdims), 1)
        share = ops.add(fixed, ops.divide(ops.subtract(y, fixed), count))
        return ops.where(ops.less(ops.absolute(fixed), np.inf), share, y)

    return reduce


def _mean(x: Node, **settings: Any) -> Node:
    return node(ops.reduce_mean(x, **settings), x.dtype)


def _any(x: Node, **settings: Any) -> Node:
    return ops.logical_not(ops.reduce_all(ops.logical_not(x), **settings))


def _reduction(title: str, op: Callable[..., Node], fold: Any = None) -> Callable[..., Tensor]:
    def function(
        input_tensor: Any,
        axis: Any = None,
        keepdims: bool = False,
        name: str | None = None,
        reduction_indices: Any = None,
        keep_dims: bool = False,
    ) -> Tensor:
        def rule(x: Built, chosen: Built) -> Built:
            rank, keep = len(values.shape_of(x)), bool(keepdims or keep_dims)
            given = range(rank) if chosen is None else values.integers(chosen, "axis")
            axes = tuple(sorted(values.checked_axis(a, rank) for a in given))
            if fold and values.foldable(x):
                return fold(x, axes, keepdims=keep).astype(values.array_of(x).dtype)
            return op(node(x), axes=axes, keepdims=keep)

        return Tensor(rule, input_tensor, reduction_indices if axis is None else axis, name=name)

    return _titled(title, function)


reduce_sum = _reduction("reduce_sum", ops.reduce_sum, np.sum)
reduce_prod = _reduction("reduce_prod", ops.reduce_prod, np.prod)
reduce_mean = _reduction("reduce_mean", _mean)
reduce_max = _reduction("reduce_max", _shared_extreme(ops.reduce_max), np.max)
reduce_min = _reduction("reduce_min", _shared_extreme(ops.reduce_min), np.min)
reduce_all, reduce_any = _reduction("reduce_all", ops.reduce_all), _reduction("reduce_any", _any)
reduce_logsumexp = _reduction("reduce_logsumexp", ops.log_sum_exp)


def _position(title: str, op: Op) -> Callable[..., Tensor]:
    def function(
        input: Any, axis: Any = 0, name: Any = None, output_type: Any = np.int64
    ) -> Tensor:
        def rule(x: Built) -> Node:
            axes = (values.checked_axis(axis or 0, len(values.shape_of(x))),)
            return node(op(node(x), axes=axes), output_type)

        return Tensor(rule, input, name=name)

    return _titled(title, function)


argmax, argmin = _position("argmax", ops.argmax), _position("argmin", ops.argmin)


def cumsum(x: Any, axis: int = 0, name: str | None = None) -> Tensor:
    def rule(x: Built) -> Node:
        return ops.cumulative_sum(node(x), axis=values.checked_axis(axis, len(values.shape_of(x))))

    return Tensor(rule, x, name=name)


def root(x: Tensor, degree: float = 2) -> Tensor:
    """The root of a sum of powers. At zero, its minimum, the gradient is zero and not NaN."""

    def rule(x: Node) -> Node:
        zero = ops.equal(x, 0)
        safe = ops.where(zero, 1, x)
        return ops.where(zero, 0, ops.sqrt(safe) if degree == 2 else ops.power(safe, 1 / degree))

    return apply(rule, x)


def norm(
    tensor: Any, ord: Any = "euclidean", axis: Any = None, keepdims: bool = False, name: Any = None
) -> Tensor:
    if ord not in ("euclidean", "fro") and np.size(axis) > 1:
        raise NotImplementedError("Of the matrix norms there is only ord='fro'.")
    if ord in ("euclidean", "fro", 2):
        return named(root(reduce_sum(square(tensor), axis, keepdims)), name)
    if ord == np.inf:
        return reduce_max(absolute(tensor), axis, keepdims, name)
    return named(root(reduce_sum(absolute(tensor) ** ord, axis, keepdims), ord), name)


def matmul(
    a: Any, b: Any, transpose_a: bool = False, transpose_b: bool = False, name: str | None = None
) -> Tensor:
    return Tensor(values.matmul, a, b, transpose_a, transpose_b, name=name)


def tensordot(a: Any, b: Any, axes: Any, name: str | None = None) -> Tensor:
    def rule(*pair: Built) -> Node:
        x, y = alike(*pair)
        chosen = (range(-axes, 0), range(axes)) if isinstance(axes, int) else axes
        left, right = (
            [values.checked_axis(i, z.ndim) for i in np.ravel(part)]
            for z, part in zip((x, y), chosen)
        )
        x = values.transpose(x, [i for i in range(x.ndim) if i not in left] + left)
        y = values.transpose(y, right + [i for i in range(y.ndim) if i not in right])
        return ops.contract(x, y, count=len(left))

    return Tensor(rule, a, b, name=name)


def matrix_solve(matrix: Any, rhs: Any, name: str | None = None) -> Tensor:
    result = apply(solve, matrix, rhs)
    problem = "tf.matrix_solve: the matrix is not invertible. Add more to its diagonal."
    result.check = is_finite(result), problem
    return named(result, name)
