"""Embeddings and recurrent layers."""

import numpy as np
from neupy_kit import draw, exercise

from neupy import layers


def case_embedding():
    tokens = np.array([[0, 3, 3], [4, 1, 0]], dtype="float32")
    return exercise(tokens, layers.Embedding(6, 2, weight=draw(1, 6, 2)))


def recurrent(kind, gates, **options):
    layer = kind(
        2,
        input_weights=draw(1, 3, 2 * gates, scale=0.6),
        hidden_weights=draw(2, 2, 2 * gates, scale=0.6),
        biases=draw(3, 2 * gates, scale=0.3),
        **options,
    )
    return exercise(draw(4, 2, 4, 3), layer)


def case_lstm():
    return {
        "backwards": recurrent(layers.LSTM, 4, backwards=True, only_return_final=False),
        "peepholes": recurrent(
            layers.LSTM,
            4,
            peepholes=True,
            cell_weights=draw(5, 2),
            learn_init=True,
            cell_init=draw(6, 1, 2),
            hidden_init=draw(7, 1, 2),
        ),
    }


def case_gru():
    return {
        "clipped": recurrent(layers.GRU, 3, gradient_clipping=0.01, unroll_scan=True),
    }
