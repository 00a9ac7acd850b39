"""Ordinary programs that CNTK 2.7 refuses or gets wrong on a CPU. It fails every check.

Each compares that form with an equivalent one that the original does run.
"""

import os

import numpy as np
from kit import curve, fill, hot, noise, ragged

import cntk as C
from cntk import layers

MODELS = os.path.join(os.path.dirname(os.path.abspath(__file__)), "models")


def check_every_learner_accepts_sparse_gradients():
    def trained(make, sparse):
        word = C.input_variable(4, is_sparse=sparse)
        model = fill(layers.Embedding(2)(word))
        trainer = C.Trainer(
            model, (C.reduce_sum(C.square(model - 1)), None), make(model.parameters)
        )
        rows = [0, 1, 2, 3, 1]
        curve(trainer, [{word: C.Value.one_hot(rows, 4) if sparse else hot(rows, 4)}] * 3)
        return model.E.value

    momentum = C.momentum_schedule(0.9)
    for make in (
        lambda ps: C.adam(ps, 0.1, momentum),
        lambda ps: C.fsadagrad(ps, 0.1, momentum),
        lambda ps: C.rmsprop(ps, 0.1, 0.9, 1.2, 0.7, 10.0, 0.1),
        lambda ps: C.sgd(ps, 0.1, l2_regularization_weight=0.1),
        lambda ps: C.nesterov(ps, 0.1, momentum),
    ):
        assert np.allclose(trained(make, False), trained(make, True), atol=1e-5)


def check_optimized_rnnstack_evaluates():
    model = C.load_model(os.path.join(MODELS, "rnn_stack.model"))
    data = ragged(1, [3, 2], 3)
    for want, got in zip(C.misc.convert_optimized_rnnstack(model).eval(data), model.eval(data)):
        assert np.allclose(got, want, atol=1e-5)


def check_dilated_convolution():
    x, kernel, data = C.input_variable((1, 6, 6)), noise(1, 2, 1, 3, 3), noise(2, 1, 1, 6, 6)
    spread = np.zeros((2, 1, 5, 5), np.float32)
    spread[:, :, ::2, ::2] = kernel
    want = C.convolution(C.constant(spread), x, auto_padding=[False]).eval(data)
    got = C.convolution(C.constant(kernel), x, auto_padding=[False], dilation=(1, 2, 2)).eval(data)
    assert np.allclose(got, want, atol=1e-5)


def check_half_precision_batch_normalisation():
    def scale_gradient(dtype):
        x, scale = C.input_variable(2, dtype=dtype), C.parameter(2, init=1.5, dtype="float")
        rest = [C.parameter(2, init=0.5, dtype="float")] + [
            C.constant(v, shape=2, dtype="float") for v in (0, 1)
        ]
        root = C.batch_normalization(
            x, scale, *rest, spatial=False, running_count=C.constant(0, shape=(), dtype="float")
        )
        return C.square(root).grad(noise(1, 4, 2).astype(dtype), wrt=[scale])

    assert np.allclose(scale_gradient(np.float32), scale_gradient(np.float16), rtol=0.02)


def check_global_pooling_over_free_dimensions():
    x, data = C.input_variable((2, C.FreeDimension, C.FreeDimension)), noise(1, 1, 2, 3, 5)
    want = C.reduce_mean(x, axis=(1, 2)).eval(data)
    head = layers.Dense(1, init=1)
    assert np.allclose(head(layers.GlobalAveragePooling()(x)).eval(data), want.sum(), atol=1e-5)


def check_stop_gradient_shields_one_hot():
    x, gain, data = C.input_variable(3), C.parameter(3, init=1), noise(1, 2, 3)
    scores = x * gain
    want = C.reduce_max(scores).grad({x: data}, wrt=[gain])
    chosen = C.stop_gradient(C.reshape(C.one_hot(C.argmax(scores, axis=0), 3), 3))
    assert np.allclose((scores * chosen).grad({x: data}, wrt=[gain]), want)
