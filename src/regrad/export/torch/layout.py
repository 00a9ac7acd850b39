"""Rules that move changes of layout towards the outputs, where most of them cancel.

The engine keeps time first, and some front ends keep channels or the batch last. A "fold" turns
the steps of all sequences into rows for a layer that takes no sequences, and with a mask it keeps
only the live steps. An "unfold" undoes it.
"""

from collections.abc import Sequence

from regrad.export.torch.terms import (
    Term,
    count,
    inverse,
    ranked,
    reshaped,
    swapped,
    transposed,
    value_of,
    without_ones,
)
from regrad.export.torch.tidying import REDUCTIONS, is_elementwise

Order = tuple[int, ...]
_ALONG_AN_AXIS = {
    "slice",
    "flip",
    "cumulative_sum",
    "shift",
    "fit_length",
    "concatenate",
    "repeat",
    "prefix",
}


def _goes_by_row(x: Term) -> bool:
    if x.op in REDUCTIONS:
        return 0 not in x["axes"]
    if x.op == "pad":
        return x["widths"][0] == (0, 0)
    return x.op in ("conv", "pool", "norm", "pad_same")


def _permuted(x: Term, order: Order, depth: int = 6) -> Term | None:
    """The transpose of `x`, if it can be had without moving any data."""
    if x.op == "number" or not x.shape:
        return x
    x = ranked(x, len(order)) if x.ndim < len(order) else x
    long = [axis for axis in order if x.shape[axis] != 1]
    shape = tuple(x.shape[axis] for axis in order)
    undone = x.op == "transpose" and x["order"] == inverse(order)
    if x.fixed or x.op == "full" or long == sorted(long) or undone:
        return transposed(x, order)
    if depth and x.op == "reshape" and x.args[0].op == "transpose":
        inner = _through_reshape(x)
        return inner and _permuted(inner, order, depth - 1)
    if depth and x.op == "reshape" and x.shape[: (rank := x.args[0].ndim)] == x.args[0].shape:
        within = sorted(order[:rank]) == [*range(rank)]
        inner = _permuted(x.args[0], order[:rank], depth - 1) if within else None
        return inner and reshaped(inner, shape)
    if depth and (is_elementwise(x) or x.op == "broadcast") and x.op != "random_zeros":
        args = [_permuted(y, order, depth - 1) for y in x.args]
        return x.on(*filter(None, args), shape=shape) if all(args) else None
    return None


def _through_reshape(x: Term) -> Term | None:
    turned = x.args[0]
    order, source = turned["order"], turned.args[0]
    moved = max(place for place, axis in enumerate(order) if place != axis) + 1
    if x.shape[:moved] == turned.shape[:moved]:
        inner = reshaped(source, source.shape[:moved] + x.shape[moved:])
        return transposed(inner, (*order[:moved], *range(moved, x.ndim)))
    if without_ones(x.shape) != without_ones(turned.shape):
        return None
    # The axes of size 1 keep their places, and the others change theirs as before.
    old = [axis for axis in order if source.shape[axis] != 1]
    places = [place for place, n in enumerate(x.shape) if n != 1]
    new = list(range(x.ndim))
    for place, axis in zip(places, old):
        new[place] = places[sorted(old).index(axis)]
    return transposed(reshaped(source, (x.shape[place] for place in inverse(new))), new)


def _merged(x: Term, order: Order) -> Term | None:
    return transposed(x, order) if x.op == "transpose" and x.ndim == len(order) else None


def _ranks(axes: Sequence[int]) -> Order:
    return tuple(map(sorted(axes).index, axes))


