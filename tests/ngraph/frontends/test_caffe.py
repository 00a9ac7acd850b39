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


@pytest.mark.parametrize(
    ("line", "arguments", "cause"),
    [
        ("y MaxPool x", {"kernel": 2, "strid": 2}, "'strid' is misspelt"),
        ("y Add x x", {"broadcast": 1, "axis_str": b"C"}, "'axis_str' is misspelt or has no rule"),
        ("y MaxPool x", {"stride": 2}, "a kernel or global_pooling"),
        ("y MaxPool x", {"kernel": 2, "legacy_pad": 1, "pad": 1}, "both legacy_pad"),
        ("y Conv x x", {"kernel": 3}, r"its kernel is \[3, 3\]"),
    ],
)
def test_no_argument_of_an_operator_goes_unheeded(line, arguments, cause):
    blob = imported(net((line, arguments | {"use_cudnn": 1})), {"x": np.ones((1, 1, 4, 4))})
    with pytest.raises((ValueError, NotImplementedError), match=cause):
        blob("y")


def test_a_caffe2_net_as_text(run):
    text = 'op { input: "x" output: "y" type: "Scale" arg { name: "scale" f: 0 }\n'
    Path("net").write_text(text + 'device_option { device_type: 1 } } external_input: "x"')
    assert run(imported("net", {"x": [3.0]})("y")).tolist() == [0]
    Path("net").write_text(text + 'agr { name: "scale" f: 2 } }')
    with pytest.raises(ValueError, match=r'line 2.*"agr"'):
        imported("net")


def dummy(value, more="", shape="shape { dim: 1 }"):
    settings = f"dummy_data_param {{ {shape} data_filler {{ value: {value} }} }}"
    return f"layer {{ name: 'a' type: 'DummyData' top: 'a' {settings} {more} }}\n"


@pytest.mark.parametrize(
    ("layer", "cause"),
    [
        ("type: 'Eltwise' bottom: 'a' eltwise_param { operaton: PROD }", 'line 2.*"operaton"'),
        ("type: 'Eltwise' bottom: 'a' eltwise_param { operation: MAX coeff: 2 }", "only a SUM"),
        ("type: 'Convolution' convolution_param { pad: 1 }", "Convolution layer 'b' cannot"),
        ("type: 'DummyData' dummy_data_param { shape { dim: 1 } shape { dim: 2 } }", "one shape"),
    ],
)
def test_a_mistake_in_a_prototxt_is_refused(layer, cause):
    Path("net").write_text(dummy(3) + f"layer {{ name: 'b' {layer} }}")
    with pytest.raises(ValueError, match=cause):
        parse_prototxt("net")


def test_a_layer_belongs_to_its_phase(run):
    sizes = "num: 1 channels: 2 height: 1 width: 1"
    layers = dummy(1, "include { phase: TRAIN }", sizes) + dummy(2, "exclude { phase: TRAIN }")
    Path("net").write_text(layers)
    Path("solver").write_text("train_net: 'net' solver_mode: GPU")
    Path("whole").write_text(f"net_param {{ {layers} }} train_state {{ phase: TEST }}")
    assert run(parse_prototxt("net")["a"]).tolist() == [2]
    assert run(parse_prototxt("net", "solver")["a"]).tolist() == [[[[1]], [[1]]]]
    assert run(parse_prototxt(solver_txt="whole")["a"]).tolist() == [2]
    with pytest.raises(ValueError, match="names another net"):
        parse_prototxt("whole", "solver")
