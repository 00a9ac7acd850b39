"""A mistake fails where it is made, and the error names the axes and the user's line."""

import numpy as np
import pytest

import ngraph as ng
from ngraph.frontends import neon


def tensor(**lengths):
    return ng.placeholder(ng.make_axes(lengths))


MISTAKES = {
    "A with the lengths 4 and 3": lambda: tensor(A=3) + tensor(A=4),
    "dot finds the axis A": lambda: ng.dot(tensor(A=3, B=2), tensor(A=1)),
    r"Cannot reduce \(B: 2\)": lambda: ng.sum(tensor(A=3), ng.make_axis(2, "B")),
    r"Cannot cast to the axes \(B: 2\)": lambda: ng.cast_axes(tensor(A=3), {"B": 2}),
    "stack cannot join": lambda: ng.stack([tensor(A=3), tensor(B=3)], ng.make_axis(2)),
    "B with the lengths 2 and 5": lambda: ng.concat_along_axis(
        [tensor(A=1, B=2), tensor(A=3, B=5)], ng.make_axis(name="A")
    ),
    "A has no index 3": lambda: tensor(A=3)[3],
    r"Cannot assign along \(B: 2\)": lambda: ng.assign(ng.variable(()), tensor(B=2)),
    "Only stored tensors": lambda: ng.assign(tensor(A=1) * 2, 0),
    "no single value": lambda: ng.deriv(tensor(A=3), tensor(A=3)),
    "do not match": lambda: ng.cross_entropy_multi(tensor(A=3), tensor(B=3)),
    r"shape \(2,\) does not fit \(A: 3\)": lambda: ng.constant([1, 2], {"A": 3}),
    "lacks a value for a placeholder": lambda: ng.computation(tensor(A=3) * 2),
    "do not describe images": lambda: neon.Pooling((2, 2))(tensor(H=4, W=4, Q=2, N=1)),
    "needs a sequence": lambda: neon.LSTM(2, 0.0)(tensor(F=2, N=1)),
}


@pytest.mark.parametrize("problem", MISTAKES)
def test_mistake_names_the_line(problem):
    with pytest.raises(ValueError, match=problem) as caught:
        MISTAKES[problem]()
    assert f"test_mistakes.py:{MISTAKES[problem].__code__.co_firstlineno} " in str(caught.value)


def test_lengths_set_late_are_checked_against_the_line_of_the_op(run):
    late = ng.make_axis(name="A")
    x, y = ng.placeholder([late]), tensor(A=3)
    total = x + y
    with pytest.raises(ValueError, match="A has no length"):
        run(total, {x: 0, y: 0})
    late.length = 2
    with pytest.raises(ValueError, match=r"(?s)lengths 2 and 3.*total = x \+ y"):
        run(total, {x: 0, y: 0})


def test_a_layer_refuses_other_features_than_its_first():
    layer = neon.Linear(0.0, nout=2)
    layer(tensor(F=3, N=1))
    with pytest.raises(ValueError, match=r"made for inputs with \(F: 3\)"):
        layer(tensor(G=3, N=1))


@pytest.mark.parametrize("name", "sum prod max min argmax argmin mean variance softmax".split())
def test_a_misspelt_keyword_is_refused(name):
    with pytest.raises(TypeError, match="out_axis"):
        getattr(ng, name)(tensor(A=3, N=2), out_axis=())


def test_an_op_is_not_taken_for_an_array():
    with pytest.raises(TypeError, match="not an array"):
        np.array(tensor(A=3))
    assert isinstance(np.float32(2) * tensor(A=3), ng.Multiply)
