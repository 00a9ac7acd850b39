import numpy as np
import pytest
from numpy.testing import assert_allclose

import ngraph as ng
from ngraph.frontends import neon
from ngraph.frontends.neon.graph import ComputationalGraph, scope_ops
from ngraph.frontends.neon.utils import make_convolution_placeholder
from regrad import ops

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


def test_a_deconvolution_is_cropped_along_axes_or_their_names():
    x = ng.placeholder({"C": 1, "rows": 3, "columns": 3, "N": 2})

    def cropped(shape, space):
        layer = neon.Deconvolution((2, 2, 1), neon.ConstantInit(1), deconv_out_shape=shape)
        return layer(x, spatial_axes=(None, *space)).axes.lengths

    assert cropped((1, 2, 3), x.axes[1:3]) == cropped((1, 2, 3), x.axes.names[1:3]) == (1, 2, 3, 2)
    with pytest.raises(ValueError, match="the depth, the height and the width"):
        cropped((2, 3), x.axes[1:3])


def test_a_cell_keeps_its_state_if_it_asks_to():
    cell = neon.RNNCell(1, neon.ConstantInit(1), reset_cells=False)
    ones = ng.constant(1, {"F": 1, "REC": 2, "N": 1})
    step = ng.transformers.make_transformer().computation(neon.unroll(cell, 2, ones))
    assert [step().ravel().tolist() for _ in range(2)] == [[1, 2], [3, 4]]


def test_an_lstm_takes_the_settings_of_its_batch_norm():
    layer = neon.LSTM(2, INIT, batch_norm=neon.BatchNorm(rho=0.5, eps=0.1))
    assert {(x.init_rho, x.eps) for x in layer.batch_norm.values()} == {(0.5, 0.1)}


def test_dropout_has_a_mask_for_each_example_and_call():
    x, layer = ng.placeholder({"F": 200, "N": 8}), neon.Dropout(0.75)
    y = layer(ng.axes_with_order(x, x.axes[::-1]) * 2)
    results = [y, layer.mask, ng.deriv(ng.sum(y, out_axes=()), x)]
    step = ng.transformers.make_transformer().computation(results, x)
    np.random.seed(0)
    (kept, mask, slope), again = step(3), step(3)
    assert len(np.unique(mask, axis=0)) == 8 and abs(mask.mean() - 0.75) < 0.05
    assert (kept == 6 * mask).all() and (2 * mask == slope.T).all() and (again[1] != mask).any()
    np.random.seed(0)
    assert (step(3)[1] == mask).all()


def test_dropout_at_any_rate_is_one_program(run):
    def graph(keep):
        y = neon.Dropout(keep)(x)
        return ng.transformers.make_transformer().computation(y, x)._program.graph

    x, keep = ng.placeholder({"F": 3, "N": 2}), ng.placeholder(())
    assert graph(0.3).digest == graph(0.6).digest
    assert [node.op for node in graph(0.3).walk()].count(ops.dropout) == 1
    assert not run(neon.Dropout(keep)(x), {x: 1, keep: 0}).any()
    with pytest.raises(ValueError, match="from 0 to 1"):
        neon.Dropout(50)


ROW = {"C": 1, "W": 5, "N": 1}
PADDINGS = [((0, 1), 1), ((2, 0), 1), ((2, 1), 2), ((1, 2), 3), ((2, 0), 3)]


@pytest.mark.parametrize(("padding", "stride"), PADDINGS)
def test_uneven_padding(run, padding, stride):
    row, taps = -np.arange(1.0, 6), np.array([1.0, 2, 4])
    x, init = ng.constant(row[None, :, None], ROW), taps.reshape(1, 1, 1, 3, 1)
    got = run(
        [neon.Pooling((3,), stride, padding, kind)(x) for kind in ("max", "avg")]
        + [
            kind((3, 1), init, stride, padding)(x)
            for kind in (neon.Convolution, neon.Deconvolution)
        ]
    )
    padded = np.pad(row, padding, constant_values=np.nan)
    windows = np.lib.stride_tricks.sliding_window_view(padded, 3)[::stride]
    spread = np.convolve(np.kron(row, np.eye(stride)[0])[: 4 * stride + 1], taps)
    wanted = [
        np.nanmax(windows, 1),
        np.nanmean(windows, 1),
        np.nan_to_num(windows) @ taps,
        spread[padding[0] : len(spread) - padding[1]],
    ]
    for found, right in zip(got, wanted):
        assert_allclose(found.ravel(), right, 1e-6)


