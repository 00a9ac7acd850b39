"""A model is translated once, whatever the sizes of its data."""

import numpy as np
import pytest

import cntk as C
from cntk._run import prepared
from regrad.runtime import always_compile, compilations

L = C.layers
RANDOM = np.random.default_rng(0)


def noise(*shape):
    return RANDOM.normal(size=shape).astype(np.float32)


def sentences(n):
    return [noise(length, 4) for length in (n, 2, *range(2, n, 2))]


def batches():
    x = C.input_variable(4)
    return L.Dropout(0.1)(L.BatchNormalization()(L.Dense(3)(x))), lambda n: noise(n, 4)


def words():
    x = C.sequence.input_variable(9, is_sparse=True)
    z = L.Sequential([L.Embedding(3), L.Recurrence(L.LSTM(3), True), L.Fold(L.GRU(3))])(x)
    return z, lambda n: C.Value.one_hot([[1] * len(row) for row in sentences(n)], 9)


def lookups():
    x = C.sequence.input_variable(4)
    rows = C.gather(C.parameter((4, 2), C.normal(1)), C.argmax(x))
    return C.sequence.reduce_max(
        C.sequence.softmax(rows) * C.sequence.future_value(rows)
    ), sentences


def attention():
    x = C.sequence.input_variable(4)
    q, k = (C.sequence.unpack(L.Dense(3)(x), 0, True) for _ in range(2))
    mixed = C.to_sequence_like(C.times(C.softmax(C.times_transpose(q, k)), k), x)
    return C.sequence.last(L.LayerNormalization()(mixed)), sentences


def windows():
    x = C.sequence.input_variable(4)
    h = L.Convolution(3, 2, pad=True, sequential=True)(C.sequence.slice(x, 1, 0))
    return C.sequence.reduce_sum(h), sentences


def images():
    x = C.input_variable((2, C.FreeDimension, C.FreeDimension))
    h = L.Convolution2D(3, 3, C.relu, pad=True, strides=2)(x)
    h = L.ConvolutionTranspose2D(2, 2, strides=2)(L.MaxPooling(2, 2, pad=True)(h))
    return L.GlobalAveragePooling()(h), lambda n: noise(2, 2, n + 9, 2 * n + 5)


@pytest.mark.parametrize("model", [batches, words, lookups, attention, windows, images])
def test_new_sizes_cost_no_translation_and_give_the_compiled_values(model, monkeypatch):
    always_compile(False)
    (z, data), before = model(), compilations()
    trainer = C.Trainer(z, C.reduce_sum(z * z), C.adam(z.parameters, 0.01, 0.9))
    translations, translate = [], prepared.translate
    monkeypatch.setattr(prepared, "translate", lambda *x: translations.append(translate(*x)))
    for size in range(4, 12):
        feed = data(size)
        trainer.train_minibatch(feed)
        found = z.eval(feed)
    assert (len(translations), compilations()) == (2, before)
    always_compile(True)
    np.testing.assert_allclose(z.eval(feed), found, 1e-4, 1e-5)


def test_a_sparse_result_follows_a_free_size():
    x = C.input_variable(C.FreeDimension)
    eye = C.eye_like(x)
    for shape in [(2, 3), (4, 3), (2, 5)]:
        assert eye.eval(noise(*shape)).toarray().tolist() == np.eye(*shape).tolist()
