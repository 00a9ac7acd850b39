"""Attention written by hand from unpack, broadcast_as and masks."""

import numpy as np
from kit import fill, noise, ragged, slopes

import cntk as C
from cntk import layers, sequence


def two_streams(first, second):
    return (
        sequence.input_variable(first, sequence_axis=C.Axis("source")),
        sequence.input_variable(second, sequence_axis=C.Axis("target")),
    )


def case_masked_dot_product_block():
    axes = [C.Axis.default_batch_axis(), C.Axis.new_unique_dynamic_axis("words")]
    asks, offers = (
        C.placeholder(shape=4, dynamic_axes=axes),
        C.placeholder(shape=4, dynamic_axes=axes),
    )
    probe = fill(layers.Dense(3)(asks), 1)
    keys, present = sequence.unpack(fill(layers.Dense(3)(offers), 2), padding_value=0).outputs
    contents = sequence.unpack(fill(layers.Dense(2)(offers), 3), padding_value=0).outputs[0]
    affinity = C.reshape(C.times(probe, C.swapaxes(keys)) / 3**0.5, -1)
    shares = C.softmax(
        C.element_select(sequence.broadcast_as(present, probe), affinity, C.constant(-1e30))
    )
    words = sequence.input_variable(4, sequence_axis=axes[1])
    block = C.as_block(
        C.times(shares, contents), [(asks, words), (offers, C.tanh(words))], "Attend", "head"
    )
    feed = {words: ragged(1, [4, 2, 3], 4)}
    return {
        "shape": block.shape,
        "value": block.eval(feed),
        "slopes": slopes(C.square(block), feed),
    }


def case_causal_self_attention():
    words = sequence.input_variable(3)
    probe = fill(layers.Dense(3)(words))
    memory = sequence.broadcast_as(sequence.unpack(words, 0, no_mask_output=True), probe)
    affinity = C.times_transpose(probe, memory) / C.sqrt(C.reduce_sum(C.ones_like(probe)))
    square = sequence.unpack(affinity, padding_value=0).outputs[0]
    allowed = C.reconcile_dynamic_axes(C.Constant(np.tri(7, dtype=np.float32)), square)
    hidden = C.element_select(C.crop_manual(allowed, square, 0, 0), square, C.constant(-1e30))
    mixed = C.times(C.softmax(C.to_sequence_like(hidden, probe), axis=-1), memory)
    feed = {words: ragged(1, [4, 2], 3)}
    return {
        "shapes": [affinity.shape, square.shape, mixed.shape],
        "value": mixed.eval(feed),
        "slopes": slopes(C.square(mixed), feed),
        "longer": mixed.eval({words: ragged(2, [6], 3)}),
    }


def case_gaussian_window():
    letters, strokes = two_streams(4, 3)
    raw = fill(layers.Dense(6)(strokes))
    height, sharpness = C.reshape(C.exp(raw[0:2]), (2, 1)), C.reshape(C.exp(raw[2:4]), (2, 1))
    centre = C.reshape(layers.Recurrence(C.plus)(C.softplus(raw[4:6])), (2, 1))
    index = layers.Recurrence(C.plus, initial_state=-1)(C.ones_like(letters[0]))
    places, present = sequence.unpack(index, padding_value=1000).outputs
    distance = centre - C.swapaxes(sequence.broadcast_as(places, centre))
    window = C.swapaxes(C.reduce_sum(height * C.exp(-sharpness * C.square(distance)), axis=0))
    window = C.element_select(
        sequence.broadcast_as(C.reshape(present, (1,), 1), centre), window, C.constant(0)
    )
    text = sequence.broadcast_as(
        sequence.unpack(letters, padding_value=0, no_mask_output=True), window
    )
    read = C.squeeze(C.reduce_sum(window * text, axis=0), name="read")
    feed = {letters: ragged(1, [3, 5], 4), strokes: ragged(2, [4, 2], 3)}
    return {
        "shapes": [window.shape, read.shape],
        "window": window.eval(feed),
        "read": read.eval(feed),
        "slopes": slopes(read, feed),
    }


def case_span_pointer_block():
    question, passage = two_streams(3, 3)
    asked, told = C.placeholder(shape=(3,)), C.placeholder(shape=(3,))
    direction = C.parameter(init=noise(1, 3, 1), name="direction")

    @C.Function
    def point(text, clue):
        return sequence.softmax(
            C.times(C.tanh(text + sequence.broadcast_as(clue, text)), direction)
        )

    summary = sequence.reduce_sum(asked)
    opening = point(told, summary)
    closing = point(told, layers.GRU(3)(summary, sequence.reduce_sum(opening * told)))
    depth = layers.Sequential([layers.For(range(2), lambda: layers.Recurrence(C.plus))])(
        sequence.is_first(opening)
    )
    early = opening * C.greater(C.constant(4), depth)
    block = fill(
        C.as_block(
            C.combine([early, closing]), [(asked, question), (told, passage)], "Span", "span"
        )
    )
    values = block.eval({question: ragged(2, [2, 3], 3), passage: ragged(3, [5, 3], 3)})
    return {"opening": values[block.outputs[0]], "closing": values[block.outputs[1]]}


def case_attention_model_layer():
    source, target = two_streams(3, 2)
    feed = {source: ragged(1, [4, 2], 3), target: ragged(2, [2, 3], 2)}
    whole = fill(layers.AttentionModel(4)(source, target))
    recent = fill(layers.AttentionModel(4, attention_span=3, attention_axis=-3)(source, target))
    return {
        "whole": whole.eval(feed),
        "slopes": slopes(whole, feed),
        "recent": recent.eval(feed),
        "weights": C.combine([whole.attention_weights]).eval(feed),
    }
