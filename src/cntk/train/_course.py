"""A trainer as the engine's exporters take it."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from cntk import ops
from cntk._graph.primitive import primitives
from cntk._graph.summary import predictions
from cntk._lower.blueprint import Export
from cntk._lower.flatten import FlatGraph
from cntk.axis import Axis
from cntk.learners import _rules
from cntk.learners._distributed import BlockMomentum
from cntk.ops.functions import Function
from cntk.variables import Variable
from regrad.export.course import Course, Learner, Origin, Schedule

_RULES = {
    _rules.Sgd: "sgd",
    _rules.MomentumSgd: "momentum",
    _rules.Nesterov: "nesterov",
    _rules.Adagrad: "adagrad",
    _rules.Adadelta: "adadelta",
    _rules.FsAdagrad: "fsadagrad",
    _rules.Adam: "adam",
    _rules.RmsProp: "rmsprop",
}


def course(
    model: Function | None, loss: Function, given: Sequence[Any], counted: Variable
) -> Course:
    """`counted` has the dynamic axes whose positions are the samples."""
    graph = FlatGraph(loss._primitive, loss.outputs)
    learners = [_learner(x, graph) for x in given]
    outputs, shared = _split(model, loss)
    whole = Export(ops.combine(outputs))
    names = {x: Origin("input", name) for x, name in whole.inputs.items()}
    names |= {x: Origin("output", whole.outputs[y]) for x, y in shared.items()}
    trained = {cell for x in learners for cell in x.state}
    idle = {x._cell for x in ops.combine(outputs).parameters} - trained
    blueprint = replace(whole.blueprint, frozen={*whole.blueprint.frozen, *idle})

    stand_ins = {
        x: ops.input_variable(x.shape, x.dtype, dynamic_axes=x.dynamic_axes, name=names[x].name)
        for x in shared
    }
    names |= {y: names[x] for x, y in stand_ins.items()}
    bare = loss.output in shared
    rest = stand_ins[loss.output] if bare else loss.clone("share", stand_ins).output
    arguments = [rest] if bare else ops.combine([rest]).arguments
    known = *whole.inputs, *arguments
    like = next((x for x in known if x.dynamic_axes == counted.dynamic_axes), None)
    sums = [ops.reduce_sum(rest, Axis.all_axes(), name="loss")]
    if counted.dynamic_axes and like is None:
        sums.append(ops.reduce_sum(_ones(rest, counted), Axis.all_axes(), name="samples"))
    own = Export(ops.combine(sums))
    names |= {x: Origin("data", name) for x, name in own.inputs.items() if x not in names}

    def lengths(x: Variable) -> Origin:
        axis = x.dynamic_axes[-1]
        if axis in whole.lengths:
            return Origin("input", whole.lengths[axis])
        made = next((name for y, name in whole.outputs.items() if axis in y.dynamic_axes), None)
        if made is None:
            return Origin("data", own.lengths[axis])
        return Origin("output", f"{made}_lengths")

    def with_lengths(x: Variable) -> list[Origin]:
        return [names[x], *([lengths(x)] if x.has_sequence_axis() else [])]

    operands: dict[str, Origin] = {name: names[x] for x, name in own.inputs.items()}
    operands |= {
        own.lengths[x.dynamic_axes[-1]]: lengths(x) for x in own.inputs if x.has_sequence_axis()
    }
    kind: Any = own.blueprint
    if bare:
        kind, operands = None, {"loss": names[rest]}
    elif pair := _plain_cross_entropy(rest):
        found = [names[pair[0]], *with_lengths(pair[1])]
        if all(x.kind != "data" for x in found[2:]):
            kind, operands = "cross_entropy", dict(zip(("scores", "labels", "lengths"), found))
    reached = trained <= {x._cell for x in loss.parameters}
    reached &= all(p.op != "StopGradient" for p in graph.order)
    counting = with_lengths(like) if like is not None and like.dynamic_axes else []
    return Course(blueprint, kind, operands, counting, learners, reached)


def _split(model: Function | None, loss: Function) -> tuple[list[Any], dict[Variable, Variable]]:
    """What the ported model gives, and which of that stands for each value that the loss reads.

    The model holds every parameter, so it may have to give more than the trainer's did.
    """
    steps = list(primitives(loss._primitive))
    made = {x for p in steps for x in p.outputs}
    outputs = list(model.outputs) if model else []
    if made.isdisjoint(outputs):  # a criterion function has its own use of the model inside
        outputs = list(predictions(loss))
    inside = set(primitives(ops.combine(outputs)._primitive))
    read = [x for p in steps if p not in inside for x in p.inputs] + [loss.output]
    shared: dict[Variable, Variable] = {}
    for x in dict.fromkeys(read):
        if x.is_parameter:
            shared[x] = ops.alias(x, x.name or "weight").output
        elif x._producer in inside:
            shared[x] = x
    return list(dict.fromkeys([*outputs, *shared.values()])), shared


def _ones(loss: Variable, counted: Variable) -> Function:
    """One for each sample."""
    values = (x for p in primitives(ops.combine([loss])._primitive) for x in p.outputs)
    like = next((x for x in values if x.dynamic_axes == counted.dynamic_axes), None)
    if like is None:
        raise NotImplementedError(
            "The loss is summed inside a block, so its samples cannot be counted.\n\n"
            "Give the trainer the loss of each sample."
        )
    return ops.reconcile_dynamic_axes(ops.constant(1, dtype=like.dtype), like)


def _plain_cross_entropy(loss: Variable) -> Sequence[Variable]:
    """The scores and the labels, if that is all that the loss does."""
    p = loss._producer
    if p is None or p.block_op != "CrossEntropyWithSoftmax" or len(p.inputs) != 2:
        return ()
    scores, labels = p.inputs
    alike = scores.shape == labels.shape and scores.dynamic_axes == labels.dynamic_axes
    plain = scores.is_input and labels.is_input and len(scores.shape) == 1 and scores.dynamic_axes
    return p.inputs if alike and plain else ()


def _learner(given: Any, graph: FlatGraph) -> Learner:
    x = getattr(given, "_local", given)
    if type(x) not in _RULES or isinstance(given, BlockMomentum):
        name = type(given if type(x) in _RULES else x).__name__.strip("_")
        raise NotImplementedError(
            f"The learner {name} cannot be ported.\n\n"
            "Use one of CNTK's own, such as C.adam, or port only the model: trainer.model."
        )
    rule, options = "adamax" if getattr(x, "_adamax", False) else _RULES[type(x)], x._options
    schedules = {"rate": x._learning_rate_schedule, "noise": x._noise}
    schedules |= {k: getattr(x, f"_{k}") for k in ("momentum", "variance") if hasattr(x, f"_{k}")}
    constants = dict(getattr(x, "_constants", {}))
    constants |= {
        k: getattr(x, f"_{k}") for k in ("unit_gain", "epsilon", "relative") if hasattr(x, f"_{k}")
    }
    lazy = (
        rule in ("momentum", "adagrad") and max(options.l1, options.l2) <= 0 and not x._is_noisy()
    )
    return Learner(
        rule,
        {w._cell: [cell.value for cell in x._cells(w)] for w in x._parameters},
        {
            k: Schedule(s.values, s.ends, s.is_sweep_based(), s.minibatch_size)
            for k, s in schedules.items()
        },
        constants,
        averages=x.is_compatible_mode(),
        clipping=options.clipping,
        clips_norm=not options.truncates,
        l1=options.l1,
        l2=options.l2,
        unregularised={w._cell for w in x._parameters if not w._regularised},
        by_rows={w._cell for w in x._parameters if lazy and _is_table(w, graph)},
        samples=x._samples,
        sweeps=x._sweeps,
        count=x._smoothed_count,
    )


def _is_table(w: Variable, graph: FlatGraph) -> bool:
    """Whether only sparse data is multiplied by it."""
    users = graph.users.get(w, ())
    return bool(users) and all(
        p.op == "Times"
        and graph.operands[p][0].is_sparse
        and len(w.shape) - p.attributes.get("outputRank", 1) == 1
        for p in users
    )
