import numpy as np
import pytest

from neupy import tf
from neupy.utils import function, tensorflow_eval

X = np.arange(24, dtype="f").reshape(2, 3, 4) / 10 - 1
CASES = {
    "subscripts": (lambda x: x[-1, ::-2, None, ..., 1:], X[-1, ::-2, None, ..., 1:]),
    "computed shape": (lambda x: tf.reshape(x, [tf.shape(x)[0] * 3, -1]), X.reshape(6, 4)),
    "gather": (lambda x: tf.gather(x, [[2, 0]], axis=1), np.take(X, [[2, 0]], 1)),
    "gather_nd": (lambda x: tf.gather_nd(x, [[1, 2], [0, 1]]), X[[1, 0], [2, 1]]),
    "tile": (lambda x: tf.tile(x, [2, 1, 2]), np.tile(X, [2, 1, 2])),
    "split": (lambda x: tf.split(x, [1, -1], axis=-1)[1], X[..., 1:]),
    "unstack": (lambda x: tf.stack(tf.unstack(x, axis=-2), 0), X.swapaxes(0, 1)),
    "rows by where": (lambda x: tf.where([True, False], x, -x), X * [[[1]], [[-1]]]),
    "tensordot": (lambda x: tf.tensordot(x, x, [[0, 2], [0, 2]]), np.einsum("aib,ajb", X, X)),
    "diagonals": (lambda x: tf.diag_part(tf.diag(x[0, 0]) + tf.eye(4)), X[0, 0] + 1),
    "norm": (lambda x: tf.norm(x, 1, axis=1), np.abs(X).sum(1)),
    "one_hot": (lambda x: tf.one_hot(tf.argmax(x, -1), 4), np.eye(4)[X.argmax(-1)]),
    "scan": (lambda x: tf.scan(tf.add, x, x[0] * 0, reverse=True), X[::-1].cumsum(0)[::-1]),
    "cond": (lambda x: tf.cond(tf.reduce_any(x > 9), lambda: x, lambda: 2 * x), 2 * X),
    "float range": (lambda x: tf.range(np.float32(0.5), 2), np.array([0.5, 1.5])),
    "array on the left": (lambda x: np.ones(4) - x, 1 - X),
}


def test_calls_match_numpy():
    x = tf.placeholder(tf.float32, (None, 3, 4))
    found = function([x], [build(x) for build, _ in CASES.values()])(X)
    for got, (name, (_, want)) in zip(found, CASES.items()):
        assert (got.dtype, got.shape) == (np.float32, want.shape), name
        np.testing.assert_allclose(got, want, atol=1e-5, err_msg=name)


def test_static_shapes_keep_open_sizes_open():
    x = tf.placeholder(tf.float32, (None, 3, 4))
    assert str(tf.reshape(x, [-1, 2]).shape) == "(?, 2)"
    assert tf.reduce_sum(x, 0).shape.as_list() == [3, 4]
    assert tf.shape(x).dtype == tf.int32


def test_tied_maxima_share_their_gradient():
    x = tf.constant([1.0, 3.0, 3.0])
    assert tensorflow_eval(tf.gradients(tf.reduce_max(x), x))[0].tolist() == [0, 0.5, 0.5]


def test_updates_all_read_the_old_values():
    a, b = tf.Variable(1.0), tf.Variable(2.0)
    assert function([], a + b, [(a, b), (b, a)])() == 3
    assert tensorflow_eval([a, b]) == [2, 1]


def test_mistakes_name_the_way_round():
    x = tf.placeholder(tf.float32, (None, 2), "x")
    with pytest.raises(AttributeError, match=r"tf\.while_loop is not among"):
        _ = tf.while_loop
    with pytest.raises(TypeError, match=r"tf\.where"):
        bool(x > 0)
    with pytest.raises(ValueError, match="No value was given"):
        tensorflow_eval(x + 1)
    with pytest.raises(ValueError, match=r"shape \(1, 3\) to x"):
        x.eval({x: np.ones((1, 3))})
    with pytest.raises(ValueError, match=r"test_tensors\.py"):
        tf.matmul(x, x).eval({x: np.ones((3, 2))})


