"""Each call against NumPy, and with the name that it was given."""

import numpy as np
from scipy import special

from neupy import tf, utils

X = np.float32([[0.3, -0.7, 0.0], [0.9, 0.2, -0.4]])
Y = np.float32([[0.3, 0.5, 0.2], [0.1, 0.1, 0.8]])
IMAGE = np.arange(4, dtype="f").reshape(1, 2, 2, 1)
ONES, WINDOW, KERNEL = (1, 1, 1, 1), (1, 2, 2, 1), np.ones((2, 2, 1, 1), "f")
CROSS_ENTROPY = -(Y * special.log_softmax(X, 1)).sum(1)
LOGITS = {"labels": Y, "logits": X}

SAME_NAME = "acos asin atan ceil floor square tan ones_like".split()
PAIRS = """equal not_equal greater greater_equal less less_equal maximum minimum mod pow""".split()
CALLS = [
    *((getattr(tf, name), [X], getattr(np, name)(X)) for name in SAME_NAME),
    *((getattr(tf, name), [Y, Y[:1]], getattr(np, name)(Y, Y[:1])) for name in PAIRS),
    (tf.sqrt, [Y], Y**0.5),
    (tf.rsqrt, [Y], Y**-0.5),
    (tf.reciprocal, [Y], 1 / Y),
    (tf.floordiv, [X, 0.25], X // 0.25),
    (tf.squared_difference, [X, Y], (X - Y) ** 2),
    (tf.add_n, [[X, Y, Y]], X + 2 * Y),
    (tf.is_nan, [[np.nan, np.inf, 1]], [True, False, False]),
    (tf.is_finite, [[np.nan, np.inf, 1]], [False, False, True]),
    (tf.logical_not, [X > 0], X <= 0),
    (tf.logical_and, [X > 0, Y > 0.2], (X > 0) & (Y > 0.2)),
    (tf.logical_or, [X > 0, Y > 0.2], (X > 0) | (Y > 0.2)),
    (tf.log_sigmoid, [X], special.log_expit(X)),
    (tf.clip_by_value, [X, -0.5, 0.5], X.clip(-0.5, 0.5)),
    (tf.clip_by_norm, [[3.0, 4.0], 1.0], [0.6, 0.8]),
    (tf.argmin, [X, 1], [1, 2]),
    (tf.reduce_all, [X > 0, 0], [True, False, False]),
    (tf.reduce_min, [X, 1], X.min(1)),
    (tf.reduce_prod, [Y, 1], Y.prod(1)),
    (tf.reduce_logsumexp, [X, 1], special.logsumexp(X, 1)),
    (tf.norm, [[3.0, 4.0]], 5),
    (tf.stop_gradient, [X], X),
    (tf.identity, [X], X),
    (tf.convert_to_tensor, [X], X),
    (tf.broadcast_to, [X[0], [2, 3]], X[[0, 0]]),
    (tf.expand_dims, [X, -1], X[..., None]),
    (tf.squeeze, [IMAGE], IMAGE.squeeze()),
    (tf.fill, [[2], 7], [7, 7]),
    (tf.to_float, [[1, 2]], [1, 2]),
    (tf.to_int32, [[1.9, -1.9]], [1, -1]),
    (tf.random_normal, [[2], 3.0, 0.0], [3, 3]),
    (tf.nn.elu, [X], np.where(X > 0, X, np.expm1(X))),
    (tf.nn.softplus, [X], np.logaddexp(0, X)),
    (tf.nn.softsign, [X], X / (1 + abs(X))),
    (tf.nn.softmax, [X, 0], special.softmax(X, 0)),
    (tf.nn.leaky_relu, [X], np.maximum(X, 0.2 * X)),
    (tf.nn.relu6, [10 * X], (10 * X).clip(0, 6)),
    (tf.nn.l2_loss, [X], (X * X).sum() / 2),
    (tf.nn.l2_normalize, [[3.0, 4.0]], [0.6, 0.8]),
    (tf.nn.bias_add, [X, Y[0]], X + Y[0]),
    (tf.nn.embedding_lookup, [X, [1, 1]], X[[1, 1]]),
    (tf.nn.softmax_cross_entropy_with_logits, LOGITS, CROSS_ENTROPY),
    (tf.nn.softmax_cross_entropy_with_logits_v2, LOGITS, CROSS_ENTROPY),
    (tf.nn.sigmoid_cross_entropy_with_logits, LOGITS, np.logaddexp(0, X) - X * Y),
    (tf.nn.conv2d, [IMAGE, KERNEL, ONES, "VALID"], [[[[6]]]]),
    (tf.nn.conv2d_transpose, [IMAGE[:, 1:, 1:], KERNEL, WINDOW, ONES, "VALID"], 3 + 0 * IMAGE),
    (tf.nn.max_pool, [IMAGE, WINDOW, ONES, "VALID"], [[[[3]]]]),
    (tf.nn.avg_pool, [IMAGE, WINDOW, ONES, "VALID"], [[[[1.5]]]]),
    (tf.nn.local_response_normalization, [IMAGE], IMAGE / np.sqrt(1 + IMAGE**2)),
]


def test_calls_give_numpys_values_under_their_names():
    made = [
        call(**given, name="mine") if isinstance(given, dict) else call(*given, name="mine")
        for call, given, _ in CALLS
    ]
    for tensor, got, (call, _, want) in zip(made, utils.tensorflow_eval(made), CALLS):
        assert (tensor.name, got.shape) == ("mine:0", np.shape(want)), call.__name__
        np.testing.assert_allclose(got, want, 1e-5, 1e-6, err_msg=call.__name__)


def test_a_seed_repeats_random_tensors():
    noise = tf.random_normal([2])
    drawn = []
    for seed in (1, 1, 2):
        tf.set_random_seed(seed)
        drawn.append(noise.eval().tolist())
    assert drawn[0] == drawn[1] != drawn[2]


def test_helpers_for_layers():
    assert utils.dimshuffle(X, 4, [1, 3]).shape == (1, 2, 1, 3)
    np.testing.assert_allclose(utils.outer(X[0], Y[0]).eval(), np.outer(X[0], Y[0]))
    assert (tf.Dimension(None) * 2).value is None
    assert tf.Dimension(3) * 2 == 6
