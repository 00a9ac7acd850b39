"""Rules that find what PyTorch, or one of the helpers, has a word for."""

import operator
import string
from collections.abc import Sequence
from functools import partial
from typing import Any

from regrad.export.torch.gates import Users, destination, gate_name
from regrad.export.torch.terms import (
    Term,
    count,
    inverse,
    is_number,
    ordered,
    other_than,
    ranked,
    reshaped,
    rewrite,
    swapped,
    transposed,
    users_of,
    value_of,
    without_ones,
)
from regrad.export.torch.weights import is_weight


def _is_one(x: Term) -> bool:
    return x.op == "number" and x["value"] == 1


def _is_stored(x: Term) -> bool:
    return is_weight(x) and x.op != "full"


def _bare(x: Term) -> Term:
    """Before any change of shape or type."""
    while x.op in ("reshape", "cast"):
        x = x.args[0]
    return x


def stored_numbers(x: Term) -> Term | None:
    """A constant without a name that holds one number is part of a formula."""
    if x.op != "read" or not x["frozen"] or x["written"] or x["cell"].name:
        return None
    flat = x["cell"].value.ravel()
    return x.new("full", value=flat[0].item()) if flat.size and flat.min() == flat.max() else None


def products(x: Term) -> Term | None:
    if x.op != "contract":
        return None
    (left, right), summed, batch = x.args, x["count"], x.attrs.get("batch", 0)
    kept = left.ndim - summed
    if not batch and _is_stored(right):
        inputs, outputs = count(right.shape[:summed]), count(right.shape[summed:])
        matrix = transposed(reshaped(right, (inputs, outputs)), (1, 0))
        rows = reshaped(left, (*left.shape[:kept], inputs))
        return reshaped(x.new("linear", rows, matrix, shape=(*rows.shape[:-1], outputs)), x.shape)
    if not batch and _is_stored(left):
        data = transposed(right, (*range(summed, right.ndim), *range(summed)))
        matrix = transposed(left, (*range(kept, left.ndim), *range(kept)))
        order = (*range(kept, x.ndim), *range(kept))
        return transposed(x.on(data, matrix, shape=transposed(x, order).shape), inverse(order))
    letters = string.ascii_lowercase
    first, own = letters[: left.ndim], letters[left.ndim :][: right.ndim - batch - summed]
    return x.new(
        "einsum", left, right, words=(first, first[:batch] + first[kept:] + own, first[:kept] + own)
    )


def summed_products(x: Term) -> Term | None:
    """A sum over a product that repeats both its factors needs no such large array."""
    if x.op != "reduce_sum" or (product := x.args[0]).op != "multiply" or x.dtype.kind != "f":
        return None
    letters = [
        (axis, string.ascii_lowercase[axis]) for axis, n in enumerate(product.shape) if n != 1
    ]
    factors = [ranked(y, product.ndim) for y in product.args if y.dtype == x.dtype]
    words = ["".join(c for axis, c in letters if y.shape[axis] != 1) for y in factors]
    if len(words) < 2 or len(letters) in map(len, words) or not all(words):
        return None
    kept = [(axis, c) for axis, c in letters if axis not in x["axes"]]
    found = x.new(
        "einsum",
        *(reshaped(y, without_ones(y.shape)) for y in factors),
        shape=tuple(product.shape[axis] for axis, _ in kept),
        words=(*words, "".join(c for _, c in kept)),
    )
    return reshaped(found, x.shape)


def mixtures(x: Term) -> Term | None:
    """(1 - share) * start + share * end"""

    def is_rest(y: Term) -> bool:
        return y.op == "subtract" and _is_one(y.args[0])

    for first, second in (x.args, x.args[::-1]) if x.op == "add" else ():
        if rest := other_than(first, "multiply", is_rest):
            share, start = rest[0].args[1], rest[1]
            taken = other_than(second, "multiply", partial(operator.is_, share))
            if taken and all(y.dtype == x.dtype and y.op != "number" for y in (start, *taken)):
                return x.new("lerp", start, taken[1], share) if x.dtype.kind == "f" else None
    return None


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
        if first and args[0].op != "transpose" and x.shape[1] > 1:
            args[0] = args[0].new("channels_last", args[0])
        new[x] = x.on(*args) if args else x
    return rewrite([new[x] for x in roots])


