"""Ops that combine the elements along some axes."""

from collections.abc import Callable
from typing import Any

from ngraph._errors import refuse
from ngraph.op_graph._base import TensorOp
from ngraph.op_graph._elementwise import absolute, sqrt, square
from ngraph.op_graph._state import as_ops
from ngraph.op_graph._views import check_lengths
from ngraph.op_graph.axes import Axes, IncompatibleAxesError, default_int_dtype


def split_axes(x: Any, reduction_axes: Any, out_axes: Any) -> tuple[Axes, Axes]:
    """The axes to reduce and to keep. By default only the batch and time are kept."""
    if reduction_axes is None:
        reduction_axes = x.axes.feature_axes() if out_axes is None else x.axes - out_axes
    gone = Axes(reduction_axes)
    kept = x.axes - gone if out_axes is None else Axes(out_axes)
    if gone & kept or not x.axes.is_equal_set(gone | kept):
        fix = "Each axis of the operand must be either reduced or kept, and no other may be named."
        raise refuse(f"Cannot reduce ({gone}) and keep ({kept}).", [x], fix, IncompatibleAxesError)
    return x.axes & gone, Axes([x.axes[x.axes.index(axis)] for axis in kept])


class ReductionOp(TensorOp):
    def __init__(
        self,
        x: Any,
        reduction_axes: Any = None,
        out_axes: Any = None,
        dtype: Any = None,
        **kwargs: Any,
    ) -> None:
        self.reduction_axes, axes = split_axes(x, reduction_axes, out_axes)
        if unknown := kwargs.keys() - {"name", "metadata", "docstring", "scope", "scale"}:
            fix = "Use out_axes or reduction_axes. To compute what the original did, leave it out."
            raise refuse(f"A reduction has no argument {unknown.pop()}.", [x], fix, TypeError)
        super().__init__(dtype, axes, args=(x,), **kwargs)


class Sum(ReductionOp):
    """The sum over `reduction_axes`, or over all but `out_axes`, or else over the features."""


class Prod(ReductionOp):
    """The product over the axes that `sum` would take."""


class Max(ReductionOp):
    """The maximum over the axes that `sum` would take. Each tied element gets the derivative."""


class Min(ReductionOp):
    """The minimum over the axes that `sum` would take. Each tied element gets the derivative."""


class Argmax(ReductionOp):
    """The position of the first maximum."""


class Argmin(ReductionOp):
    """The position of the first minimum."""


def _reduction(kind: type[ReductionOp]) -> Callable[..., TensorOp]:
    def build(
        x: Any, reduction_axes: Any = None, out_axes: Any = None, dtype: Any = None, **kwargs: Any
    ) -> TensorOp:
        return kind(x, reduction_axes, out_axes, dtype, **kwargs)

    build.__name__ = build.__qualname__ = kind.__name__.lower()
    build.__doc__ = kind.__doc__
    return build


sum, prod, max, min = map(_reduction, (Sum, Prod, Max, Min))


def argmax(x: Any, dtype: Any = None, **kwargs: Any) -> TensorOp:
    return Argmax(x, dtype=default_int_dtype(dtype), **kwargs)


def argmin(x: Any, dtype: Any = None, **kwargs: Any) -> TensorOp:
    return Argmin(x, dtype=default_int_dtype(dtype), **kwargs)


def _sample_axes(x: Any, reduction_axes: Any, out_axes: Any) -> Any:
    return x.axes.sample_axes() if reduction_axes is None and out_axes is None else reduction_axes


class TensorSizeOp(TensorOp):
    def __init__(
        self, x: Any, reduction_axes: Any = None, out_axes: Any = None, **kwargs: Any
    ) -> None:
        counted = _sample_axes(x, reduction_axes, out_axes)
        self.reduction_axes = x.axes - out_axes if counted is None else Axes(counted)
        super().__init__(args=(x,), **kwargs)


def tensor_size(x: Any, reduction_axes: Any = None, out_axes: Any = None) -> TensorOp:
    """The number of elements along these axes, or else in one sample."""
    return TensorSizeOp(x, reduction_axes, out_axes)


def batch_size(x: Any) -> TensorOp:
    """The length of the batch axis, and one if there is none."""
    return TensorSizeOp(x, Axes(x.axes.batch_axis()))


def mean(x: Any, reduction_axes: Any = None, out_axes: Any = None) -> TensorOp:
    """The mean over the axes that `sum` would take."""
    total = Sum(x, reduction_axes, out_axes)
    return total / tensor_size(x, total.reduction_axes)


def variance(x: Any, out_axes: Any = None, reduction_axes: Any = None) -> TensorOp:
    """The biased variance."""
    return mean(square(x - mean(x, reduction_axes, out_axes)), reduction_axes, out_axes)


def squared_L2(x: Any, out_axes: Any = None, reduction_axes: Any = None) -> TensorOp:
    """The sum of squares. Like the norms, it keeps only the batch axis by default."""
    return sum(square(x), _sample_axes(x, reduction_axes, out_axes), out_axes)


def L2_norm(
    x: Any, eps: float = 1e-8, out_axes: Any = None, reduction_axes: Any = None
) -> TensorOp:
    return sqrt(eps + squared_L2(x, out_axes, reduction_axes))


def L1_norm(x: Any, out_axes: Any = None, reduction_axes: Any = None) -> TensorOp:
    return sum(absolute(x), _sample_axes(x, reduction_axes, out_axes), out_axes)


class DotOp(TensorOp):
    """`pairs` holds the positions that are summed against each other.

    An axis that both operands have and that is not summed is a batch of separate products.
    """

    def __init__(self, x: Any, y: Any, reduction_axes: Any = None, **kwargs: Any) -> None:
        x, y = as_ops((x, y))
        duals = [a for a in x.axes if a.get_dual(1) in y.axes] if reduction_axes is None else []
        shared = x.axes & y.axes
        self.reduction_axes = Axes(duals or (shared if reduction_axes is None else reduction_axes))
        partners = self.reduction_axes + 1 if duals else self.reduction_axes
        self.pairs = [
            (x.axes.index(a), y.axes.index(b)) for a, b in zip(self.reduction_axes, partners)
        ]
        self.x_out_axes, self.y_out_axes = x.axes - self.reduction_axes, y.axes - partners
        check_lengths("dot", shared | partners, x, y)
        super().__init__(args=(x, y), axes=self.x_out_axes | self.y_out_axes, **kwargs)


def dot(x: Any, y: Any) -> TensorOp:
    """Multiply, and sum over all shared axes. The result has x's other axes, then y's.

    If x has `axis - 1` and y has `axis`, only such pairs are summed.
    """
    return DotOp(x, y)


class SoftmaxOp(TensorOp):
    def __init__(self, x: Any, normalization_axes: Any = None, **kwargs: Any) -> None:
        self.normalization_axes = split_axes(x, normalization_axes, None)[0]
        super().__init__(args=(x,), axes=x.axes, **kwargs)


def softmax(x: Any, normalization_axes: Any = None, **kwargs: Any) -> TensorOp:
    """Exponentials that sum to one over these axes, or else over the features."""
    return SoftmaxOp(x, normalization_axes, **kwargs)
