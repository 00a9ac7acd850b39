"""Convolution, pooling, cropping and normalisation. Images have their channels first.

Strides and padding flags are aligned to the last axis, and a short list repeats its first entry.
Padding keeps `ceil(size / stride)` windows, centred on the input.
"""

import math
import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np

from cntk._base.types import InferredDimension, as_shape
from cntk._graph.windows import spread
from cntk.ops._build import block, call, get_data_type, shaped_block, variables
from cntk.ops._elementwise import exp, log, sqrt, square, stop_gradient
from cntk.ops._function import Function
from cntk.ops._reduce import reduce_mean
from cntk.ops._shape import reshape, swapaxes, to_sequence
from cntk.ops.sequence import unpack
from cntk.variables import Constant, Stored, Variable

MAX_POOLING = PoolingType_Max = MAX_UNPOOLING = 0
AVG_POOLING = PoolingType_Average = 1


def _flags(flags: Any) -> list[bool]:
    return [bool(flag) for flag in np.ravel(flags)]


def _window_settings(strides: Any, auto_padding: Any) -> dict[str, Any]:
    return {
        "strides": as_shape(strides),
        "autoPadding": _flags(auto_padding),
        "lowerPad": (0,),
        "upperPad": (0,),
    }


def _convolve(
    kernel: Any, operand: Any, reduction_rank: int, name: str, **settings: Any
) -> Function:
    if not all(settings["sharing"]):
        raise NotImplementedError("Kernels are always shared. Write a local layer with times().")
    if reduction_rank not in (0, 1):
        raise ValueError(
            f"reduction_rank is {reduction_rank}. It is 1 with channels and 0 without."
        )
    if reduction_rank == 0:
        return shaped_block(
            "Convolution",
            lambda k, x: _without_channels(k, x, settings),
            kernel,
            operand,
            name=name,
        )
    kernel, operand = variables([kernel, operand])
    if not settings["transpose"] and kernel.shape[1:2] == (InferredDimension,):
        # Settings that do not reach the channels then leave them whole.
        rank = len(kernel.shape) - 2
        if len(settings["strides"]) <= rank:
            settings["strides"] = (InferredDimension, *spread(settings["strides"], rank))
        if len(settings["autoPadding"]) <= rank:
            settings["autoPadding"] = [False, *spread(settings["autoPadding"], rank)]
    if not settings["sequential"]:
        return call("Convolution", kernel, operand, name=name, **settings)
    # Time becomes the first spatial axis.
    frames = swapaxes(unpack(operand, 0, no_mask_output=True))
    static: dict[str, Any] = settings | {"sequential": False}
    result = call("Convolution", kernel, frames, **static)
    lengths = stop_gradient(call("ConvolutionSequenceShape", kernel, operand, **settings))
    return to_sequence(swapaxes(result), lengths, "ConvOverSequenceAxisPrefix", name)


def _without_channels(kernel: Any, operand: Any, settings: dict[str, Any]) -> Function:
    filters = len(kernel.shape) - len(operand.shape) - settings["sequential"]
    place = 0 if settings["transpose"] else max(filters, 0)
    return _convolve(reshape(kernel, 1, place, place), reshape(operand, 1, 0, 0), 1, "", **settings)


def convolution(
    convolution_map: Any,
    operand: Any,
    strides: Any = (1,),
    sharing: Sequence[bool] = [True],
    auto_padding: Sequence[bool] = [True],
    sequential: bool = False,
    dilation: Any = (1,),
    reduction_rank: int = 1,
    groups: int = 1,
    max_temp_mem_size_in_samples: int = 0,
    name: str = "",
) -> Function:
    """Slide kernels (filters, channels, ...) over the operand, without flipping them.

    `auto_padding` covers the channel axis too, so an image with several channels needs
    `[False, True, True]`. If `sequential`, the first spatial axis of the kernel runs over time.

    >>> C.convolution([[[1, 10]]], C.constant([[1, 2, 3]]), auto_padding=[False]).eval().tolist()
    [[21.0, 32.0]]
    """
    if groups < 1:
        raise ValueError(f"groups is {groups}. Pass 1 or more.")
    return _convolve(
        *(convolution_map, operand, reduction_rank, name),
        **_window_settings(strides, auto_padding),
        sharing=_flags(sharing),
        sequential=bool(sequential),
        dilation=as_shape(dilation),
        transpose=False,
        outputShape=(0,),
        groups=int(groups),
        maxTempMemSizeInSamples=int(max_temp_mem_size_in_samples),
    )


