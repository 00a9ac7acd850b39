import pickle

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from neupy import algorithms, layers, tf, utils
from neupy.algorithms.gd import conjgrad
from neupy.algorithms.gd.base import BaseOptimizer
from neupy.algorithms.gd.hessian import find_hessian_and_gradient
from neupy.algorithms.gd.lev_marq import compute_jacobian
from neupy.algorithms.utils import parameter_values, setup_parameter_updates
from neupy.layers.utils import count_parameters
from regrad.runtime import compilations

X = np.random.default_rng(0).normal(size=(24, 2)).astype("f")
Y = X @ np.float32([[2], [-1]]) + 0.5


def line(*more):
    return layers.join(layers.Input(2), layers.Linear(1, weight=1), *more)


def bent():
    utils.reproducible(0)
    return layers.Input(2) >> layers.Tanh(3) >> layers.Linear(1)


@pytest.mark.parametrize(
    ("kind", "options"),
    [
        (algorithms.LevenbergMarquardt, {"mu": 1e-8}),
        (algorithms.Hessian, {"penalty_const": 0}),
        (algorithms.QuasiNewton, {"update_function": "sr1", "regularizer": algorithms.l2(1e-4)}),
    ],
)
def test_robust_variants_never_go_uphill(kind, options):
    optimizer = kind(bent(), robust=True, **options)
    optimizer.train(X, np.sin(Y), epochs=60)
    errors = np.array(optimizer.errors.train)
    assert (np.diff(errors) <= 1e-7).all()
    assert errors[-1] < 0.05 * errors[0]


class Centre(layers.Identity):
    def output(self, x):
        return x - tf.reduce_mean(x, axis=0)


def test_levenberg_marquardt_notices_rows_that_affect_each_other():
    optimizer = algorithms.LevenbergMarquardt(line(Centre()), robust=True)
    optimizer.train(X, Y - Y.mean(), epochs=4)
    assert optimizer.errors.train[-1] < 1e-9


@pytest.mark.parametrize("diagonal", ["exact", "gauss_newton"])
def test_true_diagonals_scale_each_weight_by_its_own_curvature(diagonal):
    network = line()
    algorithms.HessianDiagonal(network, diagonal=diagonal, step=1).train(X, Y, epochs=1)
    errors = X.sum(1) - Y[:, 0]
    expected = 1 - errors @ X / (X * X).sum(0)
    np.testing.assert_allclose(network.layers[1].weight.eval()[:, 0], expected, 1e-4)


def test_leak_step_adaptation_follows_its_formula_and_survives_a_pickle():
    addons = [algorithms.LeakStepAdaptation]
    optimizer = algorithms.GradientDescent(connection=line(), error="mse", addons=addons, alpha=0.5)
    optimizer = pickle.loads(pickle.dumps(optimizer))
    optimizer.train(X, Y, epochs=1)
    slope = 2 * (X.sum(1) - Y[:, 0]) @ np.c_[X, np.ones(24)] / 24
    step = 0.1 + 0.5 * 0.1 * (20 * np.linalg.norm(0.01 * slope) - 0.1)
    assert optimizer.variables.step.eval() == pytest.approx(step)
    np.testing.assert_allclose(
        optimizer.network.layers[1].weight.eval()[:, 0], 1 - 0.1 * slope[:2], 1e-5
    )


class GaussNewton(BaseOptimizer):
    def init_train_updates(self):
        weights = parameter_values(self.connection)
        errors = utils.flatten(self.variables.network_output - self.variables.train_prediction_func)
        j = compute_jacobian(errors, weights)
        damping = 1e-6 * tf.eye(count_parameters(self.connection))
        gram, slope = tf.matmul(j, j, True) + damping, tf.matmul(j, errors[:, None], True)
        moved = utils.make_single_vector(weights) - utils.flatten(tf.matrix_solve(gram, slope))
        return setup_parameter_updates(weights, moved)


def test_an_optimizer_written_for_an_older_release_runs():
    optimizer = GaussNewton(line())
    optimizer.train(X, Y, epochs=2)
    assert optimizer.errors.train[1] < 1e-9


