"""Whole training steps written by hand on in-place matrices, checked against NumPy."""

import numpy as np

import cudamat as cm

cm.cublas_init()


def close(matrix, expected, atol=1e-5):
    assert matrix.shape == expected.shape
    np.testing.assert_allclose(matrix.asarray(), expected, rtol=1e-4, atol=atol)


def logistic(z):
    return 1 / (1 + np.exp(-z))


class Perceptron:
    """One example per row. Every buffer is made once and then overwritten."""

    def __init__(self, weights, batch, head):
        self.head = head
        self.weights = [cm.CUDAMatrix(w) for w in weights]  # matrix, bias, matrix, bias, ...
        self.slopes = [cm.empty(w.shape) for w in weights]
        self.outputs = [cm.empty((batch, w.shape[1])) for w in weights[::2]]
        self.errors = [cm.empty(out.shape) for out in self.outputs]
        self.costs = cm.empty(self.outputs[-1].shape)

    def predict(self, x):
        for out, matrix, bias in zip(self.outputs, self.weights[::2], self.weights[1::2]):
            x = x.dot(matrix, target=out).add_row_vec(bias)
            if out is not self.outputs[-1] or self.head == "logistic":
                cm.sigmoid(out)
        if self.head == "softmax":
            columns = x.transpose()
            cm.softmax(columns).transpose(target=x)
            columns.free_device_memory()
        return x

    def backpropagate(self, x, y):
        """Fill self.slopes and return the summed cost."""
        guess = self.predict(x)
        error = guess.subtract(y, target=self.errors[-1])
        if self.head == "linear":
            error.mult(error, target=self.costs).mult(0.5)
        else:
            cost = cm.cross_entropy if self.head == "softmax" else cm.cross_entropy_bernoulli
            cost(y, guess, target=self.costs)
        for depth, below in reversed(list(enumerate([x] + self.outputs[:-1]))):
            self.slopes[2 * depth].assign(0.0).add_dot(below.T, error)
            error.sum(axis=0, target=self.slopes[2 * depth + 1])
            if depth:
                error = error.dot(self.weights[2 * depth].T, target=self.errors[depth - 1])
                error.apply_logistic_deriv(below)
        return self.costs.sum()


def numpy_cost(weights, x, y, head):
    for matrix, bias in zip(weights[::2], weights[1::2]):
        z = x.dot(matrix) + bias
        x = logistic(z)
    if head == "softmax":
        return -(y * (z - np.log(np.exp(z).sum(1, keepdims=True)))).sum()
    return (np.logaddexp(0, z) - y * z).sum() if head == "logistic" else ((z - y) ** 2).sum() / 2


def finite_differences(weights, x, y, head, step=1e-5):
    slopes = [np.zeros(w.shape) for w in weights]
    for w, slope in zip(weights, slopes):
        for at in np.ndindex(*w.shape):
            for sign in (1, -1):
                w[at] += sign * step
                slope[at] += sign * numpy_cost(weights, x, y, head) / (2 * step)
                w[at] -= sign * step
    return slopes


def problem(batch):
    rng = np.random.RandomState(1)
    weights = [rng.randn(*shape) for shape in [(5, 7), (1, 7), (7, 4), (1, 4), (4, 3), (1, 3)]]
    return weights, rng.randn(batch, 5), np.eye(3)[rng.randint(3, size=batch)]


def agrees_with_finite_differences(head):
    weights, x, y = problem(6)
    net = Perceptron(weights, 6, head)
    cost = net.backpropagate(cm.CUDAMatrix(x), cm.CUDAMatrix(y))
    assert isinstance(cost, float)
    np.testing.assert_allclose(cost, numpy_cost(weights, x, y, head), rtol=1e-5)
    for slope, expected in zip(net.slopes, finite_differences(weights, x, y, head)):
        close(slope, expected)


def check_backprop_logistic_head():
    agrees_with_finite_differences("logistic")


