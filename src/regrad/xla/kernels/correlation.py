"""The forms in which a convolution is handed to XLA.

Its CPU kernel is quick for dense, single-precision convolutions over one or two axes, and many
times slower for the other kinds and their gradients. So these are put in terms of the first kind,
or of matrix products.

Images are (batch, *space, in) and kernels are (*space, in, out).
"""

import functools
import math
from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from regrad.xla.kernels.precision import product_precision

Sizes = tuple[int, ...]
Padding = tuple[tuple[int, int], ...]

_MOST_PARTS = 32  # taps or groups written out one by one; more take too long to compile


class Geometry(NamedTuple):
    strides: Sizes
    padding: Padding
    dilation: Sizes

    def without(self, axis: int) -> "Geometry":
        kept: list[Any] = [(*setting[:axis], *setting[axis + 1 :]) for setting in self]
        return Geometry(*kept)


def correlate(x: Array, kernel: Array, geometry: Geometry, groups: int = 1) -> Array:
    *window, depth, width = kernel.shape
    counts = _counts(x, kernel, geometry)
    if not (_on_cpu() and x.size and kernel.size and all(counts)):
        return _native(x, kernel, geometry, groups)
    if depth == 1 and (groups > 1 or width == 1) and math.prod(window) <= _MOST_PARTS:
        return _by_taps(x, kernel, geometry)
    if 1 < groups <= _MOST_PARTS:
        pairs = zip(jnp.split(x, groups, -1), jnp.split(kernel, groups, -1))
        return jnp.concatenate([correlate(*pair, geometry) for pair in pairs], -1)
    if groups > 1:
        return _native(x, kernel, geometry, groups)
    if not window:
        return jnp.matmul(x, kernel, precision=product_precision())
    for axis, size in enumerate(window):
        # A kernel as wide as the image, as over word vectors, would pad its gradient to double.
        if 1 < size == x.shape[axis + 1] and counts[axis] == 1 and geometry.padding[axis] == (0, 0):
            return _with_axis_as_channels(x, kernel, geometry, axis)
    if (len(window) > 2 or x.dtype == np.float64) and window[0] <= _MOST_PARTS:
        return _by_planes(x, kernel, geometry)
    return _native(x, kernel, geometry, groups)


