import numpy as np
import pytest

import cntk as C
from cntk.contrib import levenberg_marquardt


def test_a_decay_curve_is_recovered_in_double_precision():
    x, y = (C.input_variable(1, dtype=np.float64) for _ in range(2))
    height, rate, floor = (C.parameter(1, init=value, dtype=np.float64) for value in (1, 1, 0.5))
    times = np.linspace(0, 3, 20)[:, None]
    data = {x: times, y: 4 * np.exp(-2.5 * times) + 0.5}
    fit = levenberg_marquardt(height * C.exp(-rate * x) + floor - y, data, [height, rate])
    assert fit.converged
    assert fit.squares == sorted(fit.squares, reverse=True)
    np.testing.assert_allclose([height.value, rate.value, floor.value], [[4], [2.5], [0.5]])


def test_ragged_sequences_are_fitted_to_a_target():
    x, y = C.sequence.input_variable(1), C.sequence.input_variable(1)
    keep = C.parameter(1, init=0.1)
    model = C.layers.Recurrence(lambda h, value: keep * h + value)(x)
    inputs = [np.ones((n, 1), "f") for n in (2, 5, 3)]
    labels = [np.cumsum(0.5 ** np.arange(len(s)), dtype="f")[:, None] for s in inputs]
    fit = levenberg_marquardt(model - y, {x: inputs, y: labels}, target=1e-8)
    assert fit.squares[-1] <= 1e-8
    assert keep.value == pytest.approx(0.5, abs=1e-3)


def test_residuals_that_mix_rows_see_the_whole_batch():
    x, scale = C.input_variable(1), C.parameter(1, init=1)
    spread = scale * (x - C.reduce_mean(x, C.Axis.default_batch_axis()))
    levenberg_marquardt(spread - 3 * x + 6, np.float32([[1], [2], [3]]))
    assert scale.value == pytest.approx(3, abs=1e-4)


def test_a_foreign_parameter_is_refused():
    x = C.input_variable(1)
    with pytest.raises(ValueError, match="not a parameter"):
        levenberg_marquardt(x * C.parameter(1), np.ones((2, 1), "f"), [C.parameter(1)])
