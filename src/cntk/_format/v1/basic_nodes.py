"""Rules for the leaves, and for the nodes that version 2 has a primitive for."""

import math

from cntk import ops
from cntk._base.types import InferredDimension, VariableType
from cntk._format.v1 import names
from cntk._format.v1.site import Site, rule
from cntk.axis import ALL, ALL_STATIC, Axis
from cntk.variables import Constant, Kind, Parameter, Variable

_OLD_REDUCTIONS = {"Plus": "Sum", "ElementwiseProduct": "Prod"}
_OLD_CELLS = {"LSTM": "lstm", "GRU": "gru", "RNN_TANH": "rnnTanh", "RNN_RELU": "rnnReLU"}


@rule("InputValue", "SparseInputValue")
def _input(site: Site) -> Variable:
    shape = site["shape"]
    if site["rows"] not in (0, math.prod(shape)):  # old files may disagree with themselves
        shape = (site["rows"],)
    axes = names.dynamic_axes("".join(site["axes"]))
    kind = VariableType(shape, site.node.dtype.type, axes, site.node.kind != "InputValue")
    uid, name = names.uid_and_name(site.node.name)
    return Variable._make(Kind.Input, kind, name, site["rate"] != 0, uid)


@rule("LearnableParameter")
def _parameter(site: Site) -> Variable:
    fields = site.node.fields
    if "shape" not in fields:
        shape = (fields["columns"], fields["rows"])
    else:
        shape = (fields.get("columns"),) * (fields.get("columns", 0) > 1) + fields["shape"]
    return site.stored(Parameter if site["rate"] else Constant, site["value"].reshape(shape))


@rule("Mean", "InvStdDev")
def _statistic(site: Site) -> Variable:
    shape = site.inputs[0].shape
    if not site["computed"]:
        return site.refused(shape, f"a {site.node.kind} that was saved before it was computed")
    return site.stored(Constant, site["value"].reshape(shape))


@rule(*names.PLAIN)
def _plain(site: Site) -> Variable:
    return site.primitive(names.PLAIN[site.node.kind])


@rule("Trace")
def _trace(site: Site) -> Variable:
    return site.primitive("Pass")


@rule("Times", "QuantizedTimes")
def _times(site: Site) -> Variable:
    (weights, x), rank = site.inputs, site["output_rank"]
    if not weights.shape or not x.shape:
        return site.primitive("ElementTimes")
    if not rank:
        kept = x.shape[: len(x.shape) - len(weights.shape)] or (1,)
        column = (*weights.shape, 1)
        return site.block(lambda w, v: ops.reshape(ops.times(v, ops.reshape(w, column)), kept))
    if rank == 1 and len(weights.shape) == 2:
        # A matrix may stand for a tensor whose columns cover several axes.
        ends = (x.shape[-count:] for count in range(1, len(x.shape) + 1))
        covered = next((end for end in ends if math.prod(end) == weights.shape[0]), None)
        weights = site.shaped(weights, covered + weights.shape[1:]) if covered else weights
    return site.primitive(
        "Times", x, weights, outputRank=rank, inferInputRankToMap=site["mapped_rank"]
    )


@rule("TransposeTimes")
def _transpose_times(site: Site) -> Variable:
    return site.primitive("TransposeTimes", outputRank=site["output_rank"])


@rule("PastValue", "FutureValue")
def _delay(site: Site) -> Variable:
    if site["offset"] < 1:
        raise ValueError(f"its offset is {site['offset']}")
    x, *given = site.inputs
    initial = given[0] if given else Constant(site["initial"], dtype=site.node.dtype.type)
    return site.primitive(site.node.kind, x, initial, offset=site["offset"])


@rule("Dropout")
def _dropout(site: Site) -> Variable:
    """The rate was a setting of the training run, so it is not in the file."""
    return site.primitive("Dropout", dropoutRate=0.0, rngSeed=site["seed"], rngOffset=site["drawn"])


@rule("RandomSample", "RandomSampleInclusionFrequency")
def _random_sample(site: Site) -> Variable:
    settings = {"numSamples": site["count"], "allowDuplicates": site["duplicates"]}
    return site.primitive(site.node.kind, rngSeed=site["seed"], rngOffset=site["drawn"], **settings)


