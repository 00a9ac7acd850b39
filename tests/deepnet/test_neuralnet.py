"""Scripting, resuming, extraction and export."""

from pathlib import Path

import numpy as np
import pytest
from google.protobuf import text_format

import cudamat as cm
import regrad
from deepnet import deepnet_pb2, export, extract_neural_net_representation, trainer, util
from deepnet.layer import Layer
from deepnet.logistic_layer import LogisticLayer
from regrad.runtime import compilations

FILES = ["classifier.pbtxt", "train_sgd.pbtxt", "eval.pbtxt"]
RNG = np.random.default_rng(0)


def lone(text, batchsize=4):
    proto = text_format.Parse(f'name: "lone" {text}', deepnet_pb2.Layer())
    return util.CreateLayer(Layer, proto, deepnet_pb2.Operation(batchsize=batchsize))


def ready(model=FILES[0]):
    net = trainer.NeuralNet(model, *FILES[1:])
    net.SetUpTrainer()
    net.GetTrainBatch()
    return net


def weights(net):
    return [edge.params["weight"].asarray() for edge in net.edge]


def test_layer_works_on_matrices_that_a_script_holds():
    layer = lone("dimensions: 3 hyperparams { activation: LOGISTIC }")
    p, y = RNG.random((2, 3, 4))
    deriv = layer.deriv
    layer.state.assign(cm.CUDAMatrix(p))
    layer.data = cm.CUDAMatrix(y)
    metrics = layer.GetLoss(get_deriv=True)
    assert (metrics.count, metrics.error) == (4, pytest.approx(((p - y) ** 2).sum()))
    np.testing.assert_allclose(deriv.asarray(), (p - y) * p * (1 - p), atol=1e-6)
    deriv.assign(1)
    layer.ComputeDeriv()
    np.testing.assert_allclose(deriv.asarray(), p * (1 - p), atol=1e-6)


def test_cross_entropy_of_a_saturated_unit_is_finite():
    layer = lone(
        "dimensions: 1 loss_function: CROSS_ENTROPY hyperparams { activation: LOGISTIC }", 2
    )
    layer.state, layer.data = cm.CUDAMatrix([[1, 0]]), cm.CUDAMatrix([[0, 1]])
    assert layer.GetLoss().cross_entropy == pytest.approx(-2 * np.log(1e-10))


def test_softmax_layer_has_one_softmax_for_each_dimension():
    kind = "loss_function: CROSS_ENTROPY hyperparams { activation: SOFTMAX }"
    layer = lone(f"dimensions: 2 numlabels: 3 {kind}", 1)
    layer.state, layer.data = (
        cm.CUDAMatrix(np.log([[1, 1, 2, 6, 1, 1]]).T),
        cm.CUDAMatrix([[2], [1]]),
    )
    layer.ApplyActivation()
    metrics = layer.GetLoss(True)
    assert (metrics.correct_preds, metrics.cross_entropy) == (1, pytest.approx(np.log(16)))
    np.testing.assert_allclose(layer.deriv.asarray().T * 8, [[2, 2, -4, 6, -7, 1]], rtol=1e-5)


def test_overridden_methods_are_called_at_every_step(monkeypatch):
    plain = ready()
    for step in range(2):
        plain.TrainOneBatch(step)
    calls = []

    def by_hand(layer):
        calls.append(layer.name)
        layer.deriv.apply_logistic_deriv(layer.state)

    monkeypatch.setattr(LogisticLayer, "ComputeDeriv", by_hand)
    scripted = ready()
    for step in range(2):
        scripted.TrainOneBatch(step)
    assert calls == ["second"] * 2
    for ours, theirs in zip(weights(scripted), weights(plain)):
        np.testing.assert_allclose(ours, theirs, atol=1e-6)


def test_changes_between_steps_take_effect_without_compiling():
    net = ready()
    net.TrainOneBatch(0)
    before = compilations()
    net.edge[0].params["weight"].assign(0.25)
    net.edge[0].hyperparams.base_epsilon = 0
    net.TrainOneBatch(1)
    assert (weights(net)[0] == 0.25).all() and compilations() == before


