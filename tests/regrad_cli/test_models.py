"""regrad inspect, convert and predict."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnx
import pytest
import safetensors.numpy
from PIL import Image

import cntk as C

WEIGHTS = np.array([[1, 0], [0, 10], [100, 100]], "f4")
ROWS, SCORES = [[1.5, 2, 0], [-3, 0.25, 1]], "scores_0,scores_1\n1.5,20.0\n97.0,102.5\n"


@pytest.fixture(autouse=True)
def _saved_model(_in_an_empty_folder):
    x, y = C.input_variable(3, name="x"), C.input_variable(2, name="labels")
    z = C.layers.Dense(2, init=WEIGHTS, name="scores")(C.alias(x, "middle"))
    C.combine(C.cross_entropy_with_softmax(z, y), C.classification_error(z, y)).save("m.model")


def test_help_loads_neither_jax_nor_numpy():
    command = [sys.executable, "-X", "importtime", "-m", "regrad_cli", "--help"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "regrad convert" in done.stdout
    assert not {"jax", "numpy"} & {line.split("|")[-1].strip() for line in done.stderr.splitlines()}


def test_inspect_counts_parameters_and_memory_and_draws(regrad):
    found = json.loads(regrad("inspect", "m.model", "--json", "--batch-size", 1000).out)
    assert [x["name"] for x in found["inputs"]] == ["x", "labels"]
    assert found["parameters"] == 8
    assert 1000 * 7 * 4 <= found["peak_memory"]["bytes"] < 1000 * 40 * 4
    assert "batch x 2" in regrad("inspect", "m.model", "--plot", "m.dot").out
    assert "scores" in Path("m.dot").read_text()


def test_names_stay_text(regrad):
    C.alias(C.input_variable(1), "=[red]\x1b[2J").save("odd.model")
    assert r"=[red]\x1b[2J" in regrad("inspect", "odd.model").out
    np.save("x.npy", [[1]])
    assert regrad("predict", "odd.model", "x.npy").out == "'=[red]\\x1b[2J\n1.0\n"


def test_convert_drops_the_loss_and_checks_the_result(regrad):
    result = regrad("convert", "m.model", "m.onnx", "--json")
    assert result.status == 0 and json.loads(result.out)["largest_difference"] < 1e-4
    graph = onnx.load("m.onnx").graph
    assert [x.name for x in (*graph.input, *graph.output)] == ["x", "scores"]
    np.save("x.npy", ROWS)
    assert regrad("predict", "m.onnx", "x.npy").out == SCORES


def test_convert_picks_outputs_and_writes_weights(regrad):
    regrad("convert", "m.model", "part.model", "--output", "middle")
    regrad("convert", "m.model", "all.model", "--keep-loss")
    assert C.load_model("part.model").shape == (3,)
    assert len(C.load_model("all.model").arguments) == 2
    for name, load in (("w.npz", np.load), ("w.safetensors", safetensors.numpy.load_file)):
        regrad("convert", "m.model", name)
        assert load(name)["scores.W"].tolist() == WEIGHTS.tolist()


@pytest.mark.parametrize(
    "data",
    [
        b"1.5,2,0\n-3,0.25,1\n",
        b"\xef\xbb\xbfMy data\r\na;b;c\r\n\r\n1,5;2;0\r\n-3;0,25;1",
        "1.5\t2\t0\n-3\t.25\t1\n".encode("utf-16"),
        b'"1,5","2","0"\n,,\n"-3","0,25","1"\n',
        b"1.5  2 0\n-3 2.5e-1 1\n",
        b"|f 1.5 2 0\n|f -3 0.25 1\n",
    ],
)
def test_predict_reads_text_however_it_was_saved(regrad, data):
    Path("x.txt").write_bytes(data)
    assert regrad("predict", "m.model", "x.txt", "--batch-size", 1).out == SCORES


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        ("1,2,3\n1,2\n", "line 2 has 2 values"),
        ("1,2,3\n1,,3\n", "line 2, column 2"),
        ("id7,2,3\n1,2,3\n", "line 1, column 1"),
        ("1,234;2;3\n", "line 1: '1,234' may have a decimal comma"),
        ("1,5;2;3\n1.5;2;3\n", "decimal point in line 2"),
        ("a,b,c\n", "no rows"),
    ],
)
def test_a_faulty_table_is_named_and_nothing_is_written(regrad, text, problem):
    Path("x.csv").write_text(text)
    result = regrad("predict", "m.model", "x.csv", "--out", "y.csv")
    assert result.status == 1 and problem in result.err and not Path("y.csv").exists()


def test_predict_does_not_write_over_its_data(regrad):
    Path("x.csv").write_text("1,2,3\n")
    assert "would be lost" in regrad("predict", "m.model", "x.csv", "--out", "./x.csv").err
    assert Path("x.csv").read_text() == "1,2,3\n"


def test_predict_keeps_sequences_apart(regrad):
    words = C.sequence.input_variable(3, is_sparse=True, name="words")
    C.times(words, WEIGHTS, name="y").save("s.model")
    Path("x.ctf").write_text("0 |w 0:1 |t 1\n0 |w 1:1\n1 |w 2:1 |t 0\n")
    assert "--field words=" in regrad("predict", "s.model", "x.ctf").err
    table = regrad("predict", "s.model", "x.ctf", "--field", "words=w").out
    assert table == "sequence,step,y_0,y_1\n0,0,1.0,0.0\n0,1,0.0,10.0\n1,0,100.0,100.0\n"
    np.savez("x.npz", words=np.eye(3)[[[0, 1], [2, 2]]], words_lengths=[2, 1])
    regrad("predict", "s.model", "x.npz", "--out", "y.npy")
    assert np.load("y.npy").tolist() == [[[1, 0], [0, 10]], [[100, 100], [0, 0]]]
    assert np.load("y.lengths.npy").tolist() == [2, 1]


def test_predict_resizes_images_and_puts_blue_first(regrad):
    C.reduce_mean(C.input_variable((3, 2, 4)), [1, 2], keepdims=False, name="y").save("i.model")
    Path("photos").mkdir()
    Image.new("RGB", (9, 7), (30, 20, 10)).save("photos/a.png")
    (found,) = json.loads(regrad("predict", "i.model", "photos", "--mean", "1,2,3", "--json").out)
    assert found == {"file": str(Path("photos/a.png")), "outputs": {"y": [9, 18, 27]}}
    assert regrad("predict", "i.model", "photos", "--rgb", "--std", 10).out.endswith(
        "3.0,2.0,1.0\n"
    )


@pytest.mark.parametrize(
    ("arguments", "status", "problem"),
    [
        ("inspect missing.model", 1, "no file 'missing.model'"),
        ("convert m.model m.txt", 1, "End its name in .onnx"),
        ("convert m.model m.onnx -o nothing", 1, "No node is called 'nothing'"),
        ("predict m.model m.model", 1, "m.model"),
        ("convert m.model", 2, "Missing argument"),
    ],
)
def test_a_mistake_gets_a_message_and_a_status(regrad, arguments, status, problem):
    result = regrad(*arguments.split())
    assert result.status == status and problem in result.err and "Traceback" not in result.err