def convolution_transpose(
    convolution_map: Any,
    operand: Any,
    strides: Any = (1,),
    sharing: Sequence[bool] = [True],
    auto_padding: Sequence[bool] = [True],
    output_shape: Any = None,
    dilation: Any = (1,),
    reduction_rank: int = 1,
    max_temp_mem_size_in_samples: int = 0,
    name: str = "",
) -> Function:
    """The gradient of a convolution of `output_shape`. The kernel is (channels, filters, ...)."""
    return _convolve(
        *(convolution_map, operand, reduction_rank, name),
        **_window_settings(strides, auto_padding),
        sharing=_flags(sharing),
        sequential=False,
        dilation=as_shape(dilation),
        transpose=True,
        outputShape=(0,) if output_shape is None else as_shape(output_shape),
        groups=1,
        maxTempMemSizeInSamples=int(max_temp_mem_size_in_samples),
    )


def _pooling_type(kind: int, allowed: tuple[int, ...]) -> int:
    if kind not in allowed:
        names = " or ".join(("MAX_POOLING", "AVG_POOLING")[i] for i in allowed)
        raise ValueError(f"The pooling type {kind!r} is not available here. Use {names}.")
    return int(kind)


def pooling(
    operand: Any,
    pooling_type: int,
    pooling_window_shape: Any,
    strides: Any = (1,),
    auto_padding: Sequence[bool] = [False],
    ceil_out_dim: bool = False,
    include_pad: bool = False,
    name: str = "",
) -> Function:
    """The maximum or mean of windows over the last axes.

    `ceil_out_dim` keeps a last window that sticks out. Padding counts in a mean if `include_pad`.
    """
    return call(
        "Pooling",
        operand,
        name=name,
        **_window_settings(strides, auto_padding),
        poolingType=_pooling_type(pooling_type, (MAX_POOLING, AVG_POOLING)),
        poolingWindowShape=as_shape(pooling_window_shape),
        ceilOutDim=bool(ceil_out_dim),
        includePad=bool(include_pad),
    )


def unpooling(
    operand: Any,
    pooling_input: Any,
    unpooling_type: int,
    unpooling_window_shape: Any,
    strides: Any = (1,),
    auto_padding: Sequence[bool] = [False],
    name: str = "",
) -> Function:
    """Put each value where its window of `pooling_input` has its maximum, and zero elsewhere."""
    return call(
        *("Unpooling", operand, pooling_input),
        name=name,
        **_window_settings(strides, auto_padding),
        poolingType=_pooling_type(unpooling_type, (MAX_UNPOOLING,)),
        unpoolingWindowShape=as_shape(unpooling_window_shape),
    )


def roipooling(
    operand: Any,
    rois: Any,
    pooling_type: int,
    roi_output_shape: Any,
    spatial_scale: float,
    name: str = "",
) -> Function:
    """Max-pool boxes `(x1, y1, x2, y2)`, scaled by `spatial_scale`, to a grid of fixed size."""
    return call(
        *("ROIPooling", operand, rois),
        name=name,
        poolingType=_pooling_type(pooling_type, (MAX_POOLING,)),
        roiOutputShape=as_shape(roi_output_shape),
        spatialScale=float(spatial_scale),
    )


def crop_manual(
    node_input: Any, node_referent: Any, offset_x: int, offset_y: int, name: str = ""
) -> Function:
    """Cut a piece as high and wide as the referent, at the given offsets."""
    return call("Crop", node_input, node_referent, name=name, offset=[int(offset_x), int(offset_y)])


def crop_automatic(node_input: Any, node_referent: Any, name: str = "") -> Function:
    """Cut the piece that covers the same pixels of a common ancestor as the referent does."""
    return call("Crop", node_input, node_referent, name=name)


def crop_automatic_with_ancestors(
    node_input: Any, node_referent: Any, ancestor_input: Any, ancestor_referent: Any, name: str = ""
) -> Function:
    """Like `crop_automatic`, with two ancestors whose pixels are taken to correspond."""
    return call("Crop", node_input, node_referent, ancestor_input, ancestor_referent, name=name)


def _varies(x: Any) -> bool:
    if isinstance(x, Stored):
        x = x.value if min(x.shape, default=0) >= 0 else 0
    return not isinstance(x, Variable | Function) and bool(np.ptp(x))


