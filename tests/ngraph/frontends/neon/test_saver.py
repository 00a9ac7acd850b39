import runpy
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose

import ngraph as ng
from ngraph.frontends.neon import Saver, SaverFile
from ngraph.util.names import name_scope

FILES = Path(__file__).parents[1] / "files"
MAKER = Path(__file__).parents[4] / "conformance" / "ngraph_fixtures.py"


def test_training_goes_on_from_a_file_of_the_original():
    cost, x = runpy.run_path(str(MAKER))["saver_model"]()
    transformer, answers = (
        ng.transformers.make_transformer(),
        np.load(FILES / "original_answers.npz"),
    )
    Saver().restore(transformer, {"cost": cost}, FILES / "original_weights.npz")
    step = transformer.computation(cost, x)
    assert_allclose([step(answers["batch"]) for _ in range(4)], answers["costs"], rtol=1e-3)


@pytest.fixture
def pair():
    with name_scope("pair"):
        return [ng.variable({"A": 2}, initial_value=1, name=name) for name in ("file", "other")]


def restored(tensors, arrays):
    SaverFile("weights").write_values(arrays)
    transformer = ng.transformers.make_transformer()
    Saver().restore(transformer, tensors, "weights")
    return [transformer.get_tensor_view_value(x).tolist() for x in tensors]


def test_a_missing_tensor_warns_and_keeps_its_value(pair):
    with pytest.warns(UserWarning, match="other"):
        assert restored(pair, {pair[0].name: [2, 3]}) == [[2, 3], [1, 1]]


def test_a_file_of_another_model_is_refused(pair):
    with pytest.raises(ValueError, match="none of the model's tensors"):
        restored(pair, {"stranger": [2, 3]})
    with pytest.raises(ValueError, match=r"other has the shape \(1,\)"):
        restored(pair, {pair[0].name: [2, 3], pair[1].name: [4]})


def test_unnamed_tensors_are_not_guessed_at():
    with name_scope("unnamed") as scope:
        x = ng.variable({"A": 1})
    with pytest.raises(ValueError, match="2 arrays that could be these 1"):
        restored([x], {f"{scope.name}/AssignableTensorOp_{i}": [i] for i in (8, 9)})


def test_damaged_and_pickled_files_are_refused():
    Path("cut.npz").write_bytes((FILES / "original_weights.npz").read_bytes()[:500])
    np.savez("pickled", w=np.array([print]))
    for name in ("cut", "pickled"):
        with pytest.raises(ValueError, match=f"{name}.npz does not hold plain NumPy arrays"):
            SaverFile(name).read_values()


def test_a_failed_save_leaves_the_old_file():
    SaverFile("w.npz").write_values({"file": [1]})
    with pytest.raises(ValueError):
        SaverFile("w").write_values({"file": [2], "bad": np.array([print])})
    assert SaverFile("w").read_values() == {"file": [1]}
