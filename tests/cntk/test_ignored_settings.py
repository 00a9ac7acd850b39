"""Settings that the original ignored or took on trust work, or are refused."""

import functools
import os
import sys

import numpy as np
import pytest

import cntk as C
from regrad import machine

PER_SAMPLE = C.learning_parameter_schedule_per_sample


def step(learner_for):
    """How far one step moves a weight, if each of four samples has a gradient of 1."""
    w = C.parameter(1)
    learner_for([w]).update({w: np.array([4.0])}, 4)
    return -w.value.item()


@pytest.mark.parametrize(
    ("first", "options", "second", "moved"),
    [
        (1.0, {}, PER_SAMPLE(0.1), 0.4),
        (PER_SAMPLE(1.0), {}, C.learning_rate_schedule(0.1, C.UnitType.minibatch), 0.1),
        (PER_SAMPLE(1.0), {}, C.learning_parameter_schedule(0.1, minibatch_size=2), 0.2),
        (PER_SAMPLE(1.0), {}, 0.1, 0.4),
        (PER_SAMPLE(1.0), {"use_mean_gradient": True}, PER_SAMPLE(0.1), 0.1),
    ],
)
def test_a_new_rate_has_its_own_unit_or_else_the_last(first, options, second, moved):
    def learner_for(weights):
        learner = C.sgd(weights, first, **options)
        learner.reset_learning_rate(second)
        return learner

    assert step(learner_for) == pytest.approx(moved)


@pytest.mark.parametrize(
    ("rate", "moved"),
    [
        (C.learning_parameter_schedule(C.learning_parameter_schedule(0.1), 1), 0.4),
        (C.learning_parameter_schedule(PER_SAMPLE(0.1)), 0.4),
        (C.training_parameter_schedule(PER_SAMPLE(0.1)), 0.4),
        (C.training_parameter_schedule(PER_SAMPLE(0.1), C.UnitType.minibatch), 0.1),
        (C.learning_rate_schedule(0.1, "sample"), 0.4),
    ],
)
def test_a_schedule_takes_the_unit_that_is_named_last(rate, moved):
    assert step(lambda weights: C.sgd(weights, rate)) == pytest.approx(moved)


def test_a_schedule_takes_an_outer_epoch_size():
    inner = C.learning_parameter_schedule([(2, 0.5), (1, 0.25)], epoch_size=3)
    outer = C.learning_parameter_schedule(inner, epoch_size=10)
    assert (outer[19], outer[20], inner[6]) == (0.5, 0.25, 0.25)
    assert C.minibatch_size_schedule(C.minibatch_size_schedule([2, 4]), 10)[9] == 2
    w = C.parameter(1)
    learner = C.sgd([w], C.learning_parameter_schedule([0.5, 0.25]), epoch_size=4)
    learner.update({w: np.ones(1)}, 4)
    assert learner.learning_rate() == 0.25


def test_the_default_unit_gain_reaches_learners():
    C.set_default_unit_gain_value(False)
    try:
        assert step(lambda weights: C.momentum_sgd(weights, 1.0, 0.75)) == 1
    finally:
        C.set_default_unit_gain_value(True)
    assert step(lambda weights: C.momentum_sgd(weights, 1.0, 0.75)) == 0.25


@pytest.mark.parametrize(
    ("given", "shape", "expected"),
    [
        ([1, 2, 3, 4], (2, 2), [[1, 2], [3, 4]]),
        ([1, 2], (2, 2), [[1, 2], [1, 2]]),
        ([[1, 2]], (2, 1), [[1], [2]]),
    ],
)
def test_an_array_takes_the_shape_that_is_asked_for(given, shape, expected):
    assert C.constant(given, shape).value.tolist() == expected


@pytest.mark.parametrize("shape", [(3, 2), 5, (-1, 2)])
def test_an_array_that_contradicts_the_shape_is_refused(shape):
    with pytest.raises(ValueError, match="does not fit the shape"):
        C.parameter(shape, np.zeros((2, 3)))


def test_a_file_with_the_shape_of_the_array_is_restored():
    (C.parameter(init=np.float32([[1, 2]])) + 0).save("old.model")
    model = C.parameter(2, np.zeros((1, 2))) + 0
    model.restore("old.model")
    assert model.eval().tolist() == [1, 2]


@pytest.fixture
def options(monkeypatch):
    monkeypatch.setitem(C.set_global_option.__globals__, "_global", {})
    return C.set_global_option


def test_align_axis_counts_the_dynamic_axes(options):
    options("align_axis", 1)
    x, steps = C.input_variable((3, 4)), C.sequence.input_variable((3, 4))
    data = np.arange(24, dtype=np.float32).reshape(2, 3, 4)
    for key in np.s_[:, :2], np.s_[:, [0, 2]], np.s_[..., 1:], np.s_[:, :, ::2]:
        assert x[key].eval(data).tolist() == data[key].tolist()
    assert steps[:, :, :2].shape == C.constant(data[0])[:2].shape == (2, 4)
    with C.default_options(axis_offset=1):
        assert steps[:, :2].shape == (2, 4)
    with pytest.raises(IndexError, match="dynamic axis"):
        x[:2]


