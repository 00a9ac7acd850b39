"""Inputs, placeholders, parameters, constants and the outputs of functions."""

from __future__ import annotations

from collections.abc import Sequence
from enum import IntEnum
from numbers import Integral, Number
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from cntk._base import state
from cntk._base.axes import dynamic_axes as as_dynamic_axes
from cntk._base.types import (
    DATA_TYPE_CODES,
    UNKNOWN_SHAPE,
    Shape,
    VariableType,
    as_dtype,
    as_shape,
    same_order,
    shape_text,
)
from cntk.axis import BATCH, SEQUENCE, UNKNOWN_AXES, Axis
from cntk.core import NDArrayView, dense_array
from cntk.default_options import default_override_or, get_default_override
from cntk.initializer import Initializer, constant_initializer
from cntk.tensor import TensorOpsMixin
from regrad.graph import Cell, user_line

if TYPE_CHECKING:
    from cntk._graph.primitive import Primitive
    from cntk.ops.functions import Function


class Kind(IntEnum):
    """The kinds of variable, numbered as in model files."""

    Input = 0
    Output = 1
    Parameter = 2
    Constant = 3
    Placeholder = 4


class Record(dict[str, Any]):
    """A dictionary whose items can be read as attributes.

    >>> C.variables.Record(rate=0.1).rate
    0.1
    """

    def __init__(self, **args_dict: Any) -> None:
        super().__init__(args_dict)

    def __getattr__(self, key: str) -> Any:
        if key not in self:
            raise AttributeError(f"This record has no {key!r}. It has: {', '.join(self)}.")
        return self[key]

    def __setattr__(self, key: str, value: Any) -> None:
        raise AttributeError("A record cannot be changed. Make another with updated_with().")

    def updated_with(self, **kwargs: Any) -> Record:
        """A copy with some items added or replaced."""
        return Record(**{**self, **kwargs})


class VariableMixin:
    """What every variable can tell about itself."""

    _kind: Kind
    _type: VariableType
    _name: str
    _uid: str
    _needs_gradient: bool
    _producer: Primitive | None

    @property
    def shape(self) -> Shape:
        """The static shape, which leaves out the batch and sequence axes."""
        return self._type.shape

    @property
    def dtype(self) -> Any:
        """The NumPy type of the elements, or None while it is not known."""
        return self._type.dtype

    @property
    def dynamic_axes(self) -> tuple[Axis, ...]:
        """No axes, the batch axis, or the batch axis and a sequence axis."""
        return self._type.axes

    @property
    def is_sparse(self) -> bool:
        """Whether the variable is declared sparse."""
        return self._type.sparse

    @property
    def name(self) -> str:
        """The name that it was given, which need not be unique."""
        return self._name

    @property
    def uid(self) -> str:
        """An identifier that is unique in its graph."""
        return self._uid

    @property
    def needs_gradient(self) -> bool:
        """Whether a gradient can be asked for."""
        return self._needs_gradient

    @property
    def owner(self) -> Function | None:
        """The function whose output this is."""
        return self._producer.function if self._producer else None

    @property
    def is_input(self) -> bool:
        """Whether this is an input."""
        return self._kind is Kind.Input

    @property
    def is_output(self) -> bool:
        """Whether this is the output of a function."""
        return self._kind is Kind.Output

    @property
    def is_parameter(self) -> bool:
        """Whether this is a parameter."""
        return self._kind is Kind.Parameter

    @property
    def is_constant(self) -> bool:
        """Whether this is a constant."""
        return self._kind is Kind.Constant

    @property
    def is_placeholder(self) -> bool:
        """Whether this is a placeholder."""
        return self._kind is Kind.Placeholder


