"""ONNX files and the weights beside them."""

from pathlib import Path

import numpy as np
import onnxruntime
import pytest

from regrad import ops
from regrad.export import Blueprint, Port, onnx
from regrad.graph import Cell

SIDE = Path("model.onnx.data")


@pytest.fixture
def model():
    weights = Cell(np.arange(6, dtype="f4").reshape(2, 3), "W")
    ports = [Port("x", ("batch", 2), np.dtype("f4"))]
    return onnx.translate(
        Blueprint(ports, lambda x: {"y": ops.contract(x["x"], weights.read(), count=1)})
    )


def result():
    return onnxruntime.InferenceSession("model.onnx").run(None, {"x": np.ones((1, 2), "f4")})[0]


def test_weights_can_lie_beside_the_file_and_go_when_it_is_replaced(model):
    onnx.write(model, "model.onnx", external_data=True)
    assert SIDE.read_bytes() == np.arange(6, dtype="f4").tobytes()
    assert result().tolist() == [[3, 5, 7]]
    onnx.write(model, "model.onnx")
    assert not SIDE.exists()
    assert result().tolist() == [[3, 5, 7]]


def test_a_file_that_the_old_model_did_not_read_stays(model):
    SIDE.write_text("mine")
    for _ in range(2):
        onnx.write(model, "model.onnx")
    assert SIDE.read_text() == "mine"