def lookups(x: Term) -> Term | None:
    """Rows of a weight, for indices that were checked or come from live steps."""
    if x.op != "take" or not _is_stored(table := x.args[0]) or table.ndim < 2:
        return None
    places = x.args[1]
    if places.op == "where" and value_of(places.args[2]) == table.shape[0]:
        places = places.on(*places.args[:2], places.args[2].new("number", shape=(), value=0))
    elif places.op not in ("cast", "argmax", "argmin") and _bare(places).op != "input":
        return None
    flat = reshaped(table, (table.shape[0], count(table.shape[1:])))
    return reshaped(x.new("lookup", places, flat, shape=places.shape + flat.shape[1:]), x.shape)


def activations(x: Term) -> Term | None:
    if x.op == "where" and x.args[0].op in ("less", "greater") and x.args[0].shape == x.shape:
        signal, edge = x.args[0].args
        low, high = x.args[1:] if x.args[0].op == "less" else x.args[:0:-1]
        if is_number(edge) and signal in (low, high) and signal.dtype == x.dtype:
            # CNTK's element_max and element_min
            if signal is high and value_of(low) == edge["value"]:
                return x.new("maximum", signal, edge) if edge["value"] else x.new("relu", signal)
            if signal is low and value_of(high) == edge["value"]:
                return x.new("minimum", signal, edge)
        if value_of(edge) == 0 and high is signal and low.op == "elu" and low.args == (signal,):
            return low
        if value_of(edge) == 0 and (scaled := other_than(low, "multiply", is_number)):
            factor, base = scaled
            if high is signal and base is signal:
                return x.new("leaky_relu", signal, slope=factor["value"])
            if (
                base.op == "elu"
                and not base.attrs
                and base.args[0] is signal
                and high in (signal, base)
            ):
                return x.new("elu", signal, alpha=factor["value"])
    if (pair := other_than(x, "log_add_exp", lambda y: value_of(y) == 0)) and pair[
        1
    ].shape == x.shape:
        return x.new("softplus", pair[1])
    if x.op in ("log", "floored_log") and (pair := other_than(x.args[0], "add", _is_one)):
        return x.new("softplus", *pair[1].args) if pair[1].op == "exp" else None
    if (pair := other_than(x, "multiply", is_number)) and pair[1].op == "softplus":
        scaled = other_than(pair[1].args[0], "multiply", is_number)
        if scaled and not pair[1].attrs and scaled[0]["value"] * pair[0]["value"] == 1:
            return reshaped(scaled[1].new("softplus", scaled[1], beta=scaled[0]["value"]), x.shape)
    if x.op == "divide" and x.args[0].op == "softplus" and not x.args[0].attrs:
        scaled = other_than(x.args[0].args[0], "multiply", is_number)
        if scaled and scaled[0]["value"] == value_of(x.args[1]) and scaled[1].shape == x.shape:
            return x.new("softplus", scaled[1], beta=scaled[0]["value"])
    if x.op == "floored_log" and (total := x.args[0]).op == "reduce_sum":
        powers = total.args[0]
        if powers.op == "exp" and _peak_removed(powers.args[0], total):
            return total.new("log_sum_exp", *powers.args, **total.attrs)
    if x.op in ("divide", "divide_or_zero", "subtract") and (found := _softmax(x)):
        return found
    pair = other_than(x, "multiply", lambda y: y.op == "softplus" and "beta" in y.attrs)
    if pair and pair[0].args[0].op == "read" and not pair[0].shape:
        return x.new("stabilize", pair[1], pair[0].args[0], beta=pair[0]["beta"])
    return None


