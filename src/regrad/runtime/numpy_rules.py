"""JAX's primitives in NumPy. A rule turns an equation into a function, or else gives None."""

import functools
import math
from collections.abc import Callable
from typing import Any

import numpy as np
from jax import lax
from numpy.lib.stride_tricks import sliding_window_view

Kernel = Callable[..., Any]
Rule = Callable[..., Kernel | None]
RULES: dict[str, Rule] = {}


def _rule(*names: str) -> Callable[[Rule], Rule]:
    """Register `function(equation, **parameters)`."""

    def register(function: Rule) -> Rule:
        RULES.update(dict.fromkeys(names, function))
        return function

    return register


def _shape(variable: Any) -> tuple[int, ...]:
    return tuple(variable.aval.shape)


def _same(x: Any) -> Any:
    return x


_PLAIN: dict[str, Kernel] = {
    **{
        name: getattr(np, name)
        for name in "add abs sign exp expm1 log log1p sqrt square floor ceil sin cos tan sinh cosh "
        "tanh".split()
    },
    **{f"a{name}": getattr(np, f"arc{name}") for name in "sin cos tan sinh cosh tanh".split()},
    **dict.fromkeys(("stop_gradient", "copy", "name", "fence"), _same),
    "add_any": np.add,
    "sub": np.subtract,
    "mul": np.multiply,
    "neg": np.negative,
    "pow": lambda x, y: np.power(x, y, dtype=x.dtype),
    "rem": np.fmod,
    "max": np.maximum,
    "min": np.minimum,
    "eq": np.equal,
    "ne": np.not_equal,
    "lt": np.less,
    "le": np.less_equal,
    "gt": np.greater,
    "ge": np.greater_equal,
    "and": np.bitwise_and,
    "or": np.bitwise_or,
    "xor": np.bitwise_xor,
    "not": np.invert,
    "is_finite": np.isfinite,
    "rsqrt": lambda x: 1 / np.sqrt(x),
    "logistic": lambda x: 1 / (1 + np.exp(-x)),
    "clamp": lambda low, x, high: np.minimum(np.maximum(x, low), high),
    "optimization_barrier": lambda *operands: operands,
}
_REDUCTIONS: dict[str, Any] = {
    "reduce_sum": np.add,
    "reduce_prod": np.multiply,
    "reduce_max": np.maximum,
    "reduce_min": np.minimum,
    "reduce_and": np.bitwise_and,
    "reduce_or": np.bitwise_or,
}


@_rule(*_PLAIN)
def _plain(equation: Any, out_dtype: Any = None, **_: Any) -> Kernel | None:
    return _PLAIN[equation.primitive.name] if out_dtype is None else None


@_rule("div")
def _divide(equation: Any) -> Kernel:
    if equation.outvars[0].aval.dtype.kind == "f":
        return np.divide
    return lambda x, y: (x - np.fmod(x, y)) // y


@_rule("reduce_precision")
def _reduce_precision(equation: Any, exponent_bits: int, mantissa_bits: int) -> Kernel | None:
    """JAX marks what a loop saves for its gradient by rounding it to its own type."""
    kind = np.finfo(equation.outvars[0].aval.dtype)
    return _same if exponent_bits >= kind.nexp and mantissa_bits >= kind.nmant else None


@_rule("integer_pow")
def _integer_power(equation: Any, y: int) -> Kernel:
    return lambda x: np.power(x, x.dtype.type(y))


@_rule("convert_element_type")
def _convert(equation: Any, new_dtype: Any, **_: Any) -> Kernel:
    if new_dtype.kind in "iu" and equation.invars[0].aval.dtype.kind == "f":
        # XLA saturates, and takes NaN for zero.
        low, high = np.iinfo(new_dtype).min, np.nextafter(np.iinfo(new_dtype).max + 1.0, 0)
        return lambda x: np.clip(np.nan_to_num(x.astype(float)), low, high).astype(new_dtype)
    return lambda x: x.astype(new_dtype, copy=False)


@_rule("select_n")
def _select(equation: Any) -> Kernel | None:
    if len(equation.invars) != 3:
        return None
    return lambda flag, if_false, if_true: np.where(flag, if_true, if_false)


@_rule("reshape", "squeeze")
def _reshape(equation: Any, dimensions: Any, **_: Any) -> Kernel | None:
    shape = _shape(equation.outvars[0])
    transposes = equation.primitive.name == "reshape" and dimensions is not None
    return None if transposes else lambda x: x.reshape(shape)


