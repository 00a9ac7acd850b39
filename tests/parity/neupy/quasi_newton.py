"""BFGS and its relatives, with the Wolfe line search."""

from neupy_kit import fit, mlp

from neupy import algorithms


def case_quasi_newton():
    result = {
        name: fit(algorithms.QuasiNewton(mlp(), update_function=name), epochs=5)
        for name in ("bfgs", "dfp", "sr1")
    }
    result["short_first_step"] = fit(
        algorithms.QuasiNewton(mlp(), h0_scale=0.02, wolfe_c2=0.5), epochs=3
    )
    return result


case_quasi_newton.tolerance = (2e-3, 5e-4)
