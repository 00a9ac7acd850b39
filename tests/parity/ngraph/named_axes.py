"""Which axes are the same, and which axes a result has, in which order."""

import numpy as np
from ngraph_kit import axes, evaluate, raised, sample

import ngraph as ng


def case_identity_and_set_operations():
    A, B, N, REC, C = axes(A=2, B=3, N=4, REC=5, C=6)
    left, right = ng.make_axes([B, REC, A, N]), ng.make_axes([C, A, B])
    late = ng.make_axis(name="late")
    x = ng.placeholder([late, N])
    late.length = 7
    shorter = left - left.recurrent_axis() + ng.make_axis(length=1, name="REC")
    sets = {
        "or": left | right,
        "and": right & left,
        "minus": left - right,
        "plus": A + N,
        "sample": left.sample_axes(),
        "feature": left.feature_axes(),
        "slice": left[1:3],
        "batch": left.batch_axes(),
        "shorter": shorter,
        "late": x.axes,
    }
    result = {name: [list(each.names), list(each.lengths)] for name, each in sets.items()}
    result["equal"] = [
        ng.make_axis(2, "A") == A,
        ng.make_axis(9, "A") == A,
        ng.make_axis(2) == ng.make_axis(2),
        A + B == B + A,
    ]
    result["roles"] = [N.is_batch, REC.is_recurrent, C.is_channel, A.is_batch]
    result["errors"] = [
        raised(ng.make_axes, [A, A]),
        raised(lambda: left + right),
        raised(ng.cast_axes, x, [A, N]),
        raised(ng.make_axis, -1),
    ]
    return result


def case_broadcasting_and_dot():
    rng = np.random.RandomState(1)
    A, B, C, N = axes(A=2, B=3, C=4, N=2)
    ab, ba, cb, b, nba = feed = [
        ng.placeholder(each) for each in ([A, B], [B, A], [C, B], [B], [N, B, A])
    ]
    ops = {
        "ab+ba": ab + ba,
        "ba+ab": ba + ab,
        "ab*cb": ab * cb,
        "b-ab": b - ab,
        "ab/b": ab / b,
        "ab+nba": ab + nba,
        "scalar": 2 - ab,
        "compare": ab > b,
        "dot_one": ng.dot(ab, cb),
        "dot_two": ng.dot(ab, nba),
        "dot_all": ng.dot(ab, ba),
        "dot_vector": ng.dot(b, nba),
        "dot_none": ng.dot(ng.slice_along_axis(cb, B, 0), ab),
        "d_dot": ng.deriv(ng.sum(ng.tanh(ng.dot(cb, nba)), out_axes=()), nba),
    }
    return evaluate(ops, {op: sample(rng, op) for op in feed})


def case_reductions():
    rng = np.random.RandomState(2)
    A, REC, B, N = axes(A=2, REC=2, B=3, N=2)
    x, flat, label = ng.placeholder([A, REC, B, N]), ng.placeholder([B, N]), ng.placeholder([N])
    ops = {
        name: getattr(ng, name)(x)
        for name in ("sum", "max", "min", "prod", "squared_L2", "tensor_size")
    }
    ops.update(
        reordered=ng.sum(x, out_axes=[N, A]),
        named=ng.mean(x, reduction_axes=N + REC),
        everything=ng.sum(x, out_axes=[]),
        argmax=ng.argmax(flat, out_axes=[N]),
        errors=ng.not_equal(ng.argmax(flat, out_axes=[N]), label),
        batch_size=ng.batch_size(x),
    )
    return evaluate(ops, {x: sample(rng, x), flat: sample(rng, flat), label: np.array([1, 2])})


def case_mean_with_time():
    x = ng.placeholder(axes(A=2, REC=2, B=3, N=2))
    ops = {"mean": ng.mean(x), "variance": ng.variance(x)}
    return evaluate(ops, {x: sample(np.random.RandomState(2), x)})


case_mean_with_time.mended = "The original keeps time, and yet divides by its length."


def case_derivatives_at_ties():
    """At a tie, max gives every element the whole derivative and maximum gives neither any."""
    x = ng.placeholder(axes(F=5))
    ops = {
        "max": ng.max(x),
        "min": ng.min(x),
        "maximum": ng.maximum(x, 0),
        "prod": ng.prod(x),
        "minimum": ng.minimum(0, x),
        "itself": ng.maximum(x, x),
        "absolute": ng.absolute(x),
    }
    return evaluate(
        {name: ng.deriv(ng.sum(op, out_axes=()), x) for name, op in ops.items()},
        {x: np.array([2, 0, -1, 2, -1])},
    )


def case_renaming_and_rearranging():
    rng = np.random.RandomState(3)
    C, H, N, P, Q, S = axes(C=2, H=3, N=2, P=2, Q=3, S=3)
    x, index = ng.placeholder([C, H, N]), ng.placeholder([N, H])
    rows = [ng.slice_along_axis(x, axis=H, idx=i) for i in (2, 0, 1)]
    ops = {
        "cast": ng.cast_axes(x, [P, Q, N]),
        "order": ng.axes_with_order(x, [N, C, H]),
        "roles": ng.map_roles(x, {"C": "Y"}),
        "transpose": ng.Transpose(x),
        "slice": rows[0],
        "stack_first": ng.stack(rows, axis=S, pos=0),
        "stack_last": ng.stack(rows, S, pos=2),
        "concat": ng.concat_along_axis([x, 2 * x], C),
        "pad": ng.pad(x, [0, (1, 2), 0]),
        "window": ng.tensor_slice(x, [1, slice(1, None), slice(0, 1)]),
        "unflattened": ng.unflatten(ng.flatten_at(x, 2)),
        "expand": ng.expand_dims(x, P, 1),
    }
    for name, op in list(ops.items()):
        weights = ng.constant(sample(rng, op), op.axes)
        ops["d_" + name] = ng.deriv(ng.sum(op * weights, out_axes=()), x)
    ops["one_hot"] = ng.one_hot(index, axis=Q)
    return evaluate(ops, {x: sample(rng, x), index: np.array([[0, 2, 1], [1, 1, 0]])})