def test_arguments_can_come_in_the_order_of_files(options):
    a, b = C.input_variable((3, 4)), C.input_variable((4, 5))
    options("python_operand_order", False)
    assert C.times(a, b).arguments == (b, a)


def test_misspelt_options_are_refused(options):
    with pytest.raises(TypeError, match="'align_axis'"):
        options("align_axes", 1)
    with pytest.raises(TypeError, match="'activation'"), C.default_options(activaton=C.relu):
        C.layers.Dense(2)
    with pytest.warns(UserWarning, match="'strides'"), C.default_options(strides=2):
        C.layers.MaxPooling(2)
    with pytest.raises(TypeError, match="nme"):
        C.Function(C.relu(C.placeholder()), nme="x")


@pytest.mark.filterwarnings("error")
def test_a_layer_may_have_options_of_its_own():
    with C.default_options(activations=3):
        assert C.get_default_override(None, activations=C.default_override_or(1)) == 3


@pytest.mark.skipif(not machine.CAN_CHOOSE_CORES, reason="macOS lets no process choose its cores")
def test_the_number_of_threads_limits_the_cores_of_every_thread():
    cores = len(machine.cores())
    try:
        C.cntk_py.set_max_num_cpu_threads(1)
        used = set(machine.cores())
        if sys.platform == "linux":  # where each thread has its own
            used.update(*(os.sched_getaffinity(int(x)) for x in os.listdir("/proc/self/task")))
    finally:
        C.cntk_py.set_max_num_cpu_threads(cores)
    assert (len(used), len(machine.cores())) == (1, cores)


def normalized(blend, count, mean=(0, 0), time=5000):
    x = C.input_variable(2, needs_gradient=True)
    rest = C.parameter(2, 1), C.parameter(2, 0), C.constant(mean), C.constant(1, 2)
    count = None if count is None else C.constant(count)
    return C.batch_normalization(x, *rest, False, time, blend, 0, running_count=count), rest[2]


@pytest.mark.parametrize(("blend", "count", "share"), [(np.inf, 9, 0), (6, 9, 0.25), (6, 0, 1)])
def test_blending_mixes_in_the_running_statistics(blend, count, share):
    data = np.float32([[10, 1], [20, 5]])
    f, _ = normalized(blend, count)
    state, values = f.forward(data, keep_for_backward=f.outputs)
    spread = np.sqrt(share * data.var(0) + 1 - share)
    np.testing.assert_allclose(values[f.output], (data - share * data.mean(0)) / spread, 1e-5)
    (slope,) = f.backward(state, np.ones_like(data), f.arguments).values()
    np.testing.assert_allclose(slope, normalized(blend, count)[0].grad(data), atol=1e-6)


@pytest.mark.parametrize(("mean", "kept"), [((3, 4), True), ((0, 0), False)])
def test_trained_statistics_without_a_count_outlive_the_first_minibatch(mean, kept):
    with pytest.warns(DeprecationWarning, match="running_count"):
        f, running = normalized(0, None, mean)
    f.grad(np.float32([[10, 10], [20, 20]]))
    np.testing.assert_allclose(running.value, mean if kept else 15, 0.01)


def test_a_new_dropout_rate_is_used_at_once():
    x = C.input_variable(50, needs_gradient=True)
    f = C.dropout(x, 0)
    for rate in 0.5, 0.75, 0:
        f.set_attribute("dropoutRate", rate)
        assert f.grad(np.ones((1, 50))).max() == 1 / (1 - rate)
    with pytest.warns(UserWarning, match="from 0 up to 1"):
        f.set_attribute("dropoutRate", 1.5)
    with pytest.raises(ValueError, match="from 0 up to 1"):
        f.grad(np.ones((1, 50)))


def test_adam_refuses_a_momentum_of_one():
    w = C.parameter(1)
    with pytest.raises(ValueError, match="momentum under 1"):
        C.adam([w], 0.1, 1.0).update({w: np.ones(1)}, 1)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("shape", [None, (-1, 2), [2, 2], np.ones((2, 2)).data])
def test_a_shape_that_does_not_contradict_the_array_passes(shape):
    assert C.parameter(shape, np.ones((2, 2))).shape == (2, 2)


def test_a_name_is_kept():
    assert C.Function(lambda x: x + 1, name="next").name == "next"
    assert C.layers.Sequential(C.relu, name="only").name == "only"


def test_a_partial_is_not_given_the_item_for_an_option():
    stack = C.layers.For(range(2), functools.partial(C.layers.Dense, 4))
    assert stack(C.input_variable(3)).shape == (4,)


def test_no_outputs_means_only_the_gradient():
    x = C.input_variable(1, needs_gradient=True)
    assert (x * 3).grad([[1]], outputs=[]).tolist() == [[3]]
