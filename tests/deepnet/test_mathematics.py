"""Gradients against differences of the losses, and scores against values worked by hand."""

from pathlib import Path

import numpy as np
import pytest
from google.protobuf import text_format

import cudamat as cm
from deepnet import deepnet_pb2, trainer, util
from deepnet.layer import Layer
from regrad.export import blueprint_of
from regrad.graph import ancestors, argument

MODEL = """name: "net" hyperparams { base_epsilon: 1 }
layer { name: "words" dimensions: 1 numlabels: 9 is_input: true
  hyperparams { activation: REPLICATED_SOFTMAX } }
layer { name: "image" dimensions: 9 is_input: true }
layer { name: "pooled" dimensions: 1 }
layer { name: "tanh" dimensions: 3 param { name: "bias" }
  hyperparams { activation: TANH dropout: true mult_dropout: true } }
layer { name: "hidden" dimensions: 1 numlabels: 3
  hyperparams { activation: SOFTMAX dropout: true } }
layer { name: "middle" dimensions: 3 is_output: true loss_weight: 3 loss_function: CROSS_ENTROPY
  hyperparams { activation: LOGISTIC dropout: true } }
layer { name: "class" dimensions: 1 numlabels: 3 is_output: true loss_weight: 5
  hyperparams { activation: SOFTMAX } }
layer { name: "counts" dimensions: 1 numlabels: 3 is_output: true
  hyperparams { activation: REPLICATED_SOFTMAX } }
layer { name: "margin" dimensions: 2 is_output: true loss_function: HINGE_LOSS }
edge { node1: "image" node2: "pooled" param { % conv: true conv_params { size: 2 stride: 1
  num_filters: 1 num_colors: 1 max_pool: true pool_size: 2 pool_stride: 2 } } }
edge { node1: "words" node2: "pooled" param { % conv: true conv_params { size: 2 stride: 1
  num_filters: 1 num_colors: 1 max_pool: true pool_size: 2 pool_stride: 2 prob: true } } }
edge { node1: "words" node2: "tanh" up_factor: 0.2 param { % } }
edge { node1: "pooled" node2: "tanh" param { % } }
edge { node1: "tanh" node2: "hidden" up_factor: 2 param { % } }
edge { node1: "hidden" node2: "middle" param { % } }
edge { node1: "middle" node2: "class" param { % } }
edge { node1: "middle" node2: "counts" param { % } }
edge { node1: "middle" node2: "margin" param { % } }
""".replace("%", 'name: "weight" initialization: DENSE_GAUSSIAN sigma: 0.5')


def loaded(text=MODEL):
    Path("net.pbtxt").write_text(text)
    net = trainer.NeuralNet("net.pbtxt", deepnet_pb2.Operation(batchsize=8))
    net.LoadModelOnGPU()
    return net


def test_step_descends_the_weighted_sum_of_the_losses(check_descent):
    net, rng = loaded(), np.random.default_rng(0)
    for layer in (*net.input_datalayer, *net.output_datalayer):
        layer.data.overwrite(rng.integers(2, size=layer.data.shape))
    net.GetLayerByName("image").data.assign(0.5)  # so that all four maxima are equal
    middle, softmax, counts, margin = net.output_datalayer

    def cost():
        """In float64. Squared losses count half."""
        net.ForwardPropagate(train=True)
        (p, t), (q, label), (r, words), (s, side) = (
            (x.state.asarray().astype(float), x.data.asarray())
            for x in (middle, softmax, counts, margin)
        )
        entropy = -np.log(np.where(t, p, 1 - p)[p > 0]).sum()
        squares = 5 * ((q - (np.arange(3)[:, None] == label)) ** 2).sum()
        squares += ((r * words.sum(0) - words) ** 2).sum()
        return (3 * entropy + squares / 2 + (1 - (2 * side - 1) * s).clip(0).sum()) / 8

    check_descent(net, net.layer[3], cost, 0.003)


def measured(text, state, data):
    proto = text_format.Parse(f'name: "lone" dimensions: 1 {text}', deepnet_pb2.Layer())
    layer = util.CreateLayer(Layer, proto, deepnet_pb2.Operation(batchsize=len(data)))
    layer.state, layer.data = cm.CUDAMatrix(state), cm.CUDAMatrix([data])
    return layer.GetLoss(get_deriv=True), layer.deriv.asarray().tolist()


def test_hinge_loss_takes_labels_of_either_convention():
    text = "loss_function: HINGE_LOSS performance_stats { compute_correct_preds: true }"
    metrics, deriv = measured(text, [[2, 0.25, 0.5, -0.5, -3]], [1, 1, 0, -1, 0])
    assert (metrics.error, metrics.correct_preds, deriv) == (2.75, 4, [[0, -1, 1, 1, 0]])


def test_figures_that_are_asked_for_are_computed_under_any_loss():
    text = """numlabels: 2 hyperparams { activation: SOFTMAX } performance_stats {
        compute_correct_preds: true compute_cross_entropy: true compute_sparsity: true }"""
    metrics, _ = measured(text, [[0.25], [0.75]], [1])
    assert (metrics.error, metrics.correct_preds, metrics.sparsity) == (0.125, 1, 0.5)
    assert metrics.cross_entropy == pytest.approx(-np.log(0.75))


@pytest.mark.parametrize(
    ("scores", "right", "wanted"),
    [
        (-np.arange(100.0), range(50), (1, 1)),
        (-np.arange(100.0), [1, 50], ((1 / 2 + 2 / 51) / 2, 1 / 50)),
        (np.zeros(100), range(20), (0.2, 0.2)),
        (-np.arange(4.0), [], (0, 0)),
    ],
)
def test_average_precision_and_precision_at_50(scores, right, wanted):
    net, targets = trainer.NeuralNet(deepnet_pb2.Model()), np.isin(range(len(scores)), right)
    assert net.ScoreOneLabel(scores, targets) == pytest.approx(wanted)
    assert net.ComputeScore(scores[:, None], targets[:, None])[:2] == pytest.approx(wanted)


def test_schedules_of_momentum_and_rate():
    net = trainer.NeuralNet("classifier.pbtxt")
    net.LoadModelOnGPU()
    assert net.edge[0].GetMomentumAndEpsilon(20) == pytest.approx((0.9 - 0.4 / np.e, 0.2))


def test_mult_factor_scales_any_pretrained_parameter(edit):
    edit("classifier.pbtxt", '"data/w1.npy"', '"data/w1.npy" mult_factor: 2')
    net = trainer.NeuralNet("classifier.pbtxt")
    net.LoadModelOnGPU()
    np.testing.assert_allclose(net.edge[0].params["weight"].asarray(), 2 * np.load("data/w1.npy"))


def test_nodes_carry_the_scope_of_their_layer_or_edge():
    def scopes(nodes, op):
        return {"/".join(map(str, node.scope)) for node in nodes if str(node.op) == op}

    net = trainer.NeuralNet("finetune.pbtxt", "train_sgd.pbtxt")
    outputs = blueprint_of(net).build({"bits": argument((2, 16), np.float32)})
    net.TrainOneBatch(0)
    (key,) = net._programs
    trained = list(net._programs.get(key, None)._program.graph.walk())
    for nodes in (list(ancestors(outputs.values())), trained):
        assert scopes(nodes, "contract") == {"Edge('bits:features')", "Edge('features:class')"}
        assert scopes(nodes, "sigmoid") == {"LogisticLayer('features')"}
    assert len(scopes(trained, "late_rate_momentum") - {""}) == 4
