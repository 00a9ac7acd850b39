"""Convolution (as correlation) over any number of spatial axes."""

from collections.abc import Callable

import jax.numpy as jnp
from jax import Array

from regrad.graph import Example, op, require
from regrad.ops.correlation import Geometry, Padding, Sizes, correlate, spread

_OPTIONS = {"strides": (2, 1), "padding": ((1, 0), (1, 1)), "dilation": (1, 2)}


class Centred(tuple[int, int]):
    """Padding from `same_padding`. The class tells an export how it changes with the size."""


class Trailing(tuple[int, int]):
    """The same, where an odd cell goes to the end."""


def same_padding(length: int, span: int, stride: int, *, centred: bool = False) -> tuple[int, int]:
    """The padding that gives `ceil(length / stride)` windows.

    It is TensorFlow's, unless `centred` puts the middle of the windows on the middle of the axis.
    """
    spare = (length - 1) % stride
    total = span - 1 - spare
    if centred:
        low = (span - 1) // 2 - spare // 2
        return Centred((low, total - low))
    total = max(total, 0)
    return Trailing((total // 2, total - total // 2))


def _in_either_layout(
    function: Callable[[Array], Array], x: Array, channels: int, channels_last: bool
) -> Array:
    images = x if channels_last else jnp.moveaxis(x, 1, -1)
    require(
        images.shape[-1] == channels,
        f"the kernel takes {channels} channels, not {images.shape[-1]}",
        fix="Give the kernel as many input channels as the image has.",
    )
    y = function(images)
    return y if channels_last else jnp.moveaxis(y, -1, 1)


@op(Example((2, 4, 5, 5), (2, 2, 2, 2), groups=2, **_OPTIONS))
def convolve(
    x: Array,
    kernel: Array,
    *,
    strides: Sizes,
    padding: Padding,
    dilation: Sizes,
    groups: int = 1,
    channels_last: bool = False,
) -> Array:
    """Slide a kernel (out, in, ...) over images (batch, in, ...). Negative padding crops."""
    weights, geometry = jnp.moveaxis(kernel, (1, 0), (-2, -1)), Geometry(strides, padding, dilation)
    return _in_either_layout(
        lambda images: correlate(images, weights, geometry, groups),
        x,
        kernel.shape[1] * groups,
        channels_last,
    )


@op(Example((2, 3, 3, 5), (3, 2, 2, 2), **_OPTIONS))
def convolve_transposed(
    x: Array,
    kernel: Array,
    *,
    strides: Sizes,
    padding: Padding,
    dilation: Sizes,
    channels_last: bool = False,
) -> Array:
    """The input gradient of `convolve` with these settings, so the kernel is (in, out, ...)."""
    weights, geometry = jnp.moveaxis(kernel, (0, 1), (-2, -1)), Geometry(strides, padding, dilation)
    return _in_either_layout(
        lambda images: spread(images, weights, geometry), x, len(kernel), channels_last
    )
