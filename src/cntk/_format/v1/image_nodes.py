"""Rules for convolution, pooling, cropping and batch normalisation."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from cntk import ops
from cntk._base.types import Shape
from cntk._format.v1.layouts import INTERLEAVED
from cntk._format.v1.site import Site, rule
from cntk._graph.windows import spread
from cntk.ops._build import call
from cntk.variables import Constant, Variable

_MAX, _AVERAGE = 1, 2
_LEAST_CUDNN_EPSILON = 1e-5


def _extended(given: Sequence[Any], covered: int, outer: Sequence[Any]) -> list[Any]:
    """Settings for every axis. Those that the kernel does not name take theirs from `outer`."""
    own = spread(given, max(covered, len(given)))
    return [*outer[: max(len(outer) - len(own), 0)], *own]


def _geometry(site: Site, outer: Shape) -> tuple[Shape, dict[str, Any]]:
    """The kernel's shape, and the attributes that place it."""
    covered, rank = len(site["kernel"]), len(outer)
    return tuple(_extended(site["kernel"], covered, outer)), {
        "strides": tuple(_extended(site["strides"], covered, outer)),
        "autoPadding": _extended(site["padded"][::-1], covered, [False] * rank),
        "lowerPad": tuple(_extended(site["lower"], covered, [0] * rank)),
        "upperPad": tuple(_extended(site["upper"], covered, [0] * rank)),
    }


def _interleaved(x: Any, function: Callable[[Any], Any]) -> Any:
    """Apply a function of (channels, width, height) to an image that has its channels last.

    Such an image says that it is (height, width, channels), and is treated as stored by columns.
    """
    height, width, channels = x.shape
    result = function(ops.transpose(ops.reshape(x, (width, height, channels)), (2, 0, 1)))
    channels, width, height = result.shape
    return ops.reshape(ops.transpose(result, (1, 2, 0)), (height, width, channels))


@rule("Convolution")
def _convolution(site: Site) -> Variable:
    weights, x = site.inputs
    interleaved = site["layout"] == INTERLEAVED
    if site.version < 5:
        site.node.fields |= {
            "kernel": (1, site["height"], site["width"]),
            "strides": (1, site["down"], site["across"]),
            "padded": [site["zero_padded"]],
            "maps": (site["filters"],),
        }
    if site["two_dimensional"]:
        channels = x.shape[-1 if interleaved else 0]
        site.node.fields |= {key: (channels, *site[key][-2:]) for key in ("kernel", "strides")}
        site.node.fields["padded"] = site["padded"][:2]
    kernel, settings = _geometry(site, x.shape)
    if site["two_dimensional"]:
        settings["autoPadding"][0] = False
    maps = math.prod(site["maps"]) or math.prod(weights.shape) // math.prod(kernel)
    settings |= {
        "sharing": [True] * len(kernel),
        "dilation": site["dilation"],
        "transpose": site["transposed"],
        "outputShape": site["output"],
        "maxTempMemSizeInSamples": site["memory"],
    }
    if not all(site["sharing"]) or (interleaved and site["transposed"]):
        shared = Constant(0, (maps, *kernel), x.dtype)
        shape = call("Convolution", shared, x, **settings).shape
        return site.refused(shape, "a Convolution that is unshared, or interleaved and transposed")
    if interleaved:
        return _interleaved_convolution(site, maps, kernel, settings)
    return site.primitive("Convolution", site.shaped(weights, (maps, *kernel)), x, **settings)


