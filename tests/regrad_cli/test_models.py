"""regrad inspect, convert and predict."""

import io
import json
import os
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
    C.alias(C.input_variable(1), "=[red]\x1b[2J;@a").save("odd.model")
    assert r"=[red]\x1b[2J" in regrad("inspect", "odd.model").out
    np.save("x.npy", [[1]])
    assert regrad("predict", "odd.model", "x.npy").out == "'=[red]\\x1b[2J;'@a\n1.0\n"


@pytest.mark.parametrize(
    "command", ["inspect odd.model", "convert odd.model 层.npz", "check 层.py"]
)
def test_output_survives_a_code_page(regrad, monkeypatch, command):
    C.alias(C.input_variable(1), "层").save("odd.model")
    Path("层.py").write_text("xrange")
    monkeypatch.setattr(sys, "stdout", pipe := io.TextIOWrapper(io.BytesIO(), "cp1252"))
    regrad(*command.split())
    pipe.seek(0)
    assert r"\u5c42" in pipe.read()


def test_json_is_whole_and_has_no_bare_nan(regrad):
    C.times(C.input_variable(1), [[np.nan, np.inf, -np.inf]], name="y").save("nan.model")
    Path("x.csv").write_text("2\n")
    (found,) = json.loads(regrad("predict", "nan.model", "x.csv", "--json").out)
    assert found["outputs"]["y"] == ["NaN", "Infinity", "-Infinity"]
    Path("x.csv").write_text("2\n1e99\n")
    assert regrad("predict", "nan.model", "x.csv", "--json", "--batch-size", 1)[:2] == (1, "")


@pytest.mark.parametrize(
    "command",
    [
        "convert m.model ./m.model -o middle",
        "convert m.model link.npz",
        "convert renamed.onnx first.onnx",
        "inspect m.model --plot link.dot",
        "predict m.model x.csv --out x.csv",
        "predict m.model x.csv --out link.csv",
        "predict m.model y.lengths.npy --out y.npy",
    ],
)
def test_no_file_that_is_read_is_written_over(regrad, command):
    for ending in ("npz", "dot", "csv"):
        os.link("m.model", f"link.{ending}")
    if "onnx" in command:
        C.layers.Dense(2)(C.input_variable(3)).save("first.onnx", C.ModelFormat.ONNX, True)
        os.rename("first.onnx", "renamed.onnx")
    Path("x.csv").write_text("1,2,3\n")
    np.save("y.lengths.npy", ROWS)
    before = {x: x.read_bytes() for x in Path().iterdir()}
    assert "would be lost" in regrad(*command.split()).err
    assert {x: x.read_bytes() for x in Path().iterdir()} == before


def test_a_checkpoints_statistics_are_spared_and_only_needed_for_data(regrad):
    checkpoint = Path(__file__).parents[1] / "deepnet" / "checkpoints" / "unstandardized_LAST"
    assert "mean and std" in regrad("convert", checkpoint, "net.onnx").err
    assert (
        regrad("inspect", checkpoint).status == regrad("convert", checkpoint, "x.npz").status == 0
    )
    entry = 'data {{ name: "{0}" file_pattern: "" size: 5 dimensions: 1 stats_file: "{0}.npz" }}'
    Path("data.pbtxt").write_text(entry.format("x") + entry.format("y"))
    assert "would be lost" in regrad("convert", checkpoint, "x.npz").err


def test_a_conversion_that_fails_its_check_spares_the_old_file(regrad):
    C.sin(C.exp(C.input_variable(100) * 30)).save("touchy.model")
    Path("m.onnx").write_text("earlier")
    status, out, _ = regrad("convert", "touchy.model", "m.onnx", "--json")
    assert (status, json.loads(out)["file"], Path("m.onnx").read_text()) == (1, None, "earlier")


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="Windows has no pipes in folders")
@pytest.mark.parametrize(
    ("command", "name", "read"),
    [
        ("predict m.model x.npy --out", "y", lambda x: x.read().decode() == SCORES),
        ("predict m.model x.npy --out", "y.npy", lambda x: np.load(x)[1, 0] == 97),
        ("convert m.model", "w.npz", lambda x: np.load(x)["scores.W"][1, 1] == 10),
        ("convert m.model", "m.onnx", lambda x: onnx.load(x).graph.output[0].name == "scores"),
    ],
)
def test_a_result_may_go_to_a_pipe(regrad, command, name, read):
    np.save("x.npy", ROWS)
    os.mkfifo(name)
    with open(os.open(name, os.O_RDONLY | os.O_NONBLOCK), "rb") as pipe:
        assert regrad(*command.split(), name).status == 0
        assert Path(name).is_fifo() and read(io.BytesIO(pipe.read()))


def test_convert_drops_the_loss_and_checks_the_result(regrad):
    result = regrad("convert", "m.model", "m.onnx", "--json")
    assert result.status == 0 and json.loads(result.out)["largest_difference"] < 1e-4
    graph = onnx.load("m.onnx").graph
    assert [x.name for x in (*graph.input, *graph.output)] == ["x", "scores"]
    np.save("x.npy", ROWS)
    assert regrad("predict", "m.onnx", "x.npy").out == SCORES


