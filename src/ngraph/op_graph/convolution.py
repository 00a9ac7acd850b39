"""Convolution (as correlation) of images (C, D, H, W, N) with filters (C, T, R, S, K)."""

from typing import Any

from ngraph._errors import refuse
from ngraph.op_graph._base import TensorOp
from ngraph.op_graph._deriv import DerivOp
from ngraph.op_graph._views import cast_axes
from ngraph.op_graph.axes import Axes, IncompatibleAxesError


def check_images(what: str, axes: Axes, *operands: Any) -> None:
    if any(len(each) != 5 for each in (axes, *(x.axes for x in operands))):
        fix = "Operands and result need five axes each. ng.expand_dims adds one of length 1."
        problem = f"{what} cannot give ({axes}) from these."
        raise refuse(problem, operands, fix, IncompatibleAxesError)


def settings(what: str, params: dict[str, Any], keys: list[str]) -> tuple[int, ...]:
    if missing := [key for key in keys if key not in params]:
        raise refuse(f"The parameters of {what} lack {', '.join(missing)}.", fix="Add them.")
    return tuple(int(params[key]) for key in keys)


class _Filtering(TensorOp):
    is_bilinear = True
    # Which axis of the filters faces the input's channels, and which the result's.
    _channels: tuple[int, int]

    def __init__(self, conv_params: dict[str, Any], inputs: Any, filters: Any, **kwargs: Any):
        super().__init__(args=(inputs, filters), **kwargs)
        check_images("A convolution", self.axes, inputs, filters)
        taken, given = (filters.axes[at] for at in self._channels)
        found = inputs.axes[0].length, self.axes[0].length, self.axes[4].length
        wanted = taken.length, given.length, inputs.axes[4].length
        named = isinstance(self, DeconvolutionOp) or taken == inputs.axes[0]
        if not named or any(None not in pair and pair[0] != pair[1] for pair in zip(found, wanted)):
            fix = (
                f"The input's first axis must be the filters' ({taken}). The result starts with "
                f"an axis as long as ({given}), and ends with the batch."
            )
            problem = f"A convolution cannot give ({self.axes}) from these."
            raise refuse(problem, [inputs, filters], fix, IncompatibleAxesError)
        self.conv_params = conv_params
        self.channel_axes, self.spatial_axes = inputs.axes[0], inputs.axes[1:4]
        self.padding, self.strides, self.dilation = (
            settings("a convolution", conv_params, [f"{kind}_{axis}" for axis in "dhw"])
            for kind in ("pad", "str", "dil")
        )


class ConvolutionOp(_Filtering):
    _channels = 0, 4


class DeconvolutionOp(_Filtering):
    _channels = 4, 0


def convolution(
    conv_params: dict[str, Any], inputs: Any, filters: Any, axes: Any, docstring: str | None = None
) -> TensorOp:
    """`conv_params` holds pad_, str_ and dil_ for each of d, h and w. `axes` are the result's."""
    return ConvolutionOp(conv_params, inputs, filters, axes=axes, docstring=docstring)


def deconvolution(
    conv_params: dict[str, Any], inputs: Any, filters: Any, axes: Any, docstring: str | None = None
) -> TensorOp:
    """The transpose of `convolution` with these filters and parameters."""
    return DeconvolutionOp(conv_params, inputs, filters, axes=axes, docstring=docstring)


class bprop_conv(DerivOp):
    """The derivative of the convolution `fprop` for its input, given that of its result."""

    def __init__(self, delta: Any, inputs: Any, filters: Any, fprop: Any, **kwargs: Any) -> None:
        fprop = type(fprop)(fprop.conv_params, inputs, filters, axes=fprop.axes)
        super().__init__(fprop, inputs, cast_axes(delta, fprop.axes), **kwargs)


class update_conv(DerivOp):
    """The derivative of the convolution `fprop` for its filters, given that of its result."""

    def __init__(
        self, delta: Any, inputs: Any, filters: Any, fprop: Any, dbias: Any = None, **kwargs: Any
    ) -> None:
        if dbias is not None:
            raise refuse("update_conv has no bias.", fix="Use ng.deriv for the bias.")
        fprop = type(fprop)(fprop.conv_params, inputs, filters, axes=fprop.axes)
        super().__init__(fprop, filters, cast_axes(delta, fprop.axes), **kwargs)
