import runpy
from pathlib import Path

EXAMPLES = Path(__file__).parents[2] / "examples" / "neupy"


def test_regularisation_brings_the_fit_closer_to_the_curve():
    errors = runpy.run_path(str(EXAMPLES / "curve_fit.py"))["main"]()
    assert errors["bayesian"] < min(errors["robust"], 0.05**2)


def test_value_iteration_beats_guessing():
    main = runpy.run_path(str(EXAMPLES / "value_iteration.py"))["main"]
    assert main(n_mazes=512, epochs=15, iterations=2) > 0.55