def test_a_convolution_may_end_in_padding_alone(run):
    y = neon.Convolution((1, 1), neon.ConstantInit(2), padding=(0, 2))(ng.constant(1, ROW))
    assert run(y).ravel().tolist() == [2] * 5 + [0] * 2


class Forwarding(neon.Bias):
    def __call__(self, in_obj, **kwargs):
        return super().__call__(in_obj, **kwargs)


def test_each_layer_gets_the_keywords_that_it_knows():
    inner = neon.Sequential([neon.Convolution((2, 3), INIT), Forwarding(INIT), ng.tanh])
    model = neon.Sequential([neon.Sequential([neon.Dropout()]), inner])
    y = model(ng.placeholder({"C": 1, "time": 5, "N": 1}), spatial_axes={"W": "time"})
    assert y.axes.lengths == (3, 4, 1)


@pytest.mark.parametrize(
    "make",
    [
        lambda: neon.Affine(INIT, 2),
        lambda: neon.Sequential([neon.Sequential([neon.Recurrent(2, INIT)])]),
        lambda: neon.LSTM(2, INIT),
        lambda: neon.BiRNN(2, INIT),
        lambda: neon.Convolution((1, 1), INIT),
        lambda: neon.Pooling((1,)),
        lambda: Forwarding(INIT),
        neon.BatchNorm,
        neon.Dropout,
    ],
)
def test_a_misspelt_keyword_of_a_call_is_refused(make):
    with pytest.raises(TypeError, match="initial_state"):
        make()(ng.placeholder({"F": 1, "REC": 2, "N": 1}), initial_state=None)


def test_engine_nodes_know_their_layers():
    cell = neon.RNNCell(2, INIT, activation=neon.Logistic(), name="cell")
    lstm = neon.LSTM(2, INIT, activation=neon.Tanh(), gate_activation=ng.cos, name="reader")
    head = neon.ResidualModule(neon.Activation(ng.sin))
    model = neon.Sequential([lstm, lambda x: neon.unroll(cell, 3, x), head], name="whole")
    x = ng.placeholder({"F": 2, "REC": 3, "N": 1})
    graph = ng.transformers.make_transformer().computation(model(x), x)._program.graph

    def paths(op):
        return {tuple(layer[:2] for layer in x.scope) for x in graph.walk() if x.op == op}

    top = ("Sequential", "whole")
    assert paths(ops.tanh) == paths(ops.cos) == {(top, ("LSTM", "reader"))}
    assert paths(ops.sigmoid) == {(top, ("RNNCell", "cell"))}
    assert paths(ops.sin) == {(top, ("ResidualModule", ""), ("Activation", "sin"))}


def test_activations(run):
    x = ng.constant([-2, 1, 30], {"F": 3})
    kinds = neon.Rectlinclip(0.5), neon.Explin(2), neon.Normalizer(2), neon.Identity()
    wanted = [[-1, 1, 20], [2 * np.expm1(-2), 1, 30], [-1, 0.5, 15], [-2, 1, 30]]
    assert_allclose(run([kind(x) for kind in kinds]), wanted, 1e-6)


def test_tuning_makes_the_running_mean_that_of_all_batches():
    x, index, layer = (
        ng.placeholder({"F": 1, "REC": 2, "N": 1}),
        ng.placeholder(()),
        neon.BatchNorm(),
    )
    assert not layer.initialized
    transformer = ng.transformers.make_transformer()
    tune = transformer.computation(
        ng.sequential([layer.set_tuning_iteration(index), layer(x)]), index, x
    )
    tune(0, [[[1], [3]]])
    tune(1, [[[5], [7]]])
    scores = transformer.computation(layer.inference_outputs(x), x)(5)
    assert_allclose(scores, np.full((1, 2, 1), (5 - 4) / np.sqrt(1 + 1e-3)), 1e-5)
    assert layer.initialized and len(layer.side_effects) >= 2


def test_ops_are_collected_by_scope_and_mode():
    graph, x = ComputationalGraph(), make_convolution_placeholder((1, 1, 2, 2, 3))
    with scope_ops("collected", mode="probing") as part:
        y = ng.tanh(x)
    whole = ng.computation(y, x)
    assert y in graph.scopes["collected"] and y in graph.modes["probing"]
    assert list(part.outputs.values()) == [y] and list(graph.computations.values()) == [whole]


def test_containers_are_joined_and_cut():
    both = neon.Container({"a": 1}, {"x": 3}).add(neon.Container({"b": 2})).subset(inputs=["b"])
    assert (both.inputs, both.outputs) == ({"b": 2}, {"x": 3})
