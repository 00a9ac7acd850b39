"""Places where the last release fails or gives a wrong answer. NumPy supplies the right one."""

import numpy as np
from ngraph_kit import axes, evaluate

import ngraph as ng


def slope(op, x, value):
    return evaluate({"d": ng.deriv(ng.sum(op, out_axes=()), x)}, {x: np.array(value)})["d"]["value"]


def check_division_and_power_derivatives_at_zero():
    """The original gives NaN, which ruins a network whose batch mean is exactly zero."""
    x = ng.placeholder(axes(F=3))
    np.testing.assert_allclose(slope(x / 4.0, x, [0.0, 1.0, -2.0]), [0.25] * 3)
    np.testing.assert_allclose(slope(x**2, x, [0.0, 1.0, -2.0]), [0, 2, -4], rtol=1e-6)


def check_softmax_derivative_along_chosen_axes():
    """The original's derivative always sums over the default axes."""
    x = ng.placeholder(axes(A=2, B=3))
    value, weights = np.arange(6.0).reshape(2, 3) / 3, np.array([[1, 0, 2], [0, 3, 1.0]])
    p = np.exp(value) / np.exp(value).sum(1, keepdims=True)
    got = slope(ng.softmax(x, x.axes[1]) * ng.constant(weights, x.axes), x, value)
    np.testing.assert_allclose(got, p * (weights - (p * weights).sum(1, keepdims=True)), atol=1e-5)


def check_stop_gradient():
    """The original raises RecursionError."""
    x = ng.placeholder(axes(F=2))
    np.testing.assert_allclose(slope(ng.stop_gradient(x) * x, x, [3.0, -1.0]), [3, -1])


def check_frozen_lookup_table():
    """The original drops update=False and trains the table."""
    V, F, N = axes(V=3, F=2, N=4)
    table, words = ng.placeholder([V, F]), ng.placeholder([N])
    total = ng.sum(ng.lookuptable(table, words, N + F, update=False), out_axes=())
    got = evaluate({"d": ng.deriv(total, table)}, {table: np.ones((3, 2)), words: np.ones(4)})
    np.testing.assert_array_equal(got["d"]["value"], np.zeros((3, 2)))
