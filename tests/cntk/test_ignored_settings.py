"""Settings that the original ignored or took on trust are answered with a warning or an error."""

import functools

import numpy as np
import pytest

import cntk as C


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda: C.constant(np.ones(4), (2, 2)), "Reshape it first"),
        (lambda: C.dropout([1], 0.5).set_attribute("dropoutRate", 1.5), "from 0 up to 1"),
        (lambda: C.momentum_schedule_per_sample(C.momentum_schedule(0.9)), "keeps its sizes"),
        (
            lambda: C.sgd([C.parameter(1)], 0.1).reset_learning_rate(
                C.learning_parameter_schedule_per_sample(0.1)
            ),
            "are per minibatch",
        ),
    ],
)
def test_a_setting_without_effect_gives_a_warning(call, words):
    with pytest.warns(Warning, match=words):
        call()


def test_adam_refuses_a_momentum_of_one():
    w = C.parameter(1)
    with pytest.raises(ValueError, match="momentum under 1"):
        C.adam([w], 0.1, 1.0).update({w: np.ones(1)}, 1)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("shape", [None, (-1, 2), [2, 2], np.ones((2, 2)).data])
def test_a_shape_that_does_not_contradict_the_array_passes(shape):
    assert C.parameter(shape, np.ones((2, 2))).shape == (2, 2)


def test_a_name_is_kept():
    assert C.Function(lambda x: x + 1, name="next").name == "next"
    assert C.layers.Sequential(C.relu, name="only").name == "only"


def test_a_partial_is_not_given_the_item_for_an_option():
    stack = C.layers.For(range(2), functools.partial(C.layers.Dense, 4))
    assert stack(C.input_variable(3)).shape == (4,)


def test_no_outputs_means_only_the_gradient():
    x = C.input_variable(1, needs_gradient=True)
    assert (x * 3).grad([[1]], outputs=[]).tolist() == [[3]]
