"""Rows or columns of a table, by index."""

from typing import Any

from ngraph._errors import refuse
from ngraph.op_graph._base import TensorOp
from ngraph.op_graph._deriv import DerivOp
from ngraph.op_graph._views import ReshapeOp, cast_axes, check_lengths
from ngraph.op_graph.axes import Axes, IncompatibleAxesError


class LookupTableOp(TensorOp):
    def __init__(
        self,
        lut: Any,
        idx: Any,
        axes: Any,
        update: bool = True,
        pad_idx: int | None = None,
        **kwargs: Any,
    ) -> None:
        axes = Axes(axes)
        fits = len(lut.axes) == 2 and len(idx.axes) == 1
        rows = fits and axes == idx.axes | lut.axes[1]
        if not (rows or (fits and axes == lut.axes[0] | idx.axes)):
            fix = (
                "The table needs two axes, and the indices one (see ng.flatten). The result has "
                "the table's axes, with that of the indices in place of the one looked up."
            )
            problem = f"A lookup cannot give ({axes}) from these."
            raise refuse(problem, [lut, idx], fix, IncompatibleAxesError)
        check_lengths("lookuptable", axes, idx)
        self.lut_axis, self.update, self.pad_idx = 0 if rows else 1, update, pad_idx
        super().__init__(args=(lut, idx), axes=axes, **kwargs)


def lookuptable(
    lut: Any,
    idx: Any,
    axes: Any,
    update: bool = True,
    pad_idx: int | None = None,
    docstring: str | None = None,
) -> TensorOp:
    """The entries `idx` of `lut`. Entry `pad_idx` has no derivative, nor any without `update`."""
    return LookupTableOp(lut, idx, axes, update, pad_idx, docstring=docstring)


def lookuptable_update(delta: Any, lut: Any, idx: Any, fprop_op: Any) -> TensorOp:
    """The derivative of the lookup `fprop_op` for its table, given that of its result."""
    words = ReshapeOp(idx, fprop_op.args[1].axes)
    rows = lookuptable(lut, words, fprop_op.axes, fprop_op.update, fprop_op.pad_idx)
    return DerivOp(rows, lut, cast_axes(delta, rows.axes))
