"""A mistake in a file is reported with the file, the line and the field."""

import gzip
import os
import pickle
from pathlib import Path

import numpy as np
import pytest
from google.protobuf import text_format

from deepnet import extract_rbm_representation, trainer, util, write_model_to_mat
from deepnet.datahandler import Disk

FILES = ["classifier.pbtxt", "train_sgd.pbtxt", "eval.pbtxt"]
MODEL, TRAIN, DATA = *FILES[:2], "data.pbtxt"
CONV = "conv: true conv_params { size: 3 stride: 1 num_filters: 2 num_colors: 1 }"
SELECT = "select_model_using_%s: true select_model_using_%s: true"

MISTAKES = [
    (MODEL, "dimensions: 10", "dimension: 10", 11, ['"first" > dimension:', 'mean "dimensions"']),
    (MODEL, "dimensions: 10", "dimensions: ten", 11, ['"first" > dimensions:', "ten"]),
    (MODEL, "dimensions: 10", "dimensions: 1000000000", 11, ['param "bias"', "2 GB"]),
    (MODEL, 'node2: "second"', 'node2: "\x1b[2J"', 22, [r'no layer "\x1b[2J"']),
    (MODEL, "RECTIFIED_LINEAR", "RELU", 11, ["hyperparams > activation:", "RECTIFIED_LINEAR,"]),
    (MODEL, "dimensions: 6 ", "", 12, ['layer "second" > dimensions:', "must be given"]),
    (MODEL, 'name: "second"', 'name: "first"', 12, ["> name:", "earlier layer"]),
    (MODEL, 'node2: "second"', 'node2: "secnd"', 22, ["> node2:", 'mean "second"']),
    (MODEL, "half_life: 40", "half_life: 0", 5, ["epsilon_decay_half_life: it is 0"]),
    (MODEL, "l2_decay: 0.01", "adapt: ADAGRAD", 7, ["hyperparams > adapt:"]),
    (MODEL, "FEED_FORWARD_NET", "SPARSE_CODER", 3, ["model_type: only"]),
    (MODEL, "w2.npy", "w1.npy", 23, ["pretrained_model:", "(16, 10), not (10, 6)"]),
    (MODEL, "w2.npy", "w9.npy", 23, ["pretrained_model:", "cannot read data/w9.npy"]),
    (MODEL, "data/w2.npy", "recorded/rbm_LAST", 23, ["only from bits to features"]),
    (MODEL, '"train_y"', '"train_z"', 17, ["data_field > train:", 'no data "train_z"']),
    (MODEL, '"train_y"', '"valid_y"', None, ["data.pbtxt:7", 'size: it is 40, and "train_x"']),
    (MODEL, '"train_y"', '"train_x"', 17, ["data_field > train:", "16 values"]),
    (MODEL, ' validation: "valid_y"', "", 17, ["data_field > validation:"]),
    (MODEL, "activation: SOFTMAX", "activation: TANH", 17, ["ask for 3"]),
    (MODEL, 'node1: "bits"', 'node1: "first" directed: false', 20, ["> directed:"]),
    (MODEL, '"data/w1.npy"', f'"data/w1.npy" {CONV}', 20, ["conv_params:", "dimensions: 8"]),
    (MODEL, '"data/w3.npy" } }', '"data/w3.npy" }', 25, ['edge "second to class"', '"}"']),
    (MODEL, "l2_decay: 0.01", "learn_precision: true", 7, ["learn_precision:", "normalize"]),
    (MODEL, "l2_decay: 0.01", "decay_learning_rate_for_last: 5", 7, ["Use epsilon_decay"]),
    (MODEL, "l2_decay: 0.01", SELECT % ("acc", "map"), 7, ["using_map: there is one best"]),
    (MODEL, "base_epsilon: 0.1", "dropout: true", 22, ["dropout: this is a setting of layers"]),
    (MODEL, "activation: SOFTMAX", "activation: SOFTMAX mf_steps: 2", 16, ["whole model"]),
    (MODEL, '"train_y"', '"train_y" model: "m"', 17, ["model:", "extract_neural_net"]),
    (MODEL, "is_input: true", 'is_input: true file_pattern: "x"', 10, ["Use data_field"]),
    (MODEL, "initialization: PRETRAINED", "", 20, ["add initialization: PRETRAINED"]),
    (TRAIN, "GRADIENT_DESCENT", "LBFGS", 1, ["optimizer: a feed-forward net"]),
    (TRAIN, "eval_after: 12", "train: false", 6, ["train:", "Evaluate"]),
    (DATA, "size: 120", "size: 121", 4, ["size: the files hold only 120"]),
    (TRAIN, "batchsize: 20", "batchsize: 200", 4, ["batchsize:", "only 120 examples"]),
    (TRAIN, "eval_after: 12", "eval_after: 0", 6, ["eval_after: it must be positive"]),
    (TRAIN, "data.pbtxt", "none.pbtxt", 5, ["data_proto: there is no file none.pbtxt"]),
    (
        DATA,
        "train_x.npy",
        "x*.npy",
        4,
        [f'"train_x" > file_pattern: no file matches data{os.sep}x*.npy'],
    ),
    (DATA, "dimensions: 16", "dimensions: 15", 4, ["(120, 16)", "rows of 15"]),
]


