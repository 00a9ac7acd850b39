"""Conjugate gradients, with the Wolfe line search."""

from neupy_kit import fit, mlp

from neupy import algorithms


def case_conjugate_gradient():
    return {"fletcher_reeves": fit(algorithms.ConjugateGradient(mlp()), epochs=4)}


def case_search_with_several_refinements():
    optimizer = algorithms.ConjugateGradient(mlp(), update_function="polak_ribiere")
    return {"polak_ribiere": fit(optimizer, epochs=4)}


case_conjugate_gradient.tolerance = case_search_with_several_refinements.tolerance = (2e-3, 5e-4)
case_search_with_several_refinements.mended = "The original swaps a trial's step and its loss."
