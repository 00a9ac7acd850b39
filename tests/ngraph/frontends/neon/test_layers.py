import numpy as np
import pytest
from numpy.testing import assert_allclose

import ngraph as ng
from ngraph.frontends import neon

INIT = neon.GaussianInit(0, 0.5)


@pytest.mark.parametrize("order", ["FN", "NF"])
def test_batch_norm_with_more_features_than_examples(run, order):
    x = ng.placeholder({name: {"F": 7, "N": 3}[name] for name in order})
    value = np.random.default_rng(0).normal(size=(7, 3))
    got = run(neon.BatchNorm(eps=0.1)(x), {x: value if order == "FN" else value.T})
    centred = value - value.mean(1, keepdims=True)
    assert_allclose(got, centred / np.sqrt(centred.var(1, keepdims=True) + 0.1), atol=1e-5)


def test_a_recurrence_has_as_many_ops_at_any_length():
    def count(steps):
        x = ng.placeholder({"F": 2, "REC": steps, "N": 2})
        cell = neon.unroll(neon.RNNCell(3, INIT, activation=neon.Tanh()), steps, x)
        return len(ng.Op.ordered_ops([neon.LSTM(3, INIT, activation=neon.Tanh())(cell)]))

    assert count(3) == count(3000)


def test_the_loop_and_its_derivatives_equal_the_steps_written_out(run):
    class Stepwise(neon.LSTM):
        def _step(self, h_ff, states):
            return super()._step(h_ff, states)

    x, state = ng.placeholder({"F": 2, "REC": 3, "N": 2}), ng.placeholder({"S": 3, "N": 2})
    results = []
    for kind in (neon.LSTM, Stepwise):
        np.random.seed(0)
        layer = kind(
            3, INIT, activation=neon.Tanh(), gate_activation=neon.Logistic(), backward=True
        )
        cost = ng.sum(ng.square(layer(x, (state, state))), out_axes=())
        results += [ng.deriv(cost, y) for y in (state, layer.W_recur["f"], layer.b["g"])]
    rng = np.random.default_rng(0)
    got = run(results, {y: rng.normal(size=y.axes.lengths) for y in (x, state)})
    for looped, written in zip(got[:3], got[3:]):
        assert_allclose(looped, written, atol=1e-6)


def test_an_activation_may_have_a_weight_of_its_own():
    gain, x = ng.variable((), initial_value=0.7), ng.placeholder({"F": 2, "REC": 3, "N": 2})
    y = neon.Recurrent(2, INIT, activation=lambda h: ng.tanh(h * gain))(x)
    cost = ng.sum(y, out_axes=())
    ng.testing.check_derivative(cost, gain, 1e-3, np.float32(0.7), [x], [1], rtol=2e-2, atol=1e-2)


def test_an_activation_that_draws_does_so_in_each_step(run):
    x = ng.placeholder({"F": 1, "REC": 3, "N": 1})
    assert len(np.unique(run(neon.Recurrent(1, 0.0, activation=ng.uniform)(x), {x: 0}))) == 3


def test_a_table_without_a_pad_index_keeps_its_initial_values_and_can_be_frozen(run):
    words = ng.placeholder({"N": 2})
    table = neon.LookupTable(3, 1, lambda axes: [[1], [2], [3]], update=False)
    found = table(words)
    assert run(found, {words: [2, 0]}).tolist() == [[3, 1]]
    assert not found.variables()


def test_older_keys_for_strides_and_padding_take_effect():
    shape = {"T": 1, "R": 3, "S": 3, "K": 2}
    layer = neon.Convolution(shape, INIT, strides={"str_h": 2}, padding={"pad_w": 1})
    assert layer(ng.placeholder({"C": 1, "H": 7, "W": 7, "N": 1})).axes.lengths == (2, 3, 7, 1)


def test_inference_mode_ends_with_its_block_even_on_an_error():
    with pytest.raises(ZeroDivisionError), neon.Layer.inference_mode_on():
        raise ZeroDivisionError
    assert not neon.Layer.inference_mode


def test_selectors_find_ops_by_label_type_and_scope():
    first, second = (neon.Affine(INIT, 2, name=name) for name in ("lower", "upper"))
    model = neon.Sequential([first, second])
    model(ng.placeholder({"F": 2, "N": 1}))
    assert model.select("AssignableTensorOp.weight") == [first.linear.W, second.linear.W]
    assert model.select(f"#{second.name} AssignableTensorOp.bias") == [second.bias.W]
    assert [type(op) for op in model.select("DotOp")] == [ng.DotOp] * 2


def test_adam_says_that_it_does_not_clip_values():
    with pytest.warns(UserWarning, match="gradient_clip_norm"):
        neon.Adam(gradient_clip_value=1)


def test_a_deconvolution_is_cropped_along_axes_or_their_names():
    x = ng.placeholder({"C": 1, "rows": 3, "columns": 3, "N": 2})

    def cropped(shape, space):
        layer = neon.Deconvolution((2, 2, 1), neon.ConstantInit(1), deconv_out_shape=shape)
        return layer(x, spatial_axes=(None, *space)).axes.lengths

    assert cropped((1, 2, 3), x.axes[1:3]) == cropped((1, 2, 3), x.axes.names[1:3]) == (1, 2, 3, 2)
    with pytest.raises(ValueError, match="the depth, the height and the width"):
        cropped((2, 3), x.axes[1:3])


def test_a_cell_that_asks_to_keep_its_state_is_told_how():
    cell = neon.RNNCell(2, neon.ConstantInit(1), reset_cells=False)
    with pytest.warns(UserWarning, match="pass reset_cells=False to unroll"):
        neon.unroll(cell, 2, ng.placeholder({"F": 3, "REC": 2, "N": 1}))
