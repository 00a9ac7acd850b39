"""Data and variables in the precision that `theano.config.floatX` sets."""

from typing import Any

import numpy as np

from neupy import tf, utils
from neupy.algorithms.base import preformat_value
from neupy.tf.values import is_sparse
from neupy.utils import AttributeKeyDict
from neupy.v06.theano import Stored, config

__all__ = [
    "AttributeKeyDict",
    "as_tuple",
    "asfloat",
    "asint",
    "format_data",
    "number_type",
    "preformat_value",
]
number_type = (int, float, np.floating, np.integer)


def as_tuple(*values: Any) -> tuple[Any, ...]:
    """The arguments in a row, with tuples among them spread out."""
    return tuple(x for v in values for x in (v if isinstance(v, tuple) else [v]))


def _converted(value: Any, dtype: str) -> Any:
    if isinstance(value, tf.Tensor):
        return tf.cast(value, dtype)
    if isinstance(value, np.ndarray):
        return value.astype(dtype, copy=False)
    return value if is_sparse(value) else np.asarray(value, dtype)


def asfloat(value: Any) -> Any:
    return _converted(value, config.floatX)


def asint(value: Any) -> Any:
    return _converted(value, config.floatX.replace("float", "int"))


def format_data(
    data: Any, is_feature1d: bool = True, copy: bool = False, make_float: bool = True
) -> Any:
    data = asfloat(data) if make_float and data is not None else data
    return utils.format_data(data, is_feature1d, copy, make_float=False)


def next_seed() -> int:
    """Drawn where 0.6.5 drew one, so that NumPy's later numbers are the same."""
    return int(np.random.randint(2**31 - 1))


class Shared(tf.Variable):
    """A variable with the methods of Theano's. `borrow` only allowed Theano to skip a copy."""

    def get_value(self, borrow: bool = False) -> np.ndarray:
        return self.value

    def set_value(self, new_value: Any, borrow: bool = False) -> None:
        self.load(new_value)

    def __reduce__(self) -> Any:
        return Shared, (self.value, self.trainable, self.cell.name)


def restored(variable: Any) -> Any:
    """The one variable that stands for a Theano variable in a pickle."""
    if not isinstance(variable, Stored):
        return variable
    state = vars(variable)
    if "restored" not in state:
        value = np.asarray(state["container"].storage[0])
        state["restored"] = Shared(value, state.get("trainable", True), state["name"])
    return state["restored"]
