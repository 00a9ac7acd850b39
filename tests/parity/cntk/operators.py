"""Tensor operators on static axes: values, shapes and gradients."""

import numpy as np
from kit import hot, noise

import cntk as C


def case_unary_functions():
    x = C.input_variable(4, needs_gradient=True)
    signed, positive = (
        np.array([[-0.9, -0.2, 0.3, 0.8]], np.float32),
        np.array([[0.1, 0.7, 2, 9]], np.float32),
    )
    names = (
        "abs acos asin asinh atan atanh cos cosh elu exp leaky_relu log_softmax negate reciprocal "
        "relu selu sigmoid sin sinh softmax softplus softsign square tanh"
    ).split()
    result = {}
    for name, points in [(name, signed) for name in names] + [
        ("log", positive),
        ("sqrt", positive),
    ]:
        root = getattr(C, name)(x)
        result[name] = [root.eval({x: points}), (root * noise(1, 4)).grad({x: points})]
    return result


def case_edges_of_domains_and_rounding():
    edge = C.constant([-2.5, -1.5, -0.5, 0, 0.5, 1.5, 2.5])
    top, bottom = C.constant([-7, 7, 5.5, -0.5, 6]), C.constant([3, -3, 2, 0.4, 3])
    quotient = C.floor(top / bottom)
    return {
        "round": C.round(edge).eval(),
        "ceil": C.ceil(edge).eval(),
        "log": C.log(edge).eval(),
        "sqrt": C.sqrt(edge).eval(),
        "reciprocal": C.reciprocal(edge).eval(),
        "over_zero": C.element_divide(edge, 0).eval(),
        "cube": C.pow(edge, 3).eval(),
        "quotient": quotient.eval().tolist(),
        "remainder": (top - quotient * bottom).eval().tolist(),
        "hardmax": C.hardmax(C.constant([1, 3, 3, 2])).eval(),
        "argmax": C.argmax(C.constant([1, 3, 3, 2])).eval(),
        "compare": [
            getattr(C, name)(edge, 0.5).eval()
            for name in ("equal", "not_equal", "less", "less_equal", "greater", "greater_equal")
        ],
        "logic": [
            C.element_and(C.less(edge, 1), C.greater(edge, -1)).eval(),
            C.element_not(C.less(edge, 1)).eval(),
        ],
    }


def case_reductions_keep_the_reduced_axis():
    x = C.input_variable((2, 3, 2))
    feed = {x: noise(1, 2, 2, 3, 2)}
    axes = {
        "none": None,
        "first": 0,
        "last": -1,
        "pair": (-2, -1),
        "static": C.Axis.all_static_axes(),
        "batch": C.Axis.default_batch_axis(),
        "all": C.Axis.all_axes(),
    }
    result = {"mean_" + name: C.reduce_mean(x, axis=axis).eval(feed) for name, axis in axes.items()}
    for name in ("sum", "max", "min", "prod", "log_sum_exp", "l1", "l2", "sum_square"):
        result[name] = getattr(C, "reduce_" + name)(x, axis=1).eval(feed)
    result["dropped"] = C.reduce_sum(x, axis=1, keepdims=False).eval(feed)
    result["argmin"] = C.argmin(x, axis=1).eval(feed)
    result["softmax_of_everything"] = C.softmax(x).eval(feed)
    result["softmax_of_axis"] = C.softmax(x, axis=1).eval(feed)
    return result


def case_reshaping_and_slicing():
    x = C.input_variable((2, 3))
    roots = {
        "flat": C.reshape(x, -1),
        "partial": C.reshape(x, (1, 3), 1, 2),
        "inserted": C.reshape(x, (1,), 1, 1),
        "index": x[1],
        "column": x[:, -1],
        "ellipsis": x[..., 1:],
        "listed": x[[1, 0]],
        "reversed": C.slice(x, 1, 2, 0, -1),
        "strided": C.slice(x, 1, 0, 3, 2),
        "swapped": C.swapaxes(x),
        "permuted": C.transpose(C.reshape(x, (1, 2, 3)), (2, 0, 1)),
        "squeezed": C.squeeze(C.expand_dims(x, 1)),
        "flatten": C.flatten(x, 0),
        "spliced": C.splice(x, C.constant(noise(2, 2, 1))),
        "new_axis": C.splice(x, -x, axis=-3),
        "spliced_broadcast": C.splice(x, C.constant(9, (1, 1)), axis=0),
        "padded": C.pad(x, [(0, 1), (2, 0)], mode=C.REFLECT_PAD),
        "one_hot": C.one_hot(C.argmax(x, axis=1), 3),
        "one_hot_first": C.one_hot(C.argmax(x, axis=1), 3, axis=0),
        "top": C.combine([C.top_k(x, 2).outputs[1]]),
        "unbatched": C.unpack_batch(x),
    }
    return {name: root.eval({x: noise(1, 2, 2, 3)}) for name, root in roots.items()}


def case_matrix_products():
    row, block = C.input_variable(4), C.input_variable((3, 4))
    rows, blocks = {row: noise(1, 2, 4)}, {block: noise(2, 2, 3, 4)}
    running_total = C.constant(np.triu(np.ones((4, 4))).astype(row.dtype))
    return {
        "cumulative": C.times(block, running_total).eval(blocks),
        "contract_two": C.times(block, C.constant(noise(3, 3, 4, 2))).eval(blocks),
        "output_rank": C.times(row, C.constant(noise(4, 4, 2, 3)), output_rank=2).eval(rows),
        "constant_left": C.times(C.constant(noise(5, 2, 3)), block).eval(blocks),
        "transpose": C.times_transpose(row, C.constant(noise(6, 5, 4))).eval(rows),
        "dot": C.times_transpose(row, row).eval(rows),
        "gram": C.times_transpose(block, block).eval(blocks),
        "both_batched": (block @ row).eval({row: rows[row], block: blocks[block]}),
        "nested_lists": C.times([[1, 2]], [[3], [4]]).eval(),
    }


def case_losses_and_metrics():
    scores, truth = C.input_variable(4, needs_gradient=True), C.input_variable(4)
    feed = {scores: noise(1, 3, 4), truth: hot([0, 2, 3], 4)}
    losses = {
        "softmax": C.cross_entropy_with_softmax(scores, truth),
        "unnormalised_target": C.cross_entropy_with_softmax(scores, truth * 2 + 0.1),
        "squared": C.squared_error(scores, truth),
        "cosine": C.cosine_distance(scores, truth),
        "binary": C.binary_cross_entropy(C.sigmoid(scores), truth),
    }
    result = {
        name: [loss.eval(feed), loss.grad(feed, wrt=[scores])] for name, loss in losses.items()
    }
    result["error"] = C.classification_error(scores, truth).eval(feed)
    return result


def case_windowed_spread_of_image_patches():
    patches, window = (
        C.constant(noise(1, 2, 3, 1, 2, 2, 2)),
        C.constant(np.abs(noise(2, 4, 2, 2, 2))),
    )
    weighted = patches * window
    centre = C.reduce_sum(weighted, axis=(-2, -1)) / C.reduce_sum(window, axis=(-2, -1))
    offset = C.reshape(C.constant(0.25, shape=(4, 2), dtype=np.float32), (4, 2, 1, 1))
    spread = C.sqrt(C.reduce_sum(C.square(weighted - centre) + offset, axis=(-2, -1, -3)))
    return {
        "shape": spread.shape,
        "value": C.swapaxes(C.reshape(spread, spread.shape[:3]), 2, 0).eval(),
        "corner": window[-1, -1].eval(),
    }