def _interleaved_convolution(
    site: Site, maps: int, kernel: Shape, settings: dict[str, Any]
) -> Variable:
    (channels, height, width), (_, down, across) = kernel, settings["strides"]
    # The padding is half a kernel in front, wherever the last window may end.
    padded = settings["autoPadding"][-1]
    lower = (0, width // 2, height // 2) if padded else (0, 0, 0)
    upper = (0, (width - 1) // 2, (height - 1) // 2) if padded else (0, 0, 0)
    settings |= {"strides": (channels, across, down), "autoPadding": [False] * 3}
    settings |= {"lowerPad": lower, "upperPad": upper, "outputShape": (0,)}

    def body(weights: Any, x: Any) -> Any:
        filters = ops.transpose(ops.reshape(weights, (channels, width, height, maps)), (3, 0, 1, 2))
        return _interleaved(x, lambda image: call("Convolution", filters, image, **settings))

    return site.block(body)


@rule("Pooling")
def _pooling(site: Site) -> Variable:
    window, settings = _geometry(site, (1,) * len(site.inputs[0].shape))
    return site.primitive(
        "Pooling",
        poolingType={_MAX: ops.MAX_POOLING, _AVERAGE: ops.AVG_POOLING}[site["pooling"]],
        poolingWindowShape=window,
        ceilOutDim=site["ceil"],
        includePad=site["count_padding"],
        **settings,
    )


@rule("MaxUnpooling")
def _unpooling(site: Site) -> Variable:
    window, settings = _geometry(site, (1,) * len(site.inputs[0].shape))
    return site.primitive(
        "Unpooling", poolingType=ops.MAX_UNPOOLING, unpoolingWindowShape=window, **settings
    )


@rule("MaxPooling", "AveragePooling")
def _two_dimensional_pooling(site: Site) -> Variable:
    kind = ops.MAX_POOLING if site.node.kind == "MaxPooling" else ops.AVG_POOLING
    window, strides = (site["height"], site["width"]), (site["down"], site["across"])
    if site["layout"] != INTERLEAVED:
        return ops.pooling(site.inputs[0], kind, window, strides, name=site.name).output

    def body(x: Any) -> Any:
        proper = _interleaved(x, lambda y: ops.pooling(y, kind, window[::-1], strides[::-1]))
        if site.version < 5:
            return proper
        # Later releases took the channels for the width and the height for the channels, and
        # kept the front of the result. Models that they trained depend on it.
        mixed = ops.reshape(x, x.shape[::-1])
        pooled = ops.pooling(mixed, kind, (site["width"], 1), (site["across"], 1))
        return ops.reshape(ops.reshape(pooled, -1)[..., : math.prod(proper.shape)], proper.shape)

    return site.block(body)


@rule("ROIPooling")
def _roi_pooling(site: Site) -> Variable:
    image, boxes = site.inputs
    return site.primitive(
        "ROIPooling",
        image,
        site.shaped(boxes, (math.prod(boxes.shape) // 4, 4)),
        roiOutputShape=site["grid"],
        spatialScale=site["scale"],
    )


@rule("Crop")
def _crop(site: Site) -> Variable:
    if max(site["x"], site["y"]) > 2**32:  # not yet worked out
        return site.primitive("Crop")
    offset = [math.floor(site[key] + 0.5) for key in "xy"]
    return site.primitive("Crop", *site.inputs[:2], offset=offset)


@rule("BatchNormalization")
def _batch_normalization(site: Site) -> Variable:
    x, scale, bias, mean, variance, *count = site.inputs
    fields, dtype = site.node.fields, site.node.dtype.type
    epsilon, seen = fields.get("epsilon", 0.0), fields.get("count", 0)
    if site.version < 13:
        # These keep the inverse standard deviation, and count minibatches. CNTK converts so.
        inverse = variance._stored().value.astype(float)
        old, seen = variance, seen * 16
        with np.errstate(all="ignore"):
            variance = Constant(1 / inverse**2 + epsilon, dtype=dtype, name=old.name)
    cudnn = not fields.get("own_engine", True)
    if cudnn and site.name == site.node.name:
        # CNTK clears this flag on a CPU, so cuDNN did run the node, and raised its epsilon.
        # In a model from Python, whose nodes have two names, the flag may be a mere default.
        epsilon = max(epsilon, _LEAST_CUDNN_EPSILON)
    if not count:
        count = [Constant(seen, (1,), dtype, name=f"{site.name}.run_sample_count")]
    return site.primitive(
        "BatchNormalization",
        *(x, scale, bias, mean, variance, *count),
        spatial=site["spatial"],
        normalizationTimeConstant=fields.get("time_constant", 0.0),
        blendTimeConstant=site["blend"],
        epsilon=epsilon,
        useCuDNNEngine=cudnn,
    )
