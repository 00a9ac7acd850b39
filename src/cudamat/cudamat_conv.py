"""Convolution, local connections, pooling and response normalisation, on square images.

A matrix has one image in each row, by channel, then row, then column. A filter bank has one
filter in each row, in the same order; with local connections, once for each output position.
"""

import math
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

from cudamat._device import Array, Shape, device, named, quiet, scratch, xp
from cudamat._errors import misfit
from cudamat._matrix import CUDAMatrix
from cudamat._operands import apart, upright

_ALL = slice(None)


def _room(shape: Shape, place: int, dtype: Any = np.float32) -> Array:
    """Row-major scratch space."""
    return scratch(shape[::-1], place, dtype).T


def _images(mat: CUDAMatrix, channels: int) -> Array:
    """The storage as (channel, row, column, image)."""
    x = upright(mat)
    side = math.isqrt(x.shape[1] // channels)
    if channels * side * side != x.shape[1]:
        raise misfit(x.shape, f"square images of {channels} channels in its rows")
    return x.T.reshape(channels, side, side, len(x))


def _maps(mat: CUDAMatrix, channels: int, side: int, count: int) -> Array:
    return upright(mat, (count, channels * side * side)).T.reshape(channels, side, side, count)


def _like(mat: CUDAMatrix, images: Array) -> Array:
    return _maps(mat, len(images), images.shape[1], images.shape[3])


class _Windows(NamedTuple):
    """`number` windows a side. The first begins at `start`, which may lie outside the image."""

    size: int
    start: int
    stride: int
    number: int

    def _overlap(self, offset: int, side: int) -> tuple[slice, slice]:
        first = self.start + offset
        low = max(0, -(first // self.stride))
        high = max(low, min(self.number, -((first - side) // self.stride)))
        pixels = slice(first + low * self.stride, first + high * self.stride, self.stride)
        return slice(low, high), pixels

    def taps(self, side: int) -> Iterator[tuple[int, int, tuple[slice, ...], tuple[slice, ...]]]:
        """For each place in the window: the windows that have a pixel there, and those pixels."""
        spans = [self._overlap(offset, side) for offset in range(self.size)]
        for down, (rows, pixel_rows) in enumerate(spans):
            for across, (columns, pixel_columns) in enumerate(spans):
                yield down, across, (_ALL, rows, columns), (_ALL, pixel_rows, pixel_columns)

    def blank(self, channels: int, count: int) -> Array:
        return _room((channels, self.size, self.size, self.number, self.number, count), 0)

    def unfold(self, images: Array) -> Array:
        """The patches as (channel, down, across, row, column, image), with zeros outside."""
        patches = self.blank(len(images), images.shape[3])
        patches.fill(0)
        for down, across, windows, pixels in self.taps(images.shape[1]):
            patches[:, down, across][windows] = images[pixels]
        return patches

    def fold(self, patches: Array, images: Array) -> None:
        images.fill(0)
        for down, across, windows, pixels in self.taps(images.shape[1]):
            part = images[pixels]
            xp.add(part, patches[:, down, across][windows], part)


def _columns(array: Array, count: int) -> Array:
    """A row-major array as the column-major matrix whose columns are its `count` leading parts."""
    return array.reshape(count, -1).T


def _by_position(array: Array, positions: int) -> Array:
    """(..., row, column, image) as (position, ..., image)."""
    return array.reshape(-1, positions, array.shape[-1]).transpose(1, 0, 2)


def _local_bank(bank: Array, positions: int) -> Array:
    return bank.T.reshape(positions, -1, len(bank))


def _up(name: str, local: bool, doc: str) -> Callable[..., None]:
    def call(
        images: CUDAMatrix,
        filters: CUDAMatrix,
        targets: CUDAMatrix,
        numModulesX: int,
        paddingStart: int,
        moduleStride: int,
        numImgColors: int,
        numGroups: int = 1,
    ) -> None:
        x, bank = _images(images, numImgColors), upright(filters)
        if numImgColors % numGroups or len(bank) % numGroups:
            raise misfit(bank.shape, f"filters and colours that divide into {numGroups} groups")
        depth, each = numImgColors // numGroups, len(bank) // numGroups
        copies = numModulesX**2 if local else 1
        size = math.isqrt(bank.shape[1] // (depth * copies))
        if size**2 * depth * copies != bank.shape[1]:
            raise misfit(bank.shape, f"square filters of {depth} colours")
        out = _maps(targets, len(bank), numModulesX, x.shape[3])
        all_patches = _Windows(size, -paddingStart, moduleStride, numModulesX).unfold(x)
        for group in range(numGroups):
            own = slice(group * each, (group + 1) * each)
            patches = all_patches[group * depth : (group + 1) * depth]
            if local:
                weights = _local_bank(bank, copies)[:, :, own].transpose(0, 2, 1)
                product = xp.matmul(weights, _by_position(patches, copies))
                _by_position(out[own], copies)[...] = product
            else:
                left, result = _columns(patches, bank.shape[1]), _columns(out[own], each)
                device.gemm(left, False, xp.asfortranarray(bank[own]), True, result, 1.0, 0.0)

    return named(call, name, doc)


def _down(name: str, local: bool, doc: str) -> Callable[..., None]:
    def call(
        hidSums: CUDAMatrix,
        filters: CUDAMatrix,
        targets: CUDAMatrix,
        numModulesX: int,
        paddingStart: int,
        moduleStride: int,
        filterSizeX: int,
        imSizeX: int,
        numImgColors: int,
    ) -> None:
        windows = _Windows(filterSizeX, -paddingStart, moduleStride, numModulesX)
        count, width = len(upright(hidSums)), numImgColors * filterSizeX**2
        copies = numModulesX**2 if local else 1
        bank = upright(filters, (filters.shape[0], width * copies))
        g = _maps(hidSums, len(bank), numModulesX, count)
        out = _maps(targets, numImgColors, imSizeX, count)
        patches = windows.blank(numImgColors, count)
        if local:
            product = xp.matmul(_local_bank(bank, copies), _by_position(g, copies))
            _by_position(patches, copies)[...] = product
        else:
            left, result = _columns(g, len(bank)), _columns(patches, width)
            device.gemm(left, False, bank, False, result, 1.0, 0.0)
        windows.fold(patches, out)

    return named(call, name, doc)


def _outer(name: str, local: bool, doc: str) -> Callable[..., None]:
    def call(
        images: CUDAMatrix,
        hidSums: CUDAMatrix,
        targets: CUDAMatrix,
        numModulesX: int,
        paddingStart: int,
        filterSizeX: int,
        moduleStride: int,
        numImgColors: int,
    ) -> None:
        x, width = _images(images, numImgColors), numImgColors * filterSizeX**2
        copies = numModulesX**2 if local else 1
        out = upright(targets, (targets.shape[0], width * copies))
        g = _maps(hidSums, len(out), numModulesX, x.shape[3])
        patches = _Windows(filterSizeX, -paddingStart, moduleStride, numModulesX).unfold(x)
        if local:
            right = _by_position(g, copies).transpose(0, 2, 1)
            _local_bank(out, copies)[...] = xp.matmul(_by_position(patches, copies), right)
        else:
            device.gemm(_columns(g, len(out)), True, _columns(patches, width), False, out, 1.0, 0.0)

    return named(call, name, doc)


convUp = _up("convUp", False, "Apply shared filters.")
convDown = _down("convDown", False, "The gradient of `convUp` for the images.")
convOutp = _outer("convOutp", False, "The gradient of `convUp` for the filters.")
localUp = _up("localUp", True, "Apply filters that differ at each position.")
localDown = _down("localDown", True, "The gradient of `localUp` for the images.")
localOutp = _outer("localOutp", True, "The gradient of `localUp` for the filters.")


def MaxPool(
    images: CUDAMatrix,
    targets: CUDAMatrix,
    numChannels: int,
    subsX: int,
    startX: int,
    strideX: int,
    outputsX: int,
) -> None:
    """The maximum of each window."""
    x = _images(images, numChannels)
    out = _maps(targets, numChannels, outputsX, x.shape[3])
    x = apart(x, out, 0)
    out.fill(-np.inf)
    for _, _, windows, pixels in _Windows(subsX, startX, strideX, outputsX).taps(x.shape[1]):
        xp.maximum(out[windows], x[pixels], out=out[windows])


@quiet
def ProbMaxPool(
    images: CUDAMatrix,
    rnd: CUDAMatrix,
    targets: CUDAMatrix,
    numChannels: int,
    subsX: int,
    startX: int,
    strideX: int,
    outputsX: int,
) -> None:
    """The pixel of each window whose product with `rnd` is largest."""
    x = _images(images, numChannels)
    scores = xp.multiply(x, _like(rnd, x), _room(x.shape, 1))
    out = _maps(targets, numChannels, outputsX, x.shape[3])
    x, best, ahead = apart(x, out, 0), _room(out.shape, 2), _room(out.shape, 0, np.bool_)
    best.fill(-np.inf)
    for _, _, windows, pixels in _Windows(subsX, startX, strideX, outputsX).taps(x.shape[1]):
        wins = xp.greater_equal(scores[pixels], best[windows], ahead[windows])
        xp.copyto(best[windows], scores[pixels], where=wins)
        xp.copyto(out[windows], x[pixels], where=wins)


@quiet
def MaxPoolUndo(
    images: CUDAMatrix,
    targets: CUDAMatrix,
    grad: CUDAMatrix,
    maxes: CUDAMatrix,
    subsX: int,
    startX: int,
    strideX: int,
    outputsX: int,
) -> None:
    """Send each window's gradient to every pixel that equals the window's result."""
    channels = upright(maxes).shape[1] // outputsX**2
    x = _images(images, max(channels, 1))
    side, count = x.shape[2:]
    y, g = (_maps(mat, channels, outputsX, count) for mat in (maxes, grad))
    out, total, share = _maps(targets, channels, side, count), _room(x.shape, 0), _room(y.shape, 1)
    total.fill(0)
    for _, _, windows, pixels in _Windows(subsX, startX, strideX, outputsX).taps(side):
        part = xp.equal(x[pixels], y[windows], share[windows])
        xp.add(total[pixels], xp.multiply(part, g[windows], part), total[pixels])
    out[...] = total


def _neighbourhood_sums(x: Array, size: int, start: int, out: Array) -> Array:
    out.fill(0)
    for _, _, windows, pixels in _Windows(size, start, 1, x.shape[1]).taps(x.shape[1]):
        xp.add(out[windows], x[pixels], out[windows])
    return out


@quiet
def ResponseNorm(
    images: CUDAMatrix,
    denoms: CUDAMatrix,
    targets: CUDAMatrix,
    numChannels: int,
    sizeX: int,
    addScale: float,
    powScale: float,
) -> None:
    """images / denoms**powScale, with denoms = 1 + addScale * the nearby squares of a channel."""
    x = _images(images, numChannels)
    sums, out = _like(denoms, x), _like(targets, x)
    room = _room(x.shape, 0)
    _neighbourhood_sums(xp.square(x, room), sizeX, -(sizeX // 2), sums)
    xp.add(xp.multiply(sums, float(addScale), sums), 1.0, sums)
    xp.multiply(x, xp.power(sums, -float(powScale), room), out)


@quiet
def ResponseNormUndo(
    outGrad: CUDAMatrix,
    denoms: CUDAMatrix,
    inGrad: CUDAMatrix,
    acts: CUDAMatrix,
    targets: CUDAMatrix,
    numChannels: int,
    sizeX: int,
    addScale: float,
    powScale: float,
) -> None:
    """The gradient of `ResponseNorm`, given its images as `inGrad` and its result as `acts`."""
    g = _images(outGrad, numChannels)
    sums, x, y, out = (_like(mat, g) for mat in (denoms, inGrad, acts, targets))
    room, pull = _room(g.shape, 0), _room(g.shape, 1)
    xp.divide(xp.multiply(g, y, room), sums, room)
    _neighbourhood_sums(room, sizeX, sizeX // 2 + 1 - sizeX, pull)
    xp.multiply(xp.multiply(pull, x, pull), -2.0 * float(addScale) * float(powScale), pull)
    xp.add(xp.multiply(g, xp.power(sums, -float(powScale), room), room), pull, out)
