import numpy as np
import pytest
from numpy.testing import assert_allclose

import ngraph as ng
from ngraph.frontends import neon
from ngraph.frontends.common.utils import CommonSGDOptimizer


def descent(optimizer):
    """A function from a gradient to the weight after one more step."""
    slope, w = ng.placeholder({"N": 1}), ng.variable((), initial_value=0)
    step = ng.sequential([optimizer(slope * w), w])
    return ng.transformers.make_transformer().computation(step, slope)


def path(optimizer, slopes):
    return [float(w) for w in map(descent(optimizer), slopes)]


@pytest.mark.parametrize(
    "kind", [neon.GradientDescentMomentum, neon.RMSProp, neon.Adam, neon.Adagrad]
)
def test_gradient_values_are_clipped(kind):
    clipped = path(kind(learning_rate=0.1, gradient_clip_value=1), [100, -3, 0.5])
    assert_allclose(clipped, path(kind(learning_rate=0.1), [1, -1, 0.5]), 1e-5)


def test_each_use_of_one_adam_counts_its_own_steps():
    adam = neon.Adam(0.1)
    assert_allclose([path(adam, [2, 2]) for _ in range(2)], [[-0.1, -0.2]] * 2, 1e-4)


def test_a_file_with_one_count_for_two_uses_of_adam_is_restored():
    adam, w = neon.Adam(), ng.variable({"A": 2}, initial_value=1)
    steps, transformer = [adam(w * w), adam(w)], ng.transformers.make_transformer()
    neon.Saver().save("weights", transformer=transformer, computation=steps)
    arrays = neon.SaverFile("weights").read_values()
    first, second = (key for key, array in arrays.items() if not array.shape)
    del arrays[second]
    neon.SaverFile("weights").write_values(arrays | {first: np.float32(7)})
    neon.Saver().restore(transformer, steps, "weights")
    assert transformer.get_tensor_view_value(adam.t.tensor) == 7


def test_a_policy_without_an_iteration_follows_the_steps():
    policy = {"name": "poly", "base_lr": 1, "max_iter": 2, "power": 0.5}
    moved = -1 - np.sqrt(0.5)
    assert_allclose(path(neon.GradientDescentMomentum(policy), [1] * 4), [-1, *[moved] * 3], 1e-6)


def test_a_key_that_a_policy_does_not_use_is_refused():
    with pytest.raises(ValueError, match="no use for 'gamma'"):
        neon.RMSProp(learning_rate={"name": "fixed", "base_lr": 1, "gamma": 0.5})


def test_the_importers_gradient_descent():
    sgd = CommonSGDOptimizer({"name": "exp", "base_lr": 1, "gamma": 0.5})
    w = ng.variable((), initial_value=3)
    results = [sgd.minimize(w * w, [w]), w, sgd.get_lr_subgraph()]
    step = ng.transformers.make_transformer().computation(results, sgd.get_iter_buffer())
    assert step(2) == (None, 1.5, 0.25)


def test_an_epsilon_guards_a_logarithm_in_training():
    x, y, w = ng.placeholder({"N": 2}), ng.placeholder({"N": 2}), ng.variable((), initial_value=1)
    p = ng.sigmoid(x * w)
    loss = -(y * ng.log(p + 1e-8) + (1 - y) * ng.log(1 - p + 1e-8))
    step = ng.sequential([neon.GradientDescentMomentum(0.1)(loss), ng.mean(loss, out_axes=())])
    cost, weight = ng.transformers.make_transformer().computation([step, w], x, y)([20, 1], [0, 1])
    assert_allclose(cost, 9.367, 1e-4)
    assert np.isfinite(weight)
