"""Convolution as matrix products over blocks of patches.

The work is done on arrays that lie in memory as (channel, *space, batch), and results stay that
way behind a transposed view. With the batch innermost, patches are copied in long runs whatever
the strides. With the channel outermost, what follows for each channel runs over long rows.
"""

import math
from collections.abc import Iterator

import numpy as np

from regrad.direct.threads import product
from regrad.direct.windows import (
    ALL,
    SHORT,
    Block,
    Padding,
    Sizes,
    add_to_windows,
    blocks,
    extent,
    placed,
    window_counts,
    windows,
)

_CACHED = 2**16  # elements of patches that stay in the cache between their copy and their product
_COLUMNS = 512  # BLAS packs the kernel anew for each product, so a block has this many patches,
_MOST = 2**22  # unless that takes more elements than this
_NARROW = 64  # output channels


def convolve(
    x: np.ndarray,
    kernel: np.ndarray,
    *,
    strides: Sizes,
    padding: Padding,
    dilation: Sizes,
    groups: int = 1,
    channels_last: bool = False,
) -> np.ndarray:
    """Slide a kernel (out, in / groups, ...) over images. Negative padding crops."""
    images, window = _inside(x, channels_last), kernel.shape[2:]
    counts = window_counts(images.shape[1:], window, strides, padding, dilation)
    y = np.empty((groups, len(kernel) // groups, *counts, len(x)), images.dtype)
    if y.size and x.size and kernel.size:
        weights = _matrices(kernel.astype(y.dtype, copy=False), groups)
        for block, patches in _patches(images, counts, window, strides, padding, dilation, groups):
            _product(weights[block[0]], patches, _columns(y, block))
    else:
        y.fill(0)
    return _outside(y.reshape(len(kernel), *y.shape[2:]), x.dtype, channels_last)


def convolve_transposed(
    x: np.ndarray,
    kernel: np.ndarray,
    *,
    strides: Sizes,
    padding: Padding,
    dilation: Sizes,
    groups: int = 1,
    channels_last: bool = False,
) -> np.ndarray:
    """The input gradient of `convolve`, so the kernel is (in, out / groups, ...)."""
    images, window = _inside(x, channels_last), kernel.shape[2:]
    depth, width, counts = len(kernel) // groups, kernel.shape[1], images.shape[1:-1]
    whole = extent(counts, window, strides, dilation)
    space = [max(n - low - high, 0) for n, (low, high) in zip(whole, padding)]
    shape = (groups * width, *space, len(x))
    if not (x.size and kernel.size and all(shape)):
        return _outside(np.zeros(shape, x.dtype), x.dtype, channels_last)
    if set(strides) <= {1} and depth <= 2 * width and math.prod(space) <= 2 * math.prod(counts):
        # Copying patches of the input is cheaper than adding patches to the result.
        turned = kernel.reshape(groups, depth, width, -1)[..., ::-1].swapaxes(1, 2)
        reach = [(size - 1) * gap for size, gap in zip(window, dilation)]
        return convolve(
            x,
            turned.reshape(groups * width, depth, *window),
            strides=strides,
            padding=tuple((far - low, far - high) for far, (low, high) in zip(reach, padding)),
            dilation=dilation,
            groups=groups,
            channels_last=channels_last,
        )
    weights = _matrices(kernel.astype(images.dtype, copy=False), groups).mT
    images = np.ascontiguousarray(images).reshape(groups, depth, *counts, len(x))
    y = np.zeros((groups, width, *whole, len(x)), images.dtype)
    steps, gaps = (1, 1, *strides, 1), (1, 1, *dilation, 1)
    view = windows(y, (groups, width, *counts, len(x)), (1, 1, *window, 1), steps, gaps)
    rank = len(window)
    taps = (ALL,) * (rank + 3)
    for block in _blocks((groups, *counts, len(x)), weights.shape[1], 4 * _CACHED):
        part = view[*taps, block[0], :, *block[1:]]
        patches = _product(weights[block[0]], _columns(images, block))
        patches = patches.reshape(1, 1, -1, width, *window, 1, *part.shape[rank + 5 :])
        order = (0, 1, *range(4, rank + 5), 2, 3, *range(rank + 5, part.ndim))
        add_to_windows(part, patches.transpose(order), steps, gaps)
    y = placed(y.reshape(-1, *whole, len(x)), shape, (0, *[-low for low, _ in padding], 0))
    return _outside(np.ascontiguousarray(y), x.dtype, channels_last)


def kernel_slope(
    x: np.ndarray,
    g: np.ndarray,
    *,
    window: Sizes,
    strides: Sizes,
    padding: Padding,
    dilation: Sizes,
    groups: int = 1,
    channels_last: bool = False,
) -> np.ndarray:
    """The gradient of `convolve` for a kernel of size `window`, where the result's is `g`."""
    images, slopes = _inside(x, channels_last), _inside(g, channels_last)
    width, depth, counts = len(slopes), len(images) // groups, slopes.shape[1:-1]
    # BLAS is quicker with few channels on the right, but turning a wide kernel round costs more.
    narrow = width // groups <= _NARROW
    sides = (depth * math.prod(window), width // groups)
    total = np.zeros((groups, *(sides if narrow else sides[::-1])), images.dtype)
    if x.size and g.size and total.size:
        slopes = np.ascontiguousarray(slopes).reshape(groups, -1, *counts, len(x))
        for block, patches in _patches(images, counts, window, strides, padding, dilation, groups):
            part = _columns(slopes, block)
            total[block[0]] += _product(patches, part.mT) if narrow else _product(part, patches.mT)
    return np.ascontiguousarray(total.mT if narrow else total, x.dtype).reshape(
        width, depth, *window
    )


def _inside(x: np.ndarray, channels_last: bool) -> np.ndarray:
    """(channel, *space, batch), in a type that BLAS takes."""
    last = x.ndim - 1
    x = (
        x.transpose(last, *range(1, last), 0)
        if channels_last
        else x.transpose(*range(1, x.ndim), 0)
    )
    return x.astype(np.float32, order="C") if x.dtype == np.float16 else x


def _outside(y: np.ndarray, dtype: np.dtype, channels_last: bool) -> np.ndarray:
    last = y.ndim - 1
    order = (*range(1, last), 0) if channels_last else range(last)
    return y.astype(dtype, copy=False).transpose(last, *order)


def _matrices(kernel: np.ndarray, groups: int) -> np.ndarray:
    return np.ascontiguousarray(kernel).reshape(groups, len(kernel) // groups, -1)


def _columns(y: np.ndarray, block: Block) -> np.ndarray:
    """A block of a contiguous (group, channel, *space, batch), as a view of one matrix a group."""
    part = y[block[0], :, *block[1:]]
    return part.reshape(*part.shape[:2], -1)


def _product(a: np.ndarray, b: np.ndarray, out: np.ndarray | None = None) -> np.ndarray:
    # NumPy does not hand outer products to BLAS.
    return np.multiply(a, b, out) if a.shape[-1] == 1 else product(a, b, out)


def _blocks(shape: Sizes, rows: int, elements: int) -> Iterator[Block]:
    return blocks(shape, max(elements // rows, min(_COLUMNS, _MOST // rows)))


def _patches(
    images: np.ndarray,
    counts: Sizes,
    window: Sizes,
    strides: Sizes,
    padding: Padding,
    dilation: Sizes,
    groups: int,
) -> Iterator[tuple[Block, np.ndarray]]:
    """Blocks of (group, *counts, batch), each with a matrix a group whose columns are patches."""
    channels, batch, rank = len(images), images.shape[-1], len(window)
    shape = (channels, *extent(counts, window, strides, dilation), batch)
    images = np.ascontiguousarray(placed(images, shape, (0, *[low for low, _ in padding], 0)))
    depth, places = channels // groups, (groups, *counts, batch)
    view = windows(images, places, (depth, *window, 1), (depth, *strides, 1), (1, *dilation, 1))
    view = view.transpose(rank + 2, *range(rank + 2), *range(rank + 3, view.ndim))
    rows, whole = depth * math.prod(window), (ALL,) * (rank + 2)
    if rows == depth and images.size == view.size:  # each pixel is a patch
        yield whole, images.reshape(groups, depth, -1)
        return
    for block in _blocks(places, rows, _CACHED):
        part = view[block[0], *whole, *block[1:]]
        patches = np.empty(part.shape, part.dtype)
        for sample in range(part.shape[-1]) if batch <= SHORT and strides[-1] > 1 else [ALL]:
            patches[..., sample] = part[..., sample]
        yield block, patches.reshape(len(patches), rows, -1)
