"""The text that is written. None of this needs PyTorch."""

import ast
import re
import subprocess
import sys
from pathlib import Path

import pytest
from safetensors.numpy import load_file

import cntk as C
import regrad

L = C.layers


def resnet20(x):
    def unit(h, size, channels, stride=1):
        convolution = L.Convolution2D(size, channels, strides=stride, pad=True, bias=False)
        return L.BatchNormalization(map_rank=1)(convolution(h))

    h = C.relu(unit(x, 3, 4))
    for channels in (4, 8, 16):
        for block in range(3):
            stride = 2 if block == 0 and channels > 4 else 1
            branch = unit(C.relu(unit(h, 3, channels, stride)), 3, channels)
            h = C.relu(branch + (unit(h, 1, channels, 2) if stride == 2 else h))
    return L.Dense(10, name="scores")(L.GlobalAveragePooling()(h))


def tagger():
    words = C.sequence.input_variable(50, is_sparse=True, name="words")
    both = (L.Recurrence(L.LSTM(4)), L.Recurrence(L.LSTM(4, use_peepholes=True), True))
    return L.Sequential([L.Embedding(6), both, C.splice, L.Dense(3)])(words)


def named(name):
    x = C.sequence.input_variable(3, name=name)
    dense = L.Dense(3, C.tanh, name=name)
    block = C.BlockFunction(name, name)(lambda y: C.sin(dense(y)) * y + y)
    hidden = C.alias(block(x) * C.parameter(3, name=name), name)
    return C.combine([C.tanh(hidden, name=name), C.sequence.last(hidden)])


def classes(text):
    return [x.name for x in ast.parse(text).body if isinstance(x, ast.ClassDef)]


@pytest.mark.parametrize("make", [C.input_variable, C.sequence.input_variable])
def test_a_resnet_is_two_classes_of_block_in_under_100_lines(make, written):
    text = written(resnet20(make((3, 8, 8), name="image")))
    assert classes(text) == ["BatchNorm2d", "ResidualBlock", "ProjectionBlock", "Model"]
    assert text.count("\n") < 100
    assert {"scores.weight", "blocks.8.conv2.weight"} <= {*load_file("ported/weights.safetensors")}


def test_the_time_axis_can_be_dropped(written):
    text = written(L.Dense(2)(C.sequence.input_variable(3, name="x")), time=False)
    assert '"""x: (batch, 3)"""' in text
    assert "lengths" not in text


def test_a_layer_that_is_used_twice_is_one_module(written):
    encode = L.Dense(4, C.relu, name="encode")
    text = written(encode(C.input_variable(3, name="a")) - encode(C.input_variable(3, name="b")))
    assert "F.relu(self.encode(a)) - F.relu(self.encode(b))" in text
    assert sorted(load_file("ported/weights.safetensors")) == ["encode.bias", "encode.weight"]


def test_it_passes_ruff(tmp_path):
    pytest.importorskip("ruff")
    for index, model in enumerate([resnet20(C.input_variable((3, 8, 8))), tagger(), named("x")]):
        regrad.to_torch(model, tmp_path / f"model{index}")
    for command in (["check"], ["format", "--diff"]):
        line = [sys.executable, "-m", "ruff", *command, "--isolated", "--no-cache", tmp_path]
        done = subprocess.run(line, capture_output=True, text=True)
        assert not done.returncode, done.stdout + done.stderr


AWKWARD = [
    '"""\nraise SystemExit\n"""',
    "x): pass\\",
    "{0} {self}",
    *"lambda self torch F len training forward __class__ mask reverse Model 1st größe ª".split(),
]


@pytest.mark.parametrize("name", AWKWARD)
def test_a_name_stays_data(name, written):
    tree = ast.parse(written(named(name)))
    assert not any(isinstance(x, ast.Raise | ast.Pass | ast.Lambda) for x in ast.walk(tree))
    (keys,) = (x.keys for x in ast.walk(tree) if isinstance(x, ast.Dict))
    assert keys[0].value == f"{name}_2"


@pytest.mark.parametrize("name", AWKWARD)
def test_no_name_hides_another(name, assert_agrees):
    assert_agrees(named(name))


def test_a_user_function_is_refused_with_its_line(tmp_path):
    class Twice(C.ops.functions.UserFunction):
        def infer_outputs(self):
            x = self.inputs[0]
            return [C.output_variable(x.shape, x.dtype, x.dynamic_axes)]

    with pytest.raises(NotImplementedError, match=r"(?s)user function.*test_source.py:\d+"):
        regrad.to_torch(C.user_function(Twice([C.input_variable(3)])), tmp_path / "ported")
    assert not (tmp_path / "ported").exists()


def test_an_earlier_export_is_replaced_unless_it_was_edited(written):
    written(tagger())
    edited = written(L.Dense(2)(C.input_variable(3))) + "# mine\n"
    Path("ported/model.py").write_text(edited)
    weights = Path("ported/weights.safetensors").read_bytes()
    with pytest.raises(FileExistsError, match=r"model\.py has text that regrad did not write"):
        written(tagger())
    assert Path("ported/model.py").read_text() == edited
    assert Path("ported/weights.safetensors").read_bytes() == weights


def test_writing_needs_no_pytorch(written, monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    assert "nn.LSTM(6, 4, batch_first=True)" in written(tagger())


def test_depth_is_no_limit(written):
    x = C.input_variable(2)
    for _ in range(250):
        x = x + L.Dense(2, C.relu)(x)
    assert classes(written(x)) == ["ResidualBlock", "Model"]


def test_the_manual_shows_what_is_written():
    page = (Path(__file__).parents[4] / "docs" / "pytorch.md").read_text("utf-8")
    example, shown = (re.search(rf"(?s)```{x}\n(.*?)```", page)[1] for x in ("python", "py"))
    exec(example, {})
    assert shown in Path("tagger/model.py").read_text("utf-8")
