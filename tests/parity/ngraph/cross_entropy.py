"""ng.cross_entropy_multi in every form, with its derivatives."""

import numpy as np
from ngraph_kit import axes, evaluate, raised, sample

import ngraph as ng
from ngraph.testing import ExecutorFactory, RandomTensorGenerator, check_derivative


def distribution(rng, op, axis=0):
    weights = rng.uniform(0.1, 1, op.axes.lengths)
    return (weights / weights.sum(axis, keepdims=True)).astype(np.float32)


def scores_and_target(seed, **lengths):
    rng = np.random.RandomState(seed)
    x = ng.placeholder(axes(**lengths))
    t = ng.placeholder(x.axes)
    return x, t, {x: sample(rng, x), t: distribution(rng, t)}


def case_options():
    x, t, feed = scores_and_target(1, F=5, N=4)
    F, N = x.axes
    y = ng.softmax(x)
    ops = {
        "nats": ng.cross_entropy_multi(y, t),
        "bits": ng.cross_entropy_multi(y, t, usebits=True),
        "unfused": ng.cross_entropy_multi(y, t, enable_softmax_opt=False),
        "unfused_derivative": ng.cross_entropy_multi(y, t, enable_diff_opt=False),
        "out_tuple": ng.cross_entropy_multi(y, t, out_axes=(N,)),
        "total": ng.cross_entropy_multi(y, t, out_axes=(), enable_softmax_opt=False),
        "per_class": ng.cross_entropy_multi(ng.sigmoid(x), t, out_axes=[F]),
        "binary": ng.cross_entropy_binary(ng.sigmoid(x), t, usebits=True),
    }
    ops.update({"d_" + name: ng.deriv(ng.sum(op, out_axes=()), x) for name, op in ops.items()})
    return evaluate(ops, feed)


def case_axis_order_and_mismatch():
    x, t, feed = scores_and_target(2, F=3, N=6)
    F, N = x.axes
    turned, shared = ng.placeholder([N, F]), ng.placeholder([F])
    feed.update({turned: feed[t].T, shared: feed[t][:, 0]})
    result = evaluate(
        {
            name: ng.cross_entropy_multi(ng.softmax(x), target)
            for name, target in (("same", t), ("turned", turned), ("no_batch_axis", shared))
        },
        feed,
    )
    stranger = ng.placeholder([ng.make_axis(3), N])
    result["mismatch"] = raised(ng.cross_entropy_multi, x, stranger)
    result["exported"] = ng.UnmatchedAxesError.__name__
    return result


def case_large_inputs():
    """The loss stops at 50; the fused derivative does not."""
    x = ng.placeholder(axes(F=3, N=5))
    t = ng.placeholder(x.axes)
    scores = np.array([[240, -240, 0, 30, 1e4], [0, 0, 20, -15, 0], [1, 3, -9, 0, -1e4]])
    fused = ng.cross_entropy_multi(ng.softmax(x), t)
    ops = {
        "fused": fused,
        "d_fused": ng.deriv(ng.sum(fused, out_axes=()), x),
        "unfused": ng.cross_entropy_multi(ng.softmax(x), t, enable_softmax_opt=False),
        "behind_a_cast": ng.cross_entropy_multi(ng.cast_axes(ng.softmax(x), x.axes), t),
    }
    return evaluate(ops, {x: scores, t: np.eye(3)[[0, 0, 2, 1, 2]].T})


def case_recurrent_axis():
    x, t, feed = scores_and_target(3, F=4, REC=3, N=2)
    loss = ng.cross_entropy_multi(ng.softmax(x), t)
    mean = ng.mean(loss, out_axes=[])
    return evaluate(
        {
            "softmax": ng.softmax(x),
            "loss": loss,
            "mean": mean,
            "d_scores": ng.deriv(mean, x),
        },
        feed,
    )


def case_targets_that_do_not_sum_to_one():
    x, t, feed = scores_and_target(4, F=4, N=3)
    feed[t] = 2.5 * feed[t]
    ops = {
        "fused": ng.cross_entropy_multi(ng.softmax(x), t),
        "unfused": ng.cross_entropy_multi(ng.softmax(x), t, enable_softmax_opt=False),
    }
    ops.update({"d_" + name: ng.deriv(ng.sum(op, out_axes=()), x) for name, op in ops.items()})
    return evaluate(ops, feed)


case_targets_that_do_not_sum_to_one.mended = "The original's fused form takes their sum for one."


def case_jacobian_through_the_testing_module():
    x, t, feed = scores_and_target(5, F=3, REC=2, N=2)
    scores = RandomTensorGenerator(7, np.float32).uniform(-1, 1, x.axes)
    loss = ng.cross_entropy_multi(ng.softmax(x), t)
    check_derivative(
        loss, x, 0.001, scores, parameters=[t], parameter_values=[feed[t]], atol=1e-2, rtol=1e-2
    )
    with ExecutorFactory() as factory:
        return {
            "scores": scores,
            "loss": np.array(factory.executor(loss, x, t)(scores, feed[t])),
            "jacobian": np.array(factory.derivative(loss, x, t)(scores, feed[t])),
            "differs": raised(ng.testing.assert_allclose, scores, scores + 1, rtol=1e-5),
        }


def case_positional_losses():
    """Losses over batch-first tensors whose axes have no roles, as the importers build them."""
    rng = np.random.RandomState(6)
    rows, columns, other_rows, other_columns = axes(R=4, K=3, R2=4, K2=3)
    scores, index = ng.placeholder([rows, columns]), ng.placeholder([other_rows])
    dense = ng.placeholder([other_columns, other_rows])
    picked = np.array([2, 0, 1, 2])
    probability = ng.softmax(scores, normalization_axes=columns)
    hot = ng.one_hot(index, axis=columns)
    class_first = ng.make_axes(list(reversed(probability.axes)))
    aligned = ng.one_hot(ng.cast_axes(index, ng.make_axes(rows)), axis=columns)
    by_batch = ng.cast_axes(dense, [other_columns, ng.make_axis(4, "N")])
    turned = ng.cast_axes(ng.Transpose(scores), axes=by_batch.axes)
    ops = {
        "reordered": ng.cross_entropy_multi(
            ng.axes_with_order(probability, axes=class_first),
            ng.cast_axes(hot, class_first),
            out_axes=(rows,),
        ),
        "fused": ng.cross_entropy_multi(
            probability, ng.axes_with_order(aligned, scores.axes), out_axes=(rows,)
        ).named("row_loss"),
        "cast_labels": ng.cross_entropy_multi(
            probability, ng.cast_axes(hot, [columns, rows]), out_axes=[rows]
        ),
        "transposed": ng.mean(ng.cross_entropy_multi(ng.softmax(turned), by_batch), out_axes=()),
    }
    ops["d_fused"] = ng.deriv(ng.sum(ops["fused"], out_axes=()), scores)
    ops["d_transposed"] = ng.deriv(ops["transposed"], scores)
    result = evaluate(ops, {scores: sample(rng, scores), index: picked, dense: np.eye(3)[picked].T})
    result["assignable"] = [isinstance(op, ng.AssignableTensorOp) for op in (scores, probability)]
    return result
