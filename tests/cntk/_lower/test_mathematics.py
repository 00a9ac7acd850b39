"""Results follow the mathematics, whatever the padding, the data type or the order of building."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import cntk as C
from cntk.ops._build import call

f16, f32 = np.float16, np.float32


@pytest.mark.parametrize(
    ("function", "slopes"),
    [(C.tan, np.cos([-1, 4]) ** -2), (C.sqrt, [0, 0.25]), (C.log, [0, 0.25])],
)
def test_slopes(function, slopes):
    x = C.input_variable(2, needs_gradient=True)
    assert_allclose(function(x).grad([[-1, 4]])[0], slopes, 1e-5)


def test_bounds_of_clip_can_be_learned():
    low, high = C.parameter((), -1), C.parameter((), 1)
    slopes = C.clip([-2, 0, 2, 3], low, high).grad({}, [low, high])
    assert (slopes[low], slopes[high]) == (1, 2)


def test_cross_entropy_of_version_one_has_the_gradient_softmax_minus_labels():
    z, scores, labels = C.input_variable(3, needs_gradient=True), f32([[1, 2, 3]]), f32([1, 0, 1])
    chances = np.exp(scores) / np.exp(scores).sum()
    loss = call("CrossEntropyWithSoftmax", z, labels)
    slope, value = loss.grad(scores, outputs=loss.outputs)
    assert_allclose(slope, chances - labels, 1e-5)
    assert_allclose(value, -(labels * np.log(chances)).sum(), 1e-5)


SHAPED = {
    "cross entropy": C.cross_entropy_with_softmax,
    "error": C.classification_error,
    "fmeasure": C.fmeasure,
    "normalisation": lambda a, b: C.mean_variance_normalization(a + b),
    "flatten": lambda a, b: C.flatten(a + b, 2),
    "flatten from the end": lambda a, b: C.flatten(a + b, -3),
    "flatten to a column": lambda a, b: C.flatten(a + b, -1),
    "no channels": lambda a, b: C.convolution(f32([[[[1, 2]]]] * 2), a + b, reduction_rank=0),
}


@pytest.mark.parametrize("make", SHAPED.values(), ids=SHAPED)
def test_a_function_made_on_placeholders_equals_one_made_on_inputs(make):
    a, b = C.input_variable((2, 2, 3)), C.input_variable((2, 2, 3))
    random = np.random.default_rng(0)
    feed = {a: random.random((2, 2, 2, 3)), b: np.eye(3)[random.integers(3, size=(2, 2, 2))]}
    late = C.BlockFunction("Outer", "")(lambda x, y: make(x, y))(a, b)
    late.save("late.model")
    expected = make(a, b).eval(feed)
    for f in late, late.clone("clone"), C.load_model("late.model"):
        assert_allclose(f.eval(dict(zip(f.arguments, feed.values()))), expected, 1e-5)


def test_nce_on_placeholders_takes_the_type_of_its_weights():
    table, shifts = C.parameter((5, 3)), C.parameter((5, 1))
    loss = C.nce_loss(table, shifts, C.placeholder(), C.placeholder(), np.ones(5), 2)
    assert loss(C.input_variable(3), C.input_variable(5, is_sparse=True)).dtype == f32


def test_hierarchical_softmax_needs_a_shape():
    with pytest.raises(ValueError, match="placeholder that has a shape"):
        C.hierarchical_softmax_layer(C.placeholder(), C.input_variable(1), 4)


def test_negative_samples_are_the_live_samples_that_follow():
    a, b = (C.sequence.input_variable(2, needs_gradient=True) for _ in "ab")
    x, y = np.random.default_rng(0).normal(size=(2, 4, 2)).astype(f32)
    ragged = {v: [rows[[0, 2, 3]], rows[[1]]] for v, rows in ((a, x), (b, y))}
    f = C.cosine_distance_with_negative_samples(a, b, 1, 2)
    found, flat = (f.grad(feed, [b], f.outputs) for feed in (ragged, {a: [x], b: [y]}))
    for parts, (whole,) in zip(found, flat):
        assert_allclose(np.concatenate(parts), whole[[0, 2, 3, 1]], atol=1e-5)


def test_an_index_over_all_axes_counts_no_padding():
    x = C.sequence.input_variable(())
    assert C.argmax(x, C.Axis.all_axes()).eval([[-3], [-4, -2, -1]]) == 3


NOISE = {
    "dropout": lambda x: C.dropout(x, 0.5, seed=3),
    "normal": lambda x: x * C.random.normal_like(x, seed=3),
    "in a loop": lambda x: C.layers.Recurrence(lambda h, v: C.dropout(h + v, 0.5, seed=3))(x),
    "of a batch": lambda x: C.dropout(C.sequence.last(x), 0.5, seed=3),
}


@pytest.mark.parametrize("noise", NOISE.values(), ids=NOISE)
def test_random_numbers_depend_on_nothing_that_a_checkpoint_lacks(noise):
    def draws(f, *batches):
        feeds = ([np.ones((n, 8), f32) for n in lengths] for lengths in batches)
        return [np.vstack(f.forward(x, None, f.outputs)[1][f.output]).tolist() for x in feeds]

    straight, resumed = (noise(C.sequence.input_variable(8)) for _ in range(2))
    draws(straight, [3, 2], [9, 4, 3])
    straight.save("run.model")
    resumed.restore("run.model")
    batches = [3, 2, 1], [3, 2, 1]
    expected = draws(straight, *batches)
    assert draws(resumed, *batches) == expected
    assert expected[0] != expected[1]


LONG = np.zeros((2502, 1), f16)
LONG[-2:, 0] = 1, 2


@pytest.mark.parametrize(
    "last",
    [
        C.sequence.last,
        lambda x: C.sequence.reduce_sum(C.sequence.slice(x, -2, 0)) - 1,
        lambda x: C.sequence.reduce_sum(C.sequence.gather(x, C.greater(x, 1))),
        lambda x: C.sequence.last(C.sequence.scatter(C.sequence.slice(x, -2, 0), C.greater(x, 0))),
        lambda x: C.sequence.last(C.layers.SequentialConvolution(2, 1, init=1)(x)) - 1,
    ],
)
def test_long_sequences_of_float16(last):
    with C.default_options(dtype=f16):
        assert last(C.sequence.input_variable(1)).eval([LONG]).item() == 2


def test_an_index_beyond_float16_is_exact_or_refused():
    x, data = C.input_variable(2502, f16), LONG.T
    assert C.gather(x, C.argmax(x)).eval(data) == C.gather(x, [2501]).eval(data) == 2
    assert C.one_hot(C.top_k(x, 1)[1], 2502).eval(data).argmax() == 2501
    assert C.argmin(x).eval(data) == 0
    for f in C.argmax(x), C.top_k(x, 1):
        with pytest.raises(ValueError, match=r"C\.cast"):
            f.eval(data)


def test_counts_and_sums_do_not_overflow_float16():
    x, image = C.sequence.input_variable(1, f16), C.input_variable((1, 300, 300), f16)
    data = [np.ones((70000, 1), f16), np.ones((1, 1), f16)]
    assert C.reduce_mean(x, C.Axis.all_axes()).eval(data) == 1
    assert C.Evaluator(x + 0).test_minibatch(data) == 1
    assert C.layers.GlobalAveragePooling()(image).eval(np.ones((1, 1, 300, 300))) == 1
    assert C.random.bernoulli(20000, f16, mean=1).eval().all()


def test_what_follows_a_loop_never_sees_its_provisional_shape():
    x, later = C.sequence.input_variable((2, 3)), C.placeholder()
    total = C.sequence.past_value(later, np.zeros(3, f32)) + np.ones(3, f32) + x
    after = C.reshape(C.sequence.past_value(total.replace_placeholders({later: total})), 1, 2, 2)
    assert after.clone("share").shape == (2, 3, 1)
