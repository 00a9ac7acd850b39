"""From a graph to a version 1 file."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from cntk._base import axes, state
from cntk._base.registry import registrar
from cntk._format.v1 import names
from cntk._format.v1.layouts import PLANAR
from cntk._format.v1.network import Network, NetworkNode, dump
from cntk._graph import shapes, windows
from cntk._graph.attributes import settled_attributes
from cntk._graph.infer import infer_graph
from cntk._graph.primitive import Primitive, postorder, primitives
from cntk.axis import ALL
from cntk.ops.functions import Function
from cntk.variables import Stored, Variable
from regrad.io.files import replacing

Fields = dict[str, Any]
Step = tuple[str, Fields]  # a kind of node. A list of them is a chain.
_ADVICE = "Use save(), which CNTK 2 loads."
# CNTK writes these nodes, and then cannot read them.
_UNREADABLE = (
    "Asinh Assign Atan Atanh ELU Gather Pow Tan ToBatchAxis ToSequenceLikeOp UnpackBatchAxis"
).split()
_KINDS = {op: kind for kind, op in names.PLAIN.items() if op not in _UNREADABLE} | {"NoOp": "Pass"}
_RULES: dict[str, Callable[[Primitive, Fields], Step | list[Step]]] = {}


def save(function: Function, path: Any) -> None:
    network = _Writer(function._primitive).network
    with replacing(path) as stream:
        dump(network, stream)


class _Writer:
    def __init__(self, root: Primitive) -> None:
        infer_graph([root])
        self._inner: dict[Variable, Variable] = {}
        for p in primitives(root, inside_blocks=True):
            if p.body:
                self._inner.update(zip([*p.holes, *p.outputs], [*p.arguments, *p.body.outputs]))
        # What a block gives is known by the outermost name.
        self._labels = {self._flat(x): x.name for x in self._inner if x.is_output and x.name}
        self._names: dict[Variable, str] = {}
        self._dtype = np.dtype(root.outputs[0].dtype)
        self.network = Network({}, {"FeatureNodes": [], "OutputNodes": []})

        outputs = [self._flat(x) for x in root.outputs]
        order = postorder(outputs, self._operands)[0]
        taken: set[str] = set()
        for x in order:
            uid = (x._producer or x).uid
            taken.add(uid := state.new_uid(uid) if uid in taken else uid)
            self._names[x] = names.node_name(uid, self._labels.get(x, x.name))
        for x in order:
            if x._producer:
                self._add_primitive(x._producer, self._names[x], self._operands(x))
            else:
                self._add(self._leaf(x, self._names[x]))
        for x in outputs:
            name = self._names[x]
            if not x._producer:  # a leaf does not count as an output
                name = names.node_name(state.new_uid("Pass"), x.name)
                self._add(NetworkNode("Pass", name, [self._names[x]]))
            self.network.groups["OutputNodes"].append(name)

    def _flat(self, x: Variable) -> Variable:
        for _ in range(len(self._inner) + 1):
            if x not in self._inner:
                return x
            x = self._inner[x]
        raise ValueError(f"{x} is defined as itself. Put a past_value into the cycle.")

    def _operands(self, x: Variable) -> list[Variable]:
        p = x._producer
        # A crop becomes a slice, and a node that nothing uses would count as an output.
        return [self._flat(v) for v in (p.inputs[:1] if p.op == "Crop" else p.inputs)] if p else []

    def _add(self, node: NetworkNode) -> None:
        node.dtype = self._dtype
        self.network.nodes[node.name] = node

    def _add_primitive(self, p: Primitive, name: str, given: list[Variable]) -> None:
        if p.op not in _KINDS and p.op not in _RULES:
            raise _unfit(p, "CNTK cannot read this op from a version 1 file.")
        found = _RULES[p.op](p, settled_attributes(p)) if p.op in _RULES else (_KINDS[p.op], {})
        operands = [self._names[x] for x in given]
        inputs = list(operands)
        for operand, place in zip(operands, names.OPERAND_PLACES.get(p.op, ())):
            inputs[place] = operand
        *earlier, (kind, fields) = found if isinstance(found, list) else [found]
        for step, settings in earlier:
            inner = names.node_name(state.new_uid(step), "")
            self._add(NetworkNode(step, inner, inputs, settings))
            inputs = [inner]
        self._add(NetworkNode(kind, name, inputs, fields))

    def _leaf(self, x: Variable, name: str) -> NetworkNode:
        if isinstance(x, Stored):
            fields = {"rate": float(x.is_parameter), "shape": x.shape, "value": x.value}
            return NetworkNode("LearnableParameter", name, [], fields)
        if x.is_placeholder or not x.dynamic_axes or min(x.shape, default=-1) < 0:
            raise ValueError(
                f"Version 1 files cannot hold {x}: it needs a batch axis and fixed static axes. "
                + _ADVICE
            )
        axis = names.dynamic_axes_name(x.dynamic_axes)
        self._add(NetworkNode("DynamicAxis", axis))
        self.network.groups["FeatureNodes"].append(name)
        fields = {"shape": x.shape, "axes": [axis], "rate": float(x.needs_gradient)}
        return NetworkNode("SparseInputValue" if x.is_sparse else "InputValue", name, [], fields)


def _unfit(p: Primitive, problem: str) -> Exception:
    return p.error(NotImplementedError, problem, _ADVICE)


_rule = registrar(_RULES)


@_rule("Times", "TransposeTimes")
def _times(p: Primitive, settings: Fields) -> Step:
    rank, mapped = settings.get("outputRank", 1), settings.get("inferInputRankToMap", -1)
    return p.op, {"output_rank": rank, "mapped_rank": mapped}


@_rule("PastValue", "FutureValue")
def _delay(p: Primitive, settings: Fields) -> Step:
    return p.op, {"offset": settings["offset"], "shape": p.outputs[0].shape, "initial": 0.0}


@_rule("Dropout", "RandomSample", "RandomSampleInclusionFrequency")
def _random(p: Primitive, settings: Fields) -> Step:
    stream = {"seed": settings.get("rngSeed", 0), "drawn": settings.get("rngOffset", 0)}
    draws = {"count": settings.get("numSamples"), "duplicates": settings.get("allowDuplicates")}
    return p.op, stream | draws


def _to_shape_of(p: Primitive) -> Step:
    return "Reshape", {"begin": 1, "end": 0, "shape": p.outputs[0].shape}


@_rule("Reshape", "Squeeze")
def _reshape(p: Primitive, settings: Fields) -> Step:
    return _to_shape_of(p)


@_rule("Slice")
def _slice(p: Primitive, settings: Fields) -> Step:
    shape, ranges = p.inputs[0].shape, []
    for place, begin, end, stride in axes.slices(settings, len(shape)):
        if stride != 1:  # the file has room for it, but CNTK drops it when it loads the model
            raise _unfit(p, "Version 1 files cannot hold a slice with a stride.")
        start, stop = axes.slice_bounds(begin, end, shape[place])
        ranges.append((start, stop - start, len(shape) - place, stride))
    return "Slice", {"ranges": ranges}


@_rule("Splice")
def _splice(p: Primitive, settings: Fields) -> Step:
    return "RowStack", {"axis": names.axis_number(settings["axis"])}


@_rule("TransposeAxes")
def _transpose(p: Primitive, settings: Fields) -> list[Step]:
    """CNTK's loader takes two axes at a time."""
    wanted = axes.permutation(settings, len(p.inputs[0].shape))
    rank, order, swaps = len(wanted), sorted(wanted), []
    for place, source in enumerate(wanted):
        if (other := order.index(source)) != place:
            order[place], order[other] = source, order[place]
            swaps.append((rank - place, rank - other))
    return [("TransposeDimensions", {"axes": pair}) for pair in swaps] or [_to_shape_of(p)]