def batch_normalization(
    operand: Any,
    scale: Any,
    bias: Any,
    running_mean: Any,
    running_inv_std: Any,
    spatial: bool,
    normalization_time_constant: float = 5000,
    blend_time_constant: float = 0,
    epsilon: float = 1e-05,
    use_cudnn_engine: bool = False,
    disable_regularization: bool = False,
    name: str = "",
    running_count: Any = None,
) -> Function:
    """Standardise each element, or each channel if `spatial`, then scale and shift.

    Training uses the minibatch's statistics and moves the running ones, which forget over
    `normalization_time_constant` samples (-1 never forgets). Inference uses the running ones.
    Despite its name, `running_inv_std` holds the variance. `disable_regularization` spares the
    scale and bias from L1 and L2 penalties.

    With a `blend_time_constant` of T, training mixes in the running statistics as if they were T
    further samples. While `running_count` is 0, a minibatch replaces them instead.
    """
    if not blend_time_constant >= 0:
        raise ValueError(f"blend_time_constant is {blend_time_constant}. Pass 0 or more samples.")
    if running_count is None:
        message = "Pass running_count, the number of samples behind the running statistics."
        warnings.warn(message, DeprecationWarning, stacklevel=2)
        # Statistics that are frozen, or that differ between features, have been estimated before.
        known = math.isinf(normalization_time_constant) or any(
            map(_varies, (running_mean, running_inv_std))
        )
        dtype = get_data_type(running_mean)
        running_count = Constant(int(known), dtype=np.promote_types(dtype, np.float32))
    return call(
        *("BatchNormalization", operand, scale, bias, running_mean, running_inv_std, running_count),
        name=name,
        spatial=bool(spatial),
        normalizationTimeConstant=float(normalization_time_constant),
        blendTimeConstant=float(blend_time_constant),
        epsilon=float(epsilon),
        useCuDNNEngine=bool(use_cudnn_engine),
        disableRegularization=bool(disable_regularization),
    )


def local_response_normalization(
    operand: Any, depth_radius: int, bias: float, alpha: float, beta: float, name: str = ""
) -> Function:
    """Divide by `(bias + alpha * m) ** beta`, with `m` the mean square of nearby channels."""
    width = 2 * depth_radius + 1

    def damped(x: Any) -> Function:
        box = Constant(alpha / width, (1, width, 1, 1), x.dtype or np.float32)
        energy = convolution(box, reshape(square(x), (1, InferredDimension), 0, 1))
        return x / exp(beta * log(bias + reshape(energy, InferredDimension, 0, 2)))

    settings = {"bias": float(bias), "alpha": float(alpha), "beta": float(beta)}
    return block(
        "LocalResponseNormalization",
        damped,
        operand,
        name=name,
        depthRadius=int(depth_radius),
        **settings,
    )


def mean_variance_normalization(
    operand: Any,
    epsilon: float = 1e-05,
    use_stats_across_channels: bool = False,
    do_variance_scaling: bool = True,
    name: str = "",
) -> Function:
    """Centre each channel of a sample, or the whole sample, and divide by spread + `epsilon`."""
    if epsilon < 0:
        raise ValueError(f"epsilon is {epsilon}. Pass zero or more.")

    def standardised(x: Any) -> Function:
        rank = len(x.shape)
        axes = list(range(0 if use_stats_across_channels else 1, rank)) if rank > 1 else [-1]
        centred = x - reduce_mean(x, axes)
        if not do_variance_scaling:
            return centred
        return centred / (sqrt(reduce_mean(square(centred), axes)) + epsilon)

    return shaped_block(
        *("MeanVarianceNormalization", standardised, operand),
        name=name,
        epsilon=float(epsilon),
        useStatsAcrossChannels=bool(use_stats_across_channels),
        doVarianceScaling=bool(do_variance_scaling),
    )


def per_dim_mean_variance_normalize(
    operand: Any, mean: Any, inv_stddev: Any, name: str = ""
) -> Function:
    """`(operand - mean) * inv_stddev`."""
    return block(
        "PerDimMeanVarianceNormalize",
        lambda x, m, s: (x - m) * s,
        operand,
        mean,
        inv_stddev,
        name=name,
    )


def image_scaler(x: Any, scalar: float, biases: Sequence[float], name: str = "") -> Function:
    """Multiply an image by `scalar`, and add one bias to each channel."""
    shifts = np.reshape(biases, (-1, 1, 1)).tolist()
    return block("ImageScaler", lambda a: a * scalar + shifts, x, name=name)