def check_backprop_softmax_head():
    agrees_with_finite_differences("softmax")


def check_backprop_linear_head():
    agrees_with_finite_differences("linear")


def check_momentum_descent_reuses_its_buffers():
    weights, x, y = problem(8)
    net, inputs, labels = Perceptron(weights, 8, "softmax"), cm.CUDAMatrix(x), cm.CUDAMatrix(y)
    speeds = [cm.empty(w.shape).assign(0) for w in weights]
    numpy_speeds = [np.zeros(w.shape) for w in weights]
    for step in range(12):
        rate = 0.05 / (1 + step / 4.0)  # another Python scalar at every step
        net.backpropagate(inputs, labels)
        for w, speed, slope in zip(net.weights, speeds, net.slopes):
            w.subtract_mult(speed.mult(0.8).add(slope), rate)
        for w, speed, slope in zip(
            weights, numpy_speeds, finite_differences(weights, x, y, "softmax")
        ):
            speed[...] = 0.8 * speed + slope
            w -= rate * speed
    for w, expected in zip(net.weights, weights):
        close(w, expected, atol=1e-4)


def check_rbm_contrastive_divergence_step():
    """One example per column. The noise comes from NumPy so that the step is exact."""
    rng = np.random.RandomState(2)
    w, a, b = rng.randn(9, 4), rng.randn(9, 1), rng.randn(4, 1)
    v0, noise = (rng.rand(9, 10) < 0.4) * 1.0, rng.rand(4, 10)
    h0 = logistic(w.T.dot(v0) + b)
    v1 = logistic(w.dot(noise < h0) + a)
    h1 = logistic(w.T.dot(v1) + b)

    weight, visible_bias, hidden_bias, data, coins = map(cm.CUDAMatrix, (w, a, b, v0, noise))
    hidden = cm.dot(weight.T, data).add_col_vec(hidden_bias).apply_sigmoid()
    dream = cm.dot(weight, coins.less_than(hidden)).add_col_vec(visible_bias).apply_sigmoid()
    echo = cm.dot(weight.T, dream).add_col_vec(hidden_bias).apply_sigmoid()
    weight.add_mult(cm.dot(data, hidden.T).subtract_dot(dream, echo.T), 0.1)
    hidden_bias.add_sums(hidden, axis=1, mult=0.1).add_sums(echo, axis=1, mult=-0.1)
    visible_bias.add_sums(data.subtract(dream), axis=1, mult=0.1)

    close(weight, w + 0.1 * (v0.dot(h0.T) - v1.dot(h1.T)))
    close(hidden_bias, b + 0.1 * (h0 - h1).sum(1, keepdims=True))
    close(visible_bias, a + 0.1 * (v0 - v1).sum(1, keepdims=True))
    np.testing.assert_allclose(data.euclid_norm() ** 2, ((v0 - v1) ** 2).sum(), rtol=1e-5)


def check_random_draws_follow_the_seed():
    def draws(seed):
        cm.CUDAMatrix.init_random(seed)
        chances = cm.empty((200, 200)).assign(0.3)
        coins = cm.empty(chances.shape)
        chances.sample_bernoulli(target=coins)
        uniform, normal = (
            cm.empty(coins.shape).fill_with_rand(),
            cm.empty(coins.shape).fill_with_randn(),
        )
        return np.array([m.asarray() for m in (uniform, normal, coins, chances)], dtype=float)

    uniform, normal, coins, chances = first = draws(5)
    assert np.array_equal(first, draws(5)) and not np.array_equal(first, draws(6))
    assert uniform.min() >= 0 and uniform.max() <= 1 and abs(uniform.mean() - 0.5) < 0.01
    assert abs(normal.mean()) < 0.03 and abs(normal.std() - 1) < 0.03
    assert set(coins.ravel()) == {0, 1} and abs(coins.mean() - 0.3) < 0.015
    np.testing.assert_allclose(chances, 0.3, rtol=1e-6)