def _softmax(x: Term) -> Term | None:
    """As CNTK spells it out along an axis."""
    above, below = x.args
    if below.ndim != x.ndim or above not in below.args:
        return None
    if (x.op, below.op) == ("subtract", "log_sum_exp"):
        return x.new("log_softmax", _peak_removed(above, below) or above, axes=below["axes"])
    if x.op == "subtract" or (above.op, below.op) != ("exp", "reduce_sum"):
        return None
    scores = _peak_removed(above.args[0], below)
    return scores and x.new("softmax", scores, axes=below["axes"])


def _peak_removed(x: Term, total: Term) -> Term | None:
    """The scores, if `x` is those less their maximum over the axes of `total`."""
    if x.op != "subtract":
        return None
    scores, peak = x.args
    found = peak.op == "reduce_max" and peak.args == (scores,) and peak.shape == total.shape
    return scores if found and peak.ndim == x.ndim else None


def biases(x: Term) -> Term | None:
    pair = other_than(x, "add", _is_stored)
    if not pair or pair[1].shape != x.shape:
        return None
    bias, y = pair
    if y.op == "pad" and all(isinstance(n, int) and n <= 0 for ends in y["widths"] for n in ends):
        inner = y.args[0]
        if inner.op == "conv" and _runs_along(bias, inner, 1):
            return y.on(x.on(inner, bias, shape=inner.shape))
    if y.op == "reshape" and (inner := y.args[0]).op in ("linear", "conv") and len(inner.args) == 2:
        whole = without_ones(bias.shape) == without_ones(x.shape[x.ndim - bias.ndim :])
        if inner.op == "linear" and count(bias.shape) == inner.shape[-1] and whole:
            return y.on(inner.on(*inner.args, reshaped(bias, inner.shape[-1:])))
        same = inner.shape[:2] == x.shape[:2] and _runs_along(bias, x, 1)
        if inner.op == "conv" and (same or count(bias.shape) == inner.shape[1] == 1):
            return y.on(inner.on(*inner.args, reshaped(bias, inner.shape[1:2])))
    if part := other_than(y, "add", lambda z: z.op == "linear" and len(z.args) == 2):
        layer, rest = part
        if layer.shape == x.shape and _runs_along(bias, layer, x.ndim - 1):
            whole = x.on(layer, bias)
            return y.on(whole, rest) if y.args[0] is layer else y.on(rest, whole)
    if y.op in ("linear", "conv") and len(y.args) == 2:
        axis = 1 if y.op == "conv" else y.ndim - 1
        if _runs_along(bias, y, axis):
            return y.on(*y.args, reshaped(bias, y.shape[axis : axis + 1]))
    return None


def _runs_along(bias: Term, x: Term, axis: int) -> bool:
    shape = (1,) * (x.ndim - bias.ndim) + bias.shape
    return shape == tuple(n if place == axis else 1 for place, n in enumerate(x.shape))


def embeddings(x: Term) -> Term | None:
    if x.op != "linear":
        return None
    sparse = x.args[0].op == "input" and x.args[0]["port"].sparse
    if not (sparse or any("Embedding" in layer.kind for layer in x.scope[-1:])):
        return None
    rows = x.new("embed", x.args[0], transposed(x.args[1], (1, 0)))
    return x.new("add", rows, x.args[2]) if x.args[2:] else rows


def with_dense_inputs(roots: Sequence[Term]) -> list[Term]:
    """Only an embedding takes a sparse input as it comes."""

    def given(x: Term, user: Term | None) -> Term:
        sparse = x.op == "input" and x["port"].sparse
        return x.new("dense", x) if sparse and not (user and user.op in ("embed", "dense")) else x

    def rule(x: Term) -> Term | None:
        args = tuple(given(y, x) for y in x.args)
        return None if args == x.args else x.on(*args)

    return rewrite([given(x, None) for x in roots], rule)