@_rule("broadcast_in_dim")
def _broadcast(equation: Any, shape: Any, broadcast_dimensions: Any, **_: Any) -> Kernel:
    sizes = dict(zip(broadcast_dimensions, _shape(equation.invars[0])))
    spread = tuple(sizes.get(axis, 1) for axis in range(len(shape)))
    if spread == shape:
        return lambda x: x.reshape(shape)
    return lambda x: np.broadcast_to(x.reshape(spread), shape)


@_rule("transpose")
def _transpose(equation: Any, permutation: Any) -> Kernel:
    return lambda x: x.transpose(permutation)


@_rule("rev")
def _reverse(equation: Any, dimensions: Any) -> Kernel:
    return lambda x: np.flip(x, dimensions)


@_rule("slice")
def _slice(equation: Any, start_indices: Any, limit_indices: Any, strides: Any) -> Kernel:
    cuts = tuple(map(slice, start_indices, limit_indices, strides or [1] * len(start_indices)))
    return lambda x: x[cuts]


@_rule("concatenate")
def _concatenate(equation: Any, dimension: int) -> Kernel:
    return lambda *parts: np.concatenate(parts, dimension)


@_rule("stack")
def _stack(equation: Any, axis: int) -> Kernel:
    return lambda *parts: np.stack(parts, axis)


@_rule("split")
def _split(equation: Any, sizes: Any, axis: int) -> Kernel:
    return lambda x: np.split(x, np.cumsum(sizes)[:-1], axis)


@_rule("iota")
def _iota(equation: Any, dtype: Any, shape: Any, dimension: int, **_: Any) -> Kernel:
    return lambda: np.broadcast_to(np.indices(shape, dtype, sparse=True)[dimension], shape)


def _padded(x: Any, value: Any, widths: Any) -> Any:
    """For each axis: the cells before, after, and between the elements. Negative widths crop."""
    if not any(map(any, widths)):
        return x
    spans = [max(n + (n - 1) * gap, 0) for n, (_, _, gap) in zip(x.shape, widths)]
    sizes = [max(low, 0) + n + max(high, 0) for n, (low, high, _) in zip(spans, widths)]
    result = np.full(sizes, value, x.dtype)
    inside = (
        slice(max(low, 0), max(low, 0) + n, gap + 1) for n, (low, _, gap) in zip(spans, widths)
    )
    result[tuple(inside)] = x
    return result[
        tuple(slice(max(-low, 0), n + min(high, 0)) for n, (low, high, _) in zip(sizes, widths))
    ]


@_rule("pad")
def _pad(equation: Any, padding_config: Any) -> Kernel:
    return functools.partial(_padded, widths=padding_config)


@_rule(*_REDUCTIONS)
def _reduce(equation: Any, axes: Any, **_: Any) -> Kernel | None:
    function, dtype = _REDUCTIONS[equation.primitive.name].reduce, equation.outvars[0].aval.dtype
    if 0 in _shape(equation.invars[0]):
        return None
    # Along any axis but the last NumPy adds one by one, which drifts in single precision.
    wide = np.float64 if function == np.add.reduce and dtype.kind == "f" else dtype
    return lambda x: function(x, tuple(axes), wide).astype(dtype, copy=False)


@_rule("argmax", "argmin")
def _position(equation: Any, axes: Any, index_dtype: Any) -> Kernel:
    function = getattr(np, equation.primitive.name)
    return lambda x: function(x, axes[0]).astype(index_dtype)


@_rule("cumsum")
def _cumulative_sum(equation: Any, axis: int, reverse: bool) -> Kernel | None:
    return None if reverse else lambda x: np.cumsum(x, axis, x.dtype)


@_rule("dot_general")
def _product(equation: Any, dimension_numbers: Any, **_: Any) -> Kernel | None:
    (inner, batch), shapes = dimension_numbers, [_shape(x) for x in equation.invars]
    result = equation.outvars[0].aval
    if any(x.aval.dtype != result.dtype for x in equation.invars):
        return None
    if (tuple(map(len, shapes)), inner, batch) == ((2, 2), ((1,), (0,)), ((), ())):
        return np.dot
    free = [[a for a in range(len(shapes[i])) if a not in (*inner[i], *batch[i])] for i in (0, 1)]
    groups = (batch[0], free[0], inner[0]), (batch[1], inner[1], free[1])
    orders = [[axis for group in side for axis in group] for side in groups]
    sizes = [[math.prod(s[a] for a in group) for group in side] for s, side in zip(shapes, groups)]

    def product(*operands: Any) -> Any:
        left, right = (x.transpose(o).reshape(s) for x, o, s in zip(operands, orders, sizes))
        return np.matmul(left, right).reshape(result.shape)

    return product


