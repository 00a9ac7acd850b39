"""Rules for the losses and metrics that are primitives. Most cover the whole minibatch."""

import math

import numpy as np

from cntk._graph.primitive import Primitive
from cntk._lower.context import Context, rule
from cntk._lower.tensor import (
    INDEX,
    STATIC,
    Layout,
    Tensor,
    cast,
    sequence_layout,
    swap_first,
    trailing,
    widened,
)
from regrad import ops
from regrad.graph import Node, constant, items


def total(x: Tensor) -> Node:
    """The sum over all elements of all samples, in single precision at least."""
    return ops.reduce_sum(widened(x.layout.masked(x.node)), axes=tuple(range(x.node.ndim)))


def _vectors(context: Context, p: Primitive, *operands: Tensor) -> list[Tensor]:
    layout = context.merge(p, [x.layout for x in operands])
    flat = (context.spread(x.reshaped((math.prod(x.shape),)), layout) for x in operands)
    return [x.like(widened(x.node)) for x in flat]


def _result(p: Primitive, node: Node, layout: Layout = STATIC) -> Tensor:
    return Tensor(cast(node, p.outputs[0].dtype), layout)


@rule("CosDistance")
def _cosine(context: Context, p: Primitive, *operands: Tensor) -> Tensor:
    x, y = _vectors(context, p, *operands)
    return _result(p, ops.cosine_similarity(x.node, y.node, axes=(x.lead,)), x.layout)


@rule("CosDistanceWithNegativeSamples")
def _cosines(context: Context, p: Primitive, *operands: Tensor) -> Tensor:
    x, y = _vectors(context, p, *operands[:2])
    shift, count = (int(v._stored().value.item()) for v in context.graph.operands[p][2:])
    layout, rows = x.layout, math.prod(x.layout.dims)
    # The negatives of a sample are the live samples that follow it, in time-major order.
    offsets = constant([0, *range(shift, shift + count)], INDEX)
    places = ops.add(trailing(ops.iota(size=rows), 1), offsets)
    places = ops.remainder(places, ops.maximum(layout.count(INDEX), 1))
    others = ops.take(ops.reshape(layout.gathered(y.node), shape=(rows, -1)), places)
    others = layout.scattered(ops.reshape(others, shape=(*layout.dims, count + 1, -1)))
    own = ops.expand_dims(x.node, axes=(x.lead,))
    pair = (layout.masked(node, 1) for node in (own, others))
    return _result(p, ops.cosine_similarity(*pair, axes=(x.lead + 1,)), layout)


@rule("SumAll")
def _sum_all(context: Context, p: Primitive, x: Tensor) -> Tensor:
    return _result(p, total(x))


@rule("SquaredError")
def _squared_error(context: Context, p: Primitive, *operands: Tensor) -> Tensor:
    x, y = _vectors(context, p, *operands)
    gap = ops.subtract(x.node, y.node)
    return _result(p, total(x.like(ops.multiply(gap, gap))))


@rule("CrossEntropyWithSoftmax")
def _cross_entropy(context: Context, p: Primitive, *operands: Tensor) -> Tensor:
    scores, labels = _vectors(context, p, *operands)
    over = (scores.lead,)
    terms = ops.multiply(labels.node, ops.log_softmax(scores.node, axes=over))
    losses = ops.negative(ops.reduce_sum(terms, axes=over))
    if context.differentiating:
        # A term of zero that makes the gradient softmax - labels, whatever the labels sum to.
        spare = ops.subtract(1, ops.reduce_sum(labels.node, axes=over))
        level = ops.log_sum_exp(scores.node, axes=over)
        losses = ops.add(losses, ops.multiply(spare, ops.subtract(level, ops.stop_gradient(level))))
    return _result(p, total(scores.like(losses)))


@rule("ClassificationError")
def _top_n_errors(context: Context, p: Primitive, *operands: Tensor) -> Tensor:
    scores, labels = _vectors(context, p, *operands[:2])
    count = int(context.graph.operands[p][2]._stored().value.item()) if operands[2:] else 1
    best = items(ops.top_k(scores.node, k=min(count, scores.shape[0])))[1]
    truth = ops.argmax(labels.node, axes=(labels.lead,), keepdims=True)
    missed = ops.reduce_all(ops.not_equal(best, truth), axes=(scores.lead,))
    return _result(p, total(scores.like(cast(missed, scores.node.dtype))))


@rule("Logistic")
def _logistic(context: Context, p: Primitive, *operands: Tensor) -> Tensor:
    chance, label, *weights = _vectors(context, p, *operands)
    other = ops.multiply(ops.subtract(1, label.node), ops.subtract(1, chance.node))
    losses = ops.negative(ops.floored_log(ops.add(ops.multiply(label.node, chance.node), other)))
    if not weights:
        return _result(p, total(chance.like(losses)))
    # The weights are relative: they are scaled to average one over the samples.
    mean = ops.divide(total(weights[0]), chance.layout.count(losses.dtype))
    mean = ops.divide(mean, weights[0].shape[0])
    return _result(p, ops.divide(total(chance.like(ops.multiply(losses, weights[0].node))), mean))


@rule("LambdaRank", "NDCG")
def _ranking(context: Context, p: Primitive, *operands: Tensor) -> Tensor:
    columns = _vectors(context, p, *operands)
    layout = columns[0].layout
    live = layout.mask or ops.full(shape=layout.dims, value=True, dtype=constant(True).dtype)
    nodes = [*(layout.masked(x.reshaped(()).node) for x in columns), live]
    rows = (ops.reshape(swap_first(x) if x.ndim == 2 else x, shape=(-1,)) for x in nodes)
    return _result(p, (ops.lambda_rank if p.op == "LambdaRank" else ops.ndcg_at_1)(*rows))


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
    dtype = np.promote_types(left.node.dtype, np.float32)
    edits, tokens = (ops.reduce_sum(cast(x, dtype), axes=(0,)) for x in items(found))
    # Scaled so that dividing by the number of frames, as a trainer does, gives edits per token.
    return _result(p, ops.divide(ops.multiply(edits, layout.count(dtype)), tokens))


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
    return _result(p, ops.reduce_sum(losses, axes=(0,)))