def test_each_step_of_a_scan_draws_anew_and_checks_its_indices():
    table, indices = tf.Variable([0.0, 2.0]), tf.placeholder(tf.int32, (3,))
    drawn = tf.scan(lambda _, i: tf.gather(table, i) + tf.random_uniform([]), indices, 0.0)
    run = function([indices], [drawn, *tf.gradients(drawn, table)])
    found, slope = run([0, 0, 1])
    assert (found.astype(int).tolist(), slope.tolist()) == ([0, 0, 2], [2, 1])
    assert found[0] != found[1]
    with pytest.raises(ValueError, match="past the end"):
        run([0, 2, 1])
    with pytest.raises(NotImplementedError, match="cannot assign"):
        tf.scan(lambda state, _: table.assign_add(state), indices, table)


def test_a_position_out_of_range_fails_only_in_the_branch_that_is_taken():
    x, at = tf.constant([[1.0, 2.0]]), tf.placeholder(tf.int32, ())
    guarded = tf.cond(at < 2, lambda: x[None, ..., at][0] + tf.gather(x[0], at % 3), lambda: -1.0)
    run = function([at], guarded)
    assert [run(n).item() for n in (1, -2, 2)] == [4, 3, -1]
    with pytest.raises(ValueError, match="out of range"):
        run(-3)


@pytest.mark.parametrize(
    "call",
    [
        lambda: tf.cumsum(X, 0, True),
        lambda: tf.scan(tf.add, X, X[0], 10),
        lambda: tf.matrix_solve(X, X, True),
        lambda: tf.nn.bias_add(X, X, "NCHW"),
    ],
)
def test_a_missing_option_of_tensorflow_is_not_taken_for_the_next_one(call):
    with pytest.raises(TypeError, match=r"keyword|parallel_iterations|positional"):
        call()


def test_dropping_everything_gives_zero_gradients():
    x = tf.constant([1.0, 2.0])
    assert tensorflow_eval(tf.gradients(tf.nn.dropout(x, 0.0), x)[0]).tolist() == [0, 0]


def test_dropout_shares_its_mask_as_the_noise_shape_says():
    kept = tensorflow_eval(tf.nn.dropout(np.ones((3, 50), "f"), 0.25, [50], 1))
    assert set(kept.ravel()) == {0, 4}
    assert (kept == kept[0]).all()
    with pytest.raises(ValueError, match="does not broadcast"):
        tensorflow_eval(tf.nn.dropout(X, rate=0.5, noise_shape=[2]))


def test_float_indices_and_fractional_sizes_are_refused():
    at = tf.placeholder(tf.float32, (None, 1))
    for call in (tf.gather, tf.gather_nd, tf.nn.embedding_lookup, lambda _, i: tf.one_hot(i, 2)):
        with pytest.raises(TypeError, match=r"tf\.cast"):
            call(X, at)
    with pytest.raises(TypeError, match=r"tf\.cast"):
        tensorflow_eval(tf.constant(X)[tf.constant(0.5)])
    with pytest.raises(TypeError, match="whole numbers"):
        tensorflow_eval(tf.reshape(X, [2.5, 12]))
    with pytest.raises(ValueError, match="num=1"):
        tensorflow_eval(tf.unstack(X, 1))


def test_a_range_takes_float_tensors_that_follow_from_constants_and_shapes():
    x = tf.placeholder(tf.float32, (None,))
    rows = tf.to_float(tf.size(x))
    ranges = [tf.range(tf.constant(0.5), 3.0), tf.range(0, 1, 1 / rows), tf.range(rows, 0, -1.5)]
    found = function([x], [*ranges, tf.range(tf.constant(0.3), delta=0.1)])(np.ones(4))
    wanted = [[0.5, 1.5, 2.5], [0, 0.25, 0.5, 0.75], [4, 2.5, 1], [0, 0.1, 0.2]]
    for got, want in zip(found, wanted):
        np.testing.assert_allclose(got, np.float32(want), 1e-6, strict=True)
    with pytest.raises(ValueError, match="depends on the data"):
        tf.range(x[0]).eval({x: [2]})


def test_a_norm_of_zero_has_a_zero_gradient():
    x = tf.constant([0.0, 0.0])
    assert tensorflow_eval(tf.gradients(tf.norm(x) + tf.norm(x, 3), x))[0].tolist() == [0, 0]


def test_collections_and_assignments():
    v = tf.Variable(3.0)
    tf.add_to_collection("kept", v)
    assert tf.get_collection("kept") == [v]
    tf.reset_default_graph()
    assert tf.get_collection("kept") == []
    with tf.name_scope("update") as scope, tf.Session() as session:
        session.run(tf.global_variables_initializer())
        assert session.run(tf.assign_sub(v, 1, name=scope + "less")) == v.eval() == 2
