"""Defaults for layers and inputs that hold within a `with` block."""

import difflib
import warnings
from collections.abc import Iterable
from contextlib import AbstractContextManager
from contextvars import ContextVar
from typing import Any

_scopes: ContextVar[tuple[tuple[Any, dict[str, Any]], ...]] = ContextVar("scopes", default=())
_global: dict[str, Any] = {}
_GLOBAL_OPTIONS = ("align_axis", "python_operand_order")
# The options of the built-in layers. Users' layers add theirs by asking for them.
_known = set(
    "activation axis_offset bias disable_regularization dtype enable_self_stabilization epsilon "
    "go_backwards init init_bias initial_state map_rank normalization_time_constant pad pure "
    "use_cntk_engine use_peepholes".split()
)


def _refuse_misspelt(key: str, known: Iterable[str]) -> None:
    """Programs may have options of their own, so only a near miss is an error."""
    close = difflib.get_close_matches(key, known, 1, 0.75)
    if close and close != [key]:
        raise TypeError(f"There is no option {key!r}. Did you mean {close[0]!r}?")


class default_override_or:
    """A default argument that `default_options` can override."""

    def __init__(self, value: Any) -> None:
        self.value = value

    def __repr__(self) -> str:
        return f"default_override_or({self.value!r})"


class _Scope(AbstractContextManager[None]):
    """Programs keep one to enter it several times, or enter it for good with `__enter__()`."""

    def __init__(self, functions: Any, options: dict[str, Any]) -> None:
        self._entry = functions, options

    def __enter__(self) -> None:
        _scopes.set((*_scopes.get(), self._entry))

    def __exit__(self, *exception: object) -> None:
        _scopes.set(_scopes.get()[:-1])
        for key in () if exception[0] else sorted(self._entry[1].keys() - _known):
            _refuse_misspelt(key, _known)
            message = f"No layer takes {key!r} from the default options. Pass it to each layer."
            warnings.warn(message, stacklevel=2)


def default_options(**kwargs: Any) -> AbstractContextManager[None]:
    """Override the defaults of arguments with these names.

    >>> with C.default_options(dtype=np.float64):
    ...     C.input_variable(3).dtype is np.float64
    True
    """
    return _Scope(None, kwargs)


def default_options_for(functions: Any, **kwargs: Any) -> AbstractContextManager[None]:
    """Like `default_options`, but only for one function or a list of them."""
    return _Scope(list(functions) if isinstance(functions, list | tuple) else [functions], kwargs)


def is_default_override(value: Any) -> bool:
    """Whether the caller left an argument at its overridable default."""
    return isinstance(value, default_override_or)


def get_default_override(function_or_class: Any, **kwargs: Any) -> Any:
    """The value in force for the one argument given by keyword."""
    if len(kwargs) != 1:
        raise TypeError("get_default_override takes exactly one argument by keyword.")
    ((key, value),) = kwargs.items()
    _known.add(key)
    if not is_default_override(value):
        return value
    for functions, options in reversed(_scopes.get()):
        if key in options and (functions is None or function_or_class in functions):
            return options[key]
    return value.value


def set_global_option(key: str, value: Any) -> None:
    """Store a setting for the whole process. CNTK itself reads two.

    With `align_axis` at 1, as Keras sets it, an index such as `x[:, :2]` counts the dynamic axes,
    or as many as `default_options(axis_offset=...)` says. With `python_operand_order` False,
    `Function.arguments` meets the operands of `times` from right to left.
    """
    _refuse_misspelt(str(key), _GLOBAL_OPTIONS)
    _global[key] = value


def get_global_option(key: str, default_value: Any) -> Any:
    """A setting stored by `set_global_option`."""
    return _global.get(key, default_value)
