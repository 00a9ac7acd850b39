"""Fit a noisy curve with Levenberg-Marquardt, with and without Bayesian regularisation.

The network has more weights than there are samples, so the plain fit follows the noise.
"""

import numpy as np

from neupy import algorithms, layers, utils


def curve(x):
    return np.sinc(3 * x)


def main(epochs=150):
    errors = {}
    for option in ("robust", "bayesian"):
        utils.reproducible(0)
        x, between = np.linspace(-1, 1, 50), np.linspace(-1, 1, 500)
        y = curve(x) + 0.05 * np.random.randn(len(x))
        network = layers.Input(1) >> layers.Tanh(20) >> layers.Linear(1)
        optimizer = algorithms.LevenbergMarquardt(network, **{option: True})
        optimizer.train(x, y, epochs=epochs)
        errors[option] = optimizer.score(between, curve(between))
        print(
            f"{option}: {optimizer.score(x, y):.5f} on the data, {errors[option]:.5f} on the curve"
        )
    return errors


if __name__ == "__main__":
    main()
