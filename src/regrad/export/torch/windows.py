"""Rules that restate convolution and pooling with channels first and PyTorch's kind of padding."""

from collections.abc import Sequence
from typing import Any

from regrad.export.sizes import Size
from regrad.export.torch.terms import (
    Term,
    count,
    inverse,
    ordered,
    refusal,
    reshaped,
    rewrite,
    transposed,
)
from regrad.ops.convolution import Centred, Trailing

Sizes = Sequence[int]
Padding = Sequence[Any]
_FIXED_SIZES = "Give the image fixed sizes."


def _windows(x: Term, padding: Padding, spans: Sizes, strides: Sizes) -> list[Any] | None:
    """Padding that serves every size, or None if the sizes decide it."""
    found = []
    for pair, size, span, stride in zip(padding, x.shape[2:], spans, strides):
        if isinstance(size, Size) and stride > 1 and isinstance(pair, Centred | Trailing):
            if (not (isinstance(pair, Centred) and stride == 2) and span > 1) or stride > 2:
                return None
            pair = (span - 1) // 2, span // 2
        if any(isinstance(n, Size) for n in pair):
            raise refusal(x, "the padding after it depends on a free size", _FIXED_SIZES)
        found.append(tuple(pair))
    return found


def _is_even(size: Any, pair: Any, span: int, stride: int, ceil: bool = False) -> bool:
    """Whether padding both ends like the first gives the same windows."""
    low, high = pair
    if isinstance(size, Size):
        return low == high >= 0 and not (ceil and stride > 1)
    windows = (size + 2 * low - span + ceil * (stride - 1)) // stride + 1
    windows -= ceil and (windows - 1) * stride >= size + low
    return (
        low >= 0 and size + 2 * low >= span and windows == (size + low + high - span) // stride + 1
    )


def _padded(x: Term, padding: Padding, spans: Sizes, strides: Sizes, value: float) -> Term:
    shape = (*x.shape[:2], *(n + low + high for n, (low, high) in zip(x.shape[2:], padding)))
    if (fixed := _windows(x, padding, spans, strides)) is not None:
        return x.new("pad", x, shape=shape, widths=((0, 0), (0, 0), *fixed), value=value)
    kinds = {type(pair) for pair, span in zip(padding, spans) if span > 1 or any(pair)}
    if len(kinds) > 1 or not kinds <= {Centred, Trailing}:
        raise refusal(x, "the padding after it depends on a free size", _FIXED_SIZES)
    settings = {"spans": tuple(spans), "strides": tuple(strides), "centred": Trailing not in kinds}
    return x.new("pad_same", x, shape=shape, value=value, **settings)


def convolutions(x: Term) -> Term | None:
    if x.op not in ("convolve", "convolve_transposed"):
        return None
    image, kernel = x.args
    if x.attrs.get("channels_last"):
        order = (0, x.ndim - 1, *range(1, x.ndim - 1))
        shape = transposed(x, order).shape
        inner = x.on(transposed(image, order), kernel, shape=shape, channels_last=False)
        return transposed(inner, inverse(order))
    if x.ndim == 2:
        wide = (reshaped(y, (*y.shape, 1)) for y in x.args)
        unit = {"strides": (1,), "dilation": (1,), "padding": ((0, 0),)}
        return reshaped(x.on(*wide, shape=(*x.shape, 1), **unit), x.shape)
    if x.ndim > 5:
        raise refusal(x, "PyTorch convolves over at most three axes")
    strides, dilation, padding = x["strides"], x["dilation"], x["padding"]
    if x.ndim == 5 and (image.shape[2], kernel.shape[2], x.shape[2]) == (1, 1, 1):
        flat = (reshaped(y, y.shape[:2] + y.shape[3:]) for y in x.args)
        rest = {name: x[name][1:] for name in ("strides", "dilation", "padding")}
        if padding[0][0] == 0:  # ngraph gives every image a depth
            return reshaped(x.on(*flat, shape=x.shape[:2] + x.shape[3:], **rest), x.shape)
    spans: Any = [(n - 1) * gap + 1 for n, gap in zip(kernel.shape[2:], dilation)]
    settings = {"stride": strides, "dilation": dilation, "groups": x.attrs.get("groups", 1)}
    none = (0,) * len(strides)
    if x.op == "convolve_transposed":
        if any(isinstance(n, Size) for pair in padding for n in pair):
            raise refusal(x, "its padding depends on a free size", _FIXED_SIZES)
        lows, extras = zip(*((low, low - high) for low, high in padding))
        settings |= {"transposed": True, "padding": lows, "output_padding": extras}
        if min(lows) >= 0 and all(0 <= n < stride for n, stride in zip(extras, strides)):
            return x.new("conv", image, kernel, **settings)
        shape = (*x.shape[:2], *(n + sum(pair) for n, pair in zip(x.shape[2:], padding)))
        settings |= {"padding": none, "output_padding": none}
        widths = ((0, 0), (0, 0), *((-low, -high) for low, high in padding))
        return x.new("pad", x.new("conv", image, kernel, shape=shape, **settings), widths=widths)
    fixed = _windows(image, padding, spans, strides)
    if fixed and all(map(_is_even, image.shape[2:], fixed, spans, strides)):
        lows = tuple(low for low, _ in fixed)
    else:
        image, lows = _padded(image, padding, spans, strides, 0), none
    return x.new("conv", image, kernel, transposed=False, padding=lows, **settings)