def transposes(x: Term) -> Term | None:
    if x.fixed:
        return None
    if x.op == "transpose":
        return _permuted(x.args[0], x["order"])
    if x.op == "einsum":
        return _into_einsum(x)
    leads = [y for y in x.args if y.op == "transpose" and not y.fixed]
    if not leads:
        return None
    order: Order = leads[0]["order"]
    first, back = x.args[0], inverse(order)

    def inner(*args: Term, **attrs: object) -> Term:
        return transposed(x.on(*args, shape=tuple(x.shape[i] for i in back), **attrs), order)

    if is_elementwise(x) or x.op in ("broadcast", *_ALONG_AN_AXIS):
        extra = x.ndim - len(order)
        order = (*range(extra), *(axis + extra for axis in order))
        back = inverse(order)
        # Another transpose merges with this one, so there are no more than before.
        args = [_permuted(y, back) or _merged(y, back) for y in x.args]
        settings = {"axis": order[x["axis"]]} if "axis" in x.attrs else {}
        return inner(*filter(None, args), **settings) if all(args) else None
    if first is not leads[0]:
        return None
    source = first.args[0]
    if x.op == "reshape":
        return _through_reshape(x)
    if x.op == "step":
        rest = [axis for place, axis in enumerate(order) if place != x["axis"]]
        shape = tuple(source.shape[axis] for axis in sorted(rest))
        return transposed(x.on(source, shape=shape, axis=order[x["axis"]]), _ranks(rest))
    if x.op == "pad":
        return inner(source, widths=tuple(x["widths"][i] for i in back))
    if x.op in ("linear", "matmul") and order[-1] == x.ndim - 1:
        return inner(source, *x.args[1:])
    if x.op == "lookup":
        order = (*order, *range(len(order), x.ndim))
        back = inverse(order)
        return inner(source, *x.args[1:])
    if x.op in (*REDUCTIONS, "softmax", "log_softmax", "argmax", "argmin"):
        axes = [order[axis] for axis in x["axes"]]
        if x.op.startswith("arg") and axes != sorted(axes):
            return None
        if x.ndim < first.ndim:
            order = _ranks([axis for axis in order if axis not in axes])
            back = inverse(order)
        return inner(source, axes=tuple(sorted(axes)))
    return None


def _into_einsum(x: Term) -> Term | None:
    if not any(y.op == "transpose" for y in x.args):
        return None
    args, words = list(x.args), list(x["words"])
    for index, y in enumerate(args):
        if y.op == "transpose":
            args[index] = y.args[0]
            words[index] = "".join(words[index][i] for i in inverse(y["order"]))
    result = "".join(sorted(words[2], key=(words[0] + words[1]).index))
    shape = tuple(x.shape[words[2].index(letter)] for letter in result)
    inner = x.on(*args, shape=shape, words=(*words[:2], result))
    return transposed(inner, map(result.index, words[2]))


def _fold(x: Term, *mask: Term) -> Term:
    rows = count(x.shape[:2]) - len(mask)  # the live steps are a size of their own
    return x.new("fold", x, *mask, shape=(rows, *x.shape[2:]))


def _unfold(rows: Term, like: Term, *mask: Term) -> Term:
    return like.new("unfold", rows, *mask, shape=like.shape[:2] + rows.shape[1:], dtype=rows.dtype)


def _on_rows(x: Term, rows: Term, *others: Term) -> Term:
    return x.on(rows, *others, shape=rows.shape[:1] + x.shape[1:])


def folds(x: Term) -> Term | None:
    """Find the layers that run on the steps of all sequences as rows."""
    if x.op != "reshape" or x.ndim < 2 or not _goes_by_row(x.args[0]):
        return None
    layers = [x.args[0]]
    while _goes_by_row(flat := layers[-1].args[0]):
        layers.append(flat)
    if flat.op != "reshape" or flat.args[0].shape[:2] != x.shape[:2] or 1 in x.shape[:2]:
        return None
    if any(y.shape[0] != count(x.shape[:2]) for y in (flat, *layers)):
        return None
    mask = []
    for y in layers:
        if y.op == "norm" and y["masked"]:
            if y.args[-1].op != "reshape" or y.args[-1].args[0].shape != x.shape[:2]:
                return None
            mask = [swapped(y.args[-1].args[0])]
    source = swapped(flat.args[0])
    rows = _fold(source, *mask)
    rows = reshaped(rows, rows.shape[:1] + flat.shape[1:])
    for y in reversed(layers):
        if y.op == "norm" and y["masked"]:
            y = y.on(*y.args[:-1], masked=False)
        rows = _on_rows(y, rows, *y.args[1:])
    return swapped(_unfold(reshaped(rows, rows.shape[:1] + x.shape[2:]), source, *mask))


