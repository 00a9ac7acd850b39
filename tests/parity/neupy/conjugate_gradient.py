"""Conjugate gradients, with the Wolfe line search."""

from neupy_kit import fit, mlp

from neupy import algorithms


def case_conjugate_gradient():
    rules = ("fletcher_reeves", "polak_ribiere", "hentenes_stiefel", "liu_storey", "dai_yuan")
    return {
        name: fit(algorithms.ConjugateGradient(mlp(), update_function=name), epochs=4)
        for name in rules
    }


case_conjugate_gradient.tolerance = (2e-3, 5e-4)