def test_an_onnx_file_with_integer_inputs_converts_and_predicts(regrad):
    C.plus(C.sequence.input_variable(1, name="x"), 1, name="y").save("s.model")
    regrad("convert", "s.model", "s.onnx")
    assert regrad("convert", "s.onnx", "again.onnx", "--size", 4)[::2] == (0, "")
    np.savez("x.npz", x=np.ones((2, 2, 1)), x_lengths=[2, 1])
    assert regrad("predict", "again.onnx", "x.npz").out == "y_0,y_1\n2.0,2.0\n2.0,0.0\n"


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
        b'"1,5","2","0"\n"-3","0,25","1"\n,,\n',
        b"1.5  2 0\n-3 2.5e-1 1\n",
        b"|f 1.5 2 0\n|f -3 0.25 1\n",
    ],
)
def test_predict_reads_text_however_it_was_saved(regrad, data):
    Path("x.txt").write_bytes(data)
    assert regrad("predict", "m.model", "x.txt", "--batch-size", 1).out == SCORES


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


def test_lengths_are_as_private_as_their_results_and_do_not_outlive_them(regrad):
    C.plus(C.sequence.input_variable(1, name="x"), 0).save("s.model")
    np.savez("ragged.npz", x=np.ones((2, 3, 1)), x_lengths=[3, 1])
    np.savez("even.npz", x=np.ones((2, 3, 1)))
    Path("y.npy").touch(0o600)
    private = os.stat("y.npy").st_mode
    regrad("predict", "s.model", "ragged.npz", "--out", "y.npy")
    assert os.stat("y.npy").st_mode == os.stat("y.lengths.npy").st_mode == private
    regrad("predict", "s.model", "even.npz", "--out", "y.npy")
    assert np.load("y.npy").all() and not Path("y.lengths.npy").exists()


def test_a_plain_sample_is_a_sequence_of_one_step(regrad):
    x = C.sequence.input_variable((1, 1, 2))
    C.reshape(C.layers.Recurrence(C.plus)(x), 2, name="y").save("s.model")
    Path("x.csv").write_text("1,2\n7,4\n")
    np.save("flat.npy", [[1, 2], [7, 4]])
    np.save("whole.npy", [[[[1, 2]]], [[[7, 4]]]])
    for data in ("x.csv", "flat.npy", "whole.npy"):
        assert regrad("predict", "s.model", data).out == "y_0,y_1\n1.0,2.0\n7.0,4.0\n"
    Image.fromarray(np.uint8([[1, 2]])).save("x.png")
    regrad("predict", "s.model", "x.png", "--out", "y.npy")
    assert np.load("y.npy").tolist() == [[1, 2]]


def test_predict_gives_a_model_the_pixels_that_the_reader_gives(regrad):
    C.plus(C.input_variable((3, 3, 4)), 0).save("i.model")
    noise = np.random.default_rng(0).integers(256, size=(9, 7, 4), dtype=np.uint8)
    turned = Image.Exif()
    turned[0x0112] = 6
    Path("photos").mkdir()
    Image.fromarray(noise).save("photos/alpha.png")
    Image.fromarray(noise[..., 0] * np.uint16(257)).save("photos/deep.png")
    Image.fromarray(noise[..., :3]).quantize(8).save("photos/palette.png")
    Image.fromarray(noise[..., :3]).save("photos/turned.jpg", exif=turned)
    Path("map.txt").write_text("".join(f"{x}\t0\n" for x in sorted(Path("photos").iterdir())))
    Path("photos/._alpha.png").write_text("what macOS leaves")
    stream = C.io.StreamDef("image", transforms=[C.io.transforms.scale(4, 3, 3)])
    source = C.io.MinibatchSource(C.io.ImageDeserializer("map.txt", {"x": stream}), randomize=False)
    regrad("predict", "i.model", "photos", "--out", "y.npy")
    assert (
        np.load("y.npy").tolist() == source.next_minibatch(4)[source["x"]].asarray()[:, 0].tolist()
    )
    assert np.ptp(np.load("y.npy")[1]) > 50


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
        ("convert m.model w.npz --tolerance 1", 1, "for .onnx only"),
        ("predict m.model m.model --field y=1", 1, "once per input: x"),
        ("predict m.model m.model", 1, "m.model"),
        ("convert m.model", 2, "Missing argument"),
    ],
)
def test_a_mistake_gets_a_message_and_a_status(regrad, arguments, status, problem):
    result = regrad(*arguments.split())
    assert result.status == status and problem in result.err and "Traceback" not in result.err


@pytest.mark.parametrize("axes", [{}, {"dynamic_axes": [C.Axis.default_batch_axis()]}])
def test_a_model_that_was_saved_on_a_placeholder_gets_an_input(regrad, axes):
    C.layers.Dense(2, init=WEIGHTS, name="scores")(C.placeholder(3, **axes)).save("open.model")
    np.save("data.npy", ROWS)
    assert regrad("predict", "open.model", "data.npy") == (0, SCORES, "")
    assert regrad("convert", "open.model", "new.onnx").status == 0


def test_a_placeholder_under_a_recurrence_becomes_a_sequence(regrad):
    C.layers.Fold(C.plus, name="sum")(C.placeholder(1, name="x")).save("open.model")
    np.savez("data.npz", x=[[[1], [2], [4]]])
    assert regrad("predict", "open.model", "data.npz").out.split() == ["sum", "7.0"]


def test_a_checkpoint_loses_a_metric_made_of_plain_operators(regrad):
    x, y = C.input_variable(3, name="x"), C.input_variable(2, name="labels")
    z = C.layers.Dense(2, init=WEIGHTS, name="scores")(x)
    metric = C.sqrt(C.reduce_mean(C.square(z - y), C.Axis.all_axes()))
    C.Trainer(z, (C.squared_error(z, y), metric), C.sgd(z.parameters, 0.1)).save_checkpoint("saved")
    np.save("data.npy", ROWS)
    assert regrad("predict", "saved", "data.npy")[:2] == (0, SCORES)