def test_script_can_add_to_a_gradient():
    edge = ready("finetune.pbtxt").edge[1]
    edge.gradient.assign(1)
    for _ in range(2):
        edge.Update("weight", 0)
    np.testing.assert_allclose(edge.params["weight"].asarray(), 0.01 - 0.2, rtol=1e-6)


def test_resuming_continues_the_schedules(edit):
    edit("train_sgd.pbtxt", "checkpoint_after: 60", "checkpoint_after: 12")
    files = ["autoencoder.pbtxt", *FILES[1:]]
    edit("autoencoder.pbtxt", "sparsity: true", "")
    trainer.main(files)
    unbroken = util.ReadModel("out/autoencoder_LAST")
    edit("train_sgd.pbtxt", "steps: 60", "steps: 24")
    trainer.main(files)
    op = util.ReadOperation("out/autoencoder_train_op_LAST")
    op.stopcondition.steps = 60
    trainer.NeuralNet("out/autoencoder_LAST", op, "eval.pbtxt").Train()
    assert util.ReadModel("out/autoencoder_LAST") == unbroken


def test_transposed_tie_adds_both_gradients_and_survives_a_checkpoint(edit):
    tie = 'tied: true tied_to_node1: "bits" tied_to_node2: "code" tied_transpose: true'
    edit(
        "autoencoder.pbtxt",
        'param { name: "weight" initialization: DENSE_UNIFORM sigma: 0.3 }',
        tie,
    )
    for flag in ("sparsity", "apply_l1_decay", "apply_weight_norm"):
        edit("autoencoder.pbtxt", f"{flag}: true", "")
    net = ready("autoencoder.pbtxt")
    x, w = np.load("data/train_x.npy")[:20], net.edge[0].params["weight"].asarray().copy()
    net.TrainOneBatch(0)
    h = 1 / (1 + np.exp(-x @ w))
    error = 1 / (1 + np.exp(-h @ w.T)) - x
    wanted = w - 0.5 * (error.T @ h + x.T @ (error @ w * h * (1 - h))) / 20
    net.CopyModelToCPU()
    util.WriteCheckpointFile(net.net, net.t_op)
    again = ready("out/autoencoder_LAST")
    assert again.edge[1].tied_to is again.edge[0]
    np.testing.assert_allclose(again.edge[0].params["weight"].asarray(), wanted, atol=1e-6)
    np.testing.assert_allclose(
        util.ParameterAsNumpy(again.net.edge[1].param[0]), wanted.T, atol=1e-6
    )


