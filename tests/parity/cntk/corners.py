"""Less usual spellings, and conventions that the original's manual does not state."""

import copy
import warnings

import numpy as np
from kit import failure, fill, noise, ragged

import cntk as C
from cntk import layers


def case_a_rate_keeps_the_unit_of_the_first_schedule():
    w, rate = C.parameter(1, init=1), C.learning_parameter_schedule
    learner, values = C.sgd([w], rate(0.1, 2)), []

    def step():
        learner.update({w: np.ones(1, np.float32)}, 4)
        values.append(w.value.copy())

    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        for schedule in rate(0.3), rate(0.3, 1):
            learner.reset_learning_rate(schedule)
            step()
        learner.minibatch_size = 8
        step()
        return values, rate(rate(0.1), 2).minibatch_size


case_a_rate_keeps_the_unit_of_the_first_schedule.mended = "The original ignores the new unit."


def case_a_scope_of_options_can_be_entered_again():
    scope, found = C.default_options(dtype=np.float64), []
    for _ in range(2):
        with scope:
            found.append(C.input_variable(1))
        found.append(C.input_variable(1))
    return [np.dtype(x.dtype).name for x in found]


def case_types_that_mean_float32():
    @C.Function
    def double(x: float):
        return 2 * x

    whole = C.input_variable(1, np.arange(2).dtype)
    return [np.dtype(x.dtype).name for x in (double.arguments[0], whole)]


def case_a_gather_shows_its_table_first():
    table = C.input_variable((3, 2), dynamic_axes=[], name="table")
    picks = C.input_variable(1, name="picks")
    return [[x.name for x in C.gather(table, picks, axis).arguments] for axis in (None, 1)]


def case_ways_to_compose():
    x = C.input_variable(3)
    wrapped = C.Function(lambda a: a + 1, make_block=True, op_name="Next", name="next")
    both = layers.Sequential([(layers.Dense(2), layers.Dense(4))], name="both")(x)
    return {
        "block": wrapped.root_function.op_name,
        "fewer_functions": len((C.combine(x + 1, x + 2, x + 3) >> (C.relu, C.tanh)).outputs),
        "named_outputs": [y.shape for y in both.find_by_name("both").outputs],
        "default_gets_the_item": layers.For(range(1, 3), lambda n=7: layers.Dense(n))(x).shape,
        "copy": copy.copy(x + 1).shape,
        "one_row_of_labels": C.cross_entropy_with_softmax(x, C.input_variable((1, 3))).shape,
        "two_axes": failure(lambda: C.argmax(C.input_variable((2, 3)), [0, 1])) != "none",
    }


def case_normalising_a_placeholder():
    normalise = C.Function(lambda a: C.mean_variance_normalization(a))
    return normalise(C.constant(noise(1, 2, 2, 3))).eval()


case_normalising_a_placeholder.mended = "The original normalises along the last axis only."


def case_attention_takes_the_default_activation():
    with C.default_options(activation=C.tanh):
        attend = layers.AttentionModel(2, enable_self_stabilization=False)
    x, y = (C.sequence.input_variable(2, sequence_axis=C.Axis(name)) for name in "xy")
    return fill(attend(x, y), scale=2).eval({x: ragged(1, [3], 2), y: ragged(2, [1], 2)})


def case_one_hot_values():
    plain, uneven = C.Value.one_hot([1, 2], 3), C.Value.one_hot([[True], []], 3)
    return plain.asarray().toarray(), uneven.shape


def case_a_printer_shows_its_totals():
    printer = C.logging.ProgressPrinter(2)
    for loss in range(3):
        printer.update(loss, 4, 0.5)
    printer.epochs = 4
    names = [f"{x}_since_{y}" for x in ("loss", "metric", "samples") for y in ("start", "last")]
    totals = [getattr(printer, name) for name in [*names, "updates_since_start", "total_updates"]]
    printer.epoch_summary()
    return totals, printer.epochs
