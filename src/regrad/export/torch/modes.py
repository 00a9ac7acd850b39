"""Rules for what differs between training and inference: dropout and batch normalisation."""

import math
from collections.abc import Sequence
from typing import Any

from regrad.export.torch.terms import (
    Term,
    count,
    inverse,
    is_number,
    ordered,
    other_than,
    refusal,
    reshaped,
    rewrite,
    transposed,
    without_ones,
)
from regrad.export.torch.weights import is_weight

_WRAPPERS = ("reshape", "transpose", "cast")


def _core(x: Term) -> Term:
    while x.op in _WRAPPERS:
        x = x.args[0]
    return x


def _with_core(x: Term, core: Term) -> Term:
    return x.on(_with_core(x.args[0], core)) if x.op in _WRAPPERS else core


def marks(x: Term) -> Term | None:
    if x.op == "move" and x.args[0].op in ("dropout", "draw"):  # it only orders the random numbers
        inner = x.args[0]
        if inner.op == "draw":
            return inner
        if inner.args[0].op == "move":
            return inner.on(inner.args[0].args[0], *inner.args[1:])
    if x.op != "either":
        return None
    found = _dropout(x) or _batch_norm(x) or _inverse_std_norm(x)
    return found or (None if x.args[2:] else x.new("by_mode", *x.args))


def _dropout(x: Term) -> Term | None:
    usual, training = x.args[0], _core(x.args[1])
    if training.op != "dropout" or training.attrs.get("shared"):
        return None
    data, chance = map(_core, training.args)
    if not is_number(chance):
        return None
    rate, source = float(str(chance.dtype.type(chance["value"]))), _core(usual)
    if not training.attrs.get("rescale", True) and rate:
        # Inference then multiplies by what training keeps on average.
        scaled = other_than(source, "multiply", is_number)
        if not scaled or not math.isclose(scaled[0]["value"], 1 - rate, abs_tol=1e-6):
            return None
        source = _core(scaled[1])
    settings = {"rate": rate, "serial": training["serial"]}
    return x.new("random_zeros", usual, **settings) if source is data else None


def _average(new: Term, old: Term) -> tuple[float, Term] | None:
    """The share and the batch's value, if `new` is a moving average."""
    new = _core(new)
    parts = [other_than(_core(y), "multiply", is_number) for y in new.args if new.op == "add"]
    for kept, added in (parts, parts[::-1]) if parts else ():
        if kept and added and _core(kept[1]) is _core(old):
            whole = math.isclose(kept[0]["value"] + added[0]["value"], 1, abs_tol=1e-6)
            return (round(added[0]["value"], 7), _core(added[1])) if whole else None
    return None


def _batch_norm(x: Term) -> Term | None:
    usual, training, *new = map(_core, x.args)
    if usual.op != "normalize" or training.op != "item" or len(new) < 2:
        return None
    batch, cells = training.args[0], x["cells"]
    if batch.op != "batch_norm" or not all(map(is_weight, usual.args[1:])):
        return None
    if any(_core(a) is not _core(b) for a, b in zip(batch.args[:3], usual.args)):
        return None
    if new[0].op == "item" and (tracker := new[0].args[0]).op == "track_statistics":
        tracking = "fading", tracker["time_constant"], cells[2].value.item() if cells[2:] else 1
    else:
        mean, variance = map(_average, new[:2], usual.args[3:])
        if not mean or not variance or mean[0] != variance[0] or batch.args[3:]:
            return None
        if [y.args for y in (mean[1], variance[1])] != [(batch,)] * 2:
            return None
        tracking = "biased", mean[0], 1
    return _with_core(x.args[0], _norm(usual, tracking, *batch.args[3:]))


def _affine(x: Term) -> tuple[Term, ...] | None:
    """The parts of (data - mean) * (factor * scale) + bias."""
    if x.op != "add" or x.args[0].op != "multiply":
        return None
    centred, factor = x.args[0].args
    if (centred.op, factor.op) != ("subtract", "multiply"):
        return None
    return *centred.args, *factor.args, x.args[1]


def _inverse_std_norm(x: Term) -> Term | None:
    """NeuPy's."""
    usual, training = map(_affine, x.args[:2])
    if not usual or not training or len(x.args) != 4 or not all(map(is_weight, usual[1:])):
        return None
    data, mean, factor, scale, bias = usual
    if (training[0], *training[3:]) != (data, scale, bias) or training[2].op != "rsqrt":
        return None
    by_cell = dict(zip(x["cells"], x.args[2:]))
    averages = [_average(by_cell.get(_core(y).attrs.get("cell"), y), y) for y in (mean, factor)]
    share = averages[0][0] if averages[0] else 0
    padded = other_than(training[2].args[0], "add", is_number)
    if averages != [(share, _core(y)) for y in training[1:3]] or not padded:
        return None
    shape = (1,) * (x.ndim - mean.ndim) + mean.shape
    kept = [axis for axis in range(x.ndim) if axis not in training[1].attrs.get("axes", ())]
    if len(kept) != 1 or kept == [0] or without_ones(shape) != without_ones((x.shape[kept[0]],)):
        return None
    vectors = (reshaped(y, (count(y.shape),)) for y in (scale, bias, mean, factor))
    whole = x.new("normalize", data, *vectors, axis=kept[0], epsilon=padded[0]["value"])
    return _norm(whole, ("inverse", share, 1))


def fixed_norms(x: Term) -> Term | None:
    return _norm(x, None) if x.op == "normalize" and all(map(is_weight, x.args[1:])) else None


def _norm(x: Term, tracking: tuple[str, float, float] | None, *mask: Term) -> Term:
    """`tracking` has the rule for the running statistics, its setting, and the samples so far."""
    data, *vectors = x.args
    others = [axis for axis in range(x.ndim) if axis != x["axis"]]
    if not mask and not (tracking and tracking[0] == "fading"):  # there, rows count as samples
        others.sort(key=lambda axis: x.shape[axis] == 1)
    order = (*others[:1], x["axis"], *others[1:])
    turned = transposed(data, order) if x.ndim > 1 else reshaped(data, (1, *x.shape))
    rows = turned
    if x.ndim == 3 and turned.shape[2] == 1:
        rows = reshaped(turned, turned.shape[:2])
    elif x.ndim > 5:
        rows = reshaped(turned, (*turned.shape[:2], count(turned.shape[2:])))
    settings: dict[str, Any] = {"epsilon": x["epsilon"], "masked": bool(mask), "tracking": tracking}
    norm = x.new("norm", rows, *vectors, *mask, shape=rows.shape, **settings)
    result = reshaped(norm, turned.shape)
    return transposed(result, inverse(order)) if x.ndim > 1 else reshaped(result, x.shape)


def with_updates(roots: Sequence[Term]) -> list[Term]:
    """The roots, and a statement for the statistics of each layer that no module stands for."""
    order = ordered(roots)
    reads = {x["cell"]: x for x in order if x.op == "read"}
    found = []
    for x in (x for x in order if x.op == "either"):
        if x.loops:
            raise refusal(x, "it updates statistics inside a loop")
        pairs = [(reads[cell], new) for cell, new in zip(x["cells"], x.args[2:]) if cell in reads]
        found.append(x.new("update", *(y for pair in pairs for y in pair)))

    def rule(x: Term) -> Term | None:
        return x.new("by_mode", *x.args[:2]) if x.op == "either" else None

    return rewrite([*roots, *found], rule)
