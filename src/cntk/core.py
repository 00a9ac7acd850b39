"""Containers for data: `NDArrayView` is one array, and `Value` is a minibatch."""

from __future__ import annotations

import itertools
import math
import warnings
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from cntk._base import sparse
from cntk._base.types import (
    DATA_TYPE_CODES,
    UNKNOWN_SHAPE,
    CallableTuple,
    Shape,
    as_dtype,
    as_shape,
    shape_text,
)
from cntk.device import DeviceDescriptor, cpu

if TYPE_CHECKING:
    from cntk.ops.functions import Function
    from cntk.variables import Variable


class NDArrayView:
    """A dense or sparse array in host memory. A new one is filled with zeros."""

    def __init__(self, shape: Any, data_type: Any, device: Any = None) -> None:
        self._shape = as_shape(shape)
        # Sparse data is a CSR matrix with one row for each index into all axes but the last.
        self._array: Any = np.zeros(self._shape, as_dtype(data_type))
        self._read_only = self._is_slice = False

    @staticmethod
    def _of(array: Any, shape: Shape | None = None, read_only: bool = False) -> NDArrayView:
        view = NDArrayView.__new__(NDArrayView)
        view._array, view._shape = array, array.shape if shape is None else shape
        view._read_only, view._is_slice = read_only, False
        return view

    @staticmethod
    def from_dense(
        np_array: Any, device: Any = None, read_only: bool = False, borrow: bool = False
    ) -> NDArrayView:
        """Wrap a NumPy array. It is copied unless `borrow` is set."""
        if not isinstance(np_array, np.ndarray | np.generic):
            raise TypeError(f"Expected a NumPy array, not {type(np_array).__name__}.")
        array = np.array(np_array, _storable(np_array.dtype), order="C", copy=not borrow or None)
        return NDArrayView._of(array, read_only=read_only)

    @staticmethod
    def from_csr(
        csr_array: Any,
        device: Any = None,
        read_only: bool = False,
        borrow: bool = False,
        shape: Any = None,
    ) -> NDArrayView:
        """Wrap a CSR matrix. `shape` may split its rows into several axes."""
        if not sparse.issparse(csr_array):
            raise TypeError(f"Expected a SciPy sparse matrix, not {type(csr_array).__name__}.")
        matrix = sparse.csr_matrix(csr_array, dtype=_storable(csr_array.dtype), copy=not borrow)
        sizes = matrix.shape if shape is None else as_shape(shape)
        if (math.prod(sizes[:-1]), sizes[-1]) != matrix.shape:
            raise ValueError(f"A sparse matrix of shape {matrix.shape} cannot have shape {sizes}.")
        return NDArrayView._of(matrix, sizes, read_only)

    @staticmethod
    def from_data(
        data: Any, device: Any = None, read_only: bool = False, borrow: bool = False
    ) -> NDArrayView:
        """Wrap a dense or a sparse array."""
        if isinstance(data, NDArrayView):
            return data
        make = NDArrayView.from_csr if sparse.issparse(data) else NDArrayView.from_dense
        return make(data, device, read_only, borrow)

    @staticmethod
    def random_uniform_float(
        shape: Any, low: float, high: float, seed: int = 1, device: Any = None
    ) -> NDArrayView:
        """Uniform random numbers in single precision."""
        drawn = NDArrayView.random_uniform_double(shape, low, high, seed)
        return NDArrayView._of(drawn._array.astype(np.float32))

    @staticmethod
    def random_uniform_double(
        shape: Any, low: float, high: float, seed: int = 1, device: Any = None
    ) -> NDArrayView:
        """Uniform random numbers in double precision."""
        return NDArrayView._of(np.random.default_rng(seed).uniform(low, high, as_shape(shape)))

    def __call__(self) -> NDArrayView:
        return self  # user functions may write value.data()

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NDArray[Any]:
        return np.array(self._dense(), dtype)

    def _dense(self) -> NDArray[Any]:
        return self._array.toarray().reshape(self._shape) if self.is_sparse else self._array

    @property
    def shape(self) -> Shape:
        """The sizes of all axes."""
        return CallableTuple(self._shape)

    @property
    def dtype(self) -> Any:
        """The NumPy type of the elements."""
        return self._array.dtype.type

    @property
    def device(self) -> DeviceDescriptor:
        """The CPU, where data is kept between calls."""
        return cpu()

    @property
    def is_sparse(self) -> bool:
        """Whether only the non-zero elements are stored."""
        return not isinstance(self._array, np.ndarray)

    @property
    def is_read_only(self) -> bool:
        """Whether writing is refused."""
        return self._read_only

    def is_slice_view(self) -> bool:
        """Whether this came from `slice_view`."""
        return self._is_slice

    def get_data_type(self) -> int:
        """The number of the data type."""
        return DATA_TYPE_CODES[self.dtype]

    def get_storage_format(self) -> int:
        """0 if dense and 1 if sparse."""
        return int(self.is_sparse)

    def asarray(self) -> Any:
        """A copy as a NumPy array, or as a CSR matrix if it is sparse and has at most two axes."""
        if self.is_sparse and len(self._shape) > 2:
            return self._dense()
        return self._array.copy()

    def to_ndarray(self) -> NDArray[Any]:
        """A dense copy."""
        return np.array(self)

    def alias(self, readOnly: bool = False) -> NDArrayView:
        """Another view of the same memory."""
        return NDArrayView._of(self._array, self._shape, readOnly or self._read_only)

    def deep_clone(self, *args: Any) -> NDArrayView:
        """A copy. The arguments are an optional device and whether the copy is read-only."""
        return NDArrayView._of(self._array.copy(), self._shape, any(x is True for x in args))

    def as_shape(self, newShape: Any) -> NDArrayView:
        """The same elements in another shape."""
        shape = as_shape(newShape)
        if math.prod(shape) != math.prod(self._shape):
            raise ValueError(f"An array of shape {self._shape} cannot have the shape {shape}.")
        stored = (math.prod(shape[:-1]), shape[-1]) if self.is_sparse else shape
        array = self._array.reshape(stored)
        return NDArrayView._of(array.tocsr() if self.is_sparse else array, shape, self._read_only)

    def slice_view(
        self, start_offset: Sequence[int], extent: Sequence[int], read_only: bool = True
    ) -> NDArrayView:
        """A block of the array. Leading axes that `extent` leaves out are indexed and dropped."""
        dropped = len(self._shape) - len(extent)
        sizes = (1,) * dropped + tuple(extent)
        if len(start_offset) != len(sizes) or any(
            not 0 <= at <= limit - size for at, size, limit in zip(start_offset, sizes, self._shape)
        ):
            raise ValueError(f"{extent} at {start_offset} is outside the shape {self._shape}.")
        block = self._dense()[tuple(slice(at, at + n) for at, n in zip(start_offset, sizes))]
        view = NDArrayView._of(block[(0,) * dropped + (...,)], read_only=read_only)
        view._is_slice = True
        return view

    def copy_from(self, source: NDArrayView) -> None:
        """Overwrite the elements with those of an array of the same shape."""
        if source.shape != self.shape:
            raise ValueError(f"Cannot copy shape {source.shape} into shape {self._shape}.")
        self.set_value(source._dense())

    def set_value(self, *args: Any) -> None:
        """Overwrite every element with a number."""
        if self._read_only:
            raise ValueError("This array is read-only. Make a copy with deep_clone().")
        if self.is_sparse:
            filled = np.broadcast_to(args[0], self._shape).reshape(self._array.shape)
            self._array = sparse.csr_matrix(filled, dtype=self.dtype)
        else:
            (self._array[...],) = args

    def change_device(self, device: DeviceDescriptor) -> None:
        """A placement hint. Data moves to a device when a program needs it."""

    def as_string(self) -> str:
        """The shape and the device."""
        return f"NDArrayView({shape_text(self._shape)}, CPU)"

    __repr__ = as_string