@_rule("ReduceElements")
def _reduce(p: Primitive, settings: Fields) -> list[Step]:
    """CNTK's loader keeps the reduced axes, and knows no reduction over all axes but the sum."""
    rank, operation = len(p.inputs[0].shape), settings["reductionOpName"]
    steps: list[Step]
    if ALL in axes.listed_axes(settings):
        if operation != "Sum":
            raise _unfit(p, "In a version 1 file, only a sum can cover all axes.")
        steps = [("SumElements", {})]
    else:
        numbers = [
            rank - axes.position(axis, rank) if axis.is_static_axis else names.axis_number(axis)
            for axis in axes.listed_axes(settings)
        ]
        steps = [(p.op, {"axes": numbers, "operation": operation, "keep": True})]
    same = steps[0][0] == p.op and axes.keeps_reduced(settings)
    return steps if same else [*steps, _to_shape_of(p)]


@_rule("Where")
def _where(p: Primitive, settings: Fields) -> Step:
    return p.op, {"axis": names.dynamic_axes_name(p.outputs[0].dynamic_axes)}


def _window_fields(found: list[windows.Window]) -> Fields:
    return {
        "kernel": tuple(w.size for w in found),
        "strides": tuple(w.stride for w in found),
        "sharing": [True] * len(found),
        "padded": [w.padded for w in reversed(found)],
        "lower": tuple(w.explicit[0] for w in found),
        "upper": tuple(w.explicit[1] for w in found),
        "dilation": tuple(w.dilation for w in found),
    }