def spread(
    x: Array, kernel: Array, geometry: Geometry, correlate: Callable[..., Array] = correlate
) -> Array:
    """Add a copy of the kernel, scaled by each input, every `strides` outputs. Padding crops.

    Outputs that are equal modulo the stride form a phase, which sees only its own share of the
    taps. One dense convolution computes all phases as channels, and they are then interleaved.
    """
    strides, padding, dilation = geometry
    *window, depth, width = kernel.shape
    rank, space = len(window), x.shape[1:-1]
    spans = [(size - 1) * gap + 1 for size, gap in zip(window, dilation)]
    # Where the stride is 1, there is one phase, and the gaps in the kernel need no filling.
    gaps = tuple(gap if step == 1 else 1 for step, gap in zip(strides, dilation))
    fills = [
        (0, -span % step, 0 if step == 1 else gap - 1)
        for span, step, gap in zip(spans, strides, dilation)
    ]
    kernel = lax.pad(kernel, jnp.zeros((), kernel.dtype), [*fills, (0, 0, 0), (0, 0, 0)])
    taps = [size // step for size, step in zip(kernel.shape, strides)]
    kernel = kernel.reshape(*np.ravel([taps, strides], "F"), depth, width)
    kernel = kernel.transpose(*range(0, 2 * rank + 1, 2), *range(1, 2 * rank + 2, 2))
    kernel = jnp.flip(kernel, range(rank)).reshape(*taps, depth, math.prod(strides) * width)

    margins, kept = [], []
    for n, span, step, (low, high) in zip(space, spans, strides, padding):
        end = max((n - 1) * step + span - high, low)
        margins.append(((span - 1) // step - low // step, -(-end // step) - n))
        kept.append(slice(low % step, low % step + end - low))
    y = correlate(x, kernel, Geometry((1,) * rank, tuple(margins), gaps))
    batch, *grid, _ = y.shape
    order = np.ravel([range(1, rank + 1), range(rank + 1, 2 * rank + 1)], "F")
    y = y.reshape(batch, *grid, *strides, width).transpose(0, *order, 2 * rank + 1)
    return y.reshape(batch, *np.multiply(grid, strides), width)[:, *kept]


def last_layout(ndim: int) -> lax.ConvDimensionNumbers:
    image = (0, ndim - 1, *range(1, ndim - 1))
    return lax.ConvDimensionNumbers(image, (ndim - 1, ndim - 2, *range(ndim - 2)), image)


def _on_cpu() -> bool:
    device = jax.default_device.value or jax.default_backend()
    return getattr(device, "platform", device) == "cpu"


def _native(x: Array, kernel: Array, geometry: Geometry, groups: int) -> Array:
    padding = geometry.padding
    reach = [(size - 1) * gap for size, gap in zip(kernel.shape, geometry.dilation)]
    if not all(0 <= side <= far for sides, far in zip(padding, reach) for side in sides):
        # The value or its gradient would have negative padding, which XLA can get wrong.
        # A function from `to_jax` is compiled without the pass that removes it.
        margins = [(low, high, 0) for low, high in ((0, 0), *padding, (0, 0))]
        x, padding = lax.pad(x, jnp.zeros((), x.dtype), margins), ((0, 0),) * len(padding)
    return lax.conv_general_dilated(
        # The weight gradient transposes x. Left alone, XLA computes x again in that slow order.
        lax.optimization_barrier(x),
        kernel,
        geometry.strides,
        padding,
        rhs_dilation=geometry.dilation,
        dimension_numbers=last_layout(x.ndim),
        feature_group_count=groups,
        precision=product_precision(),
    )


def _counts(x: Array, kernel: Array, geometry: Geometry) -> list[int]:
    """The number of windows along each axis."""
    return [
        max((n + sum(margins) - (size - 1) * gap - 1) // step + 1, 0)
        for n, size, step, margins, gap in zip(x.shape[1:-1], kernel.shape, *geometry)
    ]


def _taps(x: Array, kernel: Array, geometry: Geometry, rank: int) -> list[Array]:
    """For each place on the kernel's first `rank` axes, what it meets in every window."""
    strides, padding, dilation = geometry.strides[:rank], geometry.padding[:rank], geometry.dilation
    counts, rest = _counts(x, kernel, geometry), x.shape[rank + 1 :]
    margins = [(0, 0), *padding, *[(0, 0)] * len(rest)]
    x = lax.pad(x, jnp.zeros((), x.dtype), [(low, high, 0) for low, high in margins])
    found = []
    for place in np.ndindex(*kernel.shape[:rank]):
        starts = [at * gap for at, gap in zip(place, dilation)]
        stops = [at + (n - 1) * step + 1 for at, n, step in zip(starts, counts, strides)]
        ones = [1] * len(rest)
        found.append(
            lax.slice(
                x, [0, *starts, *[0] * len(rest)], [len(x), *stops, *rest], [1, *strides, *ones]
            )
        )
    return found


def _by_taps(x: Array, kernel: Array, geometry: Geometry) -> Array:
    """Each output reads one channel, so it is a sum of shifted and scaled images."""
    width, dtype = kernel.shape[-1], x.dtype
    wide = jnp.promote_types(dtype, np.float32)
    x = lax.optimization_barrier(jnp.repeat(x, width // x.shape[-1], -1))
    terms = zip(_taps(x, kernel, geometry, x.ndim - 2), kernel.reshape(-1, width).astype(wide))
    total = functools.reduce(jnp.add, (tap * weight for tap, weight in terms))
    return lax.optimization_barrier(total.astype(dtype))


def _with_axis_as_channels(x: Array, kernel: Array, geometry: Geometry, axis: int) -> Array:
    x, kernel = jnp.moveaxis(x, axis + 1, -2), jnp.moveaxis(kernel, axis, -3)
    y = correlate(
        x.reshape(*x.shape[:-2], -1),
        kernel.reshape(*kernel.shape[:-3], -1, kernel.shape[-1]),
        geometry.without(axis),
    )
    return jnp.expand_dims(y, axis + 1)


def _by_planes(x: Array, kernel: Array, geometry: Geometry) -> Array:
    """The kernel's first axis joins the channels, and the image's joins the batch."""
    planes = jnp.concatenate(_taps(x, kernel, geometry, 1), -1)
    kernel = jnp.moveaxis(kernel, 0, -3)
    y = correlate(
        planes.reshape(-1, *planes.shape[2:]),
        kernel.reshape(*kernel.shape[:-3], -1, kernel.shape[-1]),
        geometry.without(0),
    )
    return y.reshape(*planes.shape[:2], *y.shape[1:])
