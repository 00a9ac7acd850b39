"""BFGS, with the Wolfe line search."""

from neupy_kit import fit, mlp

from neupy import algorithms


def case_quasi_newton():
    return {"bfgs": fit(algorithms.QuasiNewton(mlp()), epochs=5)}


case_quasi_newton.tolerance = (2e-3, 5e-4)
