"""`to_jax(training=True)` does what each library's own training pass does."""

import jax
import numpy as np
import pytest

import cntk as C
import ngraph as ng
import regrad
from neupy import algorithms, layers
from ngraph.frontends import neon

KEY = jax.random.key(0)
DATA = np.random.default_rng(0).normal(2, 3, (6, 3)).astype("f4")


def assert_drops(apply, parameters, x, rate, kept):
    first, second = (jax.jit(apply)(parameters, {}, jax.random.key(i), x)[0] for i in (0, 1))
    assert np.unique(first).tolist() == pytest.approx([0, kept])
    assert np.mean(first == 0) == pytest.approx(rate, abs=0.05)
    assert not np.array_equal(first, second)
    return np.asarray(first)


@pytest.mark.parametrize("blend", [0, 4])
def test_cntks_statistics_follow_the_trainers_for_several_steps(blend):
    x = C.input_variable(3, name="x")
    model = C.layers.BatchNormalization(normalization_time_constant=9, blend_time_constant=blend)(x)
    apply, parameters, statistics = regrad.to_jax(model, training=True)
    infer = regrad.to_jax(model)[0]
    trainer = C.Trainer(model, C.reduce_sum(model), C.sgd(model.parameters, 0))
    for batch in (DATA, DATA[:4] * 2, DATA[2:] - 1):
        y, statistics = jax.jit(apply)(parameters, statistics, KEY, batch)
        wanted = trainer.train_minibatch({x: batch}, outputs=[model.output])[1][model.output]
        np.testing.assert_allclose(y, wanted, 1e-4, 1e-5)
    np.testing.assert_allclose(infer(parameters | statistics, DATA), model(DATA), 1e-4, 1e-5)
    assert sorted(map(np.sum, statistics.values())) == pytest.approx(
        sorted(x.value.sum() for x in model.constants), 1e-4
    )


def test_cntks_dropout_draws_anew_for_each_layer_and_step():
    drop = C.layers.Dropout(0.25)
    x = C.sequence.input_variable(40, name="x")
    model = C.layers.Recurrence(lambda h, x: drop(0 * h + 1) * drop(x))(x)
    apply, parameters, statistics = regrad.to_jax(model, training=True)
    y = assert_drops(apply, parameters, np.ones((5, 8, 40)), 1 - 0.75**2, 1 / 0.75**2)
    assert not statistics
    assert np.mean(y[:, 0] + y[:, 1] == 0) < 0.3


def test_neupys_statistics_follow_an_optimizers_step():
    network = layers.Input(3) >> layers.BatchNorm(alpha=0.3, name="norm") >> layers.Linear(1)
    apply, parameters, statistics = regrad.to_jax(network, training=True)
    infer = regrad.to_jax(network)[0]
    y, statistics = apply(parameters, statistics, KEY, DATA)
    assert set(statistics) == {"norm/running_mean", "norm/running_inv_std"}
    optimizer = algorithms.GradientDescent(network, step=0, batch_size=None)
    optimizer.train(DATA, np.zeros(6), epochs=1)
    assert optimizer.errors.train[0] == pytest.approx(float(np.mean(y**2)), 1e-4)
    np.testing.assert_allclose(infer(parameters | statistics, DATA), network.predict(DATA), 1e-4)


def test_neupys_dropout():
    apply, parameters, _ = regrad.to_jax(layers.Input(50) >> layers.Dropout(0.2), training=True)
    assert not parameters
    assert_drops(apply, parameters, np.ones((40, 50)), 0.2, 1.25)


def test_ngraphs_inference_computation_trains_as_its_layers_would():
    x = ng.placeholder([ng.make_axis(3, "F"), ng.make_axis(6, "N")])
    layer, transformer = neon.BatchNorm(rho=0.6), ng.transformers.make_transformer()
    step = transformer.computation(layer(x), x)
    with neon.Layer.inference_mode_on():
        predict = transformer.computation(layer(x), x)
        dropping = transformer.computation(neon.Dropout(0.7)(x), x)
    apply, parameters, statistics = regrad.to_jax(predict, training=True)
    infer = regrad.to_jax(predict)[0]
    y, statistics = apply(parameters, statistics, KEY, DATA.T)
    np.testing.assert_allclose(y, step(DATA.T), 1e-4, 1e-5)
    np.testing.assert_allclose(infer(parameters | statistics, DATA.T), predict(DATA.T), 1e-4, 1e-5)
    assert_drops(*regrad.to_jax(dropping, training=True)[:2], np.ones((3, 600)), 0.3, 1)
