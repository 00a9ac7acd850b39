"""Convolution layers. Images have their channels first."""

from collections.abc import Callable
from typing import Any

import numpy as np

from cntk import ops
from cntk._base.types import Shape, as_shape
from cntk.default_options import default_override_or
from cntk.initializer import glorot_uniform
from cntk.layers._shared import INFERRED, activated, identity, options, per_axis, ranked
from cntk.ops import sequence
from cntk.ops.functions import BlockFunction, Function
from cntk.variables import Parameter, Variable


def _kernel(shape: Shape, given_shape: Shape, init: Any, filter_rank: int) -> Parameter:
    """`given_shape` is `shape` without the axes of size 1 that the user does not know about."""
    if isinstance(init, np.ndarray):
        fits = init.ndim == len(given_shape) and all(
            n in (-1, m) for n, m in zip(given_shape, init.shape)
        )
        if not fits:
            raise ValueError(f"The kernel has the shape {given_shape}, but init has {init.shape}.")
        return Parameter(init=init.reshape(shape), name="W")
    return Parameter(shape, ranked(init, filter_rank=filter_rank, output_rank=-1), name="W")


def _channels(reduction_rank: int) -> Shape:
    if reduction_rank not in (0, 1):
        raise NotImplementedError("reduction_rank is 1 for inputs with channels, and 0 without.")
    return INFERRED * reduction_rank


def _chosen(layer: Callable[..., Any], *values: Any) -> list[Any]:
    return options(layer, **dict(zip(("activation", "init", "pad", "bias", "init_bias"), values)))


def _check_form(sharing: Any, transpose_weight: bool = False) -> None:
    if transpose_weight or not np.all(sharing):
        raise NotImplementedError("Only transpose_weight=False and sharing=True are supported.")


def _convolution(
    over_time: str,
    filter_shape: Any,
    num_filters: Any,
    chosen: list[Any],
    strides: Any,
    reduction_rank: int,
    dilation: Any,
    groups: int,
    op_name: str,
    name: str,
) -> Function:
    """`over_time` is "", "window" (delayed copies side by side) or "unpacked"."""
    activation, init, pad, bias, init_bias = chosen
    window, filters = as_shape(filter_shape), as_shape(num_filters or ())
    rank, maps = len(window), filters or (1,)
    pads, steps, gaps = (
        per_axis(x, rank, what)
        for x, what in ((pad, "pad"), (strides, "strides"), (dilation, "dilation"))
    )
    if groups < 1 or maps[0] % groups:
        raise ValueError(f"{maps[0]} filters cannot be split into {groups} groups.")
    channels = _channels(reduction_rank)
    kernel = _kernel(maps + (channels or (1,)) + window, filters + channels + window, init, rank)
    spatial, static = rank - (over_time == "unpacked"), rank - bool(over_time)
    shift = Parameter(maps + (1,) * spatial, init_bias, name="b") if bias else None

    def convolve(x: Any, first: int = 0, sequential: bool = False) -> Function:
        return ops.convolution(
            *(kernel, x),
            strides=INFERRED + (1,) * first + steps[first:],
            auto_padding=(False,) * (1 + first) + pads[first:],
            dilation=(1,) * (1 + first) + gaps[first:],
            sequential=sequential,
            groups=groups,
        )

    @BlockFunction(op_name, name)
    def layer(x: Variable) -> Function:
        y: Any = x if reduction_rank else _with_axis(x, static)
        if over_time == "window":
            y = _windowed(convolve, y, static, window[0], gaps[0], steps[0], pads[0])
        else:
            y = convolve(y, sequential=bool(over_time))
        y = y + shift if shift else y
        if over_time == "window":
            y = _without_axis(y, static)
        return activated(activation, y if filters else _without_axis(y, static))

    return layer


def _with_axis(x: Any, later: int) -> Function:
    """Insert an axis of size 1 before the last `later` axes."""
    return ops.reshape(x, 1, -later, -later) if later else ops.expand_dims(x, -1)


def _without_axis(x: Any, later: int) -> Function:
    return ops.reshape(x, (), -later - 1, -later or None)


def _windowed(
    convolve: Callable[..., Function],
    x: Any,
    static: int,
    size: int,
    gap: int,
    stride: int,
    pad: bool,
) -> Function:
    if stride != 1:
        raise NotImplementedError("For a stride along the sequence, use SequentialConvolution.")
    span = (size - 1) * gap
    before, column = span // 2, _with_axis(x, static)
    copies = [sequence.delay(column, time_step=before - place * gap) for place in range(size)]
    result = convolve(ops.splice(*copies, axis=-static - 1), first=1)
    return result if pad else sequence.slice(result, before, before - span)


