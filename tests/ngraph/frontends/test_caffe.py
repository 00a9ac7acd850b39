from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.signal import correlate
from scipy.special import softmax

from ngraph.frontends.caffe.cf_importer.importer import parse_prototxt
from ngraph.frontends.caffe2.c2_importer.importer import C2Importer, NetDef


def net(*rows):
    """Each row is "output Type input...", and the operator's arguments."""
    made = NetDef()
    for line, arguments in rows:
        output, kind, *inputs = line.split()
        op = made.op.add(type=kind, input=inputs, output=[output])
        for name, value in arguments.items():
            items = isinstance(value, list)
            field = {int: "i", float: "f", bytes: "s"}[type(value[0] if items else value)]
            op.arg.add(
                name=name, **{{"i": "ints", "f": "floats"}[field] if items else field: value}
            )
    return made


def imported(definition, blobs=None):
    importer = C2Importer()
    importer.parse_net_def(definition, c2_workspace=blobs)
    return importer.get_op_handle


def test_a_convolutional_classifier_and_its_losses(run):
    rng = np.random.default_rng(0)
    shapes = {"x": (2, 2, 5, 5), "f": (2, 1, 3, 3), "w": (3, 8), "b": (3,), "shift": (2,)}
    blobs = {name: rng.normal(size=shape) for name, shape in shapes.items()}
    rows = [
        ("labels GivenTensorIntFill", {"shape": [2], "values": [2, 0]}),
        ("h Conv x f shift", {"kernel": 3, "pad": 1, "group": 2}),
        ("h Relu h", {}),
        ("last NCHW2NHWC h", {}),
        ("last MaxPool last", {"kernel": 3, "stride": 2, "order": b"NHWC"}),
        ("pooled NHWC2NCHW last", {}),
        ("rounded AveragePool h", {"kernel": 2, "stride": 2, "legacy_pad": 3}),
        ("scores FC pooled w b", {}),
        ("p Softmax scores", {}),
        ("each LabelCrossEntropy p labels", {}),
        ("loss AveragedLoss each", {}),
        ("distance SquaredL2Distance p scores", {}),
    ]
    Path("net.pb").write_bytes(net(*rows).SerializeToString())
    got = run(imported("net.pb", blobs)(["rounded", "loss", "distance"]))
    h = np.array([[correlate(x[c], blobs["f"][c, 0], "same") for c in (0, 1)] for x in blobs["x"]])
    h = np.maximum(h + blobs["shift"][:, None, None], 0)
    windows = np.lib.stride_tricks.sliding_window_view(h, (3, 3), (2, 3))[:, :, ::2, ::2]
    scores = windows.max((4, 5)).reshape(2, 8) @ blobs["w"].T + blobs["b"]
    p = softmax(scores, 1)
    assert_allclose(got[0][..., 2, 0], h[..., 4, :2].mean(-1), rtol=1e-4)
    assert_allclose(got[1], -np.log(p[[0, 1], [2, 0]]).mean(), rtol=1e-4)
    assert_allclose(got[2], ((p - scores) ** 2).sum(1) / 2, rtol=1e-4)


def test_fills_have_their_distributions(run):
    np.random.seed(0)
    shape = {"shape": [50, 300]}
    blob = imported(
        net(
            ("constant ConstantFill", shape | {"value": 2.0}),
            ("normal GaussianFill", shape | {"mean": 1.0, "std": 3.0}),
            ("uniform UniformFill", shape | {"min": 1.0, "max": 2.0}),
            ("whole UniformIntFill", shape | {"min": 1, "max": 2}),
            ("xavier XavierFill", shape),
        )
    )
    found = [
        (x.mean(), x.std()) for x in run(blob(["constant", "normal", "uniform", "whole", "xavier"]))
    ]
    assert_allclose(found, [(2, 0), (1, 3), (1.5, 0.289), (1.5, 0.5), (0, 0.058)], 0.15, 0.005)


def test_an_unknown_operator_is_named_to_whoever_needs_it():
    blob = imported(net(("a Exp x", {}), ("b Sparkle a", {}), ("c Tanh b", {})), {"x": [1.0]})
    assert blob("a").axes.lengths == (1,)
    with pytest.raises(NotImplementedError, match="no rule for Sparkle"):
        blob("c")
    with pytest.raises(KeyError, match="c2_workspace"):
        imported(net(("a Exp x", {})))


def test_a_caffe_solver_names_its_net(run):
    data = "type: 'DummyData' dummy_data_param { shape { dim: 2 } data_filler { value: 3 } }"
    both = "type: 'Eltwise' bottom: 'a' bottom: 'b' eltwise_param { coeff: 1 coeff: 2 }"
    Path("net").write_text(
        f"layer {{ name: 'in' top: 'a' top: 'b' {data} }} layer {{ name: 'c' {both} }}"
    )
    Path("solver").write_text("net: 'net' base_lr: 0.1")
    assert run(parse_prototxt(solver_txt="solver")["c"]).tolist() == [9, 9]
    Path("net").write_text("layer { name: 'r' type: 'ReLU' }")
    with pytest.raises(ValueError, match="ReLU layer 'r'"):
        parse_prototxt("net")
