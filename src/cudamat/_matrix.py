"""The matrix: its storage, its views and its host copy. The arithmetic is in the other modules."""

from __future__ import annotations

import operator
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from cudamat import _copies, _elementwise, _errors, _linear, _losses, _random
from cudamat._device import Array, Shape, device, xp
from cudamat._errors import misfit, refusal
from cudamat._operands import upright, values


def reformat(array: ArrayLike, copy: bool = True) -> NDArray[np.float32]:
    """The array as column-major float32. Without `copy`, it is copied only if it has to be."""
    return np.array(array, np.float32, order="F", copy=True if copy else None)


def _table(array: ArrayLike, copy: bool) -> NDArray[np.float32]:
    if not isinstance(array, np.ndarray | list | tuple):
        raise ValueError(f"A CUDAMatrix is made from a NumPy array, not {type(array).__name__}.")
    host = reformat(array, copy)
    if host.ndim != 2:
        raise ValueError(
            f"A CUDAMatrix has two dimensions, and this array has shape {host.shape}. "
            "Make a vector a column with reshape(-1, 1), or a row with reshape(1, -1)."
        )
    return host


def _checked(shape: Any) -> tuple[int, int]:
    sizes = tuple(map(operator.index, shape))
    if len(sizes) != 2 or min(sizes) < 1:
        raise misfit(sizes, "two positive sizes")
    return sizes[0], sizes[1]


def empty(shape: Shape) -> CUDAMatrix:
    """A matrix whose elements are not initialised."""
    matrix = CUDAMatrix.__new__(CUDAMatrix)
    matrix._allocate(_checked(shape))
    return matrix


class TransposedCUDAMatrix:
    """A matrix as products and sums see it when transposed. It has no storage of its own."""

    _turned = True
    _blank = staticmethod(empty)

    def __init__(self, mat: CUDAMatrix) -> None:
        self.T = mat

    @property
    def _array(self) -> Array:
        return self.T._array

    @property
    def shape(self) -> tuple[int, int]:
        return self.T.shape[::-1]


