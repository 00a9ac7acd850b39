"""Additive attention."""

from typing import Any

from cntk import ops
from cntk.default_options import default_override_or
from cntk.initializer import glorot_uniform
from cntk.layers._basic import Dense
from cntk.layers._shared import activated, composed, options
from cntk.layers.blocks import Stabilizer
from cntk.layers.sequence import PastValueWindow
from cntk.ops import sequence
from cntk.ops.functions import Function
from cntk.variables import Variable


def AttentionModel(
    attention_dim: int,
    attention_span: int | None = None,
    attention_axis: int | None = None,
    init: Any = default_override_or(glorot_uniform()),
    go_backwards: Any = default_override_or(False),
    enable_self_stabilization: Any = default_override_or(True),
    name: str = "",
) -> Function:
    """A function `(encoder_hidden_state, decoder_hidden_state)` that averages the encoder's steps.

    The weights are a softmax over scores from a hidden layer of `attention_dim` units, and can be
    read as `model.attention_weights`. With `attention_span` and `attention_axis` it looks only at
    a `PastValueWindow`.
    """
    init, backwards, stable = options(
        AttentionModel,
        init=init,
        go_backwards=go_backwards,
        enable_self_stabilization=enable_self_stabilization,
    )
    if (attention_span is None) != (attention_axis is None) or (
        attention_span is not None and attention_span < 1
    ):
        raise ValueError("Give a positive attention_span together with attention_axis, or neither.")

    def projection(size: int) -> Function:
        # As in CNTK, a default activation applies to these too.
        plain = Dense(size, init=init, input_rank=1, bias=False)
        return Stabilizer(enable_self_stabilization=stable).clone("share") >> plain

    of_encoder, of_decoder, to_score = map(projection, (attention_dim, attention_dim, 1))
    final = Stabilizer(enable_self_stabilization=stable)

    def attend(encoder_hidden_state: Variable, decoder_hidden_state: Variable) -> Function:
        def at_each_step(x: Any) -> Function:
            return sequence.broadcast_as(x, decoder_hidden_state)

        if attention_span is None:
            memory, valid = sequence.unpack(encoder_hidden_state, 0).outputs
        else:
            window = PastValueWindow(attention_span, attention_axis, backwards)
            memory, valid = window(encoder_hidden_state).outputs
        scores = to_score(
            ops.tanh(of_decoder(decoder_hidden_state) + at_each_step(of_encoder(memory)))
        )
        if attention_span is None:
            scores = ops.element_select(at_each_step(ops.reshape(valid, 1, 1)), scores, -1e30)
        else:
            scores = scores + (at_each_step(valid) - 1) * 50
        axis = attention_axis or 0
        weights = ops.alias(ops.softmax(scores, axis), "attention_weights")
        mixed = ops.reduce_sum(
            weights * at_each_step(memory), axis, keepdims=attention_span is not None
        )
        return activated(final, mixed)

    return composed("AttentionModel", name, lambda: Function(attend))
