"""A subclass of LevenbergMarquardt finds its state ready. Recorded with NeuPy 0.8.2."""

import numpy as np

from neupy import algorithms, layers
from neupy.utils import tensorflow_eval

X = np.array([[0.1, 0.9], [0.4, 0.2], [0.8, 0.7], [0.3, 0.5], [0.9, 0.1], [0.6, 0.4]])
Y = X.prod(axis=1).reshape(-1, 1)


def small():
    first = np.array([[0.3, -0.2, 0.5], [0.1, 0.4, -0.6]])
    second = np.array([[0.2], [-0.3], [0.4]])
    return [
        layers.Input(2),
        layers.Sigmoid(3, weight=first, bias=np.zeros(3)),
        layers.Sigmoid(1, weight=second, bias=np.zeros(1)),
    ]


def numbers(values):
    return [float(value) for value in np.ravel(values)]


def case_own_rule_reads_the_previous_loss():
    """`variables.last_error` exists before `init_train_updates`, and holds the last loss."""

    class Echo(algorithms.LevenbergMarquardt):
        def init_train_updates(self):
            last, mu = self.variables.last_error, self.variables.mu
            bias = self.network.layers[-1].bias
            return [(mu, last), (bias, bias - 0.25)]

    optimizer = Echo(small())
    optimizer.train(X, Y, epochs=3)
    return {
        "mu": numbers(tensorflow_eval(optimizer.variables.mu)),
        "loss": numbers(optimizer.errors.train),
    }
