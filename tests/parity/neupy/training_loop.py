"""Step schedules, signals, shuffling and the formats that data may take."""

import numpy as np
from neupy_kit import dense, draw, fit, mlp, regression

from neupy import algorithms, layers, utils
from neupy.exceptions import StopTraining


def case_signals():
    heard = []

    class Listener(object):
        def train_start(self, optimizer, **data):
            heard.append(["train_start", sorted(data)])

        def epoch_start(self, optimizer):
            heard.append(["epoch_start", optimizer.last_epoch])

        def update_start(self, optimizer):
            heard.append(["update_start", optimizer.n_updates_made])

        def train_error(self, optimizer, value, n_samples, **data):
            heard.append(["train_error", float(value), n_samples, sorted(data)])

        def update_end(self, optimizer):
            heard.append(["update_end", optimizer.n_updates_made])

        def valid_error(self, optimizer, value, **data):
            heard.append(["valid_error", float(value)])

        def train_end(self, optimizer):
            heard.append(["train_end", optimizer.last_epoch])

    def stop_at_two(optimizer):
        if optimizer.last_epoch == 2:
            raise StopTraining("enough")

    optimizer = algorithms.Momentum(mlp(), batch_size=16, signals=[Listener, stop_at_two])
    optimizer.train(*(regression() + regression(20, seed=9)), epochs=50)
    return {
        "heard": heard,
        "valid": optimizer.errors.valid,
        "log": [e["name"] for e in optimizer.events.logs],
    }


def case_step_changed_by_a_signal():
    def halve(optimizer):
        optimizer.step.load(0.2 / 2**optimizer.last_epoch, utils.tensorflow_session())

    step = utils.create_variable(0.2, name="step", shape=(), trainable=False)
    return fit(algorithms.GradientDescent(mlp(), step=step, signals=halve), epochs=5)


def case_shuffling_follows_numpy():
    optimizer = algorithms.Adam(mlp(), step=0.02, batch_size=7, shuffle_data=True)
    utils.reproducible(5)
    return fit(optimizer, epochs=3)


def case_vectors_and_sklearn_methods():
    x = np.linspace(-1, 1, 9)
    optimizer = algorithms.Momentum(
        [layers.Input(1), dense(layers.Tanh, 1, 3, 1), dense(layers.Linear, 3, 1, 2)]
    )
    same = optimizer.fit(x, x**2, epochs=4) is optimizer
    wide = algorithms.Adam(mlp())
    return {
        "fit_returns_self": same,
        "column": optimizer.transform(x),
        "score": optimizer.score(x, x**2),
        "single_row": wide.predict(draw(3, 3)),
        "options": sorted(wide.get_params()),
    }


def case_step_schedules():
    schedules = {
        "late_start": lambda: algorithms.step_decay(0.2, reduction_freq=2, start_iter=3),
        "staircase": lambda: algorithms.exponential_decay(0.2, 3, 0.5, staircase=True),
        "cycle": lambda: algorithms.polynomial_decay(0.2, decay_iter=3, minstep=0.02, cycle=True),
    }
    result = {}
    for name, schedule in schedules.items():
        steps = []
        optimizer = algorithms.GradientDescent(
            mlp(),
            step=schedule(),
            batch_size=12,
            signals=lambda o, steps=steps: steps.append(float(utils.tensorflow_eval(o.step))),
        )
        result[name] = dict(fit(optimizer, epochs=4), steps=steps)
    return result
