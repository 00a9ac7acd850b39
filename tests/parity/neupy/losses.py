"""Losses and regularizers."""

import numpy as np
from neupy_kit import fit, mlp, regression

from neupy import algorithms, layers
from neupy.algorithms.gd import objectives


def case_losses():
    x, _ = regression()
    soft = 1 / (1 + np.exp(-x))
    one_hot = np.eye(3)[x.argmax(axis=1)]
    setups = {
        "rmsle": (layers.Softplus, soft),
        "binary_crossentropy": (layers.Sigmoid, x > 0),
        "categorical_hinge": (layers.Linear, one_hot),
    }
    result = {
        name: fit(algorithms.GradientDescent(mlp(last, 3), loss=name, step=0.3), (x, y), epochs=3)
        for name, (last, y) in setups.items()
    }
    with_options = algorithms.GradientDescent(
        mlp(layers.Tanh, 3), loss=lambda e, p: objectives.binary_hinge(e, p, delta=0.3)
    )
    result["with_options"] = fit(with_options, (x, np.sign(x)), epochs=3)
    return result


def case_regularizers():
    choices = {
        "maxnorm": algorithms.maxnorm(0.2),
        "l2_on_bias": algorithms.l2(decay_rate=0.05, exclude=[]),
    }
    result = {}
    for name, regularizer in choices.items():
        optimizer = algorithms.Momentum(mlp(), step=0.05, regularizer=regularizer)
        result[name] = dict(
            fit(optimizer, epochs=5), score=optimizer.score(*regression()), text=repr(regularizer)
        )
    return result
