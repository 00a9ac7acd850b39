"""Each call against its NumPy formula."""

import numpy as np
import pytest
import scipy.special

import cudamat as cm

RNG = np.random.default_rng(0)
X, Y = RNG.normal(size=(2, 4, 4)).astype(np.float32)
GROUPS, OTHERS = np.array([[2, 0, 2, 2]]), np.array([[3, 1]])


def m(array):
    return cm.CUDAMatrix(array)


def swapped():
    found = X.copy()
    found[:, [0, 2, 3, 1]] = X[:, [3, 1, 0, 2]]
    return found


CALLS = {
    "soft_threshold": (lambda x: cm.soft_threshold(x, 0.5), np.sign(X) * (abs(X) - 0.5).clip(0)),
    "log_1_plus_exp": (
        lambda x: cm.log_1_plus_exp(x.mult(99), exact=True),
        np.logaddexp(0, 99 * X),
    ),
    "rounding": (lambda x: cm.ceil(x.copy()).add(cm.floor(x)), np.ceil(X) + np.floor(X)),
    "gamma": (cm.gamma, scipy.special.gamma(X)),
    "sqrt": (lambda x: cm.sqrt(cm.abs(x)).reciprocal(), abs(X) ** -0.5),
    "waves": (lambda x: cm.tanh(x.apply_sin().apply_cos()), np.tanh(np.cos(np.sin(X)))),
    "apply_tanh": (lambda x: x.apply_tanh().apply_soft_threshold(0), np.tanh(X)),
    "extremes": (lambda x: x.minimum(0.5).maximum(m(Y)), np.maximum(X.clip(None, 0.5), Y)),
    "less_than_eq": (lambda x: x.less_than_eq(X[0, 0]), X[0, 0] >= X),
    "greater_than_eq": (lambda x: x.greater_than_eq(X[0, 0]), X[0, 0] <= X),
    "equals": (lambda x: x.equals(X[0, 0]), X[0, 0] == X),
    "add_col_mult": (lambda x: x.add_col_mult(m(Y[:, :1]), 2), X + 2 * Y[:, :1]),
    "set_row_slice": (lambda x: x.set_row_slice(0, 1, m(Y[:1])), np.r_[Y[:1], X[1:]]),
    "set_col_slice": (lambda x: x.set_col_slice(3, 4, m(Y[:, :1])), np.c_[X[:, :3], Y[:, :1]]),
    "set_shape": (lambda x: x.set_shape((2, 3)), X.ravel("F")[:6].reshape(3, 2).T),
    "expand": (lambda x: x.expand(m(GROUPS), cm.empty((4, 4))), X[:, GROUPS[0]]),
    "manhattan_norm": (lambda x: x.assign(x.manhattan_norm()), abs(X).sum()),
    "lgamma": (cm.lgamma, scipy.special.gammaln(X)),
    "pow": (lambda x: cm.pow(cm.abs(x), m(Y)), abs(X) ** Y),
    "where": (lambda x: cm.where(m(Y > 0), x, m(Y), x), np.where(Y > 0, X, Y)),
    "bounds": (lambda x: x.lower_bound(-0.5).upper_bound(m(abs(Y))), X.clip(-0.5, abs(Y))),
    "add_mult_sign": (lambda x: x.add_mult_sign(m(Y), 2), X + 2 * np.sign(Y)),
    "add_row_mult": (lambda x: x.add_row_mult(m(Y[:1]), 2), X + 2 * Y[:1]),
    "add_diagonal": (lambda x: x.add_diagonal(m(Y[:1]), m(Y)), X + np.diag(Y[0])),
    "mult_diagonal": (lambda x: x.mult_diagonal(0), X * (1 - np.eye(4))),
    "tanh_deriv": (lambda x: x.apply_tanh_deriv(m(Y)), X * (1 - Y**2)),
    "relu_deriv": (lambda x: x.apply_rectified_linear_deriv(m(Y)), X * (Y > 0)),
    "smooth_deriv": (lambda x: x.apply_rectified_linear_smooth_deriv(m(Y)), X * -np.expm1(-Y)),
    "sin_deriv": (lambda x: x.apply_sin_deriv(m(Y)), X * np.cos(Y)),
    "cos_deriv": (lambda x: x.apply_cos_deriv(x), -X * np.sin(X)),
    "sqsum": (lambda x: x.sqsum(1), (X**2).sum(1, keepdims=True)),
    "add_sqsums": (lambda x: m(Y[:1]).add_sqsums(x, 0, 2), Y[:1] + 2 * (X**2).sum(0)),
    "add_sums": (lambda x: m(Y[:1]).add_sums(x, 0, 2, 3), 3 * Y[:1] + 2 * X.sum(0)),
    "cumsum": (lambda x: x.cumsum(0, target=x), X.cumsum(0)),
    "norm_limit": (lambda x: x.norm_limit(1.5, 0), X / (np.linalg.norm(X, axis=0) / 1.5).clip(1)),
    "argmin": (lambda x: x.argmin(1), X.argmin(1)[:, None]),
    "choose_max": (lambda x: x.choose_max(0), X.max(0) == X),
    "choose_max_by_row": (lambda x: x.choose_max(1), X.max(1, keepdims=True) == X),
    "accumulate_max": (lambda x: x.choose_max_and_accumulate(m(Y)), Y + (X.max(0) == X)),
    "blockify": (lambda x: x.blockify(3), X[[0, 0, 0, 3]]),
    "expand_and_add": (
        lambda x: x.expand_and_add(m(Y), m(GROUPS), mult=2),
        X + 2 * Y[:, GROUPS[0]],
    ),
    "swap_columns": (lambda x: x.swap_columns(m(GROUPS[:, 1:3]), m(OTHERS), x), swapped()),
    "accumulate_columns": (
        lambda x: x.accumulate_columns(m(GROUPS), cm.empty((4, 3)), 2, avg=True),
        2 * np.stack([X[:, 1], np.zeros(4), X[:, [0, 2, 3]].mean(1)], 1),
    ),
    "generate_translations": (
        lambda x: x.reshape((16, 1)).generate_translations(4, 2, m([[1]]), m([[-1]])),
        X.T[2:, :2].reshape(4, 1),
    ),
    "correlate": (
        lambda x: cm.correlate(x, m([[0, 0, 2]])),
        2 * np.pad(X, [(0, 0), (0, 1)])[:, 1:],
    ),
}