def pools(x: Term) -> Term | None:
    if x.op not in ("max_pool", "average_pool", "max_unpool"):
        return None
    image, names = x.args[-1], ("window", "strides", "padding")
    axes = list(zip(*(x[name] for name in names)))
    moving = [i for i, axis in enumerate(axes) if axis != (1, 1, (0, 0))]
    if x.op != "max_unpool" and all(axes[i][::2] == (image.shape[i], (0, 0)) for i in moving):
        op = "reduce_max" if x.op == "max_pool" else "reduce_mean"
        return x.new(op, image, axes=tuple(moving), keepdims=True)
    if len(moving) > 3:
        raise refusal(x, "PyTorch pools over at most three axes")
    if min(moving, default=2) < 2 or not 2 < x.ndim < 6:
        still = [axis for axis in range(x.ndim) if axis not in moving]
        if image.op == "transpose":
            still.sort(key=image["order"].__getitem__)
        order = (*still, *moving)
        target = transposed(x, order)

        def images(y: Term) -> Term:
            front, space = y.shape[: len(still)], y.shape[len(still) :]
            lead = front if len(front) == 2 else (*(front or (1,))[:1], count(front[1:]))
            return reshaped(y, lead + (space or (1,)))

        chosen = [(1, 1, (0, 0))] * 2 + ([axes[i] for i in moving] or [(1, 1, (0, 0))])
        args = (images(transposed(y, order)) for y in x.args)
        inner = x.on(*args, shape=images(target).shape, **dict(zip(names, zip(*chosen))))
        return transposed(reshaped(inner, target.shape), inverse(order))
    return _pool(x, image, *(x[name][2:] for name in names))


def _pool(x: Term, image: Term, window: Sizes, strides: Sizes, padding: Padding) -> Term:
    kind = "avg" if x.op == "average_pool" else "max"
    counts = kind == "avg" and x.attrs.get("count_padding", True)
    fixed = _windows(image, padding, window, strides)
    plain: dict[str, Any] = {
        "kind": kind,
        "window": window,
        "stride": strides,
        "ceil": False,
        "counts": True,
    }
    op, none = "unpool" if x.op == "max_unpool" else "pool", (0,) * len(window)
    if fixed and all(low <= size // 2 for (low, _), size in zip(fixed, window)):
        lows = tuple(low for low, _ in fixed)
        for ceil in (False,) if counts or op == "unpool" else (False, True):
            if all(_is_even(*axis, ceil) for axis in zip(image.shape[2:], fixed, window, strides)):
                settings: dict[str, Any] = plain | {"ceil": ceil, "counts": counts or not any(lows)}
                return x.new(op, *x.args, padding=lows, **settings)
    wide = _padded(image, padding, window, strides, 0 if kind == "avg" else -float("inf"))
    if op == "unpool":
        if wide.op != "pad":
            raise refusal(x, "its padding depends on a free size", _FIXED_SIZES)
        whole = x.new(op, x.args[0], wide, shape=wide.shape, padding=none, **plain)
        return x.new("pad", whole, widths=tuple((-a, -b) for a, b in wide["widths"]))
    result = x.new(op, wide, padding=none, **plain)
    if kind == "max" or counts or (fixed and max(map(max, fixed)) <= 0):
        return result
    ones = image.new("full", shape=(1, 1, *image.shape[2:]), value=1.0)
    inside = _padded(ones, padding, window, strides, 0)
    share = x.new(op, inside, shape=(1, 1, *x.shape[2:]), padding=none, **plain)
    return x.new("divide_or_zero", result, share)


def channels_last(roots: Sequence[Term]) -> list[Term]:
    """Images go to the first convolutions in the memory layout that is quickest for them."""
    later: set[Term] = set()
    for x in ordered(roots):
        if x.op == "conv" or not later.isdisjoint(x.args):
            later.add(x)
    new: dict[Term, Term] = {}
    for x in ordered(roots):
        args = [new[y] for y in x.args]
        first = x.op == "conv" and x.ndim == 4 and x.args[0] not in later and not x.fixed
        if first and args[0].op != "transpose" and x.shape[1] != 1:
            args[0] = args[0].new("channels_last", args[0])
        new[x] = x.on(*args) if args else x
    return rewrite([new[x] for x in roots])


RULES = (convolutions, pools)