@_rule("Convolution")
def _convolution(p: Primitive, settings: Fields) -> Step:
    if settings.get("groups", 1) != 1:
        raise _unfit(p, "Version 1 files cannot hold a convolution with groups.")
    kernel, operand = (x.shape for x in p.inputs)
    found = windows.convolution_windows(kernel, operand, settings)
    fields: Fields = _window_fields(found) | {"transposed": bool(settings.get("transpose"))}
    maps = math.prod(kernel) // math.prod(fields["kernel"])
    fields["maps"] = (maps, *[1] * (len(found) - 1))
    if fields["transposed"]:
        fields["output"] = shapes.transposed_geometry(p, operand)[0]
    return p.op, fields


@_rule("Pooling", "Unpooling")
def _pooling(p: Primitive, settings: Fields) -> Step:
    return "Pooling" if p.op == "Pooling" else "MaxUnpooling", {
        **_window_fields(windows.pooling_windows(p.inputs[-1].shape, settings)),
        "pooling": settings["poolingType"] + 1,
        "transposed": p.op == "Unpooling",
        "ceil": bool(settings.get("ceilOutDim")),
        "count_padding": bool(settings.get("includePad")),
    }


@_rule("ROIPooling")
def _roi_pooling(p: Primitive, settings: Fields) -> Step:
    return p.op, {"grid": settings["roiOutputShape"], "scale": settings["spatialScale"]}


@_rule("Crop")
def _crop(p: Primitive, settings: Fields) -> list[Step]:
    if "offset" not in settings:
        raise _unfit(p, "CNTK's loader has no automatic crop for version 1 files.")
    sizes = zip(settings["offset"], reversed(p.outputs[0].shape), (1, 2))
    return [("Slice", {"ranges": [(start, size, axis, 1) for start, size, axis in sizes]})]


@_rule("BatchNormalization")
def _batch_normalization(p: Primitive, settings: Fields) -> Step:
    count = p.inputs[-1]
    return p.op, {
        "spatial": settings["spatial"],
        "time_constant": settings["normalizationTimeConstant"],
        "blend": settings["blendTimeConstant"],
        "layout": PLANAR,
        "count": int(count.value.item()) if isinstance(count, Stored) else 0,
        "epsilon": settings["epsilon"],
        "own_engine": not settings["useCuDNNEngine"],
    }


@_rule("OptimizedRNNStack")
def _rnn_stack(p: Primitive, settings: Fields) -> Step:
    keys = {"layers": "numLayers", "hidden": "hiddenSize", "cell": "recurrentOp"}
    fields = {field: settings[key] for field, key in keys.items()}
    return p.op, fields | {"bidirectional": settings["bidirectional"]}


@_rule("EditDistanceError")
def _edit_distance(p: Primitive, settings: Fields) -> Step:
    penalties = tuple(settings[f"{k}Penalty"] for k in ("Substitution", "Deletion", "Insertion"))
    squash, ignored = settings["SquashInputs"], settings["TokensToIgnore"]
    return p.op, {"penalties": penalties, "squash": squash, "ignored": ignored}


@_rule("ForwardBackward")
def _ctc(p: Primitive, settings: Fields) -> Step:
    return p.op, {"blank": settings["BlankTokenId"], "delay": settings["DelayConstraint"]}