def test_conjugate_gradient_rules_follow_their_formulas():
    old, new, direction = np.random.default_rng(1).normal(size=(3, 4))
    change = new - old
    expected = {
        "fletcher_reeves": new @ new / (old @ old),
        "hentenes_stiefel": new @ change / (direction @ change),
        "liu_storey": -new @ change / (direction @ old),
        "dai_yuan": new @ new / (direction @ change),
    }
    found = {name: getattr(conjgrad, name)(old, new, direction) for name in expected}
    assert utils.tensorflow_eval(found) == pytest.approx(expected)


def test_hessian_of_placeholders():
    x, y = tf.placeholder(tf.float32, (1,)), tf.placeholder(tf.float32, (1,))
    both = find_hessian_and_gradient(x**2 + y**3 + 7 * x * y, [x, y])
    hessian, slope = tf.Session().run(both, {x: [1], y: [2]})
    assert (hessian.tolist(), slope.tolist()) == ([[2, 7], [7, 12]], [16, 19])


def test_a_singular_hessian_is_an_error_that_keeps_the_weights():
    optimizer = algorithms.Hessian(line(), penalty_const=0)
    with pytest.raises(ValueError, match="robust=True"):
        optimizer.train(0 * X, Y, epochs=1)
    assert optimizer.network.layers[1].weight.eval().tolist() == [[1], [1]]


def test_updates_in_one_call_equal_updates_one_by_one():
    class Watcher:
        def update_end(self, optimizer):
            pass

    def curve(signals):
        utils.reproducible(1)
        network = line(layers.BatchNorm(), layers.Dropout(0.2))
        step = algorithms.step_decay(0.1, 3)
        optimizer = algorithms.Momentum(
            network, step=step, batch_size=6, shuffle_data=True, signals=signals
        )
        optimizer.train(X, Y, epochs=2)
        return [*optimizer.errors.train, network.layers[2].running_mean.eval().item(), step.eval()]

    np.testing.assert_allclose(curve(None), curve(Watcher), 1e-4)


def test_grid_search_tries_each_step_without_compiling_again():
    optimizer = algorithms.GradientDescent(line())
    clone(optimizer).fit(X[:12], Y[:12], epochs=1)
    before = compilations()
    pipeline, grid = make_pipeline(StandardScaler(), optimizer), {"gradientdescent__step": [0, 0.1]}
    search = GridSearchCV(pipeline, grid, scoring="neg_mean_squared_error", cv=2, refit=False)
    assert search.fit(X, Y, gradientdescent__epochs=20).best_index_ == 1
    assert compilations() == before
    assert optimizer.network.layers[1].weight.eval().tolist() == [[1], [1]]


def test_options_changed_later_take_effect():
    optimizer = algorithms.GradientDescent(line())
    optimizer.step, optimizer.loss = 0, "mae"
    optimizer.train(X, Y, epochs=2)
    assert optimizer.errors.train == pytest.approx([np.abs(X.sum(1) - Y[:, 0]).mean()] * 2)


class Shrink(BaseOptimizer):
    def init_train_updates(self):
        return [(w, w * (1 - self.step)) for w in parameter_values(self.network)]


def test_a_loaded_step_reaches_updates_that_were_built_with_the_number():
    optimizer = Shrink(line(), step=0.25)
    optimizer.step.load(0.5, utils.tensorflow_session())
    assert pickle.loads(pickle.dumps(optimizer.step)) == optimizer.get_params()["step"] == 0.5
    optimizer.train(X, Y, epochs=1)
    assert optimizer.network.layers[1].weight.eval().tolist() == [[0.5], [0.5]]


def test_another_network_brings_its_own_target():
    optimizer = algorithms.GradientDescent(line())
    optimizer.network = [layers.Input(2), layers.Linear(2, weight=np.eye(2))]
    assert optimizer.score(X, X) == 0


def test_a_negative_batch_size_is_refused():
    with pytest.raises(ValueError, match="batch_size"):
        algorithms.GradientDescent(line()).train(X, Y, batch_size=-1)
