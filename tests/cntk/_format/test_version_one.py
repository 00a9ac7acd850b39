import io
import json
import struct
from pathlib import Path

import numpy as np
import pytest

import cntk as C
from cntk._format.v1 import layouts, network, site
from cntk._format.v1.network import Network, NetworkNode
from cntk.debugging import save_as_legacy_model

RECORDED = sorted((Path(__file__).parents[2] / "fixtures" / "version1").glob("*.dnn"))


def written(*nodes, version=31):
    stream = io.BytesIO()
    network.dump(Network({node.name: node for node in nodes}, version=version), stream)
    return stream.getvalue()


def source(name, *shape):
    return NetworkNode("InputValue", name, [], {"shape": shape, "axes": ["__noSequenceAxis"]})


def parameter(name, value, dtype=np.dtype("f4")):
    fields = {"shape": np.shape(value), "rate": 1, "value": value}
    return NetworkNode("LearnableParameter", name, [], fields, dtype)


@pytest.mark.parametrize("path", RECORDED, ids=lambda path: path.stem)
def test_old_nodes_give_what_the_original_gave(path):
    recording, model = json.loads(path.with_suffix(".json").read_text()), C.load_model(path)
    values = model.eval({name: list(map(np.float32, x)) for name, x in recording["feeds"].items()})
    assert [y.name for y in model.outputs] == [name for name, _ in recording["outputs"]]
    for y, (name, expected) in zip(model.outputs, recording["outputs"]):
        found = np.concatenate(values[y], None) if y.dynamic_axes else values[y].ravel()
        np.testing.assert_allclose(found, expected, 1e-4, 1e-5, err_msg=name)


def test_every_kind_of_node_that_can_be_parsed_has_a_rule():
    C.load_model(RECORDED[0])
    assert set(layouts.LAYOUTS) - set(site.RULES) == {"DynamicAxis"}


def test_a_kernel_stored_as_a_matrix_becomes_a_tensor():
    model = C.load_model(RECORDED[0].with_name("kept_4.dnn"))
    assert {(3, 2, 3, 3), (3, 4, 2, 2)} <= {p.shape for p in model.parameters}


def test_the_oldest_pooling_keeps_interleaved_channels_apart():
    fields = {"width": 2, "height": 2, "across": 2, "down": 2, "layout": layouts.INTERLEAVED}
    data = written(source("x", 4, 4, 3), NetworkNode("MaxPooling", "y", ["x"], fields), version=4)
    image = np.random.RandomState(0).rand(4, 4, 3).astype(np.float32)
    (found,) = C.load_model(data).eval([image[None]])
    np.testing.assert_array_equal(found[0], image.reshape(2, 2, 2, 2, 3).max(axis=(1, 3)))


def test_the_first_matrix_tells_the_precision_of_an_old_file():
    wide = np.dtype("f8")
    fields = {"offset": 1, "shape": (1,), "initial": 1 / 3}
    nodes = [NetworkNode("PastValue", "past", ["x"], fields, wide), source("x", 1)]
    nodes += [parameter("w", [3.0], wide), NetworkNode("ElementTimes", "y", ["past", "w"])]
    (found,) = C.load_model(written(*nodes, version=6)).eval([np.zeros((1, 1))])
    assert (found.dtype, found.item()) == (np.float64, 1)


def test_a_file_without_a_version_is_the_first_version():
    data = written(source("x", 2), NetworkNode("Negate", "y", ["x"]), version=1)
    data = network.MAGIC + data[data.index(struct.pack("<Q", 2)) :]
    assert C.load_model(data).eval([np.float32([[1, 2]])])[0].tolist() == [[-1, -2]]


@pytest.mark.parametrize("seed_format", ["<I", "<Q"])
def test_version_16_has_seeds_of_either_length(seed_format):
    dropout = NetworkNode("Dropout", "y", ["x"], {"seed": 12345, "drawn": 6})
    data = written(dropout, source("x", 2), version=16)
    data = data.replace(struct.pack("<Q", 12345), struct.pack(seed_format, 12345))
    settings = C.load_model(data).output.owner.attributes
    assert (settings["rngSeed"], settings["rngOffset"]) == (12345, 6)


def test_criteria_that_version_2_lacks_can_be_trained():
    nodes = [parameter("w", [1.0, -2.0]), source("x", 2), source("loss", 1), source("slope", 2)]
    nodes += [
        NetworkNode("MatrixL1Reg", "norm", ["w"]),
        NetworkNode("ElementTimes", "y", ["w", "x"]),
    ]
    model = C.load_model(
        written(*nodes, NetworkNode("DummyCriterion", "given", ["loss", "slope", "y"]))
    )
    given, norm = (C.combine([y]) for y in model.outputs)
    feed = {"x": [[2, 3]], "loss": [[7]], "slope": [[10, 100]]}
    assert (norm.eval(), given.eval(feed)) == (3, 7)
    assert given.grad(feed, model.parameters).tolist() == [20, 300]


