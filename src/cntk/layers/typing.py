"""Types for the arguments of functions, such as `Sequence[SparseTensor[1000]]`."""

from typing import Any

from cntk._base.types import UNKNOWN_SHAPE, as_shape
from cntk._graph.signatures import TypeSpec, as_type
from cntk.axis import BATCH, SEQUENCE, Axis
from cntk.ops._define import Signature as Signature


class Tensor:
    """`Tensor[3, 2]` is a batch of dense samples of that shape."""

    def __class_getitem__(cls, shape: Any) -> TypeSpec:
        return TypeSpec(shape=as_shape(shape), is_sparse=False, dynamic_axes=[BATCH])


class SparseTensor:
    """`SparseTensor[1000]` is a batch of sparse samples of that shape."""

    def __class_getitem__(cls, shape: Any) -> TypeSpec:
        return as_type(shape).updated_with(is_sparse=True)


class ParameterTensor:
    """`ParameterTensor[3, 2]` is a tensor without dynamic axes."""

    def __class_getitem__(cls, shape: Any) -> TypeSpec:
        return as_type(shape).updated_with(dynamic_axes=[])


class _SequencesAlong:
    def __init__(self, axis: Axis) -> None:
        self._axis = axis

    def __getitem__(self, item_type: Any) -> TypeSpec:
        return as_type(item_type).updated_with(dynamic_axes=[BATCH, self._axis])


class Sequence:
    """`Sequence[Tensor[3]]` is a batch of sequences along the default axis."""

    def __class_getitem__(cls, item_type: Any) -> TypeSpec:
        return _SequencesAlong(SEQUENCE)[item_type]


class SequenceOverMeta(type):
    """Makes `SequenceOver` indexable."""

    def __getitem__(cls, axis: Axis) -> _SequencesAlong:
        return _SequencesAlong(axis)


class SequenceOver(metaclass=SequenceOverMeta):
    """`SequenceOver[axis][Tensor[3]]` is a batch of sequences along that axis."""


tensor = as_type(UNKNOWN_SHAPE)
