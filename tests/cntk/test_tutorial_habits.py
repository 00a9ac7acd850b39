"""Things that CNTK's tutorials and examples do, and its test suite does not."""

import numpy as np
import pytest

import cntk as C
import cntk.tests.test_utils
from cntk import io


def test_the_tutorials_device_helper_follows_the_environment(monkeypatch):
    chosen = []
    monkeypatch.setattr(C.device, "try_set_default_device", chosen.append)
    monkeypatch.delenv("TEST_DEVICE", raising=False)
    cntk.tests.test_utils.set_device_from_pytest_env()
    monkeypatch.setenv("TEST_DEVICE", "cpu")
    cntk.tests.test_utils.set_device_from_pytest_env()
    assert chosen == [C.cpu()]


def test_a_session_passes_the_device_to_a_users_source():
    stream, devices = io.StreamInformation("x", 0, "dense", np.float32, (1,)), []

    class Source(io.UserMinibatchSource):
        def stream_infos(self):
            return [stream]

        def next_minibatch(self, num_samples, number_of_workers, worker_rank, device):
            devices.append(device)
            return {stream: io.MinibatchData(C.Value(np.ones((2, 1), np.float32)), 2, 2, False)}

    x = C.input_variable(1)
    loss = x * C.parameter(1)
    trainer = C.Trainer(loss, loss, C.sgd(loss.parameters, 0.1))
    C.training_session(trainer, Source(), 2, {x: stream}, max_samples=4).train()
    assert devices == [C.use_default_device()] * 2


def test_the_compiled_modules_switches_are_there():
    import _cntk_py

    assert _cntk_py.start_profiler is C.debugging.start_profiler
    assert (
        _cntk_py.set_computation_network_trace_level
        is C.debugging.set_computation_network_trace_level
    )
    _cntk_py.disable_forward_values_sharing()
    with pytest.warns(UserWarning, match="not traced"):
        _cntk_py.set_gpumemory_allocation_trace_level(1)


def test_a_lone_float64_array_becomes_float32():
    doubles = np.ones(4)
    picked = C.times(C.random_sample(doubles, 2, True), C.parameter((4, 3)))
    assert picked.dtype == C.relu(doubles).dtype == C.splice(doubles, doubles).dtype == np.float32
    assert C.plus(doubles, doubles).dtype == C.relu(C.constant(doubles)).dtype == np.float64


def test_checked_mode_refuses_nan():
    x, broken = C.sequence.input_variable(1), [np.float32([[np.nan]])]
    one = x + C.parameter(1, init=1)
    trainer = C.Trainer(one, one, C.sgd(one.parameters, 0.1))
    assert np.isnan(one.eval(broken)[0]).all()
    C.debugging.set_checked_mode(True)
    try:
        assert np.isnan(one.eval(broken)[0]).all()  # it has run before
        one = one * 1
        assert one.eval([np.zeros((n, 1), np.float32) for n in (1, 3)])[0].tolist() == [[1]]
        for run in one.eval, trainer.train_minibatch:
            with pytest.raises(RuntimeError, match="NaN"):
                run({x: broken})
    finally:
        C.debugging.set_checked_mode(False)


@pytest.mark.parametrize("module", ["cntk", "cntk.layers", "cntk.layers.typing", "cntk.io"])
def test_a_star_import_brings_numpy(module):
    names = {}
    exec(f"from {module} import *", names)
    assert names["np"] is np


def test_a_user_function_may_set_the_class_of_its_cloned_inputs():
    class Twice(C.ops.functions.UserFunction):
        def infer_outputs(self):
            return [C.output_variable(self.inputs[0].shape, np.float32, [])]

        def forward(self, x, device=None, outputs_to_retain=None):
            return None, 2 * x

        def clone(self, cloned_inputs):
            cloned_inputs[0].__class__ = C.Variable
            return Twice(cloned_inputs)

    w, hole, x = C.parameter(1, init=3), C.placeholder(), C.input_variable(1)
    block = C.as_block(C.user_function(Twice([w])) * hole, [(hole, x)], "scaled")
    assert block.parameters == (w,) and block.eval([[5]]).tolist() == [[30]]


@pytest.mark.parametrize(("late", "shape"), [(True, (4, 7)), (False, (1, 1, 4, 7))])
def test_weights_sized_with_an_attention_loop_leave_its_window_axes_alone(late, shape):
    """The shapes are the original's. Its sequence-to-sequence example depends on the first."""
    cell, project, memory = C.layers.LSTM(4), C.layers.Dense(7), C.parameter((3, 1, 4))

    def model(x):
        def step(h, c, word):
            return cell(h, c, C.splice(word, C.reduce_sum(memory * h, axis=-3)))

        return project(C.layers.Recurrence(step)(x))

    (C.Function(model) if late else model)(C.sequence.input_variable(5))
    assert project.W.shape == shape


def test_the_device_of_a_value_is_a_property_and_a_method():
    value = C.Value(np.zeros(2, np.float32))
    assert value.device() == value.device == C.cpu()


def test_node_timing_gives_the_times_of_programs(capsys):
    y = C.exp(C.input_variable(1))
    C.debugging.set_node_timing(True)
    C.debugging.disable_profiler()
    y.eval([[0]])
    C.debugging.set_node_timing(False)
    y.print_node_timing()
    assert "test_tutorial_habits.py" in capsys.readouterr().out


def test_a_convolution_on_data_without_channels_names_the_fix():
    y = C.layers.Convolution((2, 2), 3)(C.input_variable((4, 4)))
    with pytest.raises(ValueError, match="reduction_rank=0"):
        y.eval(np.zeros((1, 4, 4), np.float32))