def _only_live(rows: Term, mask: Term) -> Term | None:
    """Computed on the live steps alone from the start."""
    if rows.op == "fold":
        return _fold(rows.args[0], mask)
    data = [y for y in rows.args if not y.fixed]
    if len(data) != 1 or data[0].shape[:1] != rows.shape[:1]:
        return None
    inner = _only_live(data[0], mask) if rows.op != "norm" else None
    if inner is None:
        return None
    args = (inner if y is data[0] else y for y in rows.args)
    return rows.on(*args, shape=inner.shape[:1] + rows.shape[1:])


def rows(x: Term) -> Term | None:
    """Stay with rows for as long as no op needs the sequences."""
    leads = [y for y in x.args if y.op == "unfold"]
    if not leads:
        return None
    lead, first = leads[0], x.args[0]
    inner, *mask = lead.args
    if x.op == "fold" and first is lead:
        if list(x.args[1:]) == mask:
            return inner
        return _only_live(inner, x.args[1]) if not mask else None
    if x.op == "where" and mask and x.args[1] is lead and value_of(x.args[2]) == 0:
        same = first.op == "reshape" and [*first.args] == mask and first.shape[:2] == x.shape[:2]
        return lead.new("padded", inner, *mask) if same and x.shape == lead.shape else None
    if x.shape[:2] != lead.shape[:2]:
        return None
    shape = inner.shape[:1] + x.shape[2:]
    if is_elementwise(x) or (x.op == "concatenate" and x["axis"] > 1):
        alike = [y for y in leads if [*y.args[1:]] == mask and y.ndim == x.ndim]

        def as_rows(y: Term) -> Term | None:
            if y in alike:
                return y.args[0]
            if y.op == "broadcast" and y.ndim == x.ndim and y.args[0].fixed:
                same = ranked(y.args[0], x.ndim)
                if same.shape[:2] == (1, 1):
                    return y.on(reshaped(same, same.shape[2:]), shape=shape[:1] + y.shape[2:])
            return y if y.fixed and y.ndim <= x.ndim - 2 else None

        args = list(filter(None, map(as_rows, x.args)))
        if len(args) < len(x.args):
            return None
    elif first is lead and x.op in ("reshape", "linear"):
        args = [inner, *x.args[1:]] if first.ndim > 2 or x.op == "reshape" else []
    elif first is lead and min(x.attrs.get("axes") or [x.attrs.get("axis", 0)]) > 1:
        args = [inner] if len(x.args) == 1 and x.op != "step" else []
    else:
        return None
    settings = {"axis": x["axis"] - 1} if "axis" in x.attrs else {}
    settings |= {"axes": tuple(axis - 1 for axis in x["axes"])} if "axes" in x.attrs else {}
    return _unfold(x.on(*args, shape=shape, **settings), x, *mask) if args else None


def folds_late(x: Term) -> Term | None:
    """A plain fold of live steps that were put back among the dead ones."""
    if x.op != "unfold" or len(x.args) > 1:
        return None
    chain = [x.args[0]]
    while _goes_by_row(chain[-1]) or (
        chain[-1].op == "reshape" and chain[-1].args[0].shape[:1] == chain[-1].shape[:1]
    ):
        chain.append(chain[-1].args[0])
    start = chain.pop()
    if start.op != "fold" or len(start.args) > 1 or start.args[0].op != "unfold":
        return None
    result, *mask = start.args[0].args
    for y in reversed(chain):
        result = _on_rows(y, result, *y.args[1:])
    return _unfold(result, x, *mask)


RULES = (transposes, folds, rows, folds_late)