def _windows(x: Any, axes: Any, window: Any, strides: Any, gaps: Any) -> Any:
    """A view with one more axis for each of `axes`, which runs through a window."""
    view = sliding_window_view(x, [(n - 1) * gap + 1 for n, gap in zip(window, gaps)], axes)
    steps = dict(zip(axes, strides))
    return view[
        tuple(slice(None, None, n) for n in [*(steps.get(a, 1) for a in range(x.ndim)), *gaps])
    ]


@_rule("conv_general_dilated")
def _convolve(equation: Any, dimension_numbers: Any, **settings: Any) -> Kernel | None:
    (image, filters, result), gaps = dimension_numbers, settings["rhs_dilation"]
    space = list(range(1, len(image) - 1))
    widths = [(*pair, gap - 1) for pair, gap in zip(settings["padding"], settings["lhs_dilation"])]
    grouped = settings["feature_group_count"] > 1 or settings["batch_group_count"] > 1
    if grouped or not space or 0 in _shape(equation.outvars[0]):
        return None

    def convolve(x: Any, kernel: Any) -> Any:
        x = _padded(x.transpose(image[0], *image[2:], image[1]), 0, [(0, 0, 0), *widths, (0, 0, 0)])
        kernel = kernel.transpose(*filters[2:], filters[1], filters[0])
        patches = _windows(x, space, kernel.shape[:-2], settings["window_strides"], gaps)
        y = np.tensordot(np.moveaxis(patches, x.ndim - 1, -1), kernel, x.ndim - 1)
        return y.transpose(np.argsort([result[0], *result[2:], result[1]]))

    return convolve


@_rule("reduce_window_sum")
def _window_sum(equation: Any, window_dimensions: Any, **settings: Any) -> Kernel:
    rank, strides, gaps = (
        len(window_dimensions),
        settings["window_strides"],
        settings["window_dilation"],
    )
    widths = [(*pair, gap - 1) for pair, gap in zip(settings["padding"], settings["base_dilation"])]
    return lambda x: _windows(
        _padded(x, 0, widths), range(rank), window_dimensions, strides, gaps
    ).sum(tuple(range(rank, 2 * rank)), x.dtype)


def _locator(operand: Any, mapped: Any, batched: Any, batched_in_indices: Any) -> Kernel:
    """From XLA's index array to NumPy's indices for `mapped + batched`, and which are inside."""
    last = np.array([_shape(operand)[axis] - 1 for axis in mapped], np.int64)

    def locate(indices: Any) -> tuple[tuple[Any, ...], Any]:
        clipped, grid = np.clip(indices, 0, last), np.indices(indices.shape[:-1], sparse=True)
        places = (*np.moveaxis(clipped, -1, 0), *(grid[axis] for axis in batched_in_indices))
        return places, (clipped == indices).all(-1)

    return locate


@_rule("gather")
def _gather(
    equation: Any, dimension_numbers: Any, slice_sizes: Any, mode: Any, fill_value: Any, **_: Any
) -> Kernel | None:
    offsets, collapsed, mapped, batched, paired = dimension_numbers
    shape, front = _shape(equation.invars[0]), (*mapped, *batched)
    whole = tuple(1 if axis in front else n for axis, n in enumerate(shape))
    if tuple(slice_sizes) != whole or set(mapped) != set(collapsed) or not front or 0 in shape:
        return None
    locate = _locator(equation.invars[0], mapped, batched, paired)

    def gather(x: Any, indices: Any) -> Any:
        places, inside = locate(indices)
        found = np.moveaxis(x, front, range(len(front)))[places]
        if mode == lax.GatherScatterMode.FILL_OR_DROP:
            spread = inside.reshape(inside.shape + (1,) * len(offsets))
            found = np.where(spread, found, x.dtype.type(fill_value))
        return np.moveaxis(found, range(-len(offsets), 0), offsets)

    return gather


@_rule("scatter-add")
def _scatter_add(equation: Any, dimension_numbers: Any, mode: Any, **_: Any) -> Kernel | None:
    offsets, inserted, mapped, batched, paired = dimension_numbers
    (table, _indices, updates), front = map(_shape, equation.invars), (*mapped, *batched)
    rest = [n for axis, n in enumerate(table) if axis not in front]
    if rest != [updates[axis] for axis in offsets] or set(mapped) != set(inserted) or not front:
        return None
    locate = _locator(equation.invars[0], mapped, batched, paired)

    def scatter(x: Any, indices: Any, rows: Any) -> Any:
        (places, inside), result = locate(indices), np.array(x)
        rows = np.moveaxis(rows, offsets, range(-len(offsets), 0))
        if mode != lax.GatherScatterMode.CLIP:
            rows = np.where(
                inside.reshape(inside.shape + (1,) * len(offsets)), rows, x.dtype.type(0)
            )
        np.add.at(np.moveaxis(result, front, range(len(front))), places, rows)
        return result

    return scatter