class Variable(VariableMixin, TensorOpsMixin):
    """A symbolic tensor. The constructor makes an input; `input_variable` is the usual way."""

    def __init__(
        self,
        shape: Any = None,
        dtype: Any = None,
        needs_gradient: bool = False,
        is_sparse: bool = False,
        dynamic_axes: Sequence[Axis] = [BATCH, SEQUENCE],
        name: str = "",
    ) -> None:
        sizes = UNKNOWN_SHAPE if shape is None else as_shape(shape)
        kind = VariableType(sizes, as_dtype(dtype), as_dynamic_axes(dynamic_axes), bool(is_sparse))
        self._setup(Kind.Input, kind, name, bool(needs_gradient))

    def _setup(
        self, kind: Kind, type: VariableType, name: str, needs_gradient: bool, uid: str = ""
    ) -> None:
        if not isinstance(name, str):
            raise TypeError(f"A name is a string, not {name!r}. Check the order of the arguments.")
        self._kind, self._type, self._name, self._needs_gradient = kind, type, name, needs_gradient
        self._uid = uid or state.new_uid(kind.name)
        self._producer = None
        self._behind: Variable | None = None  # what a block's placeholder stands for
        self._source = user_line()

    @staticmethod
    def _make(
        kind: Kind, type: VariableType, name: str = "", needs_gradient: bool = False, uid: str = ""
    ) -> Variable:
        variable = Variable.__new__(Variable)
        variable._setup(kind, type, name, needs_gradient, uid)
        return variable

    def as_string(self) -> str:
        """The kind, name, dynamic axes and shape."""
        marks = {BATCH: "#", SEQUENCE: "*", UNKNOWN_AXES[0]: "???"}
        axes = ", ".join(marks.get(axis, axis.name) for axis in self.dynamic_axes)
        return f"{self._kind.name}('{self.name or self.uid}', [{axes}], {shape_text(self.shape)})"

    __repr__ = as_string

    def kind(self) -> int:
        """The number of the variable's kind."""
        return self._kind

    def get_data_type(self) -> int:
        """The number of the data type."""
        return DATA_TYPE_CODES[self.dtype]

    def has_batch_axis(self) -> bool:
        """Whether the variable has the batch axis."""
        return BATCH in self.dynamic_axes

    def has_sequence_axis(self) -> bool:
        """Whether the variable has a sequence axis."""
        return any(axis.is_sequence_axis for axis in self.dynamic_axes)

    def is_initialized(self) -> bool:
        """True: a variable is usable from the moment it is made."""
        return True

    def as_parameter(self) -> Parameter:
        """This variable, if it is a parameter."""
        if not isinstance(self, Parameter):
            raise TypeError(f"{self} is not a parameter.")
        return self

    def as_constant(self) -> Constant:
        """This variable, if it is a constant."""
        if not isinstance(self, Constant):
            raise TypeError(f"{self} is not a constant.")
        return self

    def _origin(self) -> Variable:
        """The variable itself, or what it stands for if it is a block's placeholder."""
        return self._behind._origin() if self._behind else self

    def _stored(self) -> Stored:
        if not isinstance(self, Stored):
            raise RuntimeError(f"{self} holds no value. Only parameters and constants do.")
        return self

    def get_value(self) -> NDArrayView:
        """A copy of the value of a parameter or constant."""
        return NDArrayView.from_dense(self._stored().value, borrow=True)

    def current_value_time_stamp(self) -> int:
        """A number that grows whenever the value of a parameter or constant is set."""
        return self._stored()._version


class Stored(Variable):
    """A variable that holds a value. It is drawn once the shape and data type are known."""

    def _fill(self, kind: Kind, shape: Any, init: Any, dtype: Any, name: str) -> None:
        self._state: Cell | None = None
        self._version = 0
        self._regularised = True
        if isinstance(init, Number | np.number | np.bool_):
            init = constant_initializer(float(init))  # type: ignore[arg-type]
        if isinstance(init, dict):
            self._recipe = Initializer(init)
            self._seed = state.pick_seed(init["randomSeed"]) if "randomSeed" in init else 0
            sizes = () if shape is None else as_shape(shape)
        else:
            array = dense_array(init, dtype or np.float32)
            if not array.ndim and shape is not None:
                return self._fill(kind, shape, array.item(), dtype, name)
            if _is_shape(shape):
                array = _fitted(array, as_shape(shape))
            self._state, sizes = Cell(array, name), array.shape
        self._setup(kind, VariableType(sizes, dtype, ()), name, kind is Kind.Parameter)

    @property
    def _cell(self) -> Cell:
        if self._state is None:
            if min(self.shape, default=0) < 0 or self.dtype is None:
                raise ValueError(
                    f"{self}, made at {self._source}, has no value until its shape and type are "
                    "known. Apply it to an input first, or give it a full shape."
                )
            values = self._recipe.draw(self.shape, self._seed)
            self._state = Cell(np.asarray(values, self.dtype), self.name, copy=False)
        return self._state

    @classmethod
    def _holding(cls, array: NDArray[Any], name: str) -> Stored:
        """A variable that takes the array over without copying it."""
        kind = Kind.Parameter if issubclass(cls, Parameter) else Kind.Constant
        variable = cls.__new__(cls)
        variable._fill(kind, array.shape, 0, array.dtype.type, name)
        variable._state = Cell(array, name, copy=False)
        return variable

    def _copy_as(self, cls: type[Parameter] | type[Constant]) -> Stored:
        if self._state is not None:
            return cls._holding(self.value, self.name)
        twin = cls.__new__(cls)
        kind = Kind.Parameter if cls is Parameter else Kind.Constant
        twin._fill(kind, self.shape, 0, self.dtype, self.name)
        twin._recipe, twin._seed = self._recipe, self._seed
        return twin

    @property
    def value(self) -> NDArray[Any]:
        """A copy of the value. Assign to this property to change it."""
        return self._cell.value

    @value.setter
    def value(self, value: Any) -> None:
        array = dense_array(value, self.dtype or np.float32)
        if self._state is None and array.ndim == len(self.shape):
            sizes = tuple(new if old < 0 else old for old, new in zip(self.shape, array.shape))
            self._type = self._type._replace(shape=sizes, dtype=array.dtype.type)
        cell = self._cell
        if not array.ndim or np.squeeze(array).shape == tuple(n for n in self.shape if n != 1):
            array = (
                np.broadcast_to(array, self.shape) if not array.ndim else array.reshape(self.shape)
            )
        cell.value = array
        self.record_value_update()

    def set_value(self, value: Any) -> None:
        """Replace the value."""
        self.value = value

    def asarray(self) -> NDArray[Any]:
        """A copy of the value."""
        return self.value

    def record_value_update(self) -> None:
        """Note that the value changes, so that no program treats it as fixed."""
        if not self._version:
            state.revise()
        self._version += 1


