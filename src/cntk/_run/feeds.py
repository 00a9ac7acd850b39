"""Between the many forms of data that CNTK accepts and the one form that programs take."""

import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from cntk._base import sparse
from cntk.core import NDArrayView, Value, as_value, misfit, split_shape
from cntk.variables import Variable


class Minibatch(NamedTuple):
    """Data with exactly its variable's dynamic axes in front, the batch first.

    If it is sparse, `array` and `indices` hold the same number of entries for each vector along
    the last axis, which has `size` elements. The index `size` marks an unused entry.
    """

    array: NDArray[Any]
    lengths: NDArray[Any] | None = None
    starts: NDArray[Any] | None = None
    indices: NDArray[Any] | None = None
    size: int = 0

    def dense(self) -> "Minibatch":
        if self.indices is None:
            return self
        return Minibatch(self.view()._dense(), self.lengths, self.starts)

    def view(self) -> NDArrayView:
        if self.indices is None:
            return NDArrayView._of(self.array)
        indices = self.indices.reshape(-1, self.indices.shape[-1])
        used = indices < self.size
        values = self.array.reshape(used.shape)[used]
        values = values.astype(np.promote_types(values.dtype, np.float32))
        parts = (values, indices[used], np.append(0, used.sum(1).cumsum()))
        matrix = sparse.csr_matrix(parts, (len(used), self.size))
        return NDArrayView._of(matrix, (*self.array.shape[:-1], self.size))


def bind(variable: Variable, data: Any, starts: Sequence[bool] | None = None) -> Minibatch:
    """Check data against a variable and bring it into the form that programs take."""
    shape, dtype, axes, _ = variable._type
    plain = type(data) is np.ndarray and data.dtype.kind != "O" and data.ndim and len(data)
    if plain and len(axes) == 1 and data.shape[1:] == shape and starts is None:
        return Minibatch(np.asarray(data, dtype))
    if len(axes) == len(shape) == 1 and starts is None and is_csr(data, shape[0]):
        values, indices = padded_rows(data, dtype)
        return Minibatch(values, None, None, indices, shape[0])
    if isinstance(data, tuple) and len(data) == 2 and _are_flags(data[1]):
        data, starts = data
    value = as_value(variable, data, starts)
    view, rank = value.data, len(axes)
    if (
        value._sequences
        and math.prod(view._shape[2:]) == math.prod(shape)
        and min(shape, default=1) > 0
    ):
        lead, sample = view._shape[:2], shape  # readers deliver flat samples
    else:
        lead, sample = split_shape(variable, view._shape)
    if rank == 1 and len(lead) == 2 and lead[1] == 1:
        lead = lead[:1]
    elif rank == 1 and value._lengths is not None and len(value._lengths) > 1 and len(lead) == 2:
        raise ValueError(
            f"{variable} has no sequence axis, but is fed sequences of up to {lead[1]} steps. "
            "Declare it with C.sequence.input_variable."
        )
    if math.prod(lead[: max(len(lead) - rank, 0)]) != 1:
        raise misfit(variable, view._shape)
    lead = ((1, 1, *lead))[2 + len(lead) - rank :]
    if 0 in lead[:1]:
        raise ValueError(f"The minibatch fed to {variable} is empty.")
    lengths = None
    if rank == 2:
        lengths = np.full(lead[0], lead[1], np.int32) if value._lengths is None else value._lengths
    flags = value._starts if rank == 2 else None
    if not view.is_sparse or sample[-1:] != view._shape[-1:]:
        return Minibatch(np.asarray(view._dense(), dtype).reshape(lead + sample), lengths, flags)
    values, indices = padded_rows(view._array, dtype)
    final = (*lead, *sample[:-1], values.shape[-1])
    return Minibatch(values.reshape(final), lengths, flags, indices.reshape(final), sample[-1])


def is_csr(data: Any, width: int) -> bool:
    """Whether it is a CSR matrix with one or more rows of that width."""
    shape: Any = data.shape if sparse.issparse(data) and data.format == "csr" else ()
    return bool(shape[1:] == (width,) and shape[0])


