"""`regrad convert --to torch`."""

import json
import sys
from pathlib import Path

import pytest

import cntk as C
from regrad.export.torch import check


@pytest.fixture(autouse=True)
def model_file():
    x = C.sequence.input_variable(3, name="x")
    C.layers.Recurrence(C.layers.LSTM(2))(x).save("m.model")


def test_the_result_is_checked_in_a_new_process(regrad):
    pytest.importorskip("torch")
    status, out, _ = regrad("convert", "m.model", "ported", "--to", "torch", "--json")
    found = json.loads(out)
    assert (status, found["agrees"]) == (0, True)
    assert 0 < found["largest_difference"] < 1e-5
    assert found["largest_gradient_difference"] < 1e-10
    assert sorted(x.name for x in Path("ported").iterdir()) == ["model.py", "weights.safetensors"]


def test_a_failed_check_leaves_nothing(regrad, monkeypatch):
    pytest.importorskip("torch")
    monkeypatch.setattr(check, "compare", lambda *_: check.Verdict(0, 0.5, 0))
    status, out, err = regrad("convert", "m.model", "ported", "--to", "torch")
    assert status == 1
    assert "0.5 in the gradients" in out
    assert "ported was not written" in err
    assert not Path("ported").exists()


def test_without_pytorch_it_is_written_unchecked(regrad, monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    status, out, err = regrad("convert", "m.model", "ported", "--to", "torch")
    assert (status, "Wrote" in out, "not checked" in err) == (0, True, True)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("ported --to keras", "--to takes torch"),
        ("ported --to torch --opset 17", "for .onnx only"),
        ("ported", "pass --to torch"),
        ("m.model --to torch", "is a file"),
    ],
)
def test_mistakes(regrad, line, message):
    status, _, err = regrad("convert", "m.model", *line.split())
    assert status == 1
    assert message in " ".join(err.split())
