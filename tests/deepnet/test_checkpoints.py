"""What is saved and evaluated, and what resuming and exports make of it."""

import os
import shutil
from pathlib import Path

import numpy as np
import pytest

from deepnet import export, trainer, util
from regrad.export import blueprint_of
from regrad.graph import argument
from regrad.runtime import Program

CHECKPOINTS = Path(__file__).parent / "checkpoints"
FILES = {
    "model": """name: "net" hyperparams { normalize: true select_model_using_error: true }
        layer { name: "x" dimensions: 1 is_input: true data_field { train: "x" validation: "x" } }
        layer { name: "y" dimensions: 1 is_output: true data_field { train: "y" validation: "y" } }
        edge { node1: "x" node2: "y" param { name: "weight" constant: 1 } }""",
    "data": """data { name: "x" file_pattern: "x.npy" size: 5 dimensions: 1 stats_file: "x.npz" }
        data { name: "y" file_pattern: "y.npy" size: 5 dimensions: 1 stats_file: "y.npz" }""",
    "train": """stopcondition { steps: 3 } batchsize: 2 data_proto: "data.pbtxt"
        checkpoint_after: 2 checkpoint_directory: "out" """,
    "eval": "stopcondition { all_processed: true }",
}
X, Y = np.float32([[90, 110, 100, 80, 120], [3, 7, 5, 1, 9]])[:, :, None]


@pytest.fixture(autouse=True)
def _a_perfect_fit_once_standardised(_with_the_small_runs):
    for name, text in FILES.items():
        Path(f"{name}.pbtxt").write_text(text)
    for name, values, mean, std in (("x", X, 100.0, 10.0), ("y", Y, 5.0, 2.0)):
        np.save(name, values)
        np.savez(name, mean=[mean], std=[std])


def train(model="model.pbtxt", op="train.pbtxt"):
    net = trainer.NeuralNet(model, op, "eval.pbtxt")
    net.Train()
    return net


def resumed(model, op, steps):
    op = util.ReadOperation(op)
    op.stopcondition.steps = steps
    return train(model, op)


def predicted(net, x=X):
    given = argument(x.shape, x.dtype)
    return Program([given], [blueprint_of(net).build({"x": given})["y"]])(x)[0]


def test_last_steps_are_saved_and_all_examples_are_evaluated():
    train()
    assert util.ReadOperation("out/net_train_op_LAST").current_step == 3
    assert [x.count for x in util.ReadModel("out/net_LAST").validation_stats] == [5] * 3


def test_evaluation_has_its_own_data_and_batch_size():
    Path("other.pbtxt").write_text(FILES["data"].replace("y.npy", "x.npy"))
    Path("eval.pbtxt").write_text(
        'stopcondition { steps: 1 } batchsize: 1 data_proto: "other.pbtxt"'
    )
    stat = train().net.validation_stats[0]
    assert (stat.count, stat.error) == (1, (-1 - (90 - 5) / 2) ** 2)
    Path("other.pbtxt").unlink()
    with pytest.warns(UserWarning, match="eval.pbtxt:1: data_proto: there is no such file"):
        assert train().net.validation_stats[0].error == 0


def test_export_takes_and_gives_data_in_its_own_units():
    np.testing.assert_allclose(predicted(train()), Y)
    Path("x.npz").unlink()
    np.testing.assert_allclose(predicted(export.load("out/net_LAST")), Y)
    assert np.array_equal(predicted(export.load("out/net_LAST", standardize=False)), X)


def test_checkpoint_with_statistics_and_marks_opens():
    path = CHECKPOINTS / "standardized_LAST"
    np.testing.assert_allclose(predicted(export.load(path)), Y)
    assert resumed(path, CHECKPOINTS / "standardized_train_op_LAST", 4).t_op.current_step == 4


def test_older_checkpoint_finds_its_statistics_or_is_refused():
    shutil.copytree(CHECKPOINTS, "old")
    np.testing.assert_allclose(predicted(export.load("old/unstandardized_LAST")), Y)
    Path("old/unstandardized_train_op_LAST").unlink()
    with pytest.raises(ValueError, match="normalize: the data's mean and std are not saved"):
        predicted(export.load("old/unstandardized_LAST"))
    np.testing.assert_allclose(predicted(export.load("old/unstandardized_LAST", "data.pbtxt")), Y)


def test_halves_of_two_checkpoints_are_refused():
    train()
    with pytest.raises(ValueError, match=r"net_BEST and out/net_train_op_LAST are halves.*step: 1"):
        resumed("out/net_BEST", "out/net_train_op_LAST", 4)
    with pytest.raises(ValueError, match="halves of two"):
        resumed(CHECKPOINTS / "unstandardized_LAST", "out/net_train_op_LAST", 4)
    old = [CHECKPOINTS / f"unstandardized_{x}" for x in ("LAST", "train_op_LAST")]
    with pytest.raises(ValueError, match="halves of two"):
        resumed("out/net_BEST", old[1], 4)
    assert resumed(*old, 5).t_op.current_step == 5


@pytest.mark.skipif(os.name == "nt", reason="Windows has no such modes")
def test_new_files_beside_a_private_checkpoint_are_private():
    Path("out").mkdir()
    Path("out/net_LAST").touch(0o600)
    train()
    assert {path.stat().st_mode & 0o777 for path in Path("out").iterdir()} == {0o600}


def test_failed_save_leaves_the_last_pair():
    net = train()
    before = Path("out/net_LAST").read_bytes()
    Path("out/net_train_op_LAST").unlink()
    Path("out/net_train_op_LAST").mkdir()
    with pytest.raises(OSError, match="net_train_op_LAST"):
        util.WriteCheckpointFile(util.CopyModel(net.net), util.ReadOperation("train.pbtxt"))
    assert Path("out/net_LAST").read_bytes() == before


def test_resumed_run_goes_on_in_the_data_and_keeps_a_better_best():
    train()
    best = Path("out/net_BEST").read_bytes()
    np.save("y", Y + 2 * np.arange(5)[:, None])
    net = resumed("out/net_LAST", "out/net_train_op_LAST", 4)
    assert net.net.train_stats[-1].error == 2**2 + 3**2
    assert Path("out/net_BEST").read_bytes() == best
