"""Rules that find the formulas that PyTorch has a word for."""

import operator
from functools import partial

from regrad.export.sizes import Size
from regrad.export.torch.terms import (
    Term,
    count,
    inverse,
    is_number,
    is_one,
    other_than,
    ranked,
    reshaped,
    transposed,
    value_of,
)
from regrad.export.torch.weights import is_weight


def stored_numbers(x: Term) -> Term | None:
    """A constant without a name that holds one number is part of a formula."""
    if x.op != "read" or not x["frozen"] or x["written"] or x["cell"].name:
        return None
    flat = x["cell"].value.ravel()
    return x.new("full", value=flat[0].item()) if flat.size and flat.min() == flat.max() else None


def layer_norms(x: Term) -> Term | None:
    """(x - mean) / sqrt(variance + epsilon) over the last axes, and then a scale and a shift."""
    if (x.op, x.args[1].op if x.args[1:] else "") in (("divide", "sqrt"), ("multiply", "rsqrt")):
        centred, padded = x.args[0], other_than(x.args[1].args[0], "add", is_number)
        if centred.op != "subtract" or not padded:
            return None
        (data, mean), variance = centred.args, padded[1]
        if any(y.op != "reduce_mean" or y.ndim != x.ndim for y in (mean, variance)):
            return None
        axes, squares = mean["axes"], variance.args[0]
        last = axes == variance["axes"] == tuple(range(axes[0], x.ndim))
        same = mean.args == (data,) and (squares.op, squares.args) == ("multiply", (centred,) * 2)
        if last and same and not any(isinstance(n, Size) for n in x.shape[axes[0] :]):
            return x.new("layer_norm", data, over=x.shape[axes[0] :], epsilon=padded[0]["value"])
    for op, count_before in (("multiply", 1), ("add", 2)):
        pair = other_than(x, op, lambda y: y.op == "layer_norm")
        if pair and len((norm := pair[0]).args) == count_before and is_weight(weight := pair[1]):
            fits = (
                norm.shape == x.shape
                and ranked(weight, x.ndim).shape
                == (1,) * (x.ndim - len(norm["over"])) + norm["over"]
            )
            return norm.on(*norm.args, reshaped(weight, norm["over"])) if fits else None
    return None


def mixtures(x: Term) -> Term | None:
    """(1 - share) * start + share * end"""

    def is_rest(y: Term) -> bool:
        return y.op == "subtract" and is_one(y.args[0])

    for first, second in (x.args, x.args[::-1]) if x.op == "add" else ():
        if rest := other_than(first, "multiply", is_rest):
            share, start = rest[0].args[1], rest[1]
            taken = other_than(second, "multiply", partial(operator.is_, share))
            if taken and all(y.dtype == x.dtype and y.op != "number" for y in (start, *taken)):
                return x.new("lerp", start, taken[1], share) if x.dtype.kind == "f" else None
    return None


def clamps(x: Term) -> Term | None:
    """CNTK's element_max and element_min with a number, and ONNX's, which let NaN pass."""
    if x.op != "where" or not is_number(x.args[2]):
        return None
    flag, signal, edge = x.args
    if pair := other_than(
        flag, "logical_or", lambda y: y.args == (signal,) * 2 and y.op == "not_equal"
    ):
        flag = pair[1]
    if flag.op not in ("less", "greater") or flag.args[0] is not signal or signal.shape != x.shape:
        return None
    if value_of(flag.args[1]) != edge["value"]:
        return None
    if flag.op == "greater" and not edge["value"]:
        return x.new("relu", signal)
    return x.new("maximum" if flag.op == "greater" else "minimum", signal, edge)


def activations(x: Term) -> Term | None:
    if x.op == "where" and x.args[0].op in ("less", "greater") and x.args[0].shape == x.shape:
        signal, edge = x.args[0].args
        low, high = x.args[1:] if x.args[0].op == "less" else x.args[:0:-1]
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
    if x.op in ("log", "floored_log") and (pair := other_than(x.args[0], "add", is_one)):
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


EARLY = (stored_numbers, clamps, activations, repeats)
LATE = (activations, layer_norms, mixtures, indices, single_axes)
