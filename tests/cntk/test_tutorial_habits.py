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
