import itertools
from pathlib import Path

import numpy as np
import pytest
from google.protobuf import text_format
from scipy.special import expit, logsumexp

import cudamat as cm
from deepnet import deepnet_pb2, trainer, util
from deepnet.layer import Layer


def log_likelihood(net, x):
    """Exactly, by summing over the 1,024 states of the hidden layer."""
    a, b = (layer.params["bias"].asarray()[:, 0].astype(float) for layer in net.layer)
    w = net.edge[0].params["weight"].asarray().astype(float)
    hidden = np.array(list(itertools.product([0, 1], repeat=len(b))))
    log_z = logsumexp(hidden @ b + np.logaddexp(0, hidden @ w.T + a).sum(1))
    return np.mean(x @ a + np.logaddexp(0, x @ w + b).sum(1)) - log_z


@pytest.mark.parametrize("optimizer", ["CD", "PCD"])
def test_training_raises_the_exact_likelihood(edit, optimizer):
    edit("train_cd.pbtxt", "CD", optimizer)
    edit("rbm.pbtxt", "gibbs_steps: 1", "sample_input: true")
    edit("rbm.pbtxt", "base_epsilon: 0.05", "base_epsilon: 0.015")
    x, reached = np.load("data/valid_x.npy"), []
    for seed in range(1, 5):  # one run varies by 0.3
        model = util.ReadModel("rbm.pbtxt")
        model.seed = seed
        net = trainer.DBM(model, "train_cd.pbtxt", "eval.pbtxt")
        net.LoadModelOnGPU()
        assert log_likelihood(net, x) < -11
        net.Train()
        reached.append(log_likelihood(net, x))
    assert np.mean(reached) > -8.6  # the source of the data reaches -7.9 on average


def test_checkpoint_of_the_original_resumes():
    op = util.ReadOperation("recorded/rbm_train_op_LAST")
    op.stopcondition.steps, op.checkpoint_after = 720, 120
    util.WritePbtxt("more.pbtxt", op)
    trainer.main(["recorded/rbm_LAST", "more.pbtxt", "eval.pbtxt"])
    errors = [x.error / x.count for x in util.ReadModel("out/rbm_LAST").validation_stats]
    assert len(errors) == 6 and errors[5] < errors[4]
    assert util.ReadOperation("out/rbm_train_op_LAST").current_step == 720
    assert len(list(Path("out").iterdir())) == 3


def test_reconstructions_and_inference_follow_the_weights():
    net = trainer.DBM("recorded/rbm_LAST", "train_cd.pbtxt", "eval.pbtxt")
    net.SetUpTrainer()
    w, a, b = (util.ParameterAsNumpy(x.param[0]) for x in (*net.net.edge, *net.net.layer))
    found, (x,) = net.Reconstruct("bits", 2, ["bits"])
    hidden = expit(x @ w + b.T)
    assert np.array_equal(x, np.load("data/valid_x.npy"))
    np.testing.assert_allclose(found, expit(hidden @ w.T + a.T), atol=1e-6)
    np.testing.assert_allclose(net.GetAllRepresentations(2)["features"], hidden, atol=1e-6)
    assert net.WriteRepresentationToDisk(["features"], "states", dataset="validation") == [40]
    np.testing.assert_allclose(np.load("states/features-00001-of-00001.npy"), hidden, atol=1e-6)

    blind = trainer.DBM("recorded/rbm_LAST", "train_cd.pbtxt")
    blind.UnclampLayer("bits")
    blind.LoadModelOnGPU()
    blind.PositivePhase()
    np.testing.assert_allclose(blind.layer[0].state.asarray()[:, :1], expit(a), atol=1e-6)


def test_belief_net_is_split_at_its_undirected_edges():
    text = """name: "n" layer { name: "x" } layer { name: "a" } layer { name: "b" }
        edge { node1: "a" node2: "x" up_factor: 2 }
        edge { node1: "a" node2: "b" directed: false }"""
    model = text_format.Parse(text, deepnet_pb2.Model())
    *parts, junction = trainer.DBN.SplitDBN(model)
    ends = [(x.node1, x.node2) for part in parts for x in part.edge]
    assert (ends, junction) == ([("a", "b"), ("x", "a"), ("a", "x")], ["a"])
    assert trainer.DBN.ReverseEdge(model.edge[0]).down_factor == 2


def test_tanh_samples_have_the_state_as_their_mean():
    text = 'name: "units" dimensions: 100 hyperparams { activation: TANH }'
    proto = text_format.Parse(text, deepnet_pb2.Layer())
    layer = util.CreateLayer(Layer, proto, deepnet_pb2.Operation(batchsize=100))
    cm.CUDAMatrix.init_random(0)
    layer.state.assign(-0.5)
    layer.Sample()
    found = layer.sample.asarray()
    assert set(found.flat) == {-1, 1} and found.mean() == pytest.approx(-0.5, abs=0.03)


def test_replicated_softmax_draws_as_many_words_as_the_document_has():
    text = 'name: "words" dimensions: 1 numlabels: 5 hyperparams { activation: REPLICATED_SOFTMAX }'
    proto = text_format.Parse(text, deepnet_pb2.Layer())
    layer = util.CreateLayer(Layer, proto, deepnet_pb2.Operation(batchsize=3))
    shares = np.array([0.1, 0, 0.6, 0, 0.3])
    layer.data = cm.CUDAMatrix(np.outer(shares, [0, 10, 5000]))
    cm.CUDAMatrix.init_random(0)
    layer.GetData()
    layer.Sample()
    counts = layer.sample.asarray()
    np.testing.assert_allclose(counts.sum(0), [0, 10, 5000], rtol=1e-5)
    np.testing.assert_allclose(counts[:, 2] / 5000, shares, rtol=0.25)


def test_initializer_net_starts_the_mean_field(edit):
    edit("finetune.pbtxt", "mult_factor: 0.5", "")
    edit("rbm.pbtxt", "gibbs_steps: 1\n}", 'mf_steps: 0 } initializer_net: "finetune.pbtxt"')
    edit("rbm.pbtxt", "dimensions: 10", "dimensions: 10 is_initialized: true")
    net = trainer.DBM("rbm.pbtxt", "train_cd.pbtxt", "eval.pbtxt")
    net.SetUpTrainer()
    found, (x,) = net.GetRepresentation("features", 2, ["bits"])
    old = util.ReadModel("recorded/rbm_LAST")
    w, b = (util.ParameterAsNumpy(part.param[0]) for part in (old.edge[0], old.layer[1]))
    np.testing.assert_allclose(found, 1 / (1 + np.exp(-x @ w - b.T)), atol=1e-6)