class Parameter(Stored):
    """A value that learners train.

    `init` is a number, an array, or an initializer such as `glorot_uniform()`. An array must
    fit the shape. Sizes given as `InferredDimension` are filled in at the parameter's first use.
    """

    def __init__(
        self,
        shape: Any = None,
        init: Any = None,
        dtype: Any = default_override_or(np.float32),
        device: Any = None,
        name: str = "",
    ) -> None:
        if get_default_override(None, pure=default_override_or(False)):
            raise TypeError(
                "Parameters cannot be created inside a function made with @Function. "
                "Create the layers before it, and only apply them inside."
            )
        dtype = _chosen_dtype(get_default_override(Parameter, dtype=dtype), init)
        self._fill(Kind.Parameter, shape, 0 if init is None else init, dtype, name)


class Constant(Stored):
    """A value that learners leave alone. A number is repeated to fill `shape`."""

    def __init__(
        self,
        value: Any = None,
        shape: Any = None,
        dtype: Any = default_override_or(np.float32),
        device: Any = None,
        name: str = "",
    ) -> None:
        if value is None and shape is None:
            raise ValueError("A constant needs a value or a shape.")
        dtype = _chosen_dtype(get_default_override(Constant, dtype=dtype), value)
        self._fill(Kind.Constant, shape, 0 if value is None else value, dtype, name)

    def clone_as(self, dataType: Any) -> Constant:
        """A copy with another data type."""
        return Constant(self.value, dtype=dataType, name=self.name)

    @staticmethod
    def scalar(dataType: Any, value: float, device: Any = None) -> Constant:
        """A constant without axes."""
        return Constant(value, dtype=dataType)


def _is_shape(given: Any) -> bool:
    sizes = given if isinstance(given, tuple | list) else [given]
    return all(isinstance(n, Integral) for n in sizes)


def _fitted(array: NDArray[Any], shape: Shape) -> NDArray[Any]:
    """The array in the given shape. An open size in front stands for any number of axes."""
    if min(shape, default=0) < 0:
        rest = shape[1:] if shape[0] < 0 else shape
        ending = array.shape[array.ndim - len(rest) :]
        if len(ending) == len(rest) and all(n < 0 or n == m for n, m in zip(rest, ending)):
            return array
    elif same_order(array.shape, shape):
        return array.reshape(shape)
    elif array.ndim <= len(shape) and all(
        n in (1, m) for n, m in zip(array.shape[::-1], shape[::-1])
    ):
        return np.broadcast_to(array, shape)
    raise ValueError(
        f"An array of shape {array.shape} does not fit the shape {shape}. "
        "Reshape or transpose it, or leave the shape out."
    )


def _chosen_dtype(dtype: Any, value: Any) -> Any:
    if dtype is None and isinstance(value, np.ndarray | NDArrayView):
        own = np.dtype(value.dtype).type
        return own if own in DATA_TYPE_CODES else np.float32
    return as_dtype(dtype)