def _transposed(
    filter_shape: Any,
    num_filters: Any,
    chosen: list[Any],
    strides: Any,
    output_shape: Any,
    reduction_rank: int,
    dilation: Any,
    name: str,
) -> Function:
    activation, init, pad, bias, init_bias = chosen
    window, filters = as_shape(filter_shape), as_shape(num_filters)
    rank, channels = len(window), _channels(reduction_rank)
    pads, steps, gaps = (
        per_axis(x, rank, what)
        for x, what in ((pad, "pad"), (strides, "strides"), (dilation, "dilation"))
    )
    kernel = _kernel((channels or (1,)) + filters + window, channels + filters + window, init, rank)
    shift = Parameter(filters + (1,) * rank, init_bias, name="b") if bias else None

    @BlockFunction("ConvolutionTranspose", name)
    def layer(x: Variable) -> Function:
        y = ops.convolution_transpose(
            *(kernel, x if reduction_rank else _with_axis(x, rank)),
            strides=filters + steps,
            auto_padding=(False, *pads),
            output_shape=None if output_shape is None else filters + as_shape(output_shape),
            dilation=(1, *gaps),
        )
        return activated(activation, y + shift if shift else y)

    return layer


def _of_rank(filter_shape: Any, rank: int) -> Shape:
    if len(as_shape(filter_shape)) > rank:
        raise ValueError(f"filter_shape is {filter_shape}, but this layer has {rank} spatial axes.")
    return per_axis(filter_shape, rank, "filter_shape")


def Convolution(
    filter_shape: Any,
    num_filters: Any = None,
    sequential: bool = False,
    activation: Any = default_override_or(identity),
    init: Any = default_override_or(glorot_uniform()),
    pad: Any = default_override_or(False),
    strides: Any = 1,
    sharing: Any = True,
    bias: Any = default_override_or(True),
    init_bias: Any = default_override_or(0),
    reduction_rank: int = 1,
    transpose_weight: bool = False,
    dilation: Any = 1,
    groups: int = 1,
    max_temp_mem_size_in_samples: int = 0,
    op_name: str = "Convolution",
    name: str = "",
) -> Function:
    """A convolution with the kernel `W` and the bias `b`, over as many axes as the filter has.

    With `reduction_rank=0` the input has no channel axis, and without `num_filters` the result
    has none. If `sequential`, the filter's first axis runs along the sequence.

    >>> C.layers.Convolution((3, 3), 8, strides=2, pad=True)(C.input_variable((3, 32, 32))).shape
    (8, 16, 16)
    """
    _check_form(sharing, transpose_weight)
    chosen = _chosen(Convolution, activation, init, pad, bias, init_bias)
    form = reduction_rank, dilation, groups, op_name, name
    return _convolution(
        "window" if sequential else "", filter_shape, num_filters, chosen, strides, *form
    )


def SequentialConvolution(
    filter_shape: Any,
    num_filters: Any = None,
    activation: Any = default_override_or(identity),
    init: Any = default_override_or(glorot_uniform()),
    pad: Any = default_override_or(False),
    strides: Any = 1,
    sharing: Any = True,
    bias: Any = default_override_or(True),
    init_bias: Any = default_override_or(0),
    reduction_rank: int = 1,
    transpose_weight: bool = False,
    dilation: Any = 1,
    groups: int = 1,
    max_temp_mem_size_in_samples: int = 0,
    op_name: str = "Convolution",
    name: str = "",
) -> Function:
    """A convolution whose first filter axis runs along the sequence, and may have a stride.

    The result lies on a new sequence axis.
    """
    _check_form(sharing, transpose_weight)
    chosen = _chosen(SequentialConvolution, activation, init, pad, bias, init_bias)
    form = reduction_rank, dilation, groups, op_name, name
    return _convolution("unpacked", filter_shape, num_filters, chosen, strides, *form)


def ConvolutionTranspose(
    filter_shape: Any,
    num_filters: Any,
    activation: Any = default_override_or(identity),
    init: Any = default_override_or(glorot_uniform()),
    pad: Any = default_override_or(False),
    strides: Any = 1,
    sharing: Any = True,
    bias: Any = default_override_or(True),
    init_bias: Any = default_override_or(0),
    output_shape: Any = None,
    reduction_rank: int = 1,
    dilation: Any = 1,
    max_temp_mem_size_in_samples: int = 0,
    name: str = "",
) -> Function:
    """A transposed convolution, which enlarges by `strides`. `output_shape` omits the channels."""
    _check_form(sharing)
    chosen = _chosen(ConvolutionTranspose, activation, init, pad, bias, init_bias)
    form = output_shape, reduction_rank, dilation, name
    return _transposed(filter_shape, num_filters, chosen, strides, *form)


