"""Types as users write and read them, such as `Sequence[Tensor[3]]`, and the text of functions."""

from typing import Any

import numpy as np

from cntk._base.types import UNKNOWN_SHAPE, as_dtype, as_shape
from cntk.axis import BATCH, SEQUENCE, UNKNOWN_AXES
from cntk.variables import Record, Variable


class TypeSpec(Record):
    """The arguments of `input_variable` that make an input of this type."""

    def updated_with(self, **kwargs: Any) -> "TypeSpec":
        return TypeSpec(**{**self, **kwargs})

    @property
    def shape_is_known(self) -> bool:
        return min(self.get("shape", UNKNOWN_SHAPE), default=0) >= 0

    def __str__(self) -> str:
        shape, axes = self.get("shape", UNKNOWN_SHAPE), tuple(self.get("dynamic_axes", [BATCH]))
        kind = "SparseTensor" if self.get("is_sparse") else "Tensor" if axes else "ParameterTensor"
        if shape == UNKNOWN_SHAPE:
            text = "tensor"
        elif shape:
            text = f"{kind}[{','.join(map(str, shape))}]"
        else:
            text = f"np.{np.dtype(self.get('dtype') or np.float32).name}"
        for axis in axes:
            if axis != BATCH:
                outer = (
                    "Sequence"
                    if axis in (SEQUENCE, *UNKNOWN_AXES)
                    else f"SequenceOver[{axis.name}]"
                )
                text = f"{outer}[{text}]"
        return text


def type_of(variable: Variable) -> TypeSpec:
    return TypeSpec(
        shape=variable.shape,
        dtype=variable.dtype,
        needs_gradient=variable.needs_gradient,
        is_sparse=variable.is_sparse,
        dynamic_axes=list(variable.dynamic_axes),
    )


def as_type(given: Any) -> TypeSpec:
    """A type from a type, a variable, a NumPy scalar type or a shape."""
    if isinstance(given, dict):
        return TypeSpec(**given)
    if isinstance(given, Variable):
        return type_of(given)
    if isinstance(given, type):
        dtype = np.float32 if given is float else as_dtype(given)
        return TypeSpec(shape=(), dtype=dtype, is_sparse=False, dynamic_axes=[BATCH])
    return TypeSpec(shape=as_shape(given), is_sparse=False, dynamic_axes=[BATCH])


def results_text(outputs: tuple[Variable, ...]) -> str:
    texts = [str(type_of(x)) for x in outputs]
    return texts[0] if len(texts) == 1 else f"Tuple[{', '.join(texts)}]"


def arguments_text(arguments: tuple[Variable, ...]) -> str:
    return ", ".join(f"{x.name}: {type_of(x)}" if x.name else str(type_of(x)) for x in arguments)
