"""A call like the last one takes a short way, which must notice whatever has changed."""

import numpy as np
import pytest
import scipy.sparse

import cntk as C
from cntk._run.segment import Segment
from regrad.runtime import always_compile, compilations, ledger


@pytest.fixture
def long_ways(monkeypatch):
    calls, run = [], Segment.run
    monkeypatch.setattr(Segment, "run", lambda *x, **y: calls.append(1) or run(*x, **y))
    return calls


def test_an_evaluation_follows_its_data_and_its_model(long_ways):
    x, w, c = C.input_variable(2), C.parameter(2, init=1), C.constant([0.0, 0.0])
    f, data = x * w + c, np.array([[1, 2]], np.float32)
    always_compile(False)
    first = f.eval({x: data})
    for same in ({x: data}, data, data[0], data.astype(int)):
        found = f.eval(same)
        np.testing.assert_array_equal(found, first, strict=True)
        found += 1
    assert len(long_ways) == 1 and data.tolist() == [[1, 2]]
    w.value = [2, 3]
    assert f.eval(data).tolist() == [[2, 6]]
    c.value = [10, 20]
    assert f.eval(data).tolist() == [[12, 26]]
    assert f.eval(data.repeat(2, 0)).tolist() == [[12, 26]] * 2
    assert f.eval(data, outputs=[f.root_function.inputs[0]]).tolist() == [[2, 6]]
    assert isinstance(f.eval(data, as_numpy=False), C.Value)
    assert f.eval(data).tolist() == [[12, 26]]


def test_bad_feeds_are_refused_after_good_ones():
    x, data = C.input_variable(2), np.ones((1, 2), np.float32)
    f = C.tanh(x)
    for bad, message in [
        ({x: data.T}, "does not fit"),
        ({C.input_variable(2): data}, "No data was given"),
        ({x: data, "other": data}, "0 arguments are called 'other'"),
    ]:
        f.eval({x: data})
        with pytest.raises(ValueError, match=message):
            f.eval(bad)


def test_a_request_to_compile_is_heard():
    always_compile(False)
    f, data = C.sinh(C.input_variable(23)), np.ones((1, 23), np.float32)
    f.eval(data)
    before = compilations()
    always_compile(True)
    f.eval(data)
    assert compilations() == before + 1


def course(sparse, shown):
    """Asking for an output keeps every step on the long way."""
    x, y = C.input_variable(5, is_sparse=sparse), C.input_variable(2)
    h = C.dropout(C.layers.Dense(4, init=C.normal(1, seed=1))(x), 0.5, seed=2)
    z = C.layers.Dense(2, init=C.normal(1, seed=3))(h)
    rates = C.learning_parameter_schedule([0.1, 0.05, 0.02, 0.0, 0.01], epoch_size=12)
    learner = C.adam(z.parameters, rates, 0.9, epsilon=0.1)
    trainer = C.Trainer(z, (C.squared_error(z, y), C.classification_error(z, y)), learner)
    numbers, seen = np.random.default_rng(0), []
    for step in range(16):
        if step == 4:
            h.set_attribute("dropoutRate", 0.2)
        if step == 6:
            learner.minibatch_size = C.learners.IGNORE
        rows = np.eye(5)[numbers.integers(5, size=2 if step == 9 else 3)]
        rows[0] += step == 2
        feed = {x: scipy.sparse.csr_matrix(rows) if sparse else rows, y: rows[:, :2]}
        done = trainer.train_minibatch(feed, [z])[0] if shown else trainer.train_minibatch(feed)
        seen += [done, trainer.total_number_of_samples_seen]
        seen += (
            trainer.previous_minibatch_loss_average,
            trainer.previous_minibatch_evaluation_average,
        )
    return seen + [p.value.sum() for p in z.parameters]


@pytest.mark.parametrize("sparse", [False, True])
def test_training_takes_the_same_course_on_either_way(sparse, long_ways):
    always_compile(False)
    wanted = course(sparse, True)
    assert len(long_ways) == 16
    assert course(sparse, False) == wanted and len(long_ways) < 29


def test_a_learner_that_starts_to_average_does_so_at_once():
    x, w = C.input_variable(1), C.parameter(1, init=0)
    learner = C.sgd([w], 1, gradient_clipping_threshold_per_sample=100)
    trainer, data = C.Trainer(None, x * w, learner), np.ones((4, 1), np.float32)
    for step in range(1, 5):
        if step == 3:
            learner.minibatch_size = C.learners.IGNORE
        trainer.train_minibatch(data)
        assert w.value == -step


def test_compiling_starts_at_the_same_call_on_either_way(monkeypatch, long_ways):
    def first_compiled(factor, **options):
        x = h = C.input_variable(300)
        for _ in range(5):
            h = C.tanh(h * factor)
        before, data = compilations(), np.ones((1000, 300), np.float32)
        monkeypatch.setattr(ledger, "_loaded", False)
        for call in range(1000):
            h.eval({x: data}, **options)
            if compilations() > before:
                return call

    always_compile(False)
    monkeypatch.setattr(ledger, "_LOADING", -0.3)
    short = first_compiled(1.5)
    assert len(long_ways) == 2 < short == first_compiled(2.5, as_numpy=False)
