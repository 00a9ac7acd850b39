"""Embeddings under rules with memory, and transposed convolutions with a stride and padding."""

import numpy as np
from neupy_kit import draw, fit

from neupy import algorithms, layers


def case_momentum_leaves_unread_rows_of_an_embedding_alone():
    network = layers.Input(1) >> layers.Embedding(4, 2, weight=draw(1, 4, 2)) >> layers.Reshape()
    return fit(algorithms.Momentum(network, batch_size=1), (np.arange(3), draw(2, 3, 2)), epochs=2)


def case_padded_and_strided_deconvolution():
    layer = layers.Deconvolution((2, 4, 1), (1, 2), (3, 2), weight=draw(2, 2, 4, 1, 2))
    return {"y": (layers.Input((3, 3, 2)) >> layer).predict(draw(1, 1, 3, 3, 2), verbose=False)}
