"""Sparse inputs, and the statistical properties of operators that draw random numbers."""

import numpy as np
import scipy.sparse
from kit import curve, fill, hot, noise, weights

import cntk as C
from cntk import layers


def case_ways_to_feed_sparse_data():
    table = C.constant(noise(1, 5, 2))
    bag, words = C.input_variable(5, is_sparse=True), C.sequence.input_variable(5, is_sparse=True)
    counts = scipy.sparse.csr_matrix(
        np.array([[0, 2, 0, 0, 1], [0, 0, 0, 0, 0], [3, 0, 0, 1, 0]], np.float32)
    )
    value = C.Value.one_hot([[4, 1, 1], [0]], 5)
    densify = C.times(words, C.constant(value=np.eye(5, dtype=np.float32)))
    return {
        "csr": C.times(bag, table).eval({bag: counts}),
        "csr_sequences": C.times(words, table).eval({words: [counts, counts[:1]]}),
        "one_hot": densify.eval({words: value}, device=value.device),
        "value": [value.shape, value.is_sparse, value.mask.tolist()],
        "as_sequences": [matrix.toarray() for matrix in value.as_sequences(words)],
        "made_in_graph": C.times(
            C.one_hot(C.constant([3, 0]), 5, sparse_output=True), table
        ).eval(),
    }


def case_embedding_trained_from_sparse_batches():
    """Each batch touches other rows, which shows what a learner does to the rows left out."""
    rate, momentum = C.learning_parameter_schedule(0.1), C.momentum_schedule(0.8)
    makers = {
        "sgd": lambda ps: C.sgd(ps, rate),
        "momentum": lambda ps: C.momentum_sgd(ps, rate, momentum),
        "adadelta": lambda ps: C.adadelta(ps, 1.0, 0.9, 0.01),
        "adagrad": lambda ps: C.adagrad(ps, rate),
    }
    result = {}
    for name, make in makers.items():
        word, label = C.input_variable(6, is_sparse=True), C.input_variable(3, is_sparse=True)
        model = fill(layers.Embedding(3)(word))
        trainer = C.Trainer(
            model, (C.cross_entropy_with_softmax(model, label), None), make(model.parameters)
        )
        feeds = [
            {
                word: scipy.sparse.csr_matrix(hot(rows, 6)),
                label: C.Value.one_hot([r % 2 for r in rows], 3),
            }
            for rows in ([0, 1, 1], [2, 3], [0, 4], [2, 2, 1])
        ]
        result[name] = [curve(trainer, feeds), weights(model)]
    return result


def check_random_sample_follows_its_weights():
    chances = np.array([1, 0, 3, 6], np.float32)
    identity = C.constant(np.eye(4, dtype=np.float32))

    def drawn(count, duplicates, seed):
        return C.reduce_sum(
            C.times(C.random_sample(chances, count, duplicates, seed=seed), identity), axis=0
        )

    sampler = drawn(4000, True, 5)
    first, second = sampler.eval().ravel(), sampler.eval().ravel()
    assert first.sum() == 4000 and first[1] == 0 and not np.array_equal(first, second)
    assert np.allclose(first / 4000, chances / 10, atol=0.04)
    assert np.array_equal(drawn(4000, True, 5).eval().ravel(), first)
    assert drawn(3, False, 6).eval().ravel().tolist() == [1, 0, 1, 1]
    assert np.allclose(
        C.random_sample_inclusion_frequency(chances, 20, True).eval().ravel(), 2 * chances
    )


def check_noise_contrastive_loss_touches_sampled_rows_only():
    words, truth = 60, [3, 17, 42]
    chances = np.linspace(1, 4, words).astype(np.float32)
    x, label = C.input_variable(4, needs_gradient=True), C.input_variable(words, is_sparse=True)
    table, shift = C.parameter((words, C.InferredDimension)), C.parameter((words, 1))
    loss = C.nce_loss(table, shift, x, label, chances, num_samples=8, seed=21)
    twin = C.times(
        C.random_sample(chances, 8, True, seed=21), C.constant(np.eye(words, dtype=np.float32))
    )
    slot = C.input_variable((words, 1))
    densify = C.times(slot, C.constant(np.eye(1, dtype=np.float32)))
    feed = {x: noise(1, 3, 4), label: scipy.sparse.csr_matrix(hot(truth, words))}
    assert table.shape == (words, 4)
    for _ in range(5):
        found = loss.grad(feed, wrt=loss.parameters, as_numpy=False)
        touched = set(np.flatnonzero(densify.eval({slot: found[shift]})))
        assert touched == set(np.flatnonzero(twin.eval().sum(axis=0))) | set(truth)
    trainer = C.Trainer(None, (loss, None), C.sgd(loss.parameters, 0.5))
    curve(trainer, [feed] * 150)
    assert (feed[x].dot(table.value.T) + shift.value.T).argmax(axis=1).tolist() == truth


def check_dropout_acts_only_while_training():
    x = C.input_variable(4000, needs_gradient=True)
    root, ones = layers.Dropout(0.25, seed=3)(x), np.ones((1, 4000), np.float32)
    assert np.array_equal(root.eval({x: ones}), ones)
    slope, value = root.grad({x: ones}, outputs=[root.output])
    assert np.allclose(slope, value) and np.allclose(np.unique(value), [0, 4 / 3])
    assert abs((value == 0).mean() - 0.25) < 0.03
    assert not np.array_equal(root.grad({x: ones}), slope)


def check_initialisers_have_the_right_spread():
    fan_in, fan_out = 200, 100
    spreads = [
        (C.glorot_uniform(), 2 / (fan_in + fan_out)),
        (C.glorot_normal(), 2 / (fan_in + fan_out)),
        (C.he_uniform(), 2 / fan_in),
        (C.he_normal(), 2 / fan_in),
        (C.xavier(), 1 / fan_in),
        (C.normal(0.3), 0.09),
        (C.uniform(0.3), 0.03),
    ]
    for initialiser, variance in spreads:
        values = layers.Dense(fan_out, init=initialiser)(C.input_variable(fan_in)).W.value
        assert abs(values.var() / variance - 1) < 0.06 and abs(values.mean()) < 0.01
    bank = layers.Convolution2D(3, 64, init=C.he_normal())(C.input_variable((32, 4, 4))).W.value
    assert abs(bank.var() * 32 * 9 / 2 - 1) < 0.06
    twins = [C.parameter((3, 3), init=C.normal(1, seed=8)).value for _ in range(2)]
    strangers = [C.parameter((3, 3), init=C.normal(1)).value for _ in range(2)]
    assert np.array_equal(*twins) and not np.array_equal(*strangers)
