import numpy as np
import onnxruntime
import pytest
from numpy.testing import assert_allclose

import ngraph as ng
import regrad
from ngraph.frontends import neon

INIT = neon.GaussianInit(0, 0.5)


def test_an_index_outside_its_axis_fails_and_changes_nothing():
    label, counts = ng.placeholder(()), ng.variable({"Y": 3}, initial_value=0)
    transformer = ng.transformers.make_transformer()
    count = transformer.computation(
        ng.assign(counts, counts + 1 + ng.one_hot(label, counts.axes[0])), label
    )
    count(-1)
    with pytest.raises(
        IndexError, match=r"outside its axis of length 3.\s+test_computations.py:\d+"
    ):
        count(3)
    assert transformer.get_tensor_view_value(counts).tolist() == [1, 1, 2]


def test_a_later_computation_leaves_trained_values_alone():
    w = ng.variable({"A": 2}, initial_value=1)
    transformer = ng.transformers.make_transformer()
    transformer.computation(ng.assign(w, 5))()
    assert transformer.computation(ng.broadcast(w, {"A": 2, "N": 1}))().tolist() == [[5], [5]]


def test_feeds_that_do_not_fit_name_their_placeholder():
    x = ng.placeholder({"A": 2}).named("features")
    function = ng.transformers.make_transformer().computation(x * 2, x)
    for value, problem in (
        ([1, 2, 3], r"shape \(3,\)"),
        (None, "not numeric"),
        ("a", "not numeric"),
    ):
        with pytest.raises(ValueError, match=f"(?s){problem}.*features"):
            function(value)
    with pytest.raises(ValueError, match="features"):
        function(feed_dict={})


def test_a_long_chain_of_ops_needs_no_recursion():
    x = y = ng.placeholder(())
    for _ in range(3000):
        y = ng.cast_role(y, ())
    assert ng.transformers.make_transformer().computation(y, x)(2) == 2


def test_peak_memory_counts_state_and_arguments():
    x, w = ng.placeholder({"A": 1000}), ng.variable({"B": 500, "A": 1000})
    peak = ng.transformers.make_transformer().computation(ng.dot(w, x), x).peak_memory()
    assert 4 * 501_500 <= peak < 2 * 4 * 501_500


def convnet():
    conv = neon.Convolution(
        (3, 3, 2), INIT, padding="same", batch_norm=True, activation=neon.Rectlin(0.1)
    )
    return [conv, neon.Pooling((2, 2), strides=2), neon.Dropout(0.8)], {"C": 2, "H": 4, "W": 4}


def tagger():
    lstm = neon.LSTM(
        3, INIT, activation=neon.Tanh(), gate_activation=neon.Logistic(), backward=True
    )
    return [neon.LookupTable(4, 3, INIT, pad_idx=0), lstm], {"REC": 5}


@pytest.mark.parametrize("build", [convnet, tagger])
def test_exports_agree_at_another_batch_size(build):
    layers, lengths = build()
    model = neon.Sequential([*layers, neon.Affine(INIT, 3, activation=neon.Softmax())])
    x = ng.placeholder({"N": 3} | lengths)
    with neon.Layer.inference_mode_on():
        y = model(x)
    bound = neon.make_bound_computation(ng.transformers.make_transformer(), {"p": y}, {"x": x})
    batch = np.random.default_rng(0).integers(4, size=x.axes.lengths).astype(np.float32)
    wanted = bound({"x": batch})["p"].take([0, 1], y.axes.names.index("N"))
    regrad.to_onnx(bound, "model.onnx")
    session = onnxruntime.InferenceSession("model.onnx")
    assert_allclose(session.run(["p"], {"x": batch[:2]})[0], wanted, atol=1e-5)
    apply, parameters = regrad.to_jax(bound.comp_func)
    assert_allclose(apply(parameters, batch[:2]), wanted, atol=1e-5)


def test_a_mean_over_the_batch_exports_at_its_own_size_only():
    x = ng.placeholder({"N": 3})
    regrad.to_onnx(
        ng.transformers.make_transformer().computation(ng.mean(x, out_axes=()), x), "m.onnx"
    )
    assert onnxruntime.InferenceSession("m.onnx").get_inputs()[0].shape == [3]


def test_a_training_computation_does_not_export():
    x = ng.placeholder({"F": 2, "N": 3})
    with pytest.raises(ValueError, match="inference_mode_on"):
        regrad.to_jax(ng.transformers.make_transformer().computation(neon.BatchNorm()(x), x))


def test_an_export_refuses_a_bad_index_as_the_model_does():
    x = ng.placeholder({"N": 2})
    hot = ng.transformers.make_transformer().computation(ng.one_hot(x, ng.make_axis(3)), x)
    apply, parameters = regrad.to_jax(hot)
    for call in (hot, lambda value: apply(parameters, value)):
        with pytest.raises(IndexError, match="length 3"):
            call(np.float32([0, 3]))


def test_transformers_are_chosen_by_name():
    transformers = ng.transformers
    with pytest.raises(ng.UnsupportedTransformerException, match="no GPU 99"):
        transformers.allocate_transformer("gpu", device_id=99)
    with pytest.raises(NotImplementedError, match="no graph passes"):
        transformers.allocate_transformer("cpu").register_graph_pass(None)
