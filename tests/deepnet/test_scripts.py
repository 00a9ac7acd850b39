import runpy
import sys
from pathlib import Path

import numpy as np
import pytest
import scipy.io

import cudamat as cm
import regrad_cli
from cudamat import gpu_lock
from deepnet import deepnet_pb2, export, trainer, util, write_model_to_mat

EXAMPLE = Path(__file__).parents[2] / "examples" / "deepnet" / "digits.py"


def test_pretrained_classifier_learns_the_digits():
    assert runpy.run_path(str(EXAMPLE))["main"]() >= 0.96


def test_checkpoint_converts_to_matlab():
    write_model_to_mat.main(["recorded/rbm_LAST", "rbm.mat"])
    weight = util.ParameterAsNumpy(util.ReadModel("recorded/rbm_LAST").edge[0].param[0])
    assert np.array_equal(scipy.io.loadmat("rbm.mat")["bits_features_weight"], weight)


def test_the_one_board_is_always_free():
    board = trainer.LockGPU()
    assert cm.CUDAMatrix.ones.shape == (cm.MAX_ONES, 1) and gpu_lock.board_ids()[0] == board
    assert gpu_lock.owner_of_lock(board) == "" and gpu_lock.obtain_lock_id_to_hog() == board
    trainer.FreeGPU(board)
    assert cm.CUDAMatrix.ones == 0


def test_checkpoint_of_the_first_release_opens():
    folder = Path(__file__).parent / "checkpoints"
    net = export.load(folder / "classifier_LAST")
    assert util.ReadOperation(folder / "classifier_train_op_LAST").current_step == 60
    with np.load("recorded/classifier.npz") as wanted:
        for edge in net.edge:
            key = edge.name.replace(":", "-") + ".weight"
            np.testing.assert_allclose(edge.params["weight"].asarray(), wanted[key], atol=1e-4)


def test_command_inspects_converts_and_predicts(monkeypatch, capsys):
    def regrad(verb, *more):
        path = Path(__file__).parent / "checkpoints" / "classifier_LAST"
        monkeypatch.setattr(sys, "argv", ["regrad", verb, str(path), *more])
        with pytest.raises(SystemExit) as stop:
            regrad_cli.main()
        assert not stop.value.code
        return capsys.readouterr().out

    assert all(word in regrad("inspect") for word in ("first", "second", "Parameters: 257"))
    assert "onnxruntime" in regrad("convert", "classifier.onnx")
    lines = regrad("predict", "data/valid_x.npy").splitlines()
    guesses = np.loadtxt(lines[1:], delimiter=",").argmax(1)
    assert (guesses == np.load("data/valid_y.npy").ravel()).sum() == 38  # as the original had
    hidden = regrad("predict", "data/valid_x.npy", "--output", "second").splitlines()
    assert np.loadtxt(hidden[1:], delimiter=",").shape == (40, 6)


def test_net_describes_and_copies_itself(capsys):
    net = trainer.NeuralNet("finetune.pbtxt")
    net.LoadModelOnGPU()
    net.PrintNetwork()
    assert "features\nIncoming edge from bits\nOutgoing edge to class\n" in capsys.readouterr().out
    assert [layer.name for layer in net.Sort()] == ["bits", "features", "class"]
    before, edge = net.DeepCopy(), net.edge[1]
    edge.params["weight"].assign(2)
    edge.SaveParameters()
    assert (util.ParameterAsNumpy(edge.proto.param[0]) == 2).all()
    assert not before.edge[1].param[0].mat and util.CopyLayer(before.layer[1]) == net.net.layer[1]


def test_metrics_add_up_and_print():
    total = deepnet_pb2.Metrics(count=2, correct_preds=1, compute_correct_preds=True)
    util.Accumulate(total, deepnet_pb2.Metrics(count=2, correct_preds=2))
    assert util.GetPerformanceStats(total, "V") == " V_Acc: 0.750 (3/4)"