@pytest.mark.parametrize(("file", "old", "new", "line", "words"), MISTAKES)
def test_mistake_is_located(edit, file, old, new, line, words):
    edit(file, old, new)
    with pytest.raises((ValueError, OSError)) as caught:
        trainer.main(FILES)
    assert line is None or str(caught.value).startswith(f"{file}:{line}: ")
    assert all(word in str(caught.value) for word in words)
    assert not Path("out").exists()


def test_label_out_of_range_names_its_example():
    labels = np.load("data/train_y.npy")
    labels[7] = 3
    np.save("data/train_y.npy", labels)
    with pytest.raises(ValueError, match=r'example 7 of "train_y" has the label 3\.'):
        trainer.main(FILES)


def test_cycle_is_refused(edit):
    back = 'edge { node1: "second" node2: "first" param { name: "weight" } }\nedge {'
    edit(MODEL, "edge {", back)
    with pytest.raises(ValueError, match="among first, second, class have a cycle"):
        trainer.main(FILES)


def test_boltzmann_machine_needs_cd():
    with pytest.raises(ValueError, match=r"train_sgd.pbtxt:1: optimizer: .* CD or PCD"):
        trainer.main(["rbm.pbtxt", *FILES[1:]])


def test_checkpoint_with_an_idle_setting_still_loads():
    model = util.ReadModel("recorded/rbm_LAST")
    model.hyperparams.learn_precision = True
    with pytest.warns(UserWarning, match="learn_precision: this had no effect on the checkpoint"):
        trainer.DBM(model).LoadModelOnGPU()


def test_figure_that_a_layer_lacks_is_not_printed_as_zero(edit):
    edit("rbm.pbtxt", "compute_error", "compute_MAP: true compute_error")
    net = trainer.DBM("rbm.pbtxt", "train_cd.pbtxt", "eval.pbtxt")
    with pytest.warns(UserWarning, match="compute_MAP: this layer has no such figure"):
        net.SetUpTrainer()
    assert util.GetPerformanceStats(net.layer[0].proto.performance_stats, "V") == " V_E: 0.0000000"


def test_damaged_checkpoint_is_named():
    Path("cut_LAST").write_bytes(Path("recorded/rbm_LAST").read_bytes()[:500])
    with pytest.raises(ValueError, match="cut_LAST is damaged"):
        util.ReadModel("cut_LAST")


def test_pickle_cannot_run_code():
    class Eager:
        def __reduce__(self):
            return os.mkdir, ("made",)

    Path("x.p").write_bytes(gzip.compress(pickle.dumps(Eager())))
    with pytest.raises(ValueError, match="plain arrays"):
        Disk.LoadPickle("x.p")
    assert not Path("made").exists()


@pytest.mark.parametrize(("encoding", "end"), [("utf-8-sig", "\r"), ("utf-16", "\r\n")])
def test_text_from_other_systems_reads_alike(encoding, end):
    Path("other.pbtxt").write_text(Path(MODEL).read_text(), encoding, newline=end)
    assert util.ReadModel("other.pbtxt") == util.ReadModel(MODEL)


@pytest.mark.parametrize("path", [r"C:\Users\2015\new\train.npy", "Zoë's\\データ"])
def test_paths_keep_their_backslashes(path):
    Path("typed.pbtxt").write_text(f'name: "a\\tb" prefix: "{path}"', "utf-8")
    data = util.ReadData("typed.pbtxt")
    assert (data.name, data.prefix) == ("a\tb", path)
    for plain in (True, False):
        Path("written.pbtxt").write_text(text_format.MessageToString(data, as_utf8=plain), "utf-8")
        assert util.ReadData("written.pbtxt") == data


def test_a_file_past_the_limit_is_refused(monkeypatch):
    monkeypatch.setattr("deepnet._files.MOST_BYTES", 1000)
    Path("packed_LAST").write_bytes(gzip.compress(bytes(5000)))
    with pytest.raises(ValueError, match="packed_LAST holds more than 2 GB"):
        util.ReadModel("packed_LAST")


def test_results_do_not_replace_their_sources():
    with pytest.raises(ValueError, match="would replace"):
        write_model_to_mat.Convert("recorded/rbm_LAST", "recorded/../recorded/rbm_LAST")
    with pytest.raises(ValueError, match=r"data.pbtxt would replace"):
        extract_rbm_representation.main(["recorded/rbm_LAST", "train_cd.pbtxt", "features", "."])
