"""Calls that move elements: slices, transposes and the selection of columns."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from cudamat import _errors
from cudamat._device import Array, device, positions, quiet, scratch, xp
from cudamat._errors import misfit, refusal
from cudamat._operands import apart, flat, fresh, in_place, upright, values

if TYPE_CHECKING:
    from cudamat._matrix import CUDAMatrix

    Target = CUDAMatrix | None


def span(start: int, end: int, size: int) -> slice:
    if not 0 <= start < end <= size:
        raise refusal(_errors.DIMENSIONS, f"{start}:{end} is empty or not within 0:{size}.")
    return slice(start, end)


def get_col_slice(
    self: CUDAMatrix, first_col: int, last_col: int, target: Target = None
) -> CUDAMatrix:
    """The view that `slice` gives, or a copy of it in the target."""
    view = self.slice(first_col, last_col)
    return view if target is None else target.assign(view)


def set_col_slice(self: CUDAMatrix, first_col: int, last_col: int, mat: CUDAMatrix) -> CUDAMatrix:
    """Overwrite the columns from `first_col` up to `last_col`."""
    self.slice(first_col, last_col).assign(mat)
    return self


def get_row_slice(self: CUDAMatrix, start: int, end: int, target: Target = None) -> CUDAMatrix:
    """A copy of the rows from `start` up to `end`."""
    x = upright(self)
    rows = x[span(start, end, len(x))]
    out, result = fresh(self, target, rows.shape)
    out[...] = rows
    return result


def set_row_slice(self: CUDAMatrix, start: int, end: int, mat: CUDAMatrix) -> CUDAMatrix:
    """Overwrite the rows from `start` up to `end`."""
    x = upright(self)
    rows = x[span(start, end, len(x))]
    rows[...] = upright(mat, rows.shape)
    return self


def transpose(self: CUDAMatrix, target: Target = None) -> CUDAMatrix:
    """A transposed copy."""
    x = values(self)
    out, result = fresh(self, target, x.shape[::-1])
    out[...] = apart(x, out, 0).T
    return result


@quiet
def _columns(indices: CUDAMatrix, count: int, width: int, place: int = 0) -> tuple[Array, Array]:
    """`count` column numbers, and a mask of those out of range, or None if there are none."""
    given = values(indices)
    if given.size != count:
        raise misfit(given.shape, (1, count))
    found = scratch((count,), place, np.intp)
    xp.copyto(found, flat(given), casting="unsafe")
    low, high = found.min(), found.max()
    stray = (found < -width) | (found >= width) if low < -width or high >= width else None
    if low < 0 or stray is not None:
        xp.remainder(found, width, found)
    return found, stray


def _valid_columns(indices: CUDAMatrix, count: int, width: int, place: int = 0) -> Array:
    found, stray = _columns(indices, count, width, place)
    if stray is not None:
        wrong = float(flat(values(indices))[stray][0])
        raise refusal(_errors.DIMENSIONS, f"There is no column {wrong:g} among {width}.")
    return found


def _same_height(x: Array, other: Array) -> Array:
    if len(other) != len(x):
        raise misfit(other.shape, f"{len(x)} rows")
    return other


def _gather(x: Array, indices: CUDAMatrix, out: Array) -> Array:
    found, stray = _columns(indices, _same_height(x, out).shape[1], x.shape[1])
    device.take_rows(apart(x, out, 1).T, found, out.T)
    if stray is not None:
        out.T[stray] = np.nan
    return out


def select_columns(self: CUDAMatrix, indices: CUDAMatrix, target: CUDAMatrix) -> CUDAMatrix:
    """target[:, k] = self[:, indices[k]]. An index out of range gives a column of NaN."""
    _gather(upright(self), indices, upright(target))
    return target


def set_selected_columns(self: CUDAMatrix, indices: CUDAMatrix, source: CUDAMatrix) -> CUDAMatrix:
    """self[:, indices[k]] = source[:, k]. An index out of range is refused."""
    out = upright(self)
    x = _same_height(out, upright(source))
    out.T[_valid_columns(indices, x.shape[1], out.shape[1])] = apart(x, out, 0).T
    return self


def swap_columns(
    self: CUDAMatrix, indices1: CUDAMatrix, indices2: CUDAMatrix, target: CUDAMatrix
) -> CUDAMatrix:
    """Exchange self[:, indices1[k]] with target[:, indices2[k]]."""
    x, count = upright(self), values(indices1).size
    y = _same_height(x, upright(target))
    here = _valid_columns(indices1, count, x.shape[1])
    there = _valid_columns(indices2, count, y.shape[1], 1)
    ours, theirs = scratch((len(x), count)).T, scratch((len(x), count), 1).T
    device.take_rows(x.T, here, ours)
    device.take_rows(y.T, there, theirs)
    x.T[here], y.T[there] = theirs, ours
    return target


def expand(self: CUDAMatrix, expansion_indices: CUDAMatrix, target: CUDAMatrix) -> CUDAMatrix:
    """The same as `select_columns`."""
    return select_columns(self, expansion_indices, target)


@quiet
def expand_and_add(
    self: CUDAMatrix,
    val: CUDAMatrix,
    expansion_indices: CUDAMatrix,
    target: Target = None,
    mult: float = 1.0,
) -> CUDAMatrix:
    """self[:, k] + mult * val[:, expansion_indices[k]]."""
    picked = _gather(upright(val), expansion_indices, scratch(upright(self).shape))
    x, out, result = in_place(self, target)
    xp.add(x, xp.multiply(picked, float(mult), picked), out)
    return result


@quiet
def accumulate_columns(
    self: CUDAMatrix, indices: CUDAMatrix, target: CUDAMatrix, mult: float = 1.0, avg: bool = False
) -> CUDAMatrix:
    """target[:, j] = mult * the sum, or mean, of the columns whose index is j."""
    x = upright(self)
    out = _same_height(x, upright(target))
    groups = xp.trunc(flat(upright(indices, (1, x.shape[1]))), scratch((x.shape[1],), 2))
    members = scratch((x.shape[1], out.shape[1]), 1)
    xp.equal(groups[:, None], positions(out.shape[1])[None], members)
    if avg:
        sizes = members.sum(axis=0, out=scratch((out.shape[1],), 2))
        xp.divide(members, xp.maximum(sizes, 1.0, out=sizes), members)
    device.gemm(apart(x, out, 0), False, members, False, out, float(mult), 0.0)
    return target


def blockify(self: CUDAMatrix, blocksize: int, target: Target = None) -> CUDAMatrix:
    """Cut the rows into blocks, and fill each block with its first row."""
    if blocksize < 1:
        raise ValueError(f"The block size is {blocksize}. Pass a positive one.")
    x, out, result = in_place(self, target)
    leaders = scratch(x[::blocksize].shape)
    leaders[...] = x[::blocksize]
    for offset in range(min(blocksize, len(x))):
        rows = out[offset::blocksize]
        rows[...] = leaders[: len(rows)]
    return result


def generate_translations(
    self: CUDAMatrix,
    source_w: int,
    target_w: int,
    off_x: CUDAMatrix,
    off_y: CUDAMatrix,
    target: Target = None,
) -> CUDAMatrix:
    """Crop the square, channels-last image in each column, at offsets from its centre."""
    x = upright(self)
    channels, rest = divmod(len(x), source_w**2)
    if rest:
        raise misfit(x.shape, f"a multiple of {source_w**2} rows")
    count, room = x.shape[1], source_w - target_w
    out, result = fresh(self, target, (target_w**2 * channels, count))
    corners = []
    for offsets in (off_x, off_y):
        if values(offsets).size != count:
            raise misfit(offsets.shape, (1, count))
        corner = flat(values(offsets)).astype(np.intp) + room // 2
        if corner.min() < 0 or corner.max() > room:
            limits = f"{-(room // 2)} to {room - room // 2}"
            raise refusal(_errors.DIMENSIONS, f"A crop leaves the image. Offsets run {limits}.")
        corners.append(corner[:, None] + positions(target_w))
    images = x.T.reshape(count, source_w, source_w, channels)
    crops = images[positions(count)[:, None, None], corners[0][:, :, None], corners[1][:, None]]
    out.T[...] = crops.reshape(count, -1)
    return result