def single_axes(x: Term) -> Term | None:
    """PyTorch takes these along one axis."""
    if x.op not in ("softmax", "log_softmax", "argmax", "argmin") or len(x["axes"]) == 1:
        return None
    (data,), axes = x.args, x["axes"]
    long = [axis for axis in axes if data.shape[axis] != 1]
    if len(long) == 1 and x.ndim == data.ndim:
        return x.on(data, axes=tuple(long))
    order = (*(axis for axis in range(data.ndim) if axis not in axes), *axes)
    turned, kept = transposed(data, order), data.ndim - len(axes)
    flat = reshaped(turned, (*turned.shape[:kept], count(turned.shape[kept:])))
    if x.op.startswith("arg"):
        return reshaped(x.on(flat, shape=flat.shape[:-1], axes=(kept,)), x.shape)
    return transposed(
        reshaped(x.on(flat, shape=flat.shape, axes=(kept,)), turned.shape), inverse(order)
    )


def repeats(x: Term) -> Term | None:
    """Each element several times along an axis, as upscaling does."""
    if x.op != "reshape" or (wide := x.args[0]).op != "broadcast" or wide.ndim != x.ndim + 1:
        return None
    narrow = wide.args[0]
    grown = [axis for axis, (a, b) in enumerate(zip(narrow.shape, wide.shape)) if a != b]
    if narrow.ndim != wide.ndim or len(grown) != 1 or not grown[0] or narrow.fixed:
        return None
    axis, times = grown[0] - 1, wide.shape[grown[0]]
    before, after = wide.shape[:axis], wide.shape[axis + 2 :]
    if not isinstance(times, int) or x.shape != (*before, wide.shape[axis] * times, *after):
        return None
    return x.new(
        "repeat", reshaped(narrow, (*before, wide.shape[axis], *after)), axis=axis, times=times
    )


def indices(x: Term) -> Term | None:
    if x.op == "reshape" and (part := x.args[0]).op == "slice":
        axis, start = part["axis"], part["start"]
        if x.shape == part.shape[:axis] + part.shape[axis + 1 :] and isinstance(start, int):
            return x.new("index", part.args[0], axis=axis, place=start)
    if x.op == "concatenate" and x["axis"] == 1 and x.ndim > 3:
        # A block then serves for images of any size.
        like = next((y for y in x.args if y.op not in ("broadcast", "expand_like")), None)
        args = tuple(
            y.new("expand_like", y.args[0], like)
            if like
            and y.op == "broadcast"
            and y.args[0].shape[1 - x.ndim :][:1] == y.shape[1:2]
            and y.args[0].ndim >= x.ndim - 1
            else y
            for y in x.args
        )
        return None if args == x.args else x.on(*args)
    return None


def sequences(x: Term) -> Term | None:
    if x.op == "take_step":
        data, place = x.args
        if place.op == "minimum" and value_of(place.args[1]) == 0 and _is_length(place.args[0]):
            return x.new("first_step", data)
        if place.op == "maximum" and value_of(place.args[1]) == 0 and place.args[0].op == "add":
            lengths, back = place.args[0].args
            if value_of(back) == -1:
                return x.new("last_step", data, lengths)
    if x.op == "slice" and x["axis"] == 1 and x.args[0].op == "concatenate":
        edge, *rest = x.args[0].args
        delays = (x["start"], x["stop"], x["step"]) == (0, 0 - edge.shape[1], 1)
        if delays and len(rest) == 1 and x.args[0]["axis"] == 1 and is_number(edge):
            return x.new("past_value", *rest, steps=edge.shape[1], initial=edge["value"])
    return None


def _is_length(x: Term) -> bool:
    return x.op == "input" and bool(x["port"].lengths_of)


