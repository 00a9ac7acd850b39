"""Python's operators on variables and functions."""

from __future__ import annotations

from numbers import Integral
from typing import TYPE_CHECKING, Any

from cntk.default_options import default_override_or, get_default_override, get_global_option

if TYPE_CHECKING:
    from cntk.ops.functions import Function

AVAILABLE_TENSOR_OPS = [
    *("abs", "add", "div", "getitem", "matmul", "mul", "radd", "rdiv", "rmatmul", "rmul", "rsub"),
    *("rtruediv", "sub", "truediv", "neg"),
]


def _call(name: str, *operands: Any, **options: Any) -> Function:
    from cntk import ops  # the operators are built on the classes that use this module

    return getattr(ops, name)(*operands, **options)


class TensorOpsMixin:
    """Arithmetic and indexing that build functions."""

    # NumPy must leave `array + variable` to us, and not take the variable for a sequence.
    __array_ufunc__ = None
    __iter__ = None

    def __abs__(self) -> Function:
        return _call("abs", self)

    def __neg__(self) -> Function:
        return _call("negate", self)

    def __add__(self, other: Any) -> Function:
        return _call("plus", self, other)

    def __radd__(self, other: Any) -> Function:
        return _call("plus", other, self)

    def __sub__(self, other: Any) -> Function:
        return _call("minus", self, other)

    def __rsub__(self, other: Any) -> Function:
        return _call("minus", other, self)

    def __mul__(self, other: Any) -> Function:
        return _call("element_times", self, other)

    def __rmul__(self, other: Any) -> Function:
        return _call("element_times", other, self)

    def __truediv__(self, other: Any) -> Function:
        return _call("element_divide", self, other)

    def __rtruediv__(self, other: Any) -> Function:
        return _call("element_divide", other, self)

    def __matmul__(self, other: Any) -> Function:
        return _call("times", self, other)

    def __rmatmul__(self, other: Any) -> Function:
        return _call("times", other, self)

    __div__ = __truediv__
    __rdiv__ = __rtruediv__

    def __getitem__(self, arg: Any) -> Any:
        """Slice the static axes. An integer keeps its axis, and a list picks several entries."""
        keys = arg if isinstance(arg, tuple) else (arg,)
        if sum(key is Ellipsis for key in keys) > 1:
            raise IndexError("An index can hold one ellipsis at most.")
        result: Any = self
        dynamic = len(result.dynamic_axes) if get_global_option("align_axis", 0) == 1 else 0
        if dynamic:
            dynamic = get_default_override(None, axis_offset=default_override_or(dynamic))
        offset = -dynamic
        for place, key in enumerate(keys):
            axis = place + offset
            if key is Ellipsis:
                offset, dynamic = -len(keys), 0
            elif isinstance(key, slice) and not (key.start or key.stop) and key.step in (None, 1):
                continue
            elif place < dynamic:
                raise IndexError(
                    f"With the global option align_axis, which Keras sets, {key!r} falls on a "
                    "dynamic axis. Put a colon before it, or use C.slice or C.sequence.slice."
                )
            elif isinstance(key, Integral):
                result = _call("slice", result, axis, int(key), int(key) + 1)
            elif isinstance(key, slice):
                result = _call("slice", result, axis, key.start or 0, key.stop or 0, key.step)
            elif isinstance(key, list | tuple) and all(isinstance(i, Integral) for i in key):
                parts = [_call("slice", result, axis, i, i + 1) for i in key]
                result = _call("splice", *parts, axis=axis)
            else:
                raise IndexError(
                    f"{key!r} cannot index a tensor. Use integers, slices and lists of integers, "
                    "or C.gather for indices that are data."
                )
        return result


class ArrayMixin:
    """For classes that hold numbers."""

    def asarray(self) -> Any:
        """The numbers as a NumPy array, or as a CSR matrix if they are sparse."""
        return self.data.asarray()  # type: ignore[attr-defined]
