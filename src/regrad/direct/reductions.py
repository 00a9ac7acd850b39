"""Source for sums and extremes, where there is a quicker way than NumPy's `plain` one."""

import math

from regrad.direct.code import Value, if_under
from regrad.direct.kernels import MOST_TERMS, SMALL, Axes, ones
from regrad.direct.writer import Writer
from regrad.graph import Shape, Type, identical, is_open
from regrad.graph import source_of as text

_SHORT_ROW, _FEW_ROWS = 32, 24


def _around(shape: Shape, axes: Axes) -> Shape | None:
    """The elements before, within and behind the axes, if those are neighbours."""
    low, high = min(axes), max(axes) + 1
    if high - low != len(axes):
        return None
    return math.prod(shape[:low]), math.prod(shape[low:high]), math.prod(shape[high:])


def _shaped(source: object, old: Shape, new: Shape) -> str:
    return f"{source}" if identical(old, new) else f"{source}.reshape({text(new)})"


def sum_of(w: Writer, y: Type, x: Value, axes: Axes, plain: str) -> str:
    """A product with ones is the quickest way to add up a small array."""
    careful, size = f"total({x}, {axes}, {text(y.shape)})", math.prod(x.shape)
    parts = _around(x.shape, axes)
    if not parts or len(axes) == len(x.shape):
        return if_under(size, SMALL, plain, careful)
    before, count, behind = parts
    unit = f"{w.bind(ones(y.dtype))}[:{text(count)}]"
    if identical(before, 1):
        source = f"{unit}.dot({_shaped(x, x.shape, (count, behind))})"
        source = _shaped(source, (behind,), y.shape)
    elif identical(behind, 1):
        source = _shaped(f"{_shaped(x, x.shape, (before, count))}.dot({unit})", (before,), y.shape)
    else:
        source = _shaped(f"np_matmul({unit}, {_shaped(x, x.shape, parts)})", parts[::2], y.shape)
    # One test for both the length of a sum and the size of the array.
    return if_under(size + 16 * count, 16 * MOST_TERMS, source, careful)


def extreme_of(y: Type, x: Value, axes: Axes, ufunc: str, plain: str) -> str:
    """NumPy is slow along short rows, and quick down the columns of their transpose."""
    parts = _around(x.shape, axes)
    if not parts or not identical(parts[2], 1) or is_open(parts[1]) or parts[1] > _SHORT_ROW:
        return plain
    source = f"np_{ufunc}.reduce({_shaped(x, x.shape, parts[:2])}.T.copy())"
    return if_under(parts[0], _FEW_ROWS, plain, _shaped(source, parts[:1], y.shape))
