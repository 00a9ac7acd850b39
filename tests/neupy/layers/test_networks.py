import copy
from pathlib import Path

import numpy as np
import onnxruntime
import pytest

import regrad
from neupy import algorithms, architectures, layers, plots, tf, utils
from neupy.layers import views
from neupy.layers.utils import find_variables, iter_parameters
from regrad import ops
from regrad.graph import argument
from regrad.runtime import Program

RANDOM = np.random.default_rng(0)


def test_image_network_exports_for_any_batch_and_image_size():
    network = layers.join(
        layers.Input((None, None, 2), name="image"),
        layers.Convolution((3, 3, 4), "same", stride=2) >> layers.BatchNorm(running_mean=0.3),
        layers.PRelu() >> layers.Dropout(0.5) >> layers.GroupNorm(2) >> layers.Upscale(2),
        layers.MaxPooling((2, 2)) | layers.AveragePooling((3, 3), 2, "same"),
        layers.Concatenate() >> layers.LocalResponseNorm(depth_radius=1),
        layers.Deconvolution((3, 3, 2), stride=2) >> layers.GlobalPooling("max"),
        layers.Softmax(3),
    )
    regrad.to_onnx(network, "model.onnx")
    session = onnxruntime.InferenceSession("model.onnx")
    x = RANDOM.normal(size=(3, 9, 6, 2)).astype("f")
    np.testing.assert_allclose(session.run(None, {"image": x})[0], network.predict(x), atol=1e-5)


def test_sequence_network_exports_to_onnx_and_jax():
    network = layers.join(
        layers.Input(None, name="words"),
        layers.Embedding(5, 3),
        layers.LSTM(2, only_return_final=False, backwards=True, peepholes=True),
        layers.GRU(2, gradient_clipping=1),
    )
    x = RANDOM.integers(5, size=(3, 4)).astype("f")
    regrad.to_onnx(algorithms.Adam(network), "model.onnx")
    found = onnxruntime.InferenceSession("model.onnx").run(None, {"words": x})[0]
    np.testing.assert_allclose(found, network.predict(x), atol=1e-5)
    function, weights = regrad.to_jax(network)
    np.testing.assert_allclose(function(weights, x), found, atol=1e-5)


def test_an_index_outside_an_embedding_is_an_error():
    network = layers.Input(1) >> layers.Embedding(5, 2, name="table")
    with pytest.raises(ValueError, match="`table` takes indices from 0 to 4"):
        network.predict([[5]])
    regrad.to_onnx(network, "model.onnx")
    with pytest.raises(Exception, match="takes indices from 0 to 4"):
        onnxruntime.InferenceSession("model.onnx").run(
            None, {network.layers[0].name: np.float32([[5]])}
        )


def test_engine_nodes_carry_the_layer_that_made_them():
    network = layers.Input((3, 2)) >> layers.GRU(2, name="reader") >> layers.Tanh(1, name="last")
    blueprint = views.blueprint(network)
    x = argument((4, 3, 2), "f")
    graph = Program([x], list(blueprint.build({network.layers[0].name: x}).values())).graph
    assert {Path(node.source.file).name for node in graph.walk() if node.scope} == {
        "test_networks.py"
    }
    scopes = [tuple(map(str, node.scope)) for node in graph.walk() if node.op is ops.tanh]
    assert sorted(scopes) == [("GRU('reader')",), ("Tanh('last')",)]


def test_the_rate_of_dropout_changes_without_a_new_program():
    dropout = layers.Dropout(0)
    network, x = layers.Input(2) >> dropout, np.ones((3, 2), "f")
    run = utils.function([network.inputs], network.training_outputs)
    assert run(x).tolist() == x.tolist()
    dropout.proba = 1
    assert not run(x).any()
    assert copy.deepcopy(dropout)._rate is not dropout._rate


def test_short_names_make_the_same_layers():
    short = layers.Conv, layers.BN, layers.GN, layers.AvgPool, layers.MaxPool, layers.GlobalPool
    long = "Convolution BatchNorm GroupNorm AveragePooling MaxPooling GlobalPooling".split()
    assert [kind.__name__ for kind in short] == long


def test_variables_are_listed_once_and_penalised_by_name():
    network = layers.Input(2) >> layers.Linear(1, weight=3, bias=5) >> layers.BatchNorm(gamma=2)
    names = [name for _, name, _ in iter_parameters(network)]
    assert names == ["weight", "bias", "gamma", "beta"]
    assert len(find_variables(network)) == 6
    total = algorithms.define_regularizer(lambda weight, rate: rate * tf.reduce_sum(weight))
    assert total(0.5)(network).eval() == 4
    assert algorithms.l1(2, exclude=["weight"])(network).eval() == 14


def test_saliency_is_the_gradient_of_the_largest_output():
    network = layers.Input((1, 1, 2)) >> layers.Reshape() >> layers.Linear(2, np.diag([2, 3]))
    x, slope, best = plots.saliency_map_graph(network)
    slope, best = tf.Session().run([slope, best], {x: np.ones((1, 1, 1, 2))})
    assert (slope.ravel().tolist(), best) == ([0, 3], 1)


def test_a_truth_test_does_not_leak_into_a_later_comparison():
    middle = layers.Relu(2)
    first = layers.Input(3) > middle
    assert first
    assert len(middle > layers.Tanh(1)) == 2
    forked = layers.Input(3) > [layers.Relu(2), []] > layers.Concatenate()
    assert len(forked) == 4


def test_a_deep_copy_has_weights_of_its_own_and_keeps_them_shared():
    head = layers.Input(2) >> layers.Tanh(2)
    head.create_variables()
    network = head >> layers.Tanh(2, weight=head.layers[1].weight)
    twin = copy.deepcopy(network)
    assert twin.layers[1].weight is twin.layers[2].weight is not network.layers[1].weight
    assert twin.n_parameters == network.n_parameters == 8


def test_architectures_have_the_published_shapes_and_names():
    assert architectures.resnet50(in_out_ratio=8).layer("res5b_branch2b").dilation == (4, 4)
    assert architectures.squeezenet().n_parameters == 1_248_424
    assert architectures.vgg19().end("conv5_4").output_shape == (None, 14, 14, 512)


def test_pictures_show_the_network():
    figure = pytest.importorskip("matplotlib.figure").Figure()
    assert len(plots.hinton(np.eye(3) - 0.2, ax=figure.add_subplot(121)).patches) == 9
    network = layers.Input((2, 2, 1)) >> layers.Reshape() >> layers.Linear(1, np.c_[[1, -2, 3, 0]])
    ax = plots.saliency_map(
        network, np.ones((2, 2, 1)), "raw", ax=figure.add_subplot(122), show=False
    )
    assert ax.images[0].get_array().tolist() == [[1, 2], [3, 0]]
    assert "(?, 4)" in views.picture(network).source


def test_several_inputs_may_come_in_a_list_or_a_dict():
    network = (layers.Input(2, name="a") | layers.Input(1, name="b")) >> layers.Concatenate()
    a, b = np.ones((1, 2)), np.zeros((1, 1))
    for given in ([a, b], {"b": b, "a": a}):
        assert network.predict(given).tolist() == [[1, 1, 0]]


def test_a_name_stays_text_in_a_picture():
    network = layers.join(layers.Input(1, name=r"<\N>"))
    assert r'label="<\\N>"' in views.picture(network).source
