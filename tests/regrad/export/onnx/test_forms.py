"""What other tools need of a file: an old opset, standard layers with stored weights, no time."""

import numpy as np
import onnx
import onnxruntime
import pytest

import cntk as C
import regrad
from neupy import layers
from regrad import ops
from regrad.export import Blueprint, Port

L = C.layers
DATA = np.random.default_rng(0).normal(size=(3, 4, 5)).astype("f4")
LENGTHS = np.array([4, 1, 3])


def exported(model, feeds, **options):
    regrad.to_onnx(model, "model.onnx", **options)
    onnx.checker.check_model("model.onnx", full_check=True)
    return onnx.load("model.onnx"), onnxruntime.InferenceSession("model.onnx").run(None, feeds)[0]


def kinds(proto):
    return [x.op_type for x in proto.graph.node]


def cudnn(x):
    weights = C.parameter((C.InferredDimension, 3), init=C.normal(0.5))
    return C.optimized_rnnstack(x, weights, 3, 1, True, "gru")


@pytest.mark.parametrize(
    ("make", "kind"),
    [
        (lambda x: L.Recurrence(L.LSTM(3, init_bias=C.normal(1)), initial_state=0.1)(x), "LSTM"),
        (lambda x: L.Recurrence(L.LSTM(3, use_peepholes=True), go_backwards=True)(x), "LSTM"),
        (lambda x: L.Fold(L.GRU(3, init_bias=C.normal(1)))(x), "GRU"),
        (lambda x: L.Fold(L.RNNStep(3, activation=C.relu), go_backwards=True)(x), "RNN"),
        (cudnn, "GRU"),
    ],
)
def test_a_standard_recurrence_is_one_node_with_stored_weights(make, kind):
    model = make(C.sequence.input_variable(5, name="x"))
    proto, found = exported(model, {"x": DATA, "x_lengths": LENGTHS})
    node = next(x for x in proto.graph.node if x.op_type == kind)
    assert set(node.input[1:4]) <= {x.name for x in proto.graph.initializer}
    assert "Scan" not in kinds(proto) and proto.opset_import[0].version == 13
    for got, want in zip(found, model([x[:n] for x, n in zip(DATA, LENGTHS)]), strict=True):
        np.testing.assert_allclose(got[: len(want)], want, 1e-4, 1e-5)


def test_a_layer_that_is_used_twice_keeps_one_set_of_weights():
    x, layer = C.sequence.input_variable(5, name="x"), L.Fold(L.LSTM(3, name="cell"))
    proto, _ = exported(layer(x) - layer(C.tanh(x)), {"x": DATA}, lengths=False)
    assert kinds(proto).count("LSTM") == 2 and len(proto.graph.initializer) == 3


@pytest.mark.parametrize(("cell", "kind"), [(L.LSTM, "LSTM"), (L.GRU, "GRU")])
def test_an_imported_recurrence_leaves_as_it_came(cell, kind):
    model = L.Recurrence(cell(3), go_backwards=True)(C.sequence.input_variable(5, name="x"))
    regrad.to_onnx(model, "first.onnx", lengths=False)
    proto, found = exported(C.load_model("first.onnx", format=C.ModelFormat.ONNX), {"x": DATA})
    assert kind in kinds(proto) and "Scan" not in kinds(proto)
    np.testing.assert_allclose(found, model(DATA), 1e-4, 1e-5)


def test_a_float64_recurrence_stays_a_scan():
    with C.default_options(dtype=np.float64):
        model = L.Fold(L.LSTM(3))(C.sequence.input_variable(5, np.float64, name="x"))
    proto, found = exported(model, {"x": DATA.astype("f8")}, lengths=False)
    assert "Scan" in kinds(proto)
    np.testing.assert_allclose(found, model(DATA.astype("f8")), 1e-10)


def test_kernels_in_another_layout_are_stored_in_onnxs():
    network = layers.Input((4, 5, 1), name="x") >> layers.Convolution((2, 2, 3), name="c")
    proto, found = exported(network, {"x": DATA[..., None]})
    assert {x.name: x.dims for x in proto.graph.initializer}["c/weight"] == [3, 1, 2, 2]
    np.testing.assert_allclose(found, network.predict(DATA[..., None]), 1e-4, 1e-5)


@pytest.mark.parametrize("opset", [13, 17, 18, 23])
def test_the_opset_can_be_chosen(opset):
    model = L.LayerNormalization()(C.input_variable((4, 5), name="x"))
    proto, found = exported(model, {"x": DATA}, opset=opset)
    assert proto.opset_import[0].version == opset
    np.testing.assert_allclose(found, model(DATA), 1e-4, 1e-5)


def test_the_opset_rises_only_for_what_needs_it():
    def build(inputs):
        padded = ops.pad(inputs["x"], widths=((0, 0), (0, 0), (2, 0)), mode="wrap")
        return {"y": ops.reduce_max(padded, axes=(1,))}

    blueprint = Blueprint([Port("x", ("batch", 4, 5), DATA.dtype)], build)
    proto, found = exported(blueprint, {"x": DATA})
    assert proto.opset_import[0].version == 19
    np.testing.assert_array_equal(found, DATA.max(1)[:, [3, 4, 0, 1, 2, 3, 4]])
    with pytest.raises(ValueError, match="needs opset 19 for its Pad"):
        regrad.to_onnx(blueprint, "model.onnx", opset=17)
    with pytest.raises(ValueError, match="from 13 to 23"):
        regrad.to_onnx(blueprint, "model.onnx", opset=9)


def test_time_is_dropped_where_each_step_stands_alone():
    x, shift = C.sequence.input_variable(5, name="x"), C.input_variable(5, name="shift")
    model = L.BatchNormalization()(L.Dense(2)(x + C.sequence.broadcast_as(shift, x)))
    proto, found = exported(model, {"x": DATA[0], "shift": DATA[1]}, time=False)
    assert [x.name for x in proto.graph.input] == ["x", "shift"]
    wanted = model.eval({x: DATA[0][:, None], shift: DATA[1]})
    np.testing.assert_allclose(found, np.concatenate(wanted), 1e-4, 1e-5)


@pytest.mark.parametrize("use", [C.sequence.past_value, C.sequence.last, C.sequence.reduce_sum])
def test_time_cannot_be_dropped_from_a_model_that_uses_it(use):
    with pytest.raises(ValueError, match=r"(?s)works along it.*test_forms\.py:\d+"):
        regrad.to_onnx(use(C.sequence.input_variable(5)), "model.onnx", time=False)
