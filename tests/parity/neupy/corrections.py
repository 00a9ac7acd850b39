"""What NeuPy 0.8.2 documents or implies but gets wrong. The original fails every check here."""

import numpy as np
from neupy_kit import dense, draw, fit, mlp, regression

from neupy import algorithms, layers


def check_dropout_acts_in_training_and_not_in_score():
    x, y = regression(200)
    network = layers.join(
        layers.Input(3),
        dense(layers.Tanh, 3, 8, 1),
        layers.Dropout(0.5),
        dense(layers.Linear, 8, 1, 2),
    )
    optimizer = algorithms.GradientDescent(network, step=0.0, batch_size=None)
    optimizer.train(x, y, epochs=4)
    assert np.ptp(optimizer.errors.train) > 1e-3, "training ignores dropout"
    assert np.isclose(optimizer.score(x, y), np.mean((optimizer.predict(x) - y) ** 2), rtol=1e-4)


def check_group_norm_can_be_trained():
    x = draw(1, 4, 2, 2, 4)
    optimizer = algorithms.GradientDescent(layers.Input((2, 2, 4)) >> layers.GroupNorm(2))
    optimizer.train(x, 0.3 * x, epochs=3)
    assert optimizer.errors.train[-1] < optimizer.errors.train[0]


def check_a_network_may_end_in_a_merge():
    network = (
        layers.Input(3)
        >> (dense(layers.Tanh, 3, 1, 1) | dense(layers.Linear, 3, 1, 2))
        >> layers.Elementwise()
    )
    x, y = regression()
    before = np.mean((network.predict(x) - y) ** 2)
    optimizer = algorithms.GradientDescent(network)
    optimizer.train(x, y, epochs=2)
    assert np.isclose(optimizer.errors.train[0], before)
    assert optimizer.errors.train[1] < 0.9 * before


def check_predict_with_two_outputs_keeps_them_apart():
    network = layers.Input(3) >> (dense(layers.Tanh, 3, 2, 1) | dense(layers.Tanh, 3, 4, 2))
    narrow, wide = network.predict(draw(3, 5, 3), batch_size=2, verbose=False)
    assert (narrow.shape, wide.shape) == ((5, 2), (5, 4))


def check_kernel_networks_far_from_the_data():
    x, far = np.array([0.0, 1.0, 2.0]), np.array([40.0])
    assert np.allclose(algorithms.GRNN(std=0.1).fit(x, 5 * x).predict(far), 10), (
        "GRNN divides zero by zero"
    )
    assert algorithms.PNN(std=0.1).fit(x, np.arange(3)).predict(far)[0] == 2


def check_levenberg_marquardt_survives_a_singular_system():
    twins = np.repeat(np.linspace(100, 300, 16)[:, None], 2, axis=1)
    optimizer = algorithms.LevenbergMarquardt(
        [layers.Input(2), layers.Linear(1, weight=np.ones((2, 1)))]
    )
    optimizer.train(twins, twins[:, :1], epochs=10)
    assert optimizer.errors.train[-1] < 0.1 * optimizer.errors.train[0]


def check_batch_norm_trains_on_batch_statistics():
    x = 3 + 2 * draw(1, 50, 2)
    optimizer = algorithms.GradientDescent(layers.Input(2) >> layers.BatchNorm(), step=0.0)
    optimizer.train(x, np.zeros_like(x), epochs=1)
    assert np.isclose(optimizer.errors.train[0], 1, atol=1e-3), (
        "loss is %g" % optimizer.errors.train[0]
    )


def check_batch_norm_leaves_other_networks_alone():
    alone = fit(algorithms.GradientDescent(mlp()), epochs=2)
    norm = layers.BatchNorm()
    algorithms.GradientDescent(layers.Input(3) >> norm)
    assert fit(algorithms.GradientDescent(mlp()), epochs=2)["curve"] == alone["curve"]
    assert not norm.running_mean.eval().any()
