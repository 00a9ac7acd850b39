"""Values and derivatives that the recorded cases do not pin."""

import itertools

import numpy as np
import pytest
from numpy.testing import assert_allclose

import ngraph as ng
from ngraph import testing
from ngraph.op_graph.convolution import bprop_conv, update_conv
from ngraph.op_graph.lookuptable import lookuptable_update

A, B, C = ng.make_axes({"A": 2, "B": 3, "C": 4})


def test_results_do_not_depend_on_how_operands_lie(run):
    full = np.random.default_rng(0).normal(size=(2, 3, 4)).astype(np.float32)
    ops, wanted = [], []
    for order in itertools.permutations(range(3)):
        x = ng.constant(full.transpose(order), [(A, B, C)[i] for i in order])
        x = ng.axes_with_order(x, [A, B, C])
        spread = ng.broadcast(ng.constant(full[0, :, 0], [B]), [C, B, A])
        ops += [ng.flatten(x), ng.argmax(x), ng.dot(x, spread[:, :, 0]), ng.pad(x, [0, (1, 0), 0])]
        ops += [ng.concat_along_axis([x, spread], B), ng.stack([x, spread], ng.make_axis(2), 1)]
        other = np.broadcast_to(full[0, :, :1], full.shape)
        wanted += [full.ravel(), full.argmax(), (full * other).sum((1, 2))]
        wanted += [np.pad(full, [(0, 0), (1, 0), (0, 0)]), np.concatenate([full, other], 1)]
        wanted += [np.stack([full, other], 1)]
    for got, want in zip(run(ops), wanted):
        assert_allclose(got, want, rtol=1e-5)


def test_second_derivative_and_one_for_an_intermediate(run):
    x = ng.placeholder([B])
    renamed = ng.cast_axes(x, [ng.make_axis(3)])
    cost = ng.sum(renamed**3) + ng.sum(x * 100)
    first = ng.deriv(cost, x)
    got = run([first, ng.deriv(ng.sum(first), x), ng.deriv(cost, renamed)], {x: [1, 2, -3]})
    assert_allclose(got, [[103, 112, 127], [6, 12, -18], [3, 12, 27]], rtol=1e-6)


def test_derivative_through_a_slice_of_a_concatenation(run):
    x = ng.placeholder([B])
    part = ng.concat_along_axis([x, x * 2], B)[2:5]
    assert_allclose(run(ng.deriv(ng.sum(part), x), {x: 1}), [2, 2, 1])


def test_a_derivative_needs_only_the_placeholders_that_enter_it(run):
    x, factor, shift = (ng.placeholder(()) for _ in range(3))
    slope = ng.deriv(x * factor + shift, x)
    assert run(slope, {factor: 3}) == 3
    with pytest.raises(ValueError, match="lacks a value"):
        run(slope, {x: 1, shift: 1})


def test_log_of_a_softmax_does_not_underflow(run):
    x = ng.placeholder([A])
    assert_allclose(run(ng.log(ng.softmax(x)), {x: [0, 500]}), [-500, 0])


def test_binary_cross_entropy_learns_where_the_sigmoid_is_flat(run):
    x, t = ng.placeholder([B]), ng.placeholder([B])
    loss = ng.cross_entropy_binary(ng.sigmoid(x), t)
    got = run([loss, ng.deriv(loss, x), ng.deriv(loss, t)], {x: [-200, 0, 200], t: [1, 1, 0]})
    assert_allclose(got[0], 250 + np.log(2), rtol=1e-6)
    assert_allclose(got[1:], [[-1, -0.5, 1], [200, 0, -200]], atol=1e-6)


def test_assignment_to_a_view_changes_only_that_part(run):
    x = ng.variable([A, B], initial_value=0)
    writes = [ng.set_item(x, [1, slice(1, 3)], 5), ng.assign(ng.Transpose(x)[0], [1, 2])]
    assert run(ng.sequential([*writes, x])).tolist() == [[1, 0, 0], [2, 5, 5]]


def test_in_place_operators_assign_only_to_state(run):
    state = total = ng.variable((), initial_value=1)
    doubled = state * 2
    doubled += 1
    total += doubled
    assert run(ng.sequential([total, state])) == 4


def test_random_ops_draw_what_numpy_would(run):
    np.random.seed(5)
    got = run(ng.normal(ng.constant(0, [A, B]), 1, 2))
    assert_allclose(got, np.random.RandomState(5).normal(1, 2, (2, 3)), rtol=1e-6)


def test_ctc_sums_over_all_alignments(run):
    scores = np.random.default_rng(1).normal(size=(4, 2, 3))
    chances = np.exp(scores) / np.exp(scores).sum(2, keepdims=True)

    def loss(sequence, frames, labels):
        paths = itertools.product(range(3), repeat=frames)
        fitting = [p for p in paths if [k for k, _ in itertools.groupby(p) if k] == labels]
        return -np.log(sum(chances[range(frames), sequence, p].prod() for p in fitting))

    x = ng.placeholder({"REC": 4, "N": 2, "V": 3})
    vectors = map(ng.constant, ([1, 1, 2, 0], [100, 75], [2, 1]))
    assert_allclose(
        run(ng.ctc(x, *vectors), {x: scores}), [loss(0, 4, [1, 1]), loss(1, 3, [2])], 1e-5
    )


