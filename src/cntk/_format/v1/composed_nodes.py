"""Rules for the nodes that version 2 dropped. Each becomes a block, or a stand-in."""

import math
from typing import Any

import numpy as np

from cntk import ops
from cntk._base.types import Shape
from cntk._format.v1.site import Site, rule
from cntk.ops._build import call
from cntk.variables import Constant, Stored, Variable


def _size(x: Variable) -> int:
    return math.prod(x.shape)


def _flat(x: Any) -> Any:
    return x if len(x.shape) == 1 else ops.reshape(x, (_size(x),))


def _total(x: Any) -> Any:
    """The sum over the whole minibatch."""
    return call("SumAll", x)


@rule("PerDimMeanVarNormalization", "PerDimMeanVarDeNormalization")
def _normalization(site: Site) -> Variable:
    x, *statistics = site.inputs
    # The statistics are outputs of the model too, so they keep their own shapes.
    mean, scale = (v if v.shape == x.shape else ops.reshape(v, x.shape).output for v in statistics)
    if site.node.kind == "PerDimMeanVarNormalization":
        return ops.per_dim_mean_variance_normalize(x, mean, scale, site.name).output
    return site.block(lambda v, m, s: v / s + m, x, mean, scale)


@rule("LookupTable")
def _lookup(site: Site) -> Variable:
    """A sample is one or more one-hot words, one after the other."""
    table, x = site.inputs
    if len(table.shape) != 2 or _size(x) % table.shape[0]:
        raise ValueError(f"a table of shape {table.shape} cannot take {_size(x)} values")
    if x.shape == table.shape[:1]:
        return site.block(lambda t, v: ops.times(v, t))
    words = (_size(x) // table.shape[0], table.shape[0])
    return site.block(lambda t, v: _flat(ops.times(ops.reshape(v, words), t)))


@rule("DiagTimes")
def _diagonal_times(site: Site) -> Variable:
    diagonal, x = site.inputs
    shape = x.shape if x.dynamic_axes else x.shape[-1:]
    return site.primitive("ElementTimes", site.shaped(diagonal, shape), x)


@rule("Diagonal")
def _diagonal(site: Site) -> Variable:
    size = site.inputs[0].shape[0]
    return site.block(lambda x: ops.reshape(ops.slice(_flat(x), 0, 0, 0, size + 1), (size, 1)))


@rule("KhatriRaoProduct")
def _khatri_rao(site: Site) -> Variable:
    return site.block(lambda a, b: _flat(_flat(a) * ops.reshape(b, (_size(b), 1))))


@rule("RowRepeat")
def _repeat(site: Site) -> Variable:
    first, *others = site.inputs[0].shape or (1,)
    ones = Constant(1, (site["count"], 1), site.node.dtype.type)
    return site.block(lambda x: ops.reshape(_flat(x) * ones, (site["count"] * first, *others)))


@rule("LegacyReshape")
def _legacy_reshape(site: Site) -> Variable:
    (x,), rows = site.inputs, site["rows"]
    if not x.dynamic_axes:
        return site.primitive("Reshape", newShape=(_size(x) // rows, rows))
    shape = _image_shape(site["shape"], rows)
    if _size(x) != rows:
        return site.refused(shape, "a LegacyReshape that joins or splits samples")
    return site.primitive("Reshape", newShape=shape)


def _image_shape(given: Shape, size: int) -> Shape:
    """One size may be left to follow from the others. With more left out, it is no image."""
    known = math.prod(n for n in given if n)
    shape = tuple(n or size // known for n in given)
    return shape if given.count(0) <= 1 and math.prod(shape) == size else (size,)


@rule("EnvironmentInput")
def _environment(site: Site) -> Variable:
    if site["property"] != "isTraining":
        raise ValueError(f"there is no property {site['property']!r}")
    # In training, dropout turns a one into zero or two. Otherwise it stays.
    one = Constant(1, (1,), site.node.dtype.type)
    return site.block(lambda x: ops.not_equal(ops.dropout(x, 0.5), x), one)


@rule("CrossEntropy")
def _cross_entropy(site: Site) -> Variable:
    return site.block(lambda labels, chances: -_total(_flat(labels) * ops.log(_flat(chances))))


@rule("MatrixL1Reg")
def _l1_norm(site: Site) -> Variable:
    return site.block(lambda x: _total(ops.abs(x)))


@rule("MatrixL2Reg")
def _l2_norm(site: Site) -> Variable:
    return site.block(lambda x: ops.sqrt(_total(x * x)))


@rule("DummyCriterion")
def _given_criterion(site: Site) -> Variable:
    """Both the loss and its gradient for the prediction are inputs."""

    def body(loss: Any, slope: Any, prediction: Any) -> Any:
        zero = _flat(prediction - ops.stop_gradient(prediction))
        return _total(ops.stop_gradient(loss)) + _total(ops.stop_gradient(_flat(slope)) * zero)

    return site.block(body)


@rule("ClassBasedCrossEntropyWithSoftmax")
def _class_based(site: Site) -> Variable:
    """A label is a word, its class, and the range of the words in that class."""
    if not isinstance(site.inputs[2], Stored):
        return _refused_criterion(site)

    def loss(scores: Any, places: Any, wanted: Any) -> Any:
        chosen = ops.element_select(ops.equal(places, wanted), scores, 0)
        return ops.reduce_log_sum_exp(scores) - ops.reduce_sum(chosen)

    def body(label: Any, hidden: Any, table: Any, classes: Any) -> Any:
        word, group, begin, end = (_flat(label)[..., i] for i in range(4))
        words = Constant(np.arange(table.shape[0]), dtype=label.dtype)
        member = ops.greater_equal(words, begin) * ops.less(words, end)
        scores = ops.element_select(member, ops.times_transpose(_flat(hidden), table), -1e30)
        groups = words[: _size(classes)]
        return _total(loss(scores, words, word) + loss(_flat(classes), groups, group))

    return site.block(body)


@rule("NCEBasedCrossEntropyWithSoftmax", "CRF")
@rule("SequenceWithSoftmax", "LatticeSequenceWithSoftmax")
def _refused_criterion(site: Site) -> Variable:
    dtype, kind = site.node.dtype.type, site.node.kind
    return site.block(lambda *xs: _total(ops.custom_proxy_op(kind, (), dtype, *map(_total, xs))))


@rule("EpochAccumulator", "GMMLogLikelihood", "SequenceDecoder", "ConvolutionSequenceShape")
def _refused(site: Site) -> Variable:
    return site.refused(site.inputs[0].shape if site.node.kind == "EpochAccumulator" else (1,))