def Convolution1D(
    filter_shape: Any,
    num_filters: Any = None,
    activation: Any = default_override_or(identity),
    init: Any = default_override_or(glorot_uniform()),
    pad: Any = default_override_or(False),
    strides: Any = 1,
    bias: Any = default_override_or(True),
    init_bias: Any = default_override_or(0),
    reduction_rank: int = 1,
    dilation: Any = 1,
    name: str = "",
) -> Function:
    """`Convolution` over one spatial axis."""
    chosen = _chosen(Convolution1D, activation, init, pad, bias, init_bias)
    form = reduction_rank, dilation, 1, "Convolution", name
    return _convolution("", _of_rank(filter_shape, 1), num_filters, chosen, strides, *form)


def Convolution2D(
    filter_shape: Any,
    num_filters: Any = None,
    activation: Any = default_override_or(identity),
    init: Any = default_override_or(glorot_uniform()),
    pad: Any = default_override_or(False),
    strides: Any = 1,
    bias: Any = default_override_or(True),
    init_bias: Any = default_override_or(0),
    reduction_rank: int = 1,
    dilation: Any = 1,
    groups: int = 1,
    name: str = "",
) -> Function:
    """`Convolution` over two spatial axes."""
    chosen = _chosen(Convolution2D, activation, init, pad, bias, init_bias)
    form = reduction_rank, dilation, groups, "Convolution", name
    return _convolution("", _of_rank(filter_shape, 2), num_filters, chosen, strides, *form)


def Convolution3D(
    filter_shape: Any,
    num_filters: Any = None,
    activation: Any = default_override_or(identity),
    init: Any = default_override_or(glorot_uniform()),
    pad: Any = default_override_or(False),
    strides: Any = 1,
    bias: Any = default_override_or(True),
    init_bias: Any = default_override_or(0),
    reduction_rank: int = 1,
    dilation: Any = 1,
    groups: int = 1,
    name: str = "",
) -> Function:
    """`Convolution` over three spatial axes."""
    chosen = _chosen(Convolution3D, activation, init, pad, bias, init_bias)
    form = reduction_rank, dilation, groups, "Convolution", name
    return _convolution("", _of_rank(filter_shape, 3), num_filters, chosen, strides, *form)


def ConvolutionTranspose1D(
    filter_shape: Any,
    num_filters: Any,
    activation: Any = default_override_or(identity),
    init: Any = default_override_or(glorot_uniform()),
    pad: Any = default_override_or(False),
    strides: Any = 1,
    bias: Any = default_override_or(True),
    init_bias: Any = default_override_or(0),
    output_shape: Any = None,
    reduction_rank: int = 1,
    dilation: Any = 1,
    name: str = "",
) -> Function:
    """`ConvolutionTranspose` over one spatial axis."""
    chosen = _chosen(ConvolutionTranspose1D, activation, init, pad, bias, init_bias)
    form = output_shape, reduction_rank, dilation, name
    return _transposed(_of_rank(filter_shape, 1), num_filters, chosen, strides, *form)


def ConvolutionTranspose2D(
    filter_shape: Any,
    num_filters: Any,
    activation: Any = default_override_or(identity),
    init: Any = default_override_or(glorot_uniform()),
    pad: Any = default_override_or(False),
    strides: Any = 1,
    bias: Any = default_override_or(True),
    init_bias: Any = default_override_or(0),
    output_shape: Any = None,
    reduction_rank: int = 1,
    dilation: Any = 1,
    name: str = "",
) -> Function:
    """`ConvolutionTranspose` over two spatial axes."""
    chosen = _chosen(ConvolutionTranspose2D, activation, init, pad, bias, init_bias)
    form = output_shape, reduction_rank, dilation, name
    return _transposed(_of_rank(filter_shape, 2), num_filters, chosen, strides, *form)


def ConvolutionTranspose3D(
    filter_shape: Any,
    num_filters: Any,
    activation: Any = default_override_or(identity),
    init: Any = default_override_or(glorot_uniform()),
    pad: Any = default_override_or(False),
    strides: Any = 1,
    bias: Any = default_override_or(True),
    init_bias: Any = default_override_or(0),
    output_shape: Any = None,
    reduction_rank: int = 1,
    dilation: Any = 1,
    name: str = "",
) -> Function:
    """`ConvolutionTranspose` over three spatial axes."""
    chosen = _chosen(ConvolutionTranspose3D, activation, init, pad, bias, init_bias)
    form = output_shape, reduction_rank, dilation, name
    return _transposed(_of_rank(filter_shape, 3), num_filters, chosen, strides, *form)
