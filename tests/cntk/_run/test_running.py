import numpy as np
import pytest

import cntk as C
from regrad.runtime import always_compile, compilations


def test_a_misfit_names_the_line_the_operands_and_the_fix():
    features = C.input_variable(784, name="features")
    weights = C.parameter((748, 200), name="weights")
    with pytest.raises(ValueError) as caught:
        C.times(features, weights)
    message, line = str(caught.value), weights._source.line
    assert f"test_running.py:{line + 2}     C.times(features, weights)" in message
    assert f"weights has shape (748, 200)   made at test_running.py:{line}" in message
    assert "Give the right operand the shape (784, 200)" in message


def test_a_very_deep_graph_is_built_cloned_and_searched():
    y = x = C.input_variable(1, name="x")
    for _ in range(20_000):
        y = C.sin(y)
    other = C.input_variable(3, name="x")
    copy = y.clone("share", {x: other})
    assert (copy.shape, copy.find_by_name("x")) == ((3,), other)


def test_a_deep_graph_is_evaluated():
    y = x = C.input_variable(1)
    for _ in range(2001):
        y = -y
    assert y.eval({x: [[2]]}).tolist() == [[-2]]


def test_a_thousand_minibatches_of_random_size_and_length_share_few_programs():
    random, x = np.random.default_rng(0), C.sequence.input_variable(1)
    total, before = C.layers.Fold(C.plus)(x), compilations()
    always_compile(True)
    for _ in range(1000):
        lengths = random.integers(1, random.integers(2, 101), random.integers(1, 65))
        assert total.eval([np.ones((n, 1)) for n in lengths]).ravel().tolist() == lengths.tolist()
    assert 0 < compilations() - before <= 20


def test_new_values_clones_and_short_last_batches_do_not_compile_again():
    x = C.input_variable(3)
    model, data = C.layers.Dense(2)(x), np.ones((8, 3))
    always_compile(True)
    counts = []
    for epoch in range(3):
        model = model.clone("clone")
        model.b.value = [epoch, epoch]
        assert len(model.eval(data)) + len(model.eval(data[:5])) == 13
        counts.append(compilations())
    assert len(set(counts)) == 1


def test_the_profiler_tells_why_a_program_was_compiled():
    x, w = C.input_variable(11), C.parameter(11, 0)
    trainer = C.Trainer(None, (C.reduce_sum(w * x), None), C.sgd([w], 1))
    C.debugging.start_profiler("report")
    C.debugging.enable_profiler()
    for rows in (4, 4, 3):
        always_compile(rows == 3)
        trainer.train_minibatch({x: np.ones((rows, 11))})
    C.debugging.stop_profiler()
    with open("report/summary.txt") as stream:
        report = stream.read()
    direct, compiled = sorted(report.splitlines()[1:], key=lambda line: "XLA" in line)
    assert "NumPy" in direct and "any size" in direct and "test_running.py" in direct
    assert "its first call" in compiled and "(3, 11)" in compiled


def test_schedules_do_not_compile_again():
    x, w = C.input_variable(1), C.parameter(1, 0)
    rates = C.learning_parameter_schedule([1, 2, 3, 4], epoch_size=1)
    trainer = C.Trainer(None, (w * x, None), C.sgd([w], rates))
    trainer.train_minibatch({x: [[1]]})
    before = compilations()
    for _ in range(3):
        trainer.train_minibatch({x: [[1]]})
    assert (w.value.item(), compilations()) == (-10, before)


@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.float64])
def test_training_keeps_the_data_type(dtype):
    with C.default_options(dtype=dtype):
        x, y = C.input_variable(2), C.input_variable(1)
        model = C.layers.Dense(1, init=0)(x)
    feed = {x: np.eye(2, dtype=dtype), y: np.array([[1], [-1]], dtype)}
    trainer = C.Trainer(
        model, C.squared_error(model, y), C.momentum_sgd(model.parameters, 0.3, 0.5)
    )
    for _ in range(60):
        trainer.train_minibatch(feed)
    assert model.W.value.dtype == model.eval(feed[x]).dtype == dtype
    np.testing.assert_allclose(model.eval(feed[x]), feed[y], atol=5e-3)


@pytest.mark.parametrize("index", [3, -1])
def test_an_index_outside_the_table_is_an_error(index):
    picks = C.input_variable(1)
    with pytest.raises(IndexError, match="between 0 and 2"):
        C.gather(np.eye(3), picks).eval([[index]])


def test_a_generous_delay_forbids_no_alignment_of_ctc():
    labels, scores = C.sequence.input_variable(2), C.sequence.input_variable(2)
    feed = {labels: [[[2, 0], [2, 0], [1, 0], [1, 0]]], scores: [np.zeros((4, 2))]}

    def alignments(delay):
        loss = C.forward_backward(C.labels_to_graph(labels), scores, 1, delay).eval(feed)
        return round(float(np.exp(-loss) * 2**4))

    # With the blank "-": a-aa, a-a-, a--a, aa-a and -a-a.
    assert alignments(-1) == alignments(5) == 5


def test_half_precision_gathers_past_the_steps_that_it_can_count():
    x, mask = (C.sequence.input_variable((), np.float16) for _ in range(2))
    values, picks = np.arange(2060) % 7, np.isin(np.arange(2060), [3, 2049, 2051, 2059])
    found = C.sequence.gather(x, mask).eval({x: [values], mask: [picks]})
    assert found[0].tolist() == values[picks].tolist()


def test_a_half_precision_loss_is_summed_widely_between_stages():
    x, mask = (C.sequence.input_variable((), np.float16) for _ in range(2))
    w = C.parameter((), 1, np.float16)
    trainer = C.Trainer(None, C.sequence.gather(x, mask) + w, C.sgd([w], 0))
    trainer.train_minibatch({x: [np.full(100, 999)], mask: [np.ones(100)]})
    assert trainer.previous_minibatch_loss_average == 1000


def test_only_plans_that_compiled_a_constant_in_are_made_again():
    x, scale = C.input_variable(1), C.constant(2)
    scaled, other = x * scale, x + 1
    assert (scaled.eval([[3]]), other.eval([[3]])) == (6, 4)
    plan, _ = other._run().prepare(other.outputs, [[3]])
    scale.value = 5
    assert scaled.eval([[3]]) == 15
    assert other._run().prepare(other.outputs, [[3]])[0] is plan
