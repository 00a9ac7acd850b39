"""Objects whose keyword arguments are declared as properties."""

import abc
import difflib
from typing import Any, ClassVar, NamedTuple, Self

from neupy.core.properties import BaseProperty, WithdrawProperty


class Option(NamedTuple):
    class_name: str
    value: BaseProperty


class ExtractParameters:
    options: ClassVar[dict[str, Option]] = {}

    def get_params(self, deep: bool = False) -> dict[str, Any]:
        return {name: option.value.stored(self) for name, option in self.options.items()}

    def set_params(self, **params: Any) -> Self:
        self._refuse_unknown(params)
        for name, value in params.items():
            setattr(self, name, value)
        return self

    def _refuse_unknown(self, given: dict[str, Any]) -> None:
        for name in given:
            if name not in self.options:
                near = difflib.get_close_matches(name, self.options, 1)
                known = ", ".join(near or sorted(self.options))
                fix = f"Did you mean {known}?" if near else f"Its options are: {known}."
                raise ValueError(f"{type(self).__name__} has no option `{name}`. {fix}")


def initialize_with_kwargs(class_: type, kwargs: dict[str, Any]) -> Any:
    """The original's pickles rebuild layers and networks through this name."""
    return class_(**kwargs)


class DumpableObject(ExtractParameters):
    """Pickled as its options."""

    def __reduce__(self) -> Any:
        return initialize_with_kwargs, (type(self), self.get_params())


class BaseConfigurable(ExtractParameters):
    def __init_subclass__(cls, **kwargs: Any) -> None:
        super().__init_subclass__(**kwargs)
        cls.options = {}
        for base in reversed(cls.__mro__):
            for name, value in vars(base).items() if issubclass(base, BaseConfigurable) else ():
                if isinstance(value, BaseProperty):
                    cls.options[name] = Option(base.__name__, value)
                elif isinstance(value, WithdrawProperty):
                    cls.options.pop(name, None)

    def __init__(self, **options: Any) -> None:
        self._refuse_unknown(options)
        for name, value in options.items():
            setattr(self, name, value)
        for name, option in self.options.items():
            if option.value.required and name not in vars(self):
                raise ValueError(f"{type(self).__name__} needs the option `{name}`.")


class Configurable(BaseConfigurable):
    pass


class ConfigurableABC(BaseConfigurable, metaclass=abc.ABCMeta):
    pass
