"""What eval, grad, forward and backward return, and where gradients stop."""

import numpy as np
from kit import failure, noise, ragged

import cntk as C


def case_stop_gradient_through_forward_and_backward():
    time = C.Axis("ticks")
    price = C.sequence.input_variable(3, sequence_axis=time, needs_gradient=True)
    volume = C.sequence.input_variable(3, sequence_axis=C.Axis("ticks"), needs_gradient=True)
    turnover = C.element_times(C.tanh(price), volume)
    feed = {price: noise(1, 2, 4, 3), volume: noise(2, 2, 4, 3)}
    roots = {"partly": turnover * C.stop_gradient(turnover), "wholly": C.stop_gradient(turnover)}
    result = {}
    for name, root in roots.items():
        state, values = root.forward(feed, [root.output], {root.output})
        found = root.backward(state, {root.output: noise(3, 2, 4, 3)}, {price, volume})
        result[name] = [values[root.output], found[price], found[volume]]
    return result


def case_containers_returned_by_eval():
    plain, stream = C.input_variable(2), C.sequence.input_variable(2)
    weight = C.parameter(init=noise(1, 2))
    both = C.combine([C.exp(plain, name="up"), C.reduce_sum(plain, name="total")])
    pair = both.eval({plain: noise(2, 3, 2)})
    return {
        "no_axes": (weight * 2).eval(),
        "no_axes_scalar": C.reduce_sum(weight).eval(),
        "batch": (plain * weight).eval({plain: noise(3, 3, 2)}),
        "batch_axis_omitted": (plain * weight).eval({plain: noise(3, 2)}),
        "bare_argument": (plain * weight).eval(noise(3, 3, 2)),
        "equal_lengths": (stream * weight).eval({stream: noise(4, 2, 3, 2)}),
        "ragged": (stream * weight).eval({stream: ragged(5, [3, 1], 2)}),
        "matrix_fed_to_sequence": (stream * weight).eval({stream: noise(6, 3, 2)}),
        "list_of_one_vector": (stream * weight).eval([noise(7, 2)]),
        "several": {variable.name: value for variable, value in pair.items()},
        "called_with_data": (plain * weight)(noise(8, 2, 2)),
    }


def case_containers_returned_by_grad():
    sample = C.input_variable(3, needs_gradient=True, name="sample")
    matrix = C.parameter(init=noise(1, 3, 2), name="matrix")
    root = C.sigmoid(C.times(sample, matrix))
    feed = {sample: noise(2, 4, 3)}
    both = root.grad(feed, wrt=[sample, matrix])
    slope, value = root.grad(feed, wrt=[matrix], outputs=[root.output])
    stream = C.sequence.input_variable(3, needs_gradient=True)
    fixed = C.input_variable(3)
    return {
        "default": root.grad(feed),
        "single": root.grad(feed, wrt=[matrix]),
        "both": {variable.name: array for variable, array in both.items()},
        "with_outputs": [slope, value],
        "ragged": C.sequence.last(C.square(stream)).grad({stream: ragged(3, [2, 3], 3)}),
        "not_requested": failure(lambda: C.exp(fixed).grad({fixed: noise(4, 1, 3)}, wrt=[fixed])),
    }


def case_only_requested_outputs_need_inputs():
    age, income = C.input_variable(shape=()), C.input_variable(shape=1)
    older = C.constant(value=10, shape=1, device=C.cpu()) + age
    taxed = income * C.parameter(shape=1, init=C.glorot_uniform(), device=C.cpu())
    both = C.combine([older, taxed])
    state, values = both.forward({age: np.array([20, 35, 50, 61])}, [older], device=C.cpu())
    return {
        "older": values[older],
        "count": len(values),
        "no_state": state is None,
        "missing": failure(lambda: both.eval({age: np.array([1.0], np.float32)})),
    }


def case_broadcast_gradients_are_summed():
    stream = C.sequence.input_variable((2, 3), needs_gradient=True)
    context = C.input_variable(3, needs_gradient=True)
    column, single = C.parameter(init=noise(1, 2, 1)), C.parameter((), init=0.5)
    root = C.sin(stream * column + context) * single
    feed = {stream: ragged(2, [3, 1], 2, 3), context: noise(3, 2, 3)}
    found = root.grad(feed, wrt=[stream, context, column, single])
    return {
        "value": root.eval(feed),
        "slopes": [found[v] for v in (stream, context, column, single)],
    }


def case_gather_rows_and_columns():
    table = C.parameter(init=noise(1, 5, 3))
    picks, stretch = C.input_variable((3, 1)), C.parameter(1, init=1.0)
    feed = {picks: np.array([[[4], [0], [4]], [[2], [4], [1]]], np.float32)}
    found = C.square(C.gather(table, picks * stretch)).grad(feed, [table, stretch])
    grid = C.input((2, 3))
    rows = C.gather(table, C.to_sequence(grid))
    indices = np.array([[[0, 1, 1], [3, 3, 2]]], np.float32)
    return {
        "rows": C.gather(table, picks).eval(feed),
        "table": found[table],
        "indices": found[stretch],
        "columns": C.gather(C.constant(noise(2, 2, 4)), C.constant([3, 3, 0]), axis=1).eval({}),
        "sequence_shape": rows.shape,
        "unpacked": C.sequence.unpack(rows, 0, no_mask_output=True).eval({grid: indices}),
    }


def case_gradients_at_ties_and_corners():
    x = C.input_variable(5, needs_gradient=True)
    points = np.array([[-1, 0, 0, 1, 1]], np.float32)
    roots = {
        "relu": C.relu(x),
        "leaky_relu": C.leaky_relu(x),
        "abs": C.abs(x),
        "clip": C.clip(x, 0, 1),
        "element_max": C.element_max(x, 0),
        "element_min": C.element_min(0, x),
        "reduce_max": C.reduce_max(x),
        "floor": C.floor(x) + x,
        "greater": C.greater(x, 0) * x,
        "select": C.element_select(x, x * 2, x * 3),
        "pow": C.pow(x, 2),
        "pool": C.pooling(C.reshape(x, (1, 1, 5)), C.MAX_POOLING, (1, 2)),
    }
    return {name: root.grad({x: points}) for name, root in roots.items()}
