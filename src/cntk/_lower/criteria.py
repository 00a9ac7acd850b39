"""Rules for the losses and metrics that are primitives. Most cover the whole minibatch."""

import math

from cntk._graph.primitive import Primitive
from cntk._lower.context import Context, rule
from cntk._lower.tensor import INDEX, Layout, Tensor, cast, sequence_layout, swap_first, trailing
from regrad import ops
from regrad.graph import Node, constant, items


def total(x: Tensor) -> Node:
    """The sum over all elements of all samples."""
    return ops.reduce_sum(x.layout.masked(x.node), axes=tuple(range(x.node.ndim)))


def _vectors(context: Context, p: Primitive, *operands: Tensor) -> list[Tensor]:
    layout = context.merge(p, [x.layout for x in operands])
    return [context.spread(x.reshaped((math.prod(x.shape),)), layout) for x in operands]


@rule("CosDistance")
def _cosine(context: Context, p: Primitive, *operands: Tensor) -> Tensor:
    x, y = _vectors(context, p, *operands)
    return x.like(ops.cosine_similarity(x.node, y.node, axes=(x.lead,)))


@rule("CosDistanceWithNegativeSamples")
def _cosines(context: Context, p: Primitive, *operands: Tensor) -> Tensor:
    x, y = _vectors(context, p, *operands[:2])
    shift, count = (int(v._stored().value.item()) for v in context.graph.operands[p][2:])
    rows = math.prod(x.layout.dims)
    # The negatives of a sample are the samples that follow it, in time-major order.
    offsets = constant([0, *range(shift, shift + count)], INDEX)
    places = ops.remainder(ops.add(trailing(ops.iota(size=rows), 1), offsets), rows)
    others = ops.take(ops.reshape(y.layout.masked(y.node, 1), shape=(rows, -1)), places)
    cosines = ops.cosine_similarity(ops.reshape(x.node, shape=(rows, 1, -1)), others, axes=(2,))
    return x.like(ops.reshape(cosines, shape=(*x.layout.dims, count + 1)))


@rule("SumAll")
def _sum_all(context: Context, p: Primitive, x: Tensor) -> Tensor:
    return Tensor(total(x))


@rule("SquaredError")
def _squared_error(context: Context, p: Primitive, *operands: Tensor) -> Tensor:
    x, y = _vectors(context, p, *operands)
    gap = ops.subtract(x.node, y.node)
    return Tensor(total(x.like(ops.multiply(gap, gap))))


@rule("CrossEntropyWithSoftmax")
def _cross_entropy(context: Context, p: Primitive, *operands: Tensor) -> Tensor:
    scores, labels = _vectors(context, p, *operands)
    terms = ops.multiply(labels.node, ops.log_softmax(scores.node, axes=(scores.lead,)))
    return Tensor(ops.negative(total(scores.like(terms))))


@rule("ClassificationError")
def _top_n_errors(context: Context, p: Primitive, *operands: Tensor) -> Tensor:
    scores, labels = _vectors(context, p, *operands[:2])
    count = int(context.graph.operands[p][2]._stored().value.item()) if operands[2:] else 1
    best = items(ops.top_k(scores.node, k=min(count, scores.shape[0])))[1]
    truth = ops.argmax(labels.node, axes=(labels.lead,), keepdims=True)
    missed = ops.reduce_all(ops.not_equal(best, truth), axes=(scores.lead,))
    return Tensor(total(scores.like(cast(missed, scores.node.dtype))))


@rule("Logistic")
def _logistic(context: Context, p: Primitive, *operands: Tensor) -> Tensor:
    chance, label, *weights = _vectors(context, p, *operands)
    other = ops.multiply(ops.subtract(1, label.node), ops.subtract(1, chance.node))
    losses = ops.negative(ops.floored_log(ops.add(ops.multiply(label.node, chance.node), other)))
    if not weights:
        return Tensor(total(chance.like(losses)))
    # The weights are relative: they are scaled to average one over the samples.
    mean = ops.divide(total(weights[0]), chance.layout.count(losses.dtype))
    mean = ops.divide(mean, weights[0].shape[0])
    return Tensor(ops.divide(total(chance.like(ops.multiply(losses, weights[0].node))), mean))


@rule("LambdaRank", "NDCG")
def _ranking(context: Context, p: Primitive, *operands: Tensor) -> Tensor:
    columns = _vectors(context, p, *operands)
    layout = columns[0].layout
    live = layout.mask or ops.full(shape=layout.dims, value=True, dtype=constant(True).dtype)
    nodes = [*(layout.masked(x.reshaped(()).node) for x in columns), live]
    rows = (ops.reshape(swap_first(x) if x.ndim == 2 else x, shape=(-1,)) for x in nodes)
    return Tensor((ops.lambda_rank if p.op == "LambdaRank" else ops.ndcg_at_1)(*rows))


def _tokens(x: Tensor) -> tuple[Node, Layout]:
    """The index of each step's largest element. Plain samples are sequences of one step."""
    tokens = ops.argmax(x.node, axes=x.static_axes)
    if x.lead == 2:
        return tokens, x.layout
    return ops.expand_dims(tokens, axes=(0,)), sequence_layout(x.layout, 1, None)


@rule("EditDistanceError")
def _edit_distance(context: Context, p: Primitive, left: Tensor, right: Tensor) -> Tensor:
    context.merge(p, [left.layout.batch, right.layout.batch])
    (first, layout), (second, other), settings = _tokens(left), _tokens(right), p.attributes
    found = ops.edit_distance(
        *(first, layout.lengths, second, other.lengths),
        penalties=tuple(settings[f"{k}Penalty"] for k in ("Substitution", "Deletion", "Insertion")),
        squash=settings["SquashInputs"],
        ignore=tuple(settings["TokensToIgnore"]),
    )
    dtype = left.node.dtype
    edits, tokens = (ops.reduce_sum(cast(x, dtype), axes=(0,)) for x in items(found))
    # Scaled so that dividing by the number of frames, as a trainer does, gives edits per token.
    return Tensor(ops.divide(ops.multiply(edits, layout.count(dtype)), tokens))


@rule("ForwardBackward")
def _ctc(context: Context, p: Primitive, *operands: Tensor) -> Tensor:
    labels, scores = _vectors(context, p, *operands)
    if scores.lead != 2:
        raise p.error(ValueError, "The operands must be sequences.")
    tokens, layout = _tokens(labels)
    # A label starts at the first frame, and wherever its entry is 2.
    marked = ops.equal(ops.reduce_max(labels.node, axes=(2,)), 2)
    starts = ops.logical_or(marked, trailing(ops.equal(ops.iota(size=layout.dims[0]), 0), 1))
    blank, delay = p.attributes["BlankTokenId"], p.attributes["DelayConstraint"]
    losses = ops.ctc_loss(scores.node, tokens, starts, layout.lengths, blank=blank, delay=delay)
    return Tensor(ops.reduce_sum(losses, axes=(0,)))
