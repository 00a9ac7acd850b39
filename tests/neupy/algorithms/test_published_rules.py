"""Values worked by hand from each algorithm's paper, where NeuPy 0.8.2 gives others."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from neupy import algorithms, init, layers, tf
from neupy.algorithms.gd import objectives

ONE = np.ones((1, 1), "f")


def scale(weight):
    return layers.Input(1) >> layers.Linear(1, weight=weight, bias=None)


class Remembered(layers.Identity):
    def output(self, x):
        tf.add_to_collection("rows", x)
        tf.add_to_collection("total", tf.reduce_sum(x))
        return x


@pytest.mark.parametrize(
    ("loss", "expected"),
    [
        ("mse", 25 / 5),
        ("rmse", np.sqrt(25 / 5)),
        ("rmsle", np.sqrt((np.log(4) ** 2 + np.log(5) ** 2) / 5)),
        (lambda y, p: tf.reduce_sum(abs(y - p)), 7),
        (lambda y, p: tf.reduce_max(tf.get_collection("rows")[-1] - y), 4),
        (lambda y, p: tf.get_collection("total")[-1] + objectives.mse(y, p), 12),
    ],
)
def test_a_score_does_not_depend_on_the_batches(loss, expected):
    optimizer = algorithms.GradientDescent(scale(1) >> Remembered(), loss=loss, batch_size=3)
    assert optimizer.score([0, 0, 3, 0, 4], np.zeros(5)) == pytest.approx(expected)


@pytest.mark.parametrize("loss", ["rmse", "rmsle"])
def test_a_perfect_fit_stays(loss):
    optimizer = algorithms.GradientDescent(scale(1), loss=loss)
    optimizer.train(ONE, ONE, epochs=2)
    assert optimizer.errors.train == [0, 0]
    assert np.isnan(optimizer.score(ONE, np.nan * ONE))


def test_an_epsilon_guards_a_logarithm_in_training():
    def loss(y, p):
        return -tf.reduce_mean(y * tf.log(p + 1e-8) + (1 - y) * tf.log(1 - p + 1e-8))

    optimizer = algorithms.GradientDescent(scale(1) >> layers.Sigmoid(), loss=loss)
    optimizer.train([20, 1], [0, 1], epochs=2)
    assert optimizer.errors.train[0] == pytest.approx((-np.log(1e-8) + np.log1p(1 / np.e)) / 2)
    assert optimizer.errors.train[1] < optimizer.errors.train[0]


def test_irprop_plus_takes_back_only_a_move_that_raised_the_loss():
    for target, expected in ((0.25, 0), (0.75, 1)):
        optimizer = algorithms.IRPROPPlus(scale(0), step=1)
        optimizer.train(ONE, target * ONE, epochs=2)
        assert optimizer.predict(ONE) == expected


def test_a_new_step_scales_the_steps_of_rprop():
    optimizer = algorithms.RPROP(scale(0), step=algorithms.step_decay(1, 1))
    optimizer.train(ONE, 9 * ONE, epochs=2)
    assert_allclose(optimizer.predict(ONE), 1 + 1.2 / 2)


def test_a_line_search_counts_the_regularizer():
    optimizer = algorithms.QuasiNewton(scale(1), regularizer=algorithms.l2(1.0))
    optimizer.train(ONE, ONE, epochs=5)
    assert_allclose(optimizer.predict(ONE), 0.5, atol=1e-3)


def test_a_line_search_never_ends_uphill():
    random = np.random.RandomState(3)
    x = random.randn(20, 2) * 3
    hidden = layers.Tanh(4, weight=random.randn(2, 4))
    network = layers.Input(2) >> hidden >> layers.Linear(1, weight=random.randn(4, 1))
    optimizer = algorithms.ConjugateGradient(network)
    optimizer.train(x, np.sin(x[:, :1] * 2) * 5, epochs=40)
    assert np.diff(optimizer.errors.train).max() < 1e-5
    assert optimizer.errors.train[-1] < optimizer.errors.train[-2]


@pytest.mark.parametrize(
    ("kind", "weights", "label", "expected"),
    [
        (algorithms.LVQ2, [0, -50, 2.05, 50], 1, [-0.1, -50, 1.945, 50]),
        (algorithms.LVQ21, [0, -50, 2.05, 50], 0, [0.1, -50, 2.155, 50]),
        (algorithms.LVQ3, [0, -50, 2.05, 50], 1, [-0.1, -50, 1.945, 50]),
        (algorithms.LVQ3, [0, -50, 10, 50], 0, [0.1, -50, 10, 50]),
        (algorithms.LVQ3, [-50, 50, 0, 3], 1, [-50, 50, 0.04, 2.92]),
    ],
)
def test_each_prototype_moves_along_its_own_gap_to_the_row(kind, weights, label, expected):
    options = {"n_subclasses": 4, "weight": np.array(weights, float)[:, None], "step": 0.1}
    model = kind(n_inputs=1, n_classes=2, n_updates_to_stepdrop=1, **options)
    model.train(ONE, [label], epochs=1)
    assert_allclose(model.weight[:, 0], expected)
    assert model.training_step == model.minstep


def test_instar_moves_only_the_units_that_fire_each_by_its_own_gap():
    weight = np.array([[1.0, -1, 1], [0, 0, 0.5]])
    model = algorithms.Instar(n_inputs=2, n_outputs=3, n_unconditioned=1, weight=weight, step=0.5)
    model.train([[1, 1]], epochs=1)
    assert_allclose(model.weight[1], [0.5, 0, 0.75])


@pytest.mark.parametrize("step", [0.1, 2])
def test_art_gives_a_known_pattern_its_own_cluster(step):
    pattern = [1, 1, 1, 1, 1, 0]
    model = algorithms.ART1(step=step, n_clusters=3)
    assert model.predict([pattern, [0] * 6, pattern]).tolist() == [0, 0, 0]
    assert model.weight_21[:, 0].tolist() == pattern


def test_art_shuffles_and_signals_but_answers_in_the_order_given():
    np.random.seed(0)
    ends = []
    model = algorithms.ART1(n_clusters=4, rho=1, shuffle_data=True, signals=ends.append)
    clusters = model.train(np.eye(5)).tolist()
    assert clusters[:4] != [0, 1, 2, 3]
    assert clusters == model.predict(np.eye(5)).tolist()
    assert (ends, model.errors.train) == ([model], [pytest.approx(0.2)])


@pytest.mark.parametrize(("given", "kept"), [("f8", "f8"), ("f4", "f4"), ("i8", "f8")])
def test_a_map_sampled_from_the_data_is_as_precise_as_they_are(given, kept):
    x = np.array([[1.1, 2**25 + 1]]).astype(given)
    model = algorithms.SOFM(n_inputs=2, n_outputs=1, weight="sample_from_data")
    model.init_weights(x)
    assert (x == model.weight.T).all()
    assert model.fit(x, epochs=1).weight.dtype == kept


def test_a_row_of_zeros_leaves_a_cosine_map_finite():
    model = algorithms.SOFM(n_inputs=2, n_outputs=2, weight="sample_from_data", distance="cos")
    assert np.isfinite(model.fit([[0, 0], [1, 2]], epochs=1).weight).all()


def test_the_pull_on_a_hexagon_grid_falls_with_each_ring():
    options = {"grid_type": "hexagon", "learning_radius": 2, "reduce_std_after": None}
    model = algorithms.SOFM(n_inputs=1, features_grid=(1, 4), step=1, **options)
    units, steps = model.update_indexes(np.array([[1, 0, 0, 0]]))
    assert_allclose(steps, np.exp(-(units**2) / (2 * np.pi)))
    assert units.tolist() == [0, 1, 2]


def test_cmac_reports_the_mean_absolute_error_of_all_outputs():
    assert algorithms.CMAC().fit([[0]], [[1, 3]], epochs=1).errors.train == [2]


def test_defaults_are_those_of_the_manual():
    noise = layers.GaussianNoise()
    assert (noise.mean, noise.std) == (0, 1)
    assert layers.GlobalPooling().function is tf.reduce_mean
    assert algorithms.Oja().fit(np.eye(2), epochs=1).weight.shape == (2, 1)


def test_an_orthogonal_vector_is_scaled_too():
    small, large = (init.Orthogonal(scale, seed=0).sample((3,), True) for scale in (1, 2))
    assert_allclose(large, 2 * small)
