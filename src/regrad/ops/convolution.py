"""Convolution (as correlation) over any number of spatial axes."""

import jax.numpy as jnp
from jax import Array, lax

from regrad.graph import Example, op, require
from regrad.ops.precision import product_precision

Sizes = tuple[int, ...]
Padding = tuple[tuple[int, int], ...]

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


def _correlate(
    x: Array,
    kernel: Array,
    strides: Sizes,
    padding: Padding,
    spread: Sizes | None,
    dilation: Sizes,
    groups: int,
    channels_last: bool,
) -> Array:
    space = tuple(range(2, x.ndim))
    image = (0, x.ndim - 1, *range(1, x.ndim - 1)) if channels_last else (0, 1, *space)
    require(
        x.shape[image[1]] == kernel.shape[1] * groups,
        f"the kernel takes {kernel.shape[1] * groups} channels, not {x.shape[image[1]]}",
        fix="Give the kernel as many input channels as the image has.",
    )
    numbers = lax.ConvDimensionNumbers(image, (x.ndim - 1, x.ndim - 2, *range(len(space))), image)
    return lax.conv_general_dilated(
        # The weight gradient transposes x. Left alone, XLA computes x again in that slow order.
        lax.optimization_barrier(x),
        kernel.transpose(*space, 1, 0),
        strides,
        padding,
        spread,
        dilation,
        numbers,
        groups,
        precision=product_precision(),
    )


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
    return _correlate(x, kernel, strides, padding, None, dilation, groups, channels_last)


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
    reach = [(size - 1) * gap for size, gap in zip(kernel.shape[2:], dilation)]
    margins = tuple((far - low, far - high) for far, (low, high) in zip(reach, padding))
    mirrored = jnp.flip(kernel, tuple(range(2, kernel.ndim))).swapaxes(0, 1)
    return _correlate(x, mirrored, (1,) * len(reach), margins, strides, dilation, 1, channels_last)