@pytest.mark.parametrize("name", CALLS)
def test_call_follows_its_formula(name):
    call, wanted = CALLS[name]
    np.testing.assert_allclose(call(m(X)).asarray(), wanted, rtol=1e-5, atol=1e-6)


@pytest.mark.parametrize(
    ("call", "start", "mean", "variance"),
    [
        (lambda x: x.sample_poisson(), 3, 3, 3),
        (lambda x: x.sample_gaussian(2), 1, 1, 4),
        (lambda x: x.sample_bernoulli_tanh(), 0.6, 0.6, 0.64),
        (lambda x: x.dropout(0.25, 5), 1, 2, 3),
    ],
)
def test_samples_have_the_right_moments(call, start, mean, variance):
    cm.CUDAMatrix.init_random(1)
    found = call(cm.empty((200, 200)).assign(start)).asarray()
    np.testing.assert_allclose([found.mean(), found.var()], [mean, variance], rtol=0.04)


def test_old_spellings_work_and_name_the_new():
    with pytest.warns(DeprecationWarning, match="is deprecated: use"):
        found = m(X).assign_scalar(1).add_scalar(5).div_by_scalar(2)
    assert (found.asarray() == 3).all()


def test_perturbed_maxima_are_draws_from_the_column():
    cm.CUDAMatrix.init_random(1)
    chances = np.tile([[0.1], [0.2], [0.7]], 20_000)
    by_chance = m(chances).perturb_prob_for_softmax_sampling()
    by_energy = m(np.log(chances)).perturb_energy_for_softmax_sampling()
    for noisy in (by_chance, by_energy):
        np.testing.assert_allclose(noisy.choose_max(0).asarray().mean(1), chances[:, 0], atol=0.01)