def test_a_model_can_be_cut_out_from_under_a_node_that_cannot_be_evaluated():
    loss = NetworkNode("NCEBasedCrossEntropyWithSoftmax", "loss", ["x", "hidden", "x", "x"])
    model = C.load_model(written(loss, source("x", 1), NetworkNode("Negate", "hidden", ["x"])))
    assert C.combine([model.find_by_name("hidden")]).eval([[2]]).tolist() == [[-2]]
    with pytest.raises(NotImplementedError, match="cannot evaluate NCEBased"):
        model.eval([[2]])


@pytest.mark.parametrize(
    ("own_engine", "stored", "used"), [(False, 1e-9, 1e-5), (False, 1e-3, 1e-3), (True, 1e-9, 1e-9)]
)
def test_a_model_that_cudnn_trained_has_cudnns_least_epsilon(own_engine, stored, used):
    vectors = {"scale": 1.0, "bias": 0.0, "mean": 0.0, "variance": 1e-6, "count": 9.0}
    fields = {"spatial": False, "time_constant": 100.0, "count": 9}
    fields |= {"epsilon": stored, "own_engine": own_engine}
    nodes = [source("x", 1), *(parameter(name, [value]) for name, value in vectors.items())]
    nodes.append(NetworkNode("BatchNormalization", "y", ["x", *vectors], fields))
    model = C.load_model(written(*nodes))
    model.save("again.model")
    for each in (model, C.load_model("again.model")):
        assert each.eval([[1]]).item() == pytest.approx((1e-6 + used) ** -0.5)


def test_a_small_epsilon_from_python_stays_as_it_does_on_a_cpu():
    save_as_legacy_model(C.layers.BatchNormalization(epsilon=1e-8)(C.input_variable(1)), "m.dnn")
    assert C.load_model("m.dnn").eval([[1]]).item() == pytest.approx(1e4)


def test_an_unknown_kind_of_node_is_named():
    data = written(source("x", 1), NetworkNode("Negate", "y", ["x"]))
    with pytest.raises(NotImplementedError, match="kind 'Nugget', named 'y'"):
        C.load_model(data.replace("Negate".encode("utf-16-le"), "Nugget".encode("utf-16-le")))


def _images(x):
    maps = C.layers.Convolution2D((3, 2), 3, pad=True, strides=(2, 1), activation=C.relu)(x)
    maps = C.layers.ConvolutionTranspose2D(2, 2, strides=2)(C.layers.BatchNormalization(1)(maps))
    maps = C.layers.AveragePooling(3, pad=True)(C.crop_manual(maps, x[:, :3, :3], 2, 1))
    return C.reduce_max(C.transpose(maps, (1, 2, 0)), axis=1, keepdims=False)


def _sequences(x):
    backwards = C.layers.Recurrence(C.layers.GRU(2), go_backwards=True)(x)
    return C.clip(C.sequence.last(C.splice(backwards, C.sequence.past_value(x, 0.5))), -0.1, 0.6)


@pytest.mark.parametrize(
    ("build", "x"),
    [(_images, C.input_variable((2, 6, 5))), (_sequences, C.sequence.input_variable(3))],
)
def test_a_written_file_gives_the_same_model(build, x):
    model, lead = build(x), (2, 4)[: len(x.dynamic_axes)]
    data = list(np.random.RandomState(0).rand(*lead, *x.shape).astype(np.float32))
    save_as_legacy_model(model, "model.dnn")
    loaded = C.load_model("model.dnn")
    assert (loaded.shape, loaded.arguments[0].dynamic_axes) == (model.shape, x.dynamic_axes)
    np.testing.assert_allclose(loaded.eval(data), model.eval(data), 1e-5, 1e-6)


@pytest.mark.parametrize(
    "build",
    [C.elu, lambda x: C.pad(x, [(1, 1)]), lambda x: x[::2], lambda x: x + C.input_variable(-3)],
)
def test_what_the_original_could_not_read_is_not_written(build):
    Path("model.dnn").write_bytes(b"earlier")
    with pytest.raises((NotImplementedError, ValueError), match=r"Use save\(\)"):
        save_as_legacy_model(build(C.input_variable(4)), "model.dnn")
    assert Path("model.dnn").read_bytes() == b"earlier"