class CUDAMatrix:
    """A two-dimensional, column-major float32 matrix, with an optional copy on the host.

    Arithmetic writes to `target` and returns it. Nothing broadcasts.
    """

    ones: ClassVar[Any] = None
    numpy_array: NDArray[np.float32]
    sliceof: CUDAMatrix

    _buffer: Array = None
    _array: Array = None
    _turned = False
    _blank = staticmethod(empty)

    def __init__(
        self, array: ArrayLike, copy_to_device: bool = True, copy_on_host: bool = True
    ) -> None:
        self.numpy_array = _table(array, copy_on_host)
        self._shape = _checked(self.numpy_array.shape)
        if copy_to_device:
            self.copy_to_device()

    def _allocate(self, shape: tuple[int, int]) -> None:
        self._buffer = xp.empty(shape[0] * shape[1], np.float32)
        self._lay_out(shape)

    def _lay_out(self, shape: tuple[int, int]) -> None:
        self._shape = shape
        if self._buffer is not None:
            self._array = self._buffer[: shape[0] * shape[1]].reshape(shape, order="F")

    def __repr__(self) -> str:
        return f"<CUDAMatrix {self._shape[0]} x {self._shape[1]}>"

    def __getstate__(self) -> dict[str, Any]:
        # A pickle would part the array from the buffer that it is a view of.
        return {key: value for key, value in vars(self).items() if key not in ("_array", "sliceof")}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._lay_out(self._shape)

    @property
    def shape(self) -> tuple[int, int]:
        return self._shape

    @property
    def size(self) -> tuple[int, int]:
        """The shape, not the number of elements."""
        return self._shape

    @property
    def mat(self) -> CUDAMatrix:
        """Itself, for programs that read `matrix.mat.size`."""
        return self

    @property
    def T(self) -> TransposedCUDAMatrix:
        return TransposedCUDAMatrix(self)

    def set_trans(self, is_trans: bool) -> None:
        """Have products and sums take this matrix as transposed, or not."""
        self._turned = bool(is_trans)

    def copy_to_device(self) -> None:
        """Overwrite the matrix with its host copy."""
        if not hasattr(self, "numpy_array"):
            raise refusal(_errors.UNSUPPORTED, "There is no host copy yet: call copy_to_host().")
        if self.numpy_array.shape != self._shape:
            raise misfit(self.numpy_array.shape, self._shape)
        if self._buffer is None:
            self._allocate(self._shape)
        device.upload(self.numpy_array, self._array)

    def copy_to_host(self) -> None:
        """Bring `numpy_array` up to date."""
        array = values(self)
        if not hasattr(self, "numpy_array") or self.numpy_array.shape != self._shape:
            self.numpy_array = np.empty(self._shape, np.float32, "F")
        device.download(array, self.numpy_array)

    def asarray(self) -> NDArray[np.float32]:
        """The host copy, brought up to date. It is the same array every time."""
        self.copy_to_host()
        return self.numpy_array

    def overwrite(self, array: ArrayLike, copy_to_device: bool = True) -> None:
        """Take the shape and values of an array. Views see them, unless more room was needed."""
        host = _table(array, True)
        shape = _checked(host.shape)
        if self._buffer is not None and host.size > self._buffer.size:
            if hasattr(self, "sliceof"):
                raise refusal(_errors.VIEW, f"A view cannot grow to shape {shape}.")
            self._allocate(shape)
        self._lay_out(shape)
        self.numpy_array = host
        if copy_to_device:
            self.copy_to_device()

    def free_device_memory(self) -> None:
        """Let go of the storage. A view has none of its own, and stays usable."""
        if not hasattr(self, "sliceof"):
            self._buffer = self._array = None

    def copy(self, include_host: bool = False) -> CUDAMatrix:
        """A matrix with the same values, and if asked for, the same host copy."""
        twin = empty(self._shape)
        twin._array[...] = values(self)
        if include_host and hasattr(self, "numpy_array"):
            twin.numpy_array = self.numpy_array.copy("F")
        return twin

    def reshape(self, shape: Shape) -> CUDAMatrix:
        """Relabel this very matrix, in column-major order. One size may be -1."""
        size, (rows, columns) = self._shape[0] * self._shape[1], shape
        if rows == -1 and columns > 0:
            rows = size // columns
        elif columns == -1 and rows > 0:
            columns = size // rows
        if rows * columns != size:
            raise refusal(_errors.DIMENSIONS, f"Shape {self._shape} cannot become {shape}.")
        self._lay_out(_checked((rows, columns)))
        if hasattr(self, "numpy_array") and self.numpy_array.size == size:
            self.numpy_array = self.numpy_array.reshape(self._shape, order="F")
        return self

    def set_shape(self, shape: Shape) -> CUDAMatrix:
        """Use the start of the storage in any shape that fits into it."""
        rows, columns = _checked(shape)
        values(self)
        if rows * columns > self._buffer.size:
            raise misfit((rows, columns), f"at most {self._buffer.size} elements")
        self._lay_out((rows, columns))
        return self

    def slice(self, first_col: int, last_col: int, include_host: bool = False) -> CUDAMatrix:
        """A view of the columns from `first_col` up to `last_col`, or of a vector's elements."""
        rows, columns = upright(self).shape
        first, last = operator.index(first_col), operator.index(last_col)
        tall = columns == 1
        part = _copies.span(first, last, rows if tall else columns)
        view = CUDAMatrix.__new__(CUDAMatrix)
        view._buffer = self._buffer[part] if tall else self._buffer[first * rows : last * rows]
        view._lay_out((last - first, 1) if tall else (rows, last - first))
        view.sliceof = getattr(self, "sliceof", self)
        if include_host and hasattr(self, "numpy_array"):
            view.numpy_array = self.numpy_array[part] if tall else self.numpy_array[:, part]
        return view

    get_col_slice = _copies.get_col_slice
    set_col_slice = _copies.set_col_slice
    get_row_slice = _copies.get_row_slice
    set_row_slice = _copies.set_row_slice
    transpose = _copies.transpose
    select_columns = _copies.select_columns
    set_selected_columns = _copies.set_selected_columns
    swap_columns = _copies.swap_columns
    expand = _copies.expand
    expand_and_add = _copies.expand_and_add
    accumulate_columns = _copies.accumulate_columns
    blockify = _copies.blockify
    generate_translations = _copies.generate_translations

    assign = _elementwise.assign
    add = _elementwise.add
    subtract = _elementwise.subtract
    mult = _elementwise.mult
    divide = _elementwise.divide
    add_mult = _elementwise.add_mult
    subtract_mult = _elementwise.subtract_mult
    add_mult_sign = _elementwise.add_mult_sign
    equals = _elementwise.equals
    less_than = _elementwise.less_than
    less_than_eq = _elementwise.less_than_eq
    greater_than = _elementwise.greater_than
    greater_than_eq = _elementwise.greater_than_eq
    minimum = _elementwise.minimum
    maximum = _elementwise.maximum
    upper_bound = _elementwise.upper_bound
    lower_bound = _elementwise.lower_bound
    sign = _elementwise.sign
    reciprocal = _elementwise.reciprocal
    add_col_vec = _elementwise.add_col_vec
    add_row_vec = _elementwise.add_row_vec
    add_col_mult = _elementwise.add_col_mult
    add_row_mult = _elementwise.add_row_mult
    mult_by_col = _elementwise.mult_by_col
    mult_by_row = _elementwise.mult_by_row
    div_by_col = _elementwise.div_by_col
    div_by_row = _elementwise.div_by_row
    add_diagonal = _elementwise.add_diagonal
    mult_diagonal = _elementwise.mult_diagonal
    apply_sigmoid = _elementwise.sigmoid
    apply_tanh = _elementwise.tanh
    apply_sin = _elementwise.sin
    apply_cos = _elementwise.cos
    apply_soft_threshold = _elementwise.soft_threshold
    apply_logistic_deriv = _elementwise.apply_logistic_deriv
    apply_tanh_deriv = _elementwise.apply_tanh_deriv
    apply_rectified_linear_deriv = _elementwise.apply_rectified_linear_deriv
    apply_rectified_linear_smooth_deriv = _elementwise.apply_rectified_linear_smooth_deriv
    apply_sin_deriv = _elementwise.apply_sin_deriv
    apply_cos_deriv = _elementwise.apply_cos_deriv
    assign_scalar = _elementwise.assign_scalar
    add_scalar = _elementwise.add_scalar
    mult_by_scalar = _elementwise.mult_by_scalar
    div_by_scalar = _elementwise.div_by_scalar

    dot = _linear.dot_method
    add_dot = _linear.add_dot
    subtract_dot = _linear.subtract_dot
    sum = _linear.total
    mean = _linear.mean
    add_sums = _linear.add_sums
    sqsum = _linear.sqsum
    add_sqsums = _linear.add_sqsums
    cumsum = _linear.cumsum
    max = _linear.largest
    min = _linear.smallest
    argmax = _linear.argmax
    argmin = _linear.argmin
    norm_limit = _linear.norm_limit
    euclid_norm = _linear.euclid_norm
    manhattan_norm = _linear.manhattan_norm
    allfinite = _linear.allfinite

    apply_softmax = _losses.softmax
    apply_softmax_grad = _losses.apply_softmax_grad
    get_softmax_correct = _losses.get_softmax_correct
    get_softmax_cross_entropy = _losses.get_softmax_cross_entropy
    choose_max = _losses.choose_max
    choose_max_and_accumulate = _losses.choose_max_and_accumulate

    init_random = staticmethod(_random.init_random)
    fill_with_rand = _random.fill_with_rand
    fill_with_randn = _random.fill_with_randn
    dropout = _random.dropout
    sample_bernoulli = _random.sample_bernoulli
    sample_bernoulli_tanh = _random.sample_bernoulli_tanh
    sample_gaussian = _random.sample_gaussian
    sample_poisson = _random.sample_poisson
    perturb_energy_for_softmax_sampling = _random.perturb_energy_for_softmax_sampling
    perturb_prob_for_softmax_sampling = _random.perturb_prob_for_softmax_sampling