@rule("Reshape")
def _reshape(site: Site) -> Variable:
    rank = len(site.inputs[0].shape)
    begin, end = max(site["begin"] - 1, 0), site["end"] - 1 if site["end"] > 0 else rank
    return site.primitive(
        "Reshape",
        newShape=tuple(size or InferredDimension for size in site["shape"]),
        beginAxis=Axis(min(begin, rank)),
        endAxis=Axis(min(end, rank)),
    )


@rule("Slice")
def _slice(site: Site) -> Variable:
    begins, lengths, axes, strides = zip(*((*found, 1, 1)[:4] for found in site["ranges"]))
    settings = {
        "axis": [names.axis(number) for number in axes],
        "beginIndex": list(begins),
        "endIndex": [begin + length for begin, length in zip(begins, lengths)],
        "sliceStrides": list(strides),
    }
    if len(begins) == 1:
        return site.primitive("Slice", **{key: values[0] for key, values in settings.items()})
    return site.primitive("Slice", **{f"{key}Vec": values for key, values in settings.items()})


@rule("RowStack")
def _stack(site: Site) -> Variable:
    return site.primitive("Splice", axis=names.axis(site["axis"]))


@rule("TransposeDimensions")
def _transpose(site: Site) -> Variable:
    if "order" in site.node.fields:
        return site.primitive("TransposeAxes", axisVec=[names.axis(i + 1) for i in site["order"]])
    first, second = map(names.axis, site["axes"])
    return site.primitive("TransposeAxes", axis1=first, axis2=second)


@rule("ReduceElements")
def _reduce(site: Site) -> Variable:
    axes = [names.axis(number) for number in site["axes"]]
    # CNTK's loader keeps the axes of a whole sample, whatever the node says.
    keep = ALL_STATIC in axes or (ALL not in axes if site["keep"] is None else site["keep"])
    return site.primitive(
        "ReduceElements",
        reductionOpName=_OLD_REDUCTIONS.get(site["operation"], site["operation"]),
        reductionKeepDimensions=keep,
        **({"axisVec": axes} if axes[1:] else {"axis": axes[0]}),
    )


@rule("SumColumnElements")
def _sum_columns(site: Site) -> Variable:
    return site.primitive(
        "ReduceElements", reductionOpName="Sum", reductionKeepDimensions=True, axis=ALL_STATIC
    )


@rule("Where", "ToSequence")
def _with_new_axis(site: Site) -> Variable:
    op = "Where" if site.node.kind == "Where" else "ToSequenceOp"
    return site.primitive(op, newDynamicAxes=list(names.dynamic_axes(site["axis"])))


@rule("UnpackSequence")
def _unpack(site: Site) -> Variable:
    return site.primitive(
        "UnpackSequenceOp",
        sequenceUnpackPaddingValue=site["padding"],
        sequenceUnpackSuppressMaskOutput=True,
    )


@rule("EyeLikeOp")
def _eye(site: Site) -> Variable:
    return site.primitive("EyeLikeOp", OutputSparse=site["sparse"])


@rule("OptimizedRNNStack")
def _rnn_stack(site: Site) -> Variable:
    x, weights = site.inputs if site.version < 14 else site.inputs[::-1]
    if site["axis"] != -1:
        shape = (*x.shape[:-1], site["hidden"] * (1 + bool(site["bidirectional"])))
        return site.refused(shape, "an OptimizedRNNStack along a static axis")
    return site.primitive(
        "OptimizedRNNStack",
        site.shaped(x, (math.prod(x.shape),)),
        weights,
        hiddenSize=site["hidden"],
        numLayers=site["layers"],
        bidirectional=bool(site["bidirectional"]),
        recurrentOp=_OLD_CELLS.get(site["cell"], site["cell"]),
    )


@rule("EditDistanceError")
def _edit_distance(site: Site) -> Variable:
    keys = ("SubstitutionPenalty", "DeletionPenalty", "InsertionPenalty")
    return site.primitive(
        "EditDistanceError",
        SquashInputs=site["squash"],
        TokensToIgnore=site["ignored"],
        **dict(zip(keys, site["penalties"])),
    )


@rule("ForwardBackward")
def _ctc(site: Site) -> Variable:
    return site.primitive(
        "ForwardBackward", BlankTokenId=site["blank"], DelayConstraint=site["delay"]
    )
