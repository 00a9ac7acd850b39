"""Pooling of images (C, D, H, W, N)."""

from typing import Any

from ngraph._errors import refuse
from ngraph.op_graph._base import TensorOp
from ngraph.op_graph._deriv import DerivOp
from ngraph.op_graph._views import cast_axes
from ngraph.op_graph.convolution import check_images, settings


class PoolingOp(TensorOp):
    def __init__(self, pool_params: dict[str, Any], inputs: Any, **kwargs: Any) -> None:
        super().__init__(args=(inputs,), **kwargs)
        check_images("Pooling", self.axes, inputs)
        if pool_params.get("op") not in ("max", "avg"):
            raise refuse(f"There is no pooling {pool_params.get('op')!r}.", fix="Use max or avg.")
        self.pool_params = pool_params
        self.channel_axes, self.spatial_axes = inputs.axes[0], inputs.axes[1:4]
        self.window = settings("pooling", pool_params, list("JTRS"))
        self.padding, self.strides = (
            settings("pooling", pool_params, [f"{kind}_{axis}" for axis in "cdhw"])
            for kind in ("pad", "str")
        )


def pooling(
    poolparams: dict[str, Any], inputs: Any, axes: Any, docstring: str | None = None
) -> TensorOp:
    """`poolparams` holds op, the window J, T, R, S, and pad_ and str_ for each of c, d, h and w.

    Padding takes no part in a maximum or a mean.
    """
    return PoolingOp(poolparams, inputs, axes=axes, docstring=docstring)


class BpropPoolOp(DerivOp):
    """The derivative of the pooling `fprop` for its input, given that of its result."""

    def __init__(self, delta: Any, inputs: Any, fprop: Any, **kwargs: Any) -> None:
        fprop = pooling(fprop.pool_params, inputs, fprop.axes)
        super().__init__(fprop, inputs, cast_axes(delta, fprop.axes), **kwargs)
