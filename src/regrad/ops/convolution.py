"""Convolution (as correlation) over any number of spatial axes."""

from typing import Any

from regrad.graph import Example, Node, Shape, Type, primitive, require
from regrad.ops.pooling import window_counts
from regrad.ops.shape import Widths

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


def _parts(x: Type | Node, channels_last: bool = False, **_: Any) -> tuple[int, int, Shape]:
    """The batch size, the channels and the spatial sizes."""
    batch, *rest = x.shape
    return (
        (batch, rest[-1], tuple(rest[:-1])) if channels_last else (batch, rest[0], tuple(rest[1:]))
    )


def _image(x: Type, takes: int, gives: int, space: Shape, channels_last: bool) -> Type:
    batch, channels, _ = _parts(x, channels_last)
    require(
        channels == takes,
        f"the kernel takes {takes!r} channels, not {channels!r}",
        fix="Give the kernel as many input channels as the image has.",
    )
    return x.like((batch, *space, gives) if channels_last else (batch, gives, *space))


def _spans(window: Shape, dilation: Shape) -> Shape:
    return tuple((size - 1) * gap + 1 for size, gap in zip(window, dilation, strict=True))


@primitive(Example((2, 4, 5, 5), (2, 2, 2, 2), groups=2, **_OPTIONS))
def convolve(
    x: Type,
    kernel: Type,
    *,
    strides: Shape,
    padding: Widths,
    dilation: Shape,
    groups: int = 1,
    channels_last: bool = False,
) -> Type:
    """Slide a kernel (out, in, ...) over images (batch, in, ...). Negative padding crops."""
    filters, depth, *window = kernel.shape
    require(filters % groups == 0, f"there are {groups} groups", fix="Make the groups equal.")
    spans = _spans(tuple(window), dilation)
    space = window_counts(_parts(x, channels_last)[2], spans, strides, padding)
    return _image(x, depth * groups, filters, space, channels_last)


@primitive(
    Example((2, 3, 3, 5), (3, 2, 2, 2), **_OPTIONS),
    Example((2, 4, 3, 5), (4, 1, 2, 2), groups=2, **_OPTIONS),
)
def convolve_transposed(
    x: Type,
    kernel: Type,
    *,
    strides: Shape,
    padding: Widths,
    dilation: Shape,
    groups: int = 1,
    channels_last: bool = False,
) -> Type:
    """The input gradient of `convolve` with these settings, so the kernel is (in, out, ...)."""
    spans = _spans(kernel.shape[2:], dilation)
    axes = zip(_parts(x, channels_last)[2], spans, strides, padding, strict=True)
    space = tuple(max((n - 1) * step + span - sum(pair), 0) for n, span, step, pair in axes)
    return _image(x, kernel.shape[0], kernel.shape[1] * groups, space, channels_last)


@primitive(Example((2, 4, 5, 5), (2, 2, 3, 5), window=(2, 2), groups=2, **_OPTIONS))
def kernel_slope(x: Type, g: Type, *, window: Shape, **settings: Any) -> Type:
    """The gradient of `convolve(x, kernel)` for the kernel, where the result's is `g`."""
    depth = _parts(x, **settings)[1] // settings.get("groups", 1)
    return x.like((_parts(g, **settings)[1], depth, *window))


def _image_slope(g: Node, x: Node, kernel: Node, *, padding: Widths, **settings: Any) -> Node:
    """The end is padded so that what no window reached is there too."""
    spans, sizes = _spans(kernel.shape[2:], settings["dilation"]), _parts(x, **settings)[2]
    axes = zip(_parts(g, **settings)[2], sizes, spans, settings["strides"], padding)
    exact = tuple((low, (m - 1) * step + span - low - n) for m, n, span, step, (low, _) in axes)
    return convolve_transposed(g, kernel, padding=exact, **settings)


convolve.slopes(
    lambda g, y, x, kernel, **settings: _image_slope(g, x, kernel, **settings),
    lambda g, y, x, kernel, **settings: kernel_slope(x, g, window=kernel.shape[2:], **settings),
)
convolve_transposed.slopes(
    lambda g, y, x, kernel, **settings: convolve(g, kernel, **settings),
    lambda g, y, x, kernel, **settings: kernel_slope(g, x, window=kernel.shape[2:], **settings),
)
kernel_slope.slopes(
    lambda kernel, y, x, g, window, **settings: _image_slope(g, x, kernel, **settings),
    lambda kernel, y, x, g, window, **settings: convolve(x, kernel, **settings),
)
