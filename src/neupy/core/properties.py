"""Options that check the values they are given."""

import functools
import numbers
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from neupy import init, tf


def _type_names(kinds: Any) -> str:
    return " or ".join(kind.__name__ for kind in (kinds if isinstance(kinds, tuple) else [kinds]))


class BaseProperty:
    expected_type: Any = object
    name = ""

    def __init__(
        self, default: Any = None, required: bool = False, allow_none: bool = False
    ) -> None:
        self.default, self.required, self.allow_none = default, required, allow_none

    def __set_name__(self, owner: type, name: str) -> None:
        self.name = name

    def __get__(self, instance: Any, owner: type | None = None) -> Any:
        return None if instance is None else self.stored(instance)

    def __set__(self, instance: Any, value: Any) -> None:
        if value is not None or not self.allow_none:
            value = self.convert(value)
            if not isinstance(value, self.expected_type):
                raise TypeError(
                    f"The option `{self.name}` of {type(instance).__name__} takes "
                    f"{_type_names(self.expected_type)}, not {type(value).__name__}."
                )
            self.validate(value)
        instance.__dict__[self.name] = value

    def stored(self, instance: Any) -> Any:
        """The value in the form that the constructor takes."""
        return instance.__dict__.get(self.name, self.default)

    def convert(self, value: Any) -> Any:
        return value

    def validate(self, value: Any) -> None:
        pass

    def __repr__(self) -> str:
        return type(self).__name__ + (f'(name="{self.name}")' if self.name else "()")


class WithdrawProperty:
    """Takes away an option that a base class has."""

    def __set_name__(self, owner: type, name: str) -> None:
        self.name = name

    def __get__(self, instance: Any, owner: type | None = None) -> Any:
        raise AttributeError(f"{getattr(owner, '__name__', 'This')} has no option `{self.name}`.")

    def __set__(self, instance: Any, value: Any) -> None:
        raise ValueError(f"{type(instance).__name__} has no option `{self.name}`.")


class Property(BaseProperty):
    def __init__(self, expected_type: Any = object, *args: Any, **kwargs: Any) -> None:
        self.expected_type = expected_type
        super().__init__(*args, **kwargs)


class FlagProperty(BaseProperty):
    expected_type = (bool, np.bool_)


class ArrayProperty(BaseProperty):
    expected_type = np.ndarray


class TypedListProperty(BaseProperty):
    expected_type = (list, tuple)

    def __init__(
        self, n_elements: int | None = None, element_type: Any = int, *args: Any, **kwargs: Any
    ) -> None:
        self.n_elements = n_elements
        self.element_type = (int, np.integer) if element_type is int else element_type
        super().__init__(*args, **kwargs)

    def validate(self, value: Any) -> None:
        if self.n_elements is not None and len(value) != self.n_elements:
            raise ValueError(f"`{self.name}` takes {self.n_elements} elements, not {value}.")
        if not all(isinstance(x, self.element_type) for x in value):
            kinds = _type_names(self.element_type)
            raise TypeError(f"The elements of `{self.name}` must be {kinds}, unlike in {value}.")


class ChoiceProperty(BaseProperty):
    """One of a list, or a key of a dict that reads back as its value."""

    def __init__(self, choices: Any, *args: Any, **kwargs: Any) -> None:
        if not isinstance(choices, Mapping | list | tuple | set) or not choices:
            raise ValueError(f"The choices must be a list or dict with entries, not {choices!r}.")
        self.choices = choices if isinstance(choices, Mapping) else {x: x for x in choices}
        super().__init__(*args, **kwargs)

    def __get__(self, instance: Any, owner: type | None = None) -> Any:
        return None if instance is None else self.choices.get(self.stored(instance))

    def validate(self, value: Any) -> None:
        if not any(value is key or np.array_equal(value, key) for key in self.choices):
            choices = ", ".join(map(repr, self.choices))
            raise ValueError(f"`{self.name}` cannot be {value!r}. Choose from {choices}.")


class FunctionWithOptionsProperty(ChoiceProperty):
    """A choice, a function, or either of them paired with keyword arguments."""

    def __get__(self, instance: Any, owner: type | None = None) -> Any:
        if instance is None:
            return None
        value = self.stored(instance)
        value, options = value if _has_options(value) else (value, {})
        function = value if callable(value) else self.choices[value]
        return functools.partial(function, **options) if options else function

    def validate(self, value: Any) -> None:
        value = value[0] if _has_options(value) else value
        if not callable(value):
            super().validate(value)


def _has_options(value: Any) -> bool:
    return isinstance(value, tuple | list) and len(value) == 2 and isinstance(value[1], Mapping)


class BoundedProperty(BaseProperty):
    def __init__(
        self, minval: float = -np.inf, maxval: float = np.inf, *args: Any, **kwargs: Any
    ) -> None:
        self.minval, self.maxval = minval, maxval
        super().__init__(*args, **kwargs)

    def validate(self, value: Any) -> None:
        if not self.minval <= value <= self.maxval:
            raise ValueError(
                f"`{self.name}` must be between {self.minval} and {self.maxval}, and is {value}."
            )


class NumberProperty(BoundedProperty):
    expected_type: Any = numbers.Real


class ProperFractionProperty(NumberProperty):
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(0, 1, *args, **kwargs)


class IntProperty(BoundedProperty):
    expected_type = numbers.Integral

    def convert(self, value: Any) -> Any:
        whole = isinstance(value, float | np.floating) and value.is_integer()
        return int(value) if whole or isinstance(value, tf.Dimension) else value


class ParameterProperty(BaseProperty):
    """A weight, or what to make one from."""

    expected_type: Any = (np.ndarray, init.Initializer, tf.Tensor)

    def convert(self, value: Any) -> Any:
        return init.Constant(value) if isinstance(value, int | float | np.number) else value


class _Loadable(float):
    """A number that also takes a variable's `load`, which sets the option that it came from."""

    change: Callable[[Any], None]

    def load(self, value: Any, session: Any = None) -> None:
        self.change(float(value))

    def __reduce__(self) -> Any:
        return float, (float(self),)


class ScalarVariableProperty(NumberProperty):
    """A number or a scalar tensor. Programs change either with `load`."""

    expected_type = (numbers.Real, tf.Tensor)

    def __get__(self, instance: Any, owner: type | None = None) -> Any:
        value = super().__get__(instance, owner)
        if isinstance(value, numbers.Real):
            value = _Loadable(value)
            value.change = functools.partial(setattr, instance, self.name)
        return value

    def convert(self, value: Any) -> Any:
        return float(value) if isinstance(value, _Loadable) else value

    def validate(self, value: Any) -> None:
        if not isinstance(value, tf.Tensor):
            super().validate(value)
        elif not value.shape.is_compatible_with(()):
            raise ValueError(f"`{self.name}` must be a scalar, and has the shape {value.shape}.")
