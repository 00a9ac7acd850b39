"""Where the windows of a convolution or a pooling lie, as the kernels are told it."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from regrad.xla.kernels.correlation import Geometry
from regrad.xla.native import library
from regrad.xla.native.library import blocks

_BAND = 2**15  # floats of input that are copied at a time
_LEAST_PIXELS = 240  # in a band, since each band reads the whole kernel
_SUMMED_PIXELS = 128  # in a band for the kernel's gradient, which reads it for every few weights
_MOST_LISTED = 1024  # taps, or rows of a band: the kernels list them on the stack


class Axis(NamedTuple):
    size: int
    taps: int
    stride: int
    before: int  # padding
    gap: int
    windows: int

    @property
    def span(self) -> int:
        return (self.taps - 1) * self.gap + 1

    @property
    def reach(self) -> int:
        return (self.windows - 1) * self.stride + self.span


class Windows(NamedTuple):
    y: Axis
    x: Axis
    batch: int
    channels: int

    @property
    def settings(self) -> tuple[int, ...]:
        return *self.y, *self.x, self.batch, self.channels

    @property
    def rows(self) -> int:
        """Of output, in all images."""
        return self.batch * self.y.windows

    @property
    def weights(self) -> int:
        """Of one filter."""
        return self.y.taps * self.x.taps * self.channels

    @property
    def work(self) -> int:
        return self.rows * self.x.windows * self.weights

    def result(self, channels: int) -> tuple[int, ...]:
        return self.batch, self.y.windows, self.x.windows, channels

    def fits(self, band: int) -> bool:
        """Whether a thread has room for the copies of a band of output rows, wherever it starts."""
        y, sizes = self.y, library.sizes()
        images = blocks(band - 1, y.windows) + 1
        rows = (band - images) * y.stride + images * max(y.span, y.stride)
        floats = rows * self.x.reach * self.channels + (band * self.x.windows + 1) * sizes.panel
        return floats <= sizes.scratch and max(band, y.taps * self.x.taps) <= _MOST_LISTED

    def band(self, most: int) -> int:
        line = self.y.stride * self.x.reach * self.channels
        return self._fitting(min(max(_BAND // line, blocks(_LEAST_PIXELS, self.x.windows)), most))

    def summed_band(self) -> int:
        return self._fitting(blocks(_SUMMED_PIXELS, self.x.windows))

    def _fitting(self, band: int) -> int:
        while not self.fits(band):
            band //= 2
        return band


def windows(image: Sequence[int], window: Sequence[int], geometry: Geometry) -> Windows | None:
    """For images (batch, *space, channels). None if the kernels cannot take them."""
    axes = [Axis(1, 1, 1, 0, 1, 1)] * (len(window) == 1)
    for size, taps, stride, (low, high), gap in zip(image[1:-1], window, *geometry):
        count = (size + low + high - (taps - 1) * gap - 1) // stride + 1
        axes.append(Axis(*map(int, (size, taps, stride, low, gap, count))))
    if len(axes) != 2 or not math.prod(image) or min(x.windows for x in axes) < 1:
        return None
    found = Windows(axes[0], axes[1], image[0], image[-1])
    return found if found.fits(1) else None
