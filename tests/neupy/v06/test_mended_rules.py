"""Where NeuPy 0.6.5 contradicts an algorithm's paper or ignores an argument."""

import numpy as np
import pytest

import regrad
from neupy import tf
from neupy.v06 import algorithms, layers, theano

X = np.random.default_rng(0).uniform(-1, 1, (8, 2))
Y = X @ [[2.0], [-3.0]]
SLOPE = -2 * X.T @ Y / len(X)


def line():
    return layers.Input(2) > layers.Linear(1, weight=0, bias=None)


def trained(kind, epochs=1, x=X, **options):
    optimizer = kind(line(), **options)
    optimizer.train(x, Y, epochs=epochs)
    return optimizer.output_layer.weight.get_value()


@pytest.mark.parametrize("kind", [algorithms.Adam, algorithms.Adagrad])
def test_the_first_move_is_the_step_whatever_the_gradients_size(kind):
    np.testing.assert_allclose(trained(kind, step=0.1), -0.1 * np.sign(SLOPE), 1e-4)
    with pytest.warns(UserWarning, match="multiplied"):
        kind(line(), step=15)


@pytest.mark.parametrize("kind", [algorithms.RPROP, algorithms.Quickprop])
def test_a_weight_without_a_gradient_stays(kind):
    assert trained(kind, epochs=3, x=X * [1, 0])[1] == 0


@pytest.mark.parametrize("rule", ["liu_storey", "conjugate_descent"])
def test_conjugate_directions_solve_a_quadratic_in_as_many_exact_steps_as_weights(rule):
    optimizer = algorithms.ConjugateGradient(line(), update_function=rule)
    curvature, weight = 2 * X.T @ X / len(X), optimizer.output_layer.weight
    for _ in range(2):
        start = weight.get_value()
        optimizer.train(X, Y, epochs=1)
        way = weight.get_value() - start
        weight.set_value(
            start - way * (way.T @ (curvature @ start + SLOPE)) / (way.T @ curvature @ way)
        )
    np.testing.assert_allclose(weight.get_value(), [[2], [-3]])


def test_weight_decay_also_applies_to_rules_that_move_all_weights_together():
    kind, decayed = algorithms.ConjugateGradient, {"addons": [algorithms.WeightDecay]}
    expected = trained(kind, 2) - 0.1 * 0.1 * trained(kind)
    np.testing.assert_allclose(trained(kind, 2, **decayed), expected)
    with pytest.raises(ValueError, match="leave it out"):
        algorithms.Hessian(line(), **decayed)


@pytest.mark.parametrize(("error", "factor"), [(0.9, 1.05), (1.02, 1), (1.1, 0.7)])
def test_the_step_shrinks_only_past_error_difference(error, factor):
    optimizer = algorithms.GradientDescent(line(), addons=[algorithms.ErrDiffStepUpdate])
    optimizer.errors += [1, error]
    optimizer.train(X, Y, epochs=1)
    assert optimizer.variables.step.get_value() == pytest.approx(0.1 * factor)


def test_each_call_that_seeks_convergence_has_its_own_epochs():
    optimizer = algorithms.Adamax(line())
    for calls in (1, 2):
        optimizer.train(X, Y, epochs=4, epsilon=1e-9)
        assert len(optimizer.errors) == 5 * calls
    assert np.isfinite(optimizer.errors).all()


def test_a_cluster_of_only_the_first_row_moves_to_it():
    model = algorithms.RBFKMeans(n_clusters=2)
    model.centers = np.array([[1.0], [10.0]])
    model.train_epoch(np.array([[0.0], [9.0], [11.0]]))
    assert model.centers.tolist() == [[0], [10]]


def test_a_truncated_gradient_is_refused():
    with pytest.raises(NotImplementedError, match="gradient_clipping"):
        layers.LSTM(2, n_gradient_steps=3)


def test_a_programs_own_layer_loss_and_rule_work_with_tf():
    class Gain(layers.BaseLayer):
        def initialize(self):
            self.add_parameter(value=np.ones(self.input_shape), name="gain")

        def output(self, value):
            return value * self.gain

    class Signs(algorithms.GradientDescent):
        def init_param_updates(self, layer, parameter):
            (slope,) = tf.gradients(self.variables.error_func, parameter)
            return [(parameter, parameter - self.variables.step * tf.sign(slope))]

    optimizer = Signs([layers.Input(2), Gain()], error=lambda y, x: tf.reduce_sum(y * x))
    optimizer.train(np.array([[1.0, -1.0]]), [2], epochs=1)
    np.testing.assert_allclose(optimizer.output_layer.gain.get_value(), [0.9, 1.1])


def test_a_network_exports(monkeypatch):
    monkeypatch.setattr(theano.config, "floatX", "float32")
    network = layers.Input((1, 3, 3)) > layers.Convolution((2, 2, 2)) > layers.Dropout(0.5)
    optimizer = algorithms.Adam(network > layers.Reshape())
    images = np.float32(X[:, :1, None, None] * np.eye(3))
    apply, parameters = regrad.to_jax(optimizer)
    np.testing.assert_allclose(apply(parameters, images), optimizer.predict(images), 1e-4, 1e-6)
