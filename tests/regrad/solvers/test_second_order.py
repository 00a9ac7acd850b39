"""Derivatives against closed forms, and what the solvers promise."""

import numpy as np
import pytest

from regrad import ops, solvers
from regrad.graph import Cell, GraphError, argument, constant
from regrad.runtime import Program
from regrad.solvers import memory, rows

RANDOM = np.random.default_rng(0)


def linear(x, y, start):
    weight = Cell(start)
    w, data = weight.read(), [argument(x.shape, x.dtype), argument(y.shape, y.dtype)]

    def build(row):
        return ops.subtract(ops.contract(row[0], w, count=1), row[1])

    return weight, solvers.Residuals(build, [w], data)


def solver(weight, problem, damping, decay=0, **options):
    shape, dtype = problem.vector
    state = [Cell(np.asarray(value, dtype)) for value in (damping, decay, np.zeros(shape))]
    given = [cell.read() for cell in state]
    step = solvers.levenberg_marquardt(problem, *given, constant(2, dtype), **options)
    new = dict(zip([weight, *state], [*step.weights, step.damping, step.decay, step.scales]))
    return Program(problem.data, [step.before, step.after, step.moved, step.decay], new)


def test_chunks_count_every_row_once(monkeypatch):
    monkeypatch.setattr(rows, "_CHUNK_BYTES", 0)
    monkeypatch.setattr(rows, "_FEWEST_ROWS", 4)
    x, y, w = RANDOM.normal(size=(11, 3)), RANDOM.normal(size=11), np.ones(3)
    _, problem = linear(x, y, w)
    assert problem.chunk == 4
    stepped = solvers.damped_gauss_newton(problem, constant(0.0), squared=False)
    found = Program(problem.data, [*stepped, solvers.gauss_newton_diagonal(problem)])(x, y)
    for got, want in zip(found, [np.linalg.lstsq(x, y)[0], (x * x).sum(0)], strict=True):
        np.testing.assert_allclose(got, want)


def test_memory_does_not_grow_with_the_rows():
    x, y = argument((1_000_003, 200), "f"), argument((1_000_003,), "f")
    _, problem = linear(x, y, np.ones(200, "f"))
    stepped = solvers.damped_gauss_newton(problem, constant(1, "f"), squared=False)
    program = Program(problem.data, stepped)
    data = 4 * 1_000_003 * 201
    assert program.peak_memory() - data < 2**24  # the whole Jacobian would take 800 MB


@pytest.mark.parametrize("count", [3, 9], ids=["dual", "primal"])
def test_a_step_solves_the_damped_and_decayed_equations(count):
    x, y, w = RANDOM.normal(size=(count, 5)), RANDOM.normal(size=count), np.ones(5)
    weight, problem = linear(x, y, w)
    solver(weight, problem, damping=0.5, decay=0.25)(x, y)
    step = np.linalg.solve(x.T @ x + 0.75 * np.eye(5), x.T @ (x @ w - y) + 0.25 * w)
    np.testing.assert_allclose(weight.value, w - step)


def test_a_singular_system_without_damping_is_solved_in_single_precision():
    x = np.repeat(np.linspace(100, 300, 16, dtype="f")[:, None], 3, axis=1) * np.float32([1, 1, 0])
    weight, problem = linear(x, x[:, 0], np.ones(3, "f"))
    program = solver(weight, problem, damping=0)
    squares = [program(x, x[:, 0].copy())[1] for _ in range(4)]
    assert squares[-1] < 1e-3


@pytest.mark.parametrize("scaled", [False, True])
def test_rosenbrock_is_descended_without_a_bad_step(scaled):
    weight = Cell([-1.2, 1.0])
    w = weight.read()
    a, b = (ops.slice_axis(w, axis=0, start=i, stop=i + 1) for i in (0, 1))
    valley = ops.multiply(ops.subtract(b, ops.multiply(a, a)), 10)
    both = ops.concatenate(valley, ops.subtract(a, 1), axis=0)
    program = solver(weight, solvers.Residuals(lambda _: both, [w], []), 1e-6, scaled=scaled)
    steps = [program() for _ in range(60)]
    assert all(after <= before for before, after, *_ in steps)
    assert not steps[-1][2]
    np.testing.assert_allclose(weight.value, 1)