class Value:
    """A minibatch: an array whose leading axes are dynamic, with the length of each sequence."""

    ONE_HOT_SKIP = one_hot_skip = 2**32 - 1

    def __init__(self, batch: Any, seq_starts: Sequence[bool] | None = None, device: Any = None):
        self._view: NDArrayView | None = NDArrayView.from_data(batch)
        self._lengths: NDArray[Any] | None = None
        self._starts = None if seq_starts is None else np.asarray(seq_starts, bool)
        self._variable: Variable | None = None
        # True if the first two axes are known to be the batch and time.
        self._sequences = False

    @staticmethod
    def _of_sequences(
        steps: Any, lengths: Any, sample: Shape, starts: Any = None, dtype: Any = None
    ) -> Value:
        """Pad sequences that are given back to back, as an array or as the rows of a CSR matrix."""
        lengths = np.asarray(lengths, np.int32)
        listed = lengths.tolist()
        shape = (len(listed), max(listed, default=0), *sample)
        whole = sum(listed) == shape[0] * shape[1]
        array: Any
        if not isinstance(steps, np.ndarray):
            bounds = steps.indptr
            if not whole:
                each = math.prod(sample[:-1])
                bounds = bounds.take(_rows_before([n * each for n in listed], shape[1] * each))
            array = sparse.Pending(np.asarray(steps.data, dtype), steps.indices, bounds, sample[-1])
        elif whole:
            array = np.asarray(steps, dtype).reshape(shape)
        else:
            array = np.zeros(shape, dtype or steps.dtype)
            array[np.arange(shape[1]) < lengths[:, None]] = steps.reshape(-1, *sample)
        value = Value(NDArrayView._of(array, shape), starts)
        value._lengths, value._sequences = lengths, True
        return value

    @staticmethod
    def create(
        var: Variable,
        data: Any,
        seq_starts: Sequence[bool] | None = None,
        device: Any = None,
        read_only: bool = False,
    ) -> Value:
        """A minibatch for `var` from an array, or from a list with one entry for each sequence."""
        value = as_value(var, data, seq_starts).deep_clone(bool(read_only))
        value._variable = var
        return value

    @staticmethod
    def one_hot(batch: Any, num_classes: Any, dtype: Any = None, device: Any = None) -> Value:
        """A sparse minibatch from lists of class indices, or from one list for a plain batch.

        >>> C.Value.one_hot([[2, 0], [1]], 3).shape
        (2, 2, 3)
        """
        sample = as_shape(num_classes)
        plain = len(batch) > 0 and np.ndim(batch[0]) == 0
        rows = [np.asarray(row).ravel() for row in ([batch] if plain else batch)]
        if not rows or any(row.size and row.dtype.kind not in "iub" for row in rows):
            raise ValueError("one_hot takes lists of integers. Convert with astype(int).")
        indices = np.concatenate(rows, dtype=np.int64, casting="unsafe")
        kept = indices != Value.ONE_HOT_SKIP
        if ((indices < 0) | (indices >= sample[-1]))[kept].any():
            raise ValueError(f"A class index is outside 0 to {sample[-1] - 1}.")
        each = math.prod(sample[:-1])
        if any(len(row) % each for row in rows):
            raise ValueError(f"Each sample of shape {sample} takes {each} indices.")
        ones = np.ones(np.count_nonzero(kept), np.promote_types(as_dtype(dtype), np.float32))
        steps = sparse.Pending(
            ones, indices[kept].astype(np.int32), np.append(0, kept.cumsum()), sample[-1]
        )
        if plain:
            return Value(NDArrayView._of(steps, (len(indices) // each, *sample)))
        return Value._of_sequences(steps, [len(row) // each for row in rows], sample)

    @property
    def data(self) -> NDArrayView:
        """The array, with sequences padded to the longest."""
        if self._view is None:
            raise RuntimeError("This value has been erased.")
        return self._view

    @property
    def mask(self) -> NDArray[Any]:
        """For each step: 2 where a sequence starts, 1 for other data and 0 for padding."""
        shape = self.shape
        steps = shape[1] if self._sequences or len(shape) > 2 else 1
        lengths = np.full(shape[0], steps) if self._lengths is None else self._lengths
        mask = (np.arange(steps) < lengths[:, None]).astype(np.int8)
        mask[:, :1] *= 2 if self._starts is None else (1 + self._starts[:, None]).astype(np.int8)
        return mask

    def masked_count(self) -> int:
        """The number of padding steps."""
        return int((self.mask == 0).sum())

    @property
    def shape(self) -> Shape:
        """The shape of the padded array."""
        return self.data.shape

    @property
    def dtype(self) -> Any:
        """The NumPy type of the elements."""
        return self.data.dtype

    @property
    def device(self) -> DeviceDescriptor:
        """The CPU, where data is kept between calls."""
        return cpu()

    @property
    def is_sparse(self) -> bool:
        """Whether only the non-zero elements are stored."""
        return self.data.is_sparse

    @property
    def is_read_only(self) -> bool:
        """Whether writing is refused."""
        return self.data.is_read_only

    @property
    def is_valid(self) -> bool:
        """True until `erase` is called. Later evaluations never invalidate a result."""
        return self._view is not None

    def erase(self) -> None:
        """Let go of the data."""
        self._view = None

    def __len__(self) -> int:
        return self.shape[0]

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NDArray[Any]:
        return np.array(self.data, dtype)

    def get_data_type(self) -> int:
        """The number of the data type."""
        return self.data.get_data_type()

    def get_storage_format(self) -> int:
        """0 if dense and 1 if sparse."""
        return self.data.get_storage_format()

    def asarray(self) -> Any:
        """A copy of the padded array. See `as_sequences` for sequences of different lengths."""
        if self._lengths is not None and len(set(self._lengths.tolist())) > 1:
            message = (
                "These sequences differ in length, so asarray() pads them. See as_sequences()."
            )
            warnings.warn(message, stacklevel=2)
        return self.data.asarray()

    def as_sequences(self, variable: Variable | None = None) -> list[Any]:
        """One array for each sequence, or one CSR matrix if the data is sparse."""
        view, variable = self.data, variable or self._variable
        if not view.is_sparse:
            ends = [None] * len(self) if self._lengths is None else self._lengths
            return [
                row.copy() if n is None else row[:n].copy() for row, n in zip(view._array, ends)
            ]
        if variable is not None and not variable.dynamic_axes and len(view.shape) > 2:
            raise ValueError(f"A value of shape {view.shape} does not fit {variable}.")
        if (
            variable is not None
            and len(view.shape) <= len(variable.shape) + variable.has_sequence_axis()
        ):
            return [view._array.copy()]
        rows = math.prod(view.shape[1:-1])
        each = math.prod(view.shape[2:-1])
        sizes = [rows] * len(self) if self._lengths is None else self._lengths * each
        return [view._array[i * rows : i * rows + size] for i, size in enumerate(sizes)]

    def _with(self, view: NDArrayView) -> Value:
        twin = Value(view, self._starts)  # type: ignore[arg-type]
        twin._lengths, twin._sequences = self._lengths, self._sequences
        twin._variable = self._variable
        return twin

    def alias(self, readOnly: bool = False) -> Value:
        """Another value on the same memory."""
        return self._with(self.data.alias(readOnly))

    def deep_clone(self, *args: Any) -> Value:
        """A copy. The argument tells whether it is read-only."""
        return self._with(self.data.deep_clone(*args))

    def copy_from(self, source: Value) -> None:
        """Overwrite this value with one of the same shape."""
        self.data.copy_from(source.data)
        self._lengths, self._starts = source._lengths, source._starts

    def as_string(self) -> str:
        """The shape and the device."""
        return f"Value({shape_text(self.shape)}, CPU)"

    __repr__ = as_string


def _rows_before(counts: list[int], room: int) -> NDArray[Any]:
    """With `room` rows for each sequence: how many live rows precede each row, and the end."""
    edges = np.array([0, *itertools.accumulate(counts), sum(counts)])
    before = np.minimum(edges[:-1, None] + np.arange(room), edges[1:, None])
    return before.ravel()[: len(counts) * room + 1]


def _storable(dtype: np.dtype[Any]) -> Any:
    return dtype if dtype.type in DATA_TYPE_CODES else np.float32


def dense_array(value: Any, dtype: Any) -> NDArray[Any]:
    """Numbers in any of the containers that CNTK accepts, as a NumPy array."""
    if sparse.issparse(value):
        value = value.toarray()
    elif hasattr(value, "asarray") and not isinstance(value, NDArrayView | Value):
        value = value.asarray()
    try:
        return np.asarray(value, dtype)
    except (TypeError, ValueError) as error:
        kind = type(value).__name__
        raise type(error)(f"A {kind} cannot be read as an array of numbers: {error}") from None


def misfit(variable: Variable, shape: Shape) -> ValueError:
    names = ["batch", "steps"][: len(variable.dynamic_axes)]
    expected = ", ".join(names + [str(size) if size >= 0 else "any" for size in variable.shape])
    return ValueError(
        f"Data of shape {tuple(shape)} does not fit {variable}, made at {variable._source}.\n"
        f"Feed it an array of shape ({expected})"
        + (", or a list with one array for each sequence." if variable.has_sequence_axis() else ".")
    )


def split_shape(variable: Variable, shape: Shape) -> tuple[Shape, Shape]:
    """Tell the dynamic sizes from the sample's shape."""
    sample, cut = variable.shape, len(shape) - len(variable.shape)
    if sample == UNKNOWN_SHAPE:
        cut = len(variable.dynamic_axes)
        return shape[:cut], shape[cut:]
    if cut >= 0 and all(want < 0 or want == have for want, have in zip(sample, shape[cut:])):
        return shape[:cut], shape[cut:]
    if shape and set(sample) == {1} and len(shape) <= len(variable.dynamic_axes):
        return shape, sample
    raise misfit(variable, shape)


def _item(data: Any, dtype: Any) -> tuple[Any, Shape]:
    if isinstance(data, NDArrayView):
        return data._array, data._shape
    array = data.tocsr() if sparse.issparse(data) else dense_array(data, dtype)
    return array, array.shape


def _items(data: Sequence[Any], dtype: Any) -> list[tuple[Any, Shape]]:
    """Most lists hold arrays of the right type alone, or CSR matrices alone."""
    first = data[0]
    if set(map(type, data)) == {type(first)}:
        dense = type(first) is np.ndarray and {x.dtype for x in data} == {np.dtype(dtype)}
        if dense or (sparse.issparse(first) and first.format == "csr"):
            return [(x, x.shape) for x in data]
    return [_item(x, dtype) for x in data]


def as_value(variable: Variable, data: Any, starts: Sequence[bool] | None = None) -> Value:
    """Wrap what a user feeds, without copying where that can be avoided."""
    if hasattr(data, "end_of_sweep"):
        data = data.data
    if isinstance(data, Value):
        if starts is not None:
            raise ValueError("A Value carries its own sequence starts. Pass them to Value.create.")
        return data
    if isinstance(data, np.ndarray) and (data.dtype == object or starts is not None):
        data = list(data)
    if not isinstance(data, list | tuple) or not variable.dynamic_axes:
        if isinstance(data, list | tuple) and any(sparse.issparse(item) for item in data):
            raise ValueError(f"{variable} has no dynamic axes, so it takes no list of matrices.")
        return Value(NDArrayView._of(*_item(data, variable.dtype)), starts)
    if not data or (starts is not None and len(starts) != len(data)):
        wanted = "at least one entry" if starts is None else f"{len(starts)} entries, one per flag"
        raise ValueError(f"The list fed to {variable} has {len(data)} entries. It needs {wanted}.")
    if variable.shape and type(data[0]) in (int, float):
        return Value(NDArrayView._of(*_item(data, variable.dtype)))
    return _from_list(variable, _items(data, variable.dtype), starts)


def _from_list(variable: Variable, items: list[tuple[Any, Shape]], starts: Any) -> Value:
    arrays, shapes = zip(*items)
    sample, lengths = _sequence_lengths(variable, shapes)
    if all(isinstance(x, np.ndarray) for x in arrays):
        rank = len(sample) + 1
        parts = [x if x.ndim == rank else x.reshape(-1, *sample) for x in arrays]
        return Value._of_sequences(np.concatenate(parts), lengths, sample, starts, variable.dtype)
    rows = [
        sparse.csr_matrix(x.reshape(-1, sample[-1])) if isinstance(x, np.ndarray) else x
        for x in arrays
    ]
    dtype = np.promote_types(variable.dtype, np.float32)
    return Value._of_sequences(_stacked(rows, sample[-1]), lengths, sample, starts, dtype)


def _sequence_lengths(variable: Variable, shapes: Sequence[Shape]) -> tuple[Shape, list[int]]:
    """The shape of a sample, and how many of them each item of a list holds."""
    sample = variable.shape
    if all(shape and shape[1:] == sample for shape in set(shapes)):
        return sample, [shape[0] for shape in shapes]
    splits = {shape: split_shape(variable, shape) for shape in dict.fromkeys(shapes)}
    samples = {sample for _, sample in splits.values()}
    if len(samples) > 1:
        raise ValueError(
            f"The samples fed to {variable} have the shapes {sorted(samples)}. "
            "Within one minibatch they must be equal."
        )
    for shape, (lead, _) in splits.items():
        if math.prod(lead[:-1]) > 1:
            raise misfit(variable, (len(shapes), *shape))
    return samples.pop(), [math.prod(splits[shape][0]) for shape in shapes]


def _stacked(matrices: Sequence[Any], width: int) -> sparse.Pending:
    """CSR matrices, one under another."""
    values = np.concatenate([x.data for x in matrices])
    columns = np.concatenate([x.indices for x in matrices])
    before = np.array([0, *itertools.accumulate([len(x.data) for x in matrices])])
    bounds = [x.indptr[:-1] for x in matrices]
    offsets = before.repeat([*map(len, bounds), 1])
    return sparse.Pending(values, columns, np.concatenate([*bounds, [0]]) + offsets, width)


def asarray(value: Any, dtype: Any = None) -> Any:
    """The numbers in a value, view, parameter or constant, as a NumPy array or CSR matrix."""
    array = value.asarray() if hasattr(value, "asarray") else np.asarray(value)
    return array if dtype is None else array.astype(dtype)


def asvalue(variable: Variable, data_array: Any) -> Value:
    """A minibatch for `variable`, from an array or a list of sequences."""
    return Value.create(variable, data_array)


def user_function(user_func: Function) -> Function:
    """Make an instance of `UserFunction` usable like the result of any operator."""
    return user_func._whole()
