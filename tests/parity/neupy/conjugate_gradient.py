"""Conjugate gradients, with the Wolfe line search."""

from neupy_kit import fit, mlp

from neupy import algorithms


def case_conjugate_gradient():
    optimizer = algorithms.ConjugateGradient(mlp(), update_function="polak_ribiere")
    return {"polak_ribiere": fit(optimizer, epochs=4)}


case_conjugate_gradient.tolerance = (2e-3, 5e-4)
