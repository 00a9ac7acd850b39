"""In `train()` a ported model does what its own library's training pass does."""

import numpy as np
import pytest

import cntk as C
import ngraph as ng
from neupy import algorithms, layers
from ngraph.frontends import neon

DATA = np.random.default_rng(0).normal(2, 3, (6, 3, 2)).astype("f4")
BATCHES = (DATA, DATA[:4] * 2, DATA[2:] - 1)


def assert_close(got, wanted):
    np.testing.assert_allclose(got.detach(), wanted, 1e-4, 1e-5)


@pytest.mark.parametrize(
    ("constant", "blend", "rank"), [(9, 0, 1), (9, 0, None), (-1, 0, 1), (0, 0, 1), (9, 4, 1)]
)
@pytest.mark.parametrize("before", [0, 1])
def test_cntks_statistics(constant, blend, rank, before, in_torch, torch):
    x = C.input_variable((3, 2), name="x")
    settings = {"normalization_time_constant": constant, "blend_time_constant": blend}
    layer = C.layers.BatchNormalization(rank, **settings)
    model = layer(C.tanh(layer(x)))
    trainer = C.Trainer(model, C.reduce_sum(model), C.sgd(model.parameters, 0))
    for batch in BATCHES[:before]:
        trainer.train_minibatch({x: batch})
    net = in_torch(model).train()
    for batch in BATCHES[before:]:
        wanted = trainer.train_minibatch({x: batch}, outputs=[model.output])[1][model.output]
        assert_close(net(torch.tensor(batch)), wanted)
    assert_close(net.eval()(torch.tensor(DATA)), model(DATA))


def test_padding_stays_out_of_the_statistics(in_torch, torch):
    x = C.sequence.input_variable(2, name="x")
    model = C.layers.BatchNormalization(normalization_time_constant=9)(x)
    net, lengths = in_torch(model).train(), [3, 1, 2, 3, 1, 1]
    trainer = C.Trainer(model, C.reduce_sum(model), C.sgd(model.parameters, 0))
    for batch in BATCHES:
        trainer.train_minibatch({x: [steps[:n] for steps, n in zip(batch, lengths)]})
        net(torch.tensor(batch), torch.tensor(lengths[: len(batch)]))
    assert_close(net.eval()(torch.tensor(DATA)), model(list(DATA)))


@pytest.mark.parametrize("axes", [(0, 1), (0,)])
def test_neupys_statistics(axes, in_torch, torch):
    network = layers.Input((3, 2)) >> layers.BatchNorm(axes, alpha=0.3) >> layers.Reshape()
    net = in_torch(network).train()
    optimizer = algorithms.GradientDescent(network, step=0, batch_size=None)
    for batch in BATCHES:
        optimizer.train(batch, np.ones((len(batch), 6)), epochs=1)
        assert_close((net(torch.tensor(batch)) - 1).square().mean(), optimizer.errors.train[-1])
    assert_close(net.eval()(torch.tensor(DATA)), network.predict(DATA))


def test_ngraphs_statistics(in_torch, torch):
    x = ng.placeholder([ng.make_axis(3, "F"), ng.make_axis(6, "N")])
    layer, transformer = neon.BatchNorm(rho=0.6), ng.transformers.make_transformer()
    step = transformer.computation(layer(x), x)
    with neon.Layer.inference_mode_on():
        predict = transformer.computation(layer(x), x)
    net, (first, second) = in_torch(predict).train(), DATA.T
    assert_close(net(torch.tensor(first)), step(first))
    assert_close(net.eval()(torch.tensor(second)), predict(second))


def ngraph_dropout():
    x = ng.placeholder([ng.make_axis(50, "F"), ng.make_axis(50, "N")])
    with neon.Layer.inference_mode_on():
        return ng.transformers.make_transformer().computation(neon.Dropout(0.75)(x), x)


@pytest.mark.parametrize(
    ("make", "usual"),
    [
        (lambda: C.dropout(C.input_variable(50), 0.25), 1),
        (lambda: C.dropout(C.sequence.input_variable(()), 0.25), 1),
        (lambda: layers.Input(50) >> layers.Dropout(0.25), 1),
        (ngraph_dropout, 0.75),
    ],
)
def test_dropout(make, usual, in_torch, torch):
    net, ones = in_torch(make()), torch.ones(50, 50)
    assert isinstance(net.dropout, torch.nn.Dropout)
    assert net(ones).unique().tolist() == [usual]
    torch.manual_seed(0)
    dropped = net.train()(ones)
    assert dropped.unique().tolist() == pytest.approx([0, usual / 0.75])
    assert (dropped == 0).float().mean() == pytest.approx(0.25, abs=0.04)


def test_noise_is_only_added_in_training(in_torch, torch):
    net, zeros = in_torch(layers.Input(50) >> layers.GaussianNoise(1, 0.5)), torch.zeros(50, 50)
    torch.manual_seed(0)
    assert not net(zeros).any()
    assert torch.std_mean(net.train()(zeros)) == pytest.approx((0.5, 1), abs=0.04)


def test_a_loop_draws_anew_at_each_step(in_torch, torch):
    def step(h, x):
        return C.random.uniform_like(h + x)

    net = in_torch(C.layers.Recurrence(step)(C.sequence.input_variable(3)))
    assert net(torch.zeros(2, 4, 3)).unique().numel() == 24


def test_only_what_was_trained_is_trainable(in_torch):
    x = C.sequence.input_variable(3)
    frozen = C.layers.Dense(3)(x).clone("freeze", {x: x})
    model = C.layers.Recurrence(C.layers.LSTM(2))(frozen)
    trained = [x.numel() for x in in_torch(model).parameters() if x.requires_grad]
    assert sorted(trained) == sorted(x.value.size for x in model.parameters)


def test_neupys_gradient_clipping_goes_along(in_torch, torch):
    net = in_torch(layers.Input((1, 2)) >> layers.GRU(3, gradient_clipping=1e-3))
    (1e6 * net(torch.ones(1, 1, 2))).sum().backward()
    assert max(x.grad.abs().max() for x in net.parameters() if x.requires_grad) == pytest.approx(
        1e-3
    )