def test_dropout_comes_in_blocks_and_stops_for_the_last_steps(edit):
    settings = (
        "hyperparams { dropout: true dropout_prob: 0.25 blocksize: 3 stop_dropout_for_last: 9 }"
    )
    edit(FILES[0], "is_input: true", f"is_input: true {settings}")
    net = ready()
    bits = net.layer[0]
    bits.data.assign(1)
    net.ComputeUp(bits, True, 51, 60)
    kept = bits.state.asarray()
    assert np.array_equal(kept, kept[np.arange(16) // 3 * 3]) and 0.6 < kept.mean() < 0.9
    net.ComputeUp(bits, True, 52, 60)
    assert (bits.state.asarray() == 0.75).all()


IMAGES = """name: "images" hyperparams { activation: TANH dropout: true }
layer { name: "bits" dimensions: 16 is_input: true data_field { validation: "valid_x" } }
layer { name: "a" dimensions: 18 param { name: "bias" constant: 0.1 } }
layer { name: "b" dimensions: 8 hyperparams { activation: RECTIFIED_LINEAR_SMOOTH } }
layer { name: "class" dimensions: 1 numlabels: 3 is_output: true
  hyperparams { activation: SOFTMAX } }
edge { node1: "bits" node2: "a" param { %s conv: true conv_params { size: 3 stride: 1 padding: 1
  num_filters: 2 num_colors: 1 max_pool: true pool_size: 2 pool_stride: 1
  rnorm: true norm_size: 3 } } }
edge { node1: "a" node2: "b" param { %s local: true conv_params { size: 3 stride: 2 padding: 1
  num_filters: 2 num_colors: 2 } } }
edge { node1: "b" node2: "class" param { %s } }
""".replace("%s", 'name: "weight" initialization: DENSE_GAUSSIAN sigma: 0.5')


def save_images_model():
    Path("images.pbtxt").write_text(IMAGES)
    net = trainer.NeuralNet("images.pbtxt", FILES[1])
    net.LoadModelOnGPU()
    net.CopyModelToCPU()
    util.WriteCheckpointFile(net.net, net.t_op)
    return "out/images_LAST"


def test_exports_give_the_extracted_states():
    import onnxruntime

    path, x = save_images_model(), np.load("data/valid_x.npy")[:7]
    extract_neural_net_representation.main([path, FILES[1], "states", "a", "class"])
    listing = util.ReadData("states/data.pbtxt")
    assert [(d.name, d.size, *d.dimensions) for d in listing.data] == [
        ("a_validation", 40, 18),
        ("class_validation", 40, 3),
    ]
    (file,) = Path().glob(listing.data[1].file_pattern)
    regrad.to_onnx(export.load(path), "images.onnx")
    (found,) = onnxruntime.InferenceSession("images.onnx").run(["class"], {"bits": x})
    np.testing.assert_allclose(found, np.load(file)[:7], atol=1e-6)


def test_an_export_for_training_drops_where_evaluation_scales():
    import jax

    Path("dropping.pbtxt").write_text("""
        name: "dropping" model_type: FEED_FORWARD_NET
        layer { name: "x" dimensions: 50 is_input: true
                hyperparams { dropout: true dropout_prob: 0.2 } }
    """)
    net, ones = trainer.NeuralNet("dropping.pbtxt"), np.ones((40, 50))
    apply, parameters, statistics = regrad.to_jax(net, training=True)
    y = np.asarray(apply(parameters, statistics, jax.random.key(0), ones)[0])
    assert np.unique(y).tolist() == [0, 1] and y.mean() == pytest.approx(0.8, abs=0.03)
    np.testing.assert_allclose(regrad.to_jax(net)[0](parameters, ones), 0.8, 1e-6)


def test_only_model_checkpoints_are_recognised():
    others = ["recorded/rbm_train_op_LAST", "rbm.pbtxt", "data/w1.npy", "data", "missing"]
    assert export.is_checkpoint("recorded/rbm_LAST") and export.is_checkpoint(save_images_model())
    assert not any(map(export.is_checkpoint, others))
    with pytest.raises(ValueError, match="only a FEED_FORWARD_NET"):
        export.load("recorded/rbm_LAST")
    with pytest.raises(ValueError, match="no saved weights"):
        export.load(FILES[0])


BRANCHES = """name: "branches" hyperparams { activation: RECTIFIED_LINEAR_SMOOTH base_epsilon: 1 }
layer { name: "bits" dimensions: 16 is_input: true data_field { train: "train_x" } }
layer { name: "a" dimensions: 16 param { name: "bias" } }
layer { name: "b" dimensions: 16 tied: true tied_to: "a" }
layer { name: "c" dimensions: 2 numlabels: 8 hyperparams { activation: SOFTMAX } }
layer { name: "class" dimensions: 1 numlabels: 3 is_output: true loss_function: CROSS_ENTROPY
  hyperparams { activation: SOFTMAX } data_field { train: "train_y" } }
edge { node1: "bits" node2: "a" param { %s } }
edge { node1: "a" node2: "b" param { %s %c } }
edge { node1: "a" node2: "c" param { %s %c } }
edge { node1: "b" node2: "c" param { %s %c } }
edge { node1: "c" node2: "class" param { %s } }
""".replace("%s", 'name: "weight" initialization: DENSE_GAUSSIAN sigma: 0.5').replace(
    "%c", "conv: true conv_params { size: 3 stride: 1 padding: 1 num_filters: 1 num_colors: 1 }"
)


def test_step_follows_the_gradient_where_the_original_could_not_run(check_descent):
    Path("branches.pbtxt").write_text(BRANCHES)
    net = ready("branches.pbtxt")
    check_descent(net, net.layer[1], lambda: net.EvaluateOneBatch()[0].cross_entropy / 20, 0.02)
