"""Rules that find linear layers, embeddings and their biases."""

import string
from collections.abc import Sequence

from regrad.export.torch.terms import (
    Term,
    bare,
    count,
    inverse,
    other_than,
    ranked,
    reshaped,
    rewrite,
    transposed,
    value_of,
    without_ones,
)
from regrad.export.torch.weights import is_weight


def _is_stored(x: Term) -> bool:
    return is_weight(x) and x.op != "full"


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


def lookups(x: Term) -> Term | None:
    """Rows of a weight, for indices that were checked or come from live steps."""
    if x.op != "take" or not _is_stored(table := x.args[0]) or table.ndim < 2:
        return None
    places = x.args[1]
    if places.op == "where" and value_of(places.args[2]) == table.shape[0]:
        places = places.on(*places.args[:2], places.args[2].new("number", shape=(), value=0))
    else:
        wrapped = places.op == "where" and places.args[0].args[:1] == places.args[2:]
        source = places.args[2] if wrapped else places  # ngraph counts negative ones from the end
        if source.op not in ("cast", "argmax", "argmin") and bare(source).op != "input":
            return None
    flat = reshaped(table, (table.shape[0], count(table.shape[1:])))
    return reshaped(x.new("lookup", places, flat, shape=places.shape + flat.shape[1:]), x.shape)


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
            biased = x.on(layer, bias)
            return y.on(biased, rest) if y.args[0] is layer else y.on(rest, biased)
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


EARLY = (products, lookups)
LATE = (embeddings, biases, summed_products)