def test_bayesian_decay_reaches_the_evidence_optimum():
    x = RANDOM.normal(size=(30, 10))
    y = x @ RANDOM.normal(size=10) + RANDOM.normal(size=30)
    weight, problem = linear(x, y, np.ones(10))
    program = solver(weight, problem, 1.0, decay=1e-3, bayesian=True)
    decay = [program(x, y) for _ in range(60)][-1][3]
    w, sizes = weight.value, np.linalg.eigvalsh(x.T @ x)
    determined = np.sum(sizes / (sizes + decay))
    noise = np.sum((x @ w - y) ** 2) / (30 - determined)
    assert decay == pytest.approx(noise * determined / (w @ w))
    np.testing.assert_allclose(w, np.linalg.solve(x.T @ x + decay * np.eye(10), x.T @ y), 1e-5)


def test_a_problem_too_large_is_refused_with_its_size(monkeypatch):
    monkeypatch.setattr(memory, "memory_limit", lambda: 2**30)
    w, x = argument((20_000,), "f"), argument((50_000, 20_000), "f")
    problem = solvers.Residuals(lambda row: ops.contract(row[0], w, count=1), [w], [x])
    with pytest.raises(MemoryError, match=r"20,000 weights.* 6\.0 GiB.*conjugate gradient"):
        solvers.damped_gauss_newton(problem, constant(1, "f"), squared=False)


def test_data_of_unequal_lengths_are_refused():
    with pytest.raises(GraphError, match="same number of rows"):
        linear(np.ones((3, 2)), np.ones(4), np.ones(2))


def test_dense_shortcut_and_diagonal_agree_with_the_general_hessian():
    arrays = [RANDOM.normal(size=shape) for shape in [(2, 3), (3,), (3, 3), (3, 2), (2,)]]
    w = [argument(x.shape, x.dtype) for x in arrays]
    x = constant(RANDOM.normal(size=(7, 2)))
    first = ops.tanh(ops.add(ops.contract(x, w[0], count=1), w[1]))
    second = ops.multiply(first, ops.sin(ops.contract(first, w[2], count=1)))
    loss = ops.log_softmax(ops.add(ops.contract(second, w[3], count=1), w[4]), axes=(1,))
    outputs = [*solvers.hessian(loss, w), *solvers.hessian(loss, w, by_rows=True)]
    assert (
        outputs[0].inputs[0].attributes["function"] != outputs[2].inputs[0].attributes["function"]
    )
    matrix, slope, quick, quick_slope, diagonal = Program(
        w, [*outputs, solvers.hessian_diagonal(loss, w)]
    )(*arrays)
    np.testing.assert_allclose(quick, matrix, atol=1e-12)
    np.testing.assert_allclose(quick_slope, slope, atol=1e-12)
    np.testing.assert_allclose(diagonal, np.diag(matrix), atol=1e-12)


def test_wolfe_conditions_hold_near_and_far():
    t, best = argument((), float), argument((), float)
    gap = ops.subtract(ops.divide(t, best), 1)
    value, slope = ops.cosh(gap), ops.divide(ops.sinh(gap), best)
    program = Program([best], [solvers.wolfe_search(t, value, slope, solvers.Wolfe(c2=0.1))])
    for scale in (0.02, 0.3, 1.7, 40.0, 3000.0):
        gap = program(np.array(scale))[0] / scale - 1
        assert abs(np.sinh(gap)) <= 0.1 * np.sinh(1)


def test_a_line_search_goes_downhill_at_any_scale_and_else_stays():
    t, best = argument((), "f"), argument((), "f")
    gap = ops.subtract(ops.divide(t, best), 1)
    value, slope = ops.multiply(gap, gap), ops.divide(ops.multiply(gap, 2), best)
    program = Program([best], [solvers.wolfe_search(t, value, slope, solvers.Wolfe())])
    for scale in (1e-12, 1e-5, 1e9):
        assert 0 < program(np.float32(scale))[0] < 2 * scale
    assert program(np.float32(-3))[0] == 0


def test_a_line_search_ends_beyond_a_kink():
    t = argument((), "f")
    gap = ops.subtract(t, 0.3)
    search = solvers.wolfe_search(t, ops.absolute(gap), ops.sign(gap), solvers.Wolfe())
    assert np.float32(0.3) <= Program([], [search])()[0] < 0.31


@pytest.mark.parametrize("update", [solvers.bfgs, solvers.dfp, solvers.sr1])
def test_quasi_newton_updates_meet_the_secant_equation(update):
    move, change = np.array([0.3, -0.2]), np.array([0.5, 0.1])
    given = map(constant, (np.eye(2), move, change))
    (inverse,) = Program([], [update(*given, epsilon=1e-9)])()
    np.testing.assert_allclose(inverse @ change, move)
