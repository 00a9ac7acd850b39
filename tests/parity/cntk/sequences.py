"""The sequence axis: packing, shifting, recurrences and masks built from them."""

import numpy as np
from kit import failure, fill, noise, ragged, slopes

import cntk as C
from cntk import layers, sequence


def case_sequence_operators():
    x = sequence.input_variable(2)
    feed = {x: ragged(1, [4, 2, 3], 2)}
    late = C.element_not(sequence.is_first(x))
    roots = {
        "first": sequence.first(x),
        "last": sequence.last(x),
        "is_last": sequence.is_last(x),
        "past": sequence.past_value(x, initial_state=7),
        "future": sequence.future_value(x, time_step=2),
        "past_from_batch": sequence.past_value(x, initial_state=sequence.last(x)),
        "tail": sequence.slice(x, 1, 0),
        "head": sequence.slice(x, 0, -1),
        "sum": sequence.reduce_sum(x),
        "max": sequence.reduce_max(x),
        "softmax": sequence.softmax(x),
        "where": sequence.where(late),
        "gather": sequence.gather(x, late),
        "scatter": sequence.scatter(sequence.gather(x, late), late),
        "broadcast": sequence.broadcast_as(sequence.first(x), x),
        "mean_of_all": C.reduce_mean(x, axis=C.Axis.all_axes()),
    }
    return {name: root.eval(feed) for name, root in roots.items()}


def case_unpack_and_repack():
    x = sequence.input_variable(2)
    feed = {x: ragged(1, [2, 4, 1], 2)}
    padded, valid = sequence.unpack(x, padding_value=-9).outputs
    grid, lengths = C.input_variable((3, 2)), C.input_variable(())
    frames = sequence.input((4, 4))
    stack = C.reshape(sequence.unpack(frames, 0, no_mask_output=True), (2, 4, 4))
    filtered = C.convolution(
        C.constant(noise(3, 3, 2, 3, 3)), stack, auto_padding=[False, True, True]
    )
    return {
        "shapes": [padded.shape, valid.shape],
        "padded": C.combine([padded]).eval(feed),
        "valid": C.combine([valid]).eval(feed),
        "repacked": C.to_sequence_like(padded * 2, x).eval(feed),
        "cut": C.to_sequence(grid, lengths).eval(
            {grid: noise(2, 2, 3, 2), lengths: np.array([1, 3], np.float32)}
        ),
        "frames_as_channels": filtered.eval({frames: noise(4, 2, 2, 4, 4)}),
    }


def case_triangular_masks_from_counting_recurrences():
    def order_mask(relation):
        token = C.placeholder(2)
        unit = C.ones_like(token[0])
        ahead = sequence.unpack(layers.Recurrence(C.plus, return_full_state=True)(unit), 0, True)
        behind = sequence.unpack(layers.Recurrence(C.plus, go_backwards=True)(unit), 0, True)
        gap = C.times_transpose(behind, ahead) - behind * ahead
        return C.stop_gradient(C.as_block(relation(gap, 0), [(token, token)], "OrderMask"))

    x = sequence.input_variable(2)
    return {
        relation.__name__: order_mask(relation)(x).eval({x: ragged(1, [4, 2], 2)})
        for relation in (C.equal, C.less, C.less_equal, C.greater, C.greater_equal)
    }


def case_decaying_position_code():
    token = C.placeholder(3, name="token")
    rates = C.ones_like(token) * np.array([0.5, 0.8, -0.9], np.float32)
    decay = layers.Recurrence(C.element_times, initial_state=1, return_full_state=True)(rates)
    code = C.stop_gradient(C.as_block(decay, [(token, token)], "Position", "position"))
    x = sequence.input_variable(3, needs_gradient=True)
    marked, feed = x * code(x), {x: ragged(1, [4, 2], 3)}
    return {"code": code(x).eval(feed), "marked": marked.eval(feed), "slope": marked.grad(feed)}


def case_recurrent_cells():
    x = sequence.input_variable(3)
    feed = {x: ragged(1, [4, 1, 3], 3)}
    networks = {
        "lstm": layers.Recurrence(layers.LSTM(2)),
        "gru": layers.Recurrence(layers.GRU(2), go_backwards=True),
        "plain": layers.Recurrence(layers.RNNStep(2, activation=C.relu), initial_state=0.3),
        "projected": layers.Fold(
            layers.LSTM(2, cell_shape=4, use_peepholes=True, enable_self_stabilization=True)
        ),
    }
    models = {name: fill(network(x)) for name, network in networks.items()}
    return {name: [model.eval(feed), slopes(model, feed)] for name, model in models.items()}


def case_cycle_closed_by_hand():
    x = sequence.input_variable(2, needs_gradient=True)
    loop = C.placeholder(shape=2, dynamic_axes=x.dynamic_axes)
    mix, start = (
        C.parameter(init=noise(1, 2, 2), name="mix"),
        C.parameter(init=noise(2, 2), name="start"),
    )
    echo = sequence.past_value(loop, initial_state=start) + 0.5 * sequence.past_value(
        loop, time_step=2
    )
    state = C.tanh(x + C.times(echo, mix))
    state.replace_placeholders({loop: state.output})
    ahead = layers.ForwardDeclaration()
    discounted = x + 0.9 * sequence.future_value(ahead)
    ahead.resolve_to(discounted)
    feed = {x: ragged(3, [5, 2], 2)}
    return {
        "state": state.eval(feed),
        "parameters": slopes(state, feed),
        "input": state.grad(feed),
        "discounted": discounted.eval(feed),
    }


def case_state_carried_between_minibatches():
    x = sequence.input_variable(1)
    total = layers.Recurrence(C.plus)(x)
    first = total.eval(({x: ragged(1, [3, 2], 1)}, [True, True]))
    return {"first": first, "second": total.eval(({x: ragged(2, [2, 2], 1)}, [False, True]))}


def case_sequence_axes_must_agree():
    left = sequence.input_variable(1, sequence_axis=C.Axis("left"))
    right = sequence.input_variable(1, sequence_axis=C.Axis("right"))
    twin = sequence.input_variable(1, sequence_axis=C.Axis("left"))
    a, b = ragged(1, [2, 3], 1), ragged(2, [2, 3], 1)
    return {
        "names": [axis.name for axis in left.dynamic_axes],
        "default_names": [axis.name for axis in sequence.input_variable(1).dynamic_axes],
        "other_axis": failure(lambda: (left + right).eval({left: a, right: b})),
        "other_lengths": failure(lambda: (left + twin).eval({left: a, twin: b[::-1]})),
        "reconciled": (left + C.reconcile_dynamic_axes(right, left)).eval({left: a, right: b}),
        "same_slice": (sequence.slice(left, 1, 0) + sequence.slice(twin, 0, -1)).eval(
            {left: a, twin: b}
        ),
    }
