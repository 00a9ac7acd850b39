"""Files that a release of regrad wrote keep opening. The fixtures are never written again."""

from pathlib import Path

import numpy as np
import pytest

import cntk as C

FIXTURES = Path(__file__).parents[2] / "fixtures"


@pytest.mark.parametrize("name", ["dense.model", "dense.dnn"])
def test_a_saved_model_gives_its_known_values(name):
    model = C.load_model(FIXTURES / name)
    assert model.output.name == "layer"
    assert model.eval({"x": [[1, 0], [1, 1]]}).tolist() == [[1.5, 2.5], [4.5, 0]]


def test_a_saved_checkpoint_resumes_with_its_momentum():
    x, y = C.input_variable(2, name="x"), C.input_variable(2, name="y")
    model = C.layers.Dense(2, activation=C.relu, name="layer")(x)
    learner = C.momentum_sgd(model.parameters, 0.125, C.momentum_schedule(0.5), unit_gain=False)
    trainer = C.Trainer(model, C.squared_error(model, y), learner)
    extra = trainer.restore_from_checkpoint(FIXTURES / "dense.checkpoint")
    assert (extra, trainer.total_number_of_samples_seen) == ({"epoch": 3, "note": "first"}, 1)
    assert model.W.value.tolist() == [[0.75, 1.5], [3, -4]]
    # This sample is fitted already, so only the momentum moves the weights.
    trainer.train_minibatch({x: [[1, 0]], y: [[1, 1.5]]})
    np.testing.assert_array_equal(model.W.value, [[0.625, 1.25], [3, -4]])
