"""What goes wrong around a model leaves it usable."""

import errno
import os
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import cntk as C
from cntk.ops.functions import UserFunction

DATA = np.float32([[1, 2], [3, -1], [0, 1]])


class Fragile(UserFunction):
    """The identity, unless it is told where to fail."""

    def __init__(self, x):
        super().__init__([x])
        self.fails = None

    def infer_outputs(self):
        x = self.inputs[0]
        return [C.output_variable(x.shape, x.dtype, x.dynamic_axes)]

    def forward(self, argument, device=None, outputs_to_retain=None):
        if self.fails == "forward":
            raise KeyError("forward")
        return None, argument

    def backward(self, state, root_gradients):
        if self.fails == "backward":
            raise KeyError("backward")
        return root_gradients


class Job:
    def __init__(self, fragile=False):
        self.x = C.input_variable(2)
        hidden = C.layers.Dense(2, init=C.normal(1, seed=1))(self.x)
        if fragile:
            self.fragile = Fragile(hidden)
            hidden = C.user_function(self.fragile)
        self.model = C.layers.Dense(2, init=C.normal(1, seed=2))(hidden)
        loss = C.squared_error(self.model, self.x)
        self.trainer = C.Trainer(self.model, loss, C.adam(self.model.parameters, 0.1, 0.9))

    def step(self):
        self.trainer.train_minibatch({self.x: DATA})
        values = [p.value.tolist() for p in self.model.parameters]
        return values, self.trainer.total_number_of_samples_seen


@pytest.mark.parametrize("place", ["forward", "backward"])
def test_a_step_that_a_user_function_ends_leaves_no_trace(place):
    job, undisturbed = Job(fragile=True), Job(fragile=True)
    assert job.step() == undisturbed.step()
    job.fragile.fails = place
    with pytest.raises(KeyError, match=place):
        job.step()
    job.fragile.fails = None
    assert job.step() == undisturbed.step()


@pytest.mark.parametrize("files_that_fit", [0, 1])
def test_a_full_disk_leaves_the_trainer_and_the_last_checkpoint(monkeypatch, files_that_fit):
    job, room = Job(), [None] * files_that_fit
    job.step()
    job.trainer.save_checkpoint("job", {"step": 1})
    second = job.step()

    def sync(handle):
        if not room:
            os.ftruncate(handle, 10)
            raise OSError(errno.ENOSPC, "No space left on device")
        room.pop()

    with monkeypatch.context() as patch, pytest.raises(OSError, match="No space"):
        patch.setattr(os, "fsync", sync)
        job.trainer.save_checkpoint("job", {"step": 2})
    assert not [name for name in os.listdir() if name.endswith(".partial")]
    third, resumed = job.step(), Job()
    assert resumed.trainer.restore_from_checkpoint("job") == {"step": 1}
    assert [resumed.step(), resumed.step()] == [second, third]
    job.trainer.save_checkpoint("job", {"step": 3})
    assert resumed.trainer.restore_from_checkpoint("job") == {"step": 3}
    assert sorted(os.listdir()) == ["job", "job.ckp"]


@pytest.mark.parametrize("recurrent", [False, True])
def test_eight_threads_evaluating_one_model_get_their_own_answers(recurrent):
    x = (C.sequence if recurrent else C).input_variable(3)
    weights = np.float32([[1, 2], [0, -1], [3, 1]])
    model = C.times(x, C.parameter(init=weights))
    if recurrent:
        model = C.layers.Fold(C.plus)(model)

    def work(seed):
        random = np.random.default_rng(seed)
        for size in random.integers(1, 9, 30):
            shapes = [(n, 3) if recurrent else 3 for n in random.integers(1, 4, size)]
            batch = [random.integers(-9, 9, shape).astype(np.float32) for shape in shapes]
            expected = [np.atleast_2d(item).sum(0) @ weights for item in batch]
            np.testing.assert_array_equal(model.eval({x: batch}), expected)

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(work, range(8)))