def future_values(x: Term) -> Term | None:
    """While time still comes first."""
    if x.op != "where" or x.args[1].op != "shift" or x.args[1].shape != x.shape:
        return None
    inside, shifted, ending = _bare(x.args[0]), x.args[1], x.args[2]
    if ending.op == "transpose" and ending.args[0].op == "take_steps":
        ending = ending.args[0].args[0]
    if inside.op != "less" or value_of(inside.args[1]) != 0 or inside.args[0].op != "subtract":
        return None
    (ahead, lengths), steps = inside.args[0].args, -shifted["offset"]
    if ahead.op != "add" or _bare(ahead.args[0]).op != "iota" or value_of(ahead.args[1]) != steps:
        return None
    if shifted["axis"] or lengths.shape != x.shape[1:2] or not is_number(ending):
        return None
    data, settings = swapped(shifted.args[0]), {"steps": steps, "initial": ending["value"]}
    return swapped(x.new("future_value", data, lengths, shape=data.shape, **settings))


def prefixes(x: Term) -> Term | None:
    """The steps up to the longest sequence's end."""
    if x.op == "take" and x.args[1].op == "count_up":
        return x.new("prefix", x.args[0], *x.args[1].args, axis=0)
    return None


def unmasked_loops(roots: Sequence[Term]) -> list[Term]:
    """Let a loop run on through the padding, if nothing can see that and its state is bounded."""
    users, better = users_of(ordered(roots)), {}
    for x in users:
        if x.op != "loop" or x["reverse"] or any(y["index"] < x["states"] for y in users[x]):
            continue
        states, news = x.args[: x["states"]], x.args[x["states"] : 2 * x["states"]]
        inside = {y.op for y in ordered(news) if x["loop"] in y.loops}
        frozen = [
            new.op == "where" and new.args[2] is old and new.args[1].shape == old.shape
            and (live := _bare(new.args[0])).op == "step" and live.args[0].op == "length_mask"
            for old, new in zip(states, news)
        ]  # fmt: skip
        if all(frozen) and inside & {"tanh", "sigmoid"} and not inside & {"relu", "exp", "einsum"}:
            better[x["loop"]] = len(states)

    def rule(x: Term) -> Term | None:
        n = better.pop(x["loop"], 0) if x.op == "loop" else 0
        return (
            x.on(*x.args[:n], *(y.args[1] for y in x.args[n : 2 * n]), *x.args[2 * n :])
            if n
            else None
        )

    return rewrite(roots, rule)


def chunks(roots: Sequence[Term]) -> list[Term]:
    """Slices that cut a value into equal parts become one call."""
    users, names = users_of(ordered(roots)), dict[Term, tuple[str, ...]]()
    for x in users:
        parts = [y for y in users[x] if y.op == "slice" and y["step"] == 1]
        if x.fixed or len(parts) < 2 or len({(y["axis"], y.shape) for y in parts}) > 1:
            continue
        size, whole = (y.shape[parts[0]["axis"]] for y in (parts[0], x))
        if isinstance(whole, int) and whole == size * len(parts):
            parts.sort(key=lambda y: y["start"])
            if all(y["start"] == size * i for i, y in enumerate(parts)):
                names |= dict.fromkeys(parts, _part_names(x, parts, users))
    new: dict[Term, Term] = {}
    for x in users:
        new[x] = x.on(*(new[y] for y in x.args)) if x.args else x
        if name := gate_name(x, users):
            new[x].attrs["hint"] = name
        if x in names:
            settings: dict[str, Any] = {
                "axis": x["axis"],
                "results": len(names[x]),
                "hints": names[x],
            }
            cut = x.new("chunk", new[x.args[0]], **settings)
            new[x] = x.new("item", cut, index=x["start"] // x.shape[x["axis"]])
    return rewrite([new[x] for x in roots])


def _part_names(whole: Term, parts: Sequence[Term], users: Users) -> tuple[str, ...]:
    recalled = whole.op == "linear" and whole.args[0].op in ("state", "stabilize")
    found = [destination(x, users) for x in parts]
    if not all(found):
        return tuple(f"part{i + 1}" for i in range(len(parts)))
    return tuple(f"h_{name}" if recalled else name for name in found)


EARLY = (stored_numbers, products, lookups, activations, repeats, future_values, prefixes)
LATE = (activations, embeddings, biases, summed_products, mixtures, indices, sequences, single_axes)