def _are_flags(data: Any) -> bool:
    listed = isinstance(data, (list, tuple)) or (isinstance(data, np.ndarray) and data.ndim == 1)
    return listed and len(data) > 0 and all(isinstance(x, (bool, np.bool_)) for x in data)


def padded_rows(matrix: Any, dtype: Any) -> tuple[NDArray[Any], NDArray[Any]]:
    counts = matrix.indptr[1:] - matrix.indptr[:-1]
    most = max(int(counts[counts.argmax()]), 1) if len(counts) else 1
    width = 1 << (most - 1).bit_length()  # few widths, so few compilations
    if width * len(counts) == len(matrix.data):
        values, indices = matrix.data.astype(dtype), matrix.indices.astype(np.int32)
        return values.reshape(-1, width), indices.reshape(-1, width)
    used = np.arange(width) < counts[:, None]
    values, indices = np.zeros(used.shape, dtype), np.full(used.shape, matrix.shape[1], np.int32)
    values[used], indices[used] = matrix.data, matrix.indices
    return values, indices


def bind_all(
    arguments: Sequence[Variable], needed: Sequence[Variable], given: Any
) -> dict[Variable, Minibatch]:
    """Feeds by variable, by name, or bare for a single argument; perhaps with sequence starts."""
    starts = None
    if (
        isinstance(given, tuple)
        and len(given) == 2
        and (isinstance(given[0], Mapping) or _are_flags(given[1]))
    ):
        given, starts = given
    if given is None:
        given = {}
    elif type(given) is not dict and not isinstance(given, Mapping):
        if len(arguments) != 1:
            raise ValueError(
                f"This function has {len(arguments)} arguments: {list(arguments)}. "
                "Pass a dictionary from each variable, or its name, to its data."
            )
        given = {arguments[0]: given}
    if set(map(type, given)) != {Variable}:
        given = {_argument(arguments, key): data for key, data in given.items()}
    try:
        data = list(map(given.__getitem__, needed))
    except KeyError:
        missing = ", ".join(f"{x} (made at {x._source})" for x in needed if x not in given)
        raise ValueError(f"No data was given for {missing}. Add it to the dictionary.") from None
    if starts is None:
        return dict(zip(needed, map(bind, needed, data)))
    return {
        variable: bind(variable, item, starts if variable.has_sequence_axis() else None)
        for variable, item in zip(needed, data)
    }


def _argument(arguments: Sequence[Variable], key: Any) -> Variable:
    if not isinstance(key, str):
        return key if isinstance(key, Variable) else key.output
    found = [x for x in arguments if x.name == key]
    if len(found) != 1:
        names = [x.name for x in arguments]
        raise ValueError(f"{len(found)} arguments are called {key!r}. The names are {names}.")
    return found[0]


def to_value(variable: Variable, data: Minibatch) -> Value:
    if data.lengths is not None and data.indices is None:
        live = np.arange(data.array.shape[1]) < data.lengths[:, None]
        spread = live.reshape(live.shape + (1,) * (data.array.ndim - 2))
        data = data._replace(array=np.where(spread, data.array, 0))
    value = Value(data.view(), data.starts)  # type: ignore[arg-type]
    value._lengths, value._variable = data.lengths, variable
    value._sequences = data.lengths is not None
    return value


def refuse_nan(variable: Variable, *values: Any) -> None:
    if any(np.isnan(part).any() for part in values):
        raise RuntimeError(
            f"{variable} holds NaN, which checked mode refuses. "
            "Evaluate earlier nodes, or use debug_model, to find where it arises."
        )


def to_user(variable: Variable, data: Minibatch, as_numpy: bool = True) -> Any:
    """A result as CNTK returns it: an array, or a list of arrays along a sequence axis."""
    if not as_numpy:
        return to_value(variable, data)
    if data.indices is not None:
        value = to_value(variable, data)
        return value.asarray() if data.lengths is None else value.as_sequences(variable)
    if data.lengths is None:
        return data.array
    return [row[:length] for row, length in zip(data.array, data.lengths.tolist())]
