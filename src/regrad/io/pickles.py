"""Reading pickles, also Python 2's, without running their code."""

import collections
import importlib
import pickle
from collections.abc import Callable
from typing import Any

import numpy as np

_NUMPY = {"scalar": "multiarray", "_frombuffer": "numeric"}
_PLAIN = {
    "collections.OrderedDict": collections.OrderedDict,
    # These only tell `_reconstruct` the kind, so that no file can ask for an array of any size.
    "numpy.ndarray": "ndarray",
    "numpy.matrix": "matrix",
    "numpy.dtype": np.dtype,
    "builtins.set": set,
    "builtins.frozenset": frozenset,
    "builtins.complex": complex,
    "builtins.bytes": lambda: b"",
    "_codecs.encode": lambda text, encoding: text.encode("latin1"),
}


class Refused(ValueError):
    """The pickle names something that is not admitted."""


def _data_type(module: str, name: str) -> Any:
    in_numpy = module.startswith(("numpy.core.", "numpy._core."))
    if in_numpy and name == "_reconstruct":
        return lambda kind, *_: np.ndarray.__new__(np.matrix if kind == "matrix" else np.ndarray, 0)
    if in_numpy and name in _NUMPY:
        return getattr(importlib.import_module(f"numpy._core.{_NUMPY[name]}"), name)
    return _PLAIN.get(f"{'builtins' if module == '__builtin__' else module}.{name}")


def load(stream: Any, label: Any, admit: Callable[[str, str], Any] | None = None) -> Any:
    """The next object of a stream: numbers, text, containers and arrays.

    `admit(module, name)` gives what stands for any other name, or None to refuse it.
    """

    class Unpickler(pickle.Unpickler):
        def find_class(self, module: str, name: str) -> Any:
            if found := _data_type(module, name) or (admit and admit(module, name)):
                return found
            raise Refused(
                f"{label} names {module}.{name}, which is not plain data and could run any code. "
                "If you trust the file, read it with pickle.load."
            )

    try:
        return Unpickler(stream, encoding="latin1").load()
    except Exception as error:  # A damaged pickle can raise nearly anything.
        if isinstance(error, Refused) or (isinstance(error, OSError) and error.errno):
            raise
        cause = str(error) or type(error).__name__
        raise ValueError(f"{label} is not a whole pickle: {cause:.200}. Copy it again.") from error