def test_dilated_convolution_and_its_derivatives_match_the_reference(run):
    p = ng.testing.ConvParams(
        C=2, N=2, K=3, D=2, H=6, W=5, T=2, R=2, S=3, pad_h=1, str_w=2, dil_h=2
    )
    rng = ng.testing.RandomTensorGenerator()
    feed = {ng.placeholder(axes): rng.normal(0, 1, axes) for axes in (p.ax_i, p.ax_f, p.ax_o)}
    x, filters, error = feed
    y = ng.convolution(p.conv_params, x, filters, p.ax_o)
    wanted = ng.testing.reference_conv(p.dimI, p.dimF, p.dimO, p.conv_params, *feed.values())
    for got, want in zip(
        run([y, ng.deriv(y, x, error), ng.deriv(y, filters, error)], feed), wanted
    ):
        assert_allclose(got, want, atol=1e-4)


def test_mean_and_variance_keep_time_and_do_not_count_it(run):
    value = np.random.default_rng(0).normal(size=(3, 4, 2))
    x = ng.constant(value, {"F": 3, "REC": 4, "N": 2})
    got = run([ng.mean(x), x.mean(), ng.variance(x)])
    assert_allclose(got, [value.mean(0), value.mean(0), value.var(0)], 1e-5)


def test_norms_and_the_place_of_the_least(run):
    x = ng.constant([3, -4], {"F": 2})
    assert run([ng.L1_norm(x), ng.L2_norm(x, eps=0), ng.argmin(x)]) == (7, 5, 1)


def test_the_cross_entropy_of_a_softmax_sums_over_the_axes_that_are_asked_for(run):
    scores = np.random.default_rng(0).normal(size=(3, 2))
    x, t = (ng.constant(each, {"F": 3, "N": 2}) for each in (scores, np.eye(3, 2)))
    terms = np.eye(3, 2) * (np.log(np.exp(scores).sum(0)) - scores)
    total, by_class = run(
        [ng.cross_entropy_multi(ng.softmax(x), t, out_axes=axes) for axes in ((), x.axes[0])]
    )
    assert total.shape == ()
    assert_allclose([total, *by_class], [terms.sum(), *terms.sum(1)], 1e-5)


def test_a_placeholder_that_is_not_fed_has_its_initial_value(run):
    x = ng.placeholder({"A": 2}, initial_value=[1, 2])
    doubled = ng.transformers.make_transformer().computation(x * 2, x)
    assert run(x * 2).tolist() == doubled(feed_dict={}).tolist() == [2, 4]
    assert doubled([5, 6]).tolist() == [10, 12]


def test_derivative_ops_use_the_operands_that_they_are_given(run):
    shapes, rng = testing.ConvParams(C=2, H=3, R=2), testing.RandomTensorGenerator()
    axes = shapes.ax_i, shapes.ax_f, shapes.ax_o
    values = [rng.discrete_uniform(-1, 1, 0.25, each) for each in axes]
    x, w, error = map(ng.constant, values, axes)
    other = ng.convolution(shapes.conv_params, x * 2, w * 3, shapes.ax_o)
    wanted = testing.reference_conv(*(a.lengths for a in axes), shapes.conv_params, *values)
    got = run([kind(error, x, w, other) for kind in (bprop_conv, update_conv)])
    assert [each.tolist() for each in got] == [each.tolist() for each in wanted[1:]]

    table, first, second = (
        ng.constant(1, {"V": 2, "F": 1}),
        *(ng.constant([i], {"N": 1}) for i in (0, 1)),
    )
    rows = ng.lookuptable(table, first, {"N": 1, "F": 1})
    assert run(
        lookuptable_update(rows, table, ng.expand_dims(second, ng.make_axis(1), 0), rows)
    ).tolist() == [[0], [1]]


def test_a_deconvolution_agrees_with_the_reference(run):
    shapes = testing.ConvParams(C=2, H=3, R=2, str_h=2, deconv=True)
    rng, axes = testing.RandomTensorGenerator(), (shapes.ax_i, shapes.ax_f, shapes.ax_o)
    values = [rng.randn_abs_clip(each, 0.1) for each in axes]
    x, w, error = map(ng.constant, values, axes)
    y = ng.deconvolution(shapes.conv_params, x, w, shapes.ax_o)
    wanted = (
        testing.reference_deconv_fprop(shapes.conv_params, *values[:2]),
        *testing.reference_deconv_bprop(shapes.conv_params, values[2], *values[:2]),
    )
    for found, right in zip(run([y, ng.deriv(y, x, error), ng.deriv(y, w, error)]), wanted):
        assert_allclose(found, right, 1e-5)
    rng.reset()
    assert (rng.randn_abs_clip(axes[0], 0.1) == values[0]).all()


def test_the_cross_entropy_of_a_softmax_takes_weighted_and_empty_targets(run):
    scores, targets = (
        np.random.default_rng(0).normal(size=(3, 2)),
        np.array([[0, 0, 0], [90, 0, 1]]).T,
    )
    x, t = ng.placeholder({"F": 3, "N": 2}), ng.constant(targets, {"F": 3, "N": 2})
    loss, chances = ng.cross_entropy_multi(ng.softmax(x), t), np.exp(scores) / np.exp(scores).sum(0)
    value, slope = run([loss, ng.deriv(ng.sum(loss, out_axes=()), x)], {x: scores})
    assert_allclose(value, -(targets * np.log(chances)).sum(0), 1e-5)
    assert_allclose(slope, chances * targets.sum(0) - targets, 1e-5)
