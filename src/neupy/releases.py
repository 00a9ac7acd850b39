"""Which release of NeuPy a program gets. 0.6 lies in `neupy.v06`, and is loaded only on demand."""

import importlib
from collections.abc import Callable
from typing import Any

WAY_TO_06 = (
    "Start a program for NeuPy 0.6 with `regrad run`, or call neupy.use_release('0.6') before "
    "its other imports."
)


class OnlyIn06:
    """An attribute that 0.8 dropped. Reading it says how to get 0.6."""

    def __set_name__(self, owner: type, name: str) -> None:
        self.name = name

    def __get__(self, instance: Any, owner: type | None = None) -> Any:
        raise AttributeError(f"NeuPy 0.8 has no `{self.name}`. {WAY_TO_06}")


def lacking(module: str, *names: str) -> Callable[[str], Any]:
    """A module's `__getattr__`, which says the same of these names."""

    def refuse(name: str) -> Any:
        way = f". {WAY_TO_06}" if name in names else ""
        raise AttributeError(f"module {module!r} has no attribute {name!r}{way}")

    return refuse


def older(module: str) -> Any:
    return importlib.import_module(f"neupy.v06.{module}")


def use_release(release: str) -> None:
    """Make later imports from `neupy` give this release, "0.6" or "0.8", in the whole process."""
    series = ".".join(str(release).split(".")[:2])
    if series not in ("0.6", "0.8"):
        raise ValueError(f"There is no NeuPy {release!r} here. Choose '0.6' or '0.8'.")
    if importlib.import_module("neupy").__version__.startswith(series):
        return
    if series == "0.8":
        raise RuntimeError("This process has chosen NeuPy 0.6. Use 0.8 in another process.")
    older("modules").install()
