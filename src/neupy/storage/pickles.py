"""Reading pickles without running their code: only arrays and NeuPy's own classes are admitted."""

import codecs
import collections
import functools
import importlib
import pickle
from typing import Any

import numpy as np

from neupy import algorithms, init, layers, tf
from neupy.algorithms import base, signals
from neupy.algorithms.gd import objectives, regularizers, step_updates
from neupy.core import config, logs
from neupy.storage.structure import InvalidFormat
from neupy.tf import arithmetic, nn, tensor

_NUMPY = {"scalar": "multiarray", "_frombuffer": "numeric"}
_PLAIN = {
    "collections.OrderedDict": collections.OrderedDict,
    # These only tell `_reconstruct` the kind, so that no file can ask for an array of any size.
    "numpy.ndarray": "ndarray",
    "numpy.matrix": "matrix",
    "numpy.dtype": np.dtype,
    "builtins.set": set,
    "__builtin__.set": set,
    "builtins.bytes": lambda: b"",
    "__builtin__.bytes": lambda: b"",
    "_codecs.encode": lambda text, encoding: codecs.encode(text, "latin1"),
}


class Foreign:
    """Stands for a function or object that a weights file names. It does nothing."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        pass

    def __setstate__(self, state: Any) -> None:
        pass


def _data_type(module: str, name: str) -> Any:
    in_numpy = module.startswith(("numpy.core.", "numpy._core."))
    if in_numpy and name == "_reconstruct":
        return lambda kind, *_: np.ndarray.__new__(np.matrix if kind == "matrix" else np.ndarray, 0)
    if in_numpy and name in _NUMPY:
        return getattr(importlib.import_module(f"numpy._core.{_NUMPY[name]}"), name)
    return _PLAIN.get(f"{module}.{name}")


@functools.cache
def _own_names() -> dict[tuple[str, str], Any]:
    spaces = (algorithms, layers, init, objectives, signals, arithmetic, nn)
    found = [x for space in spaces for name, x in vars(space).items() if not name.startswith("_")]
    found += [base.Events, logs.TerminalLogger, config.initialize_with_kwargs, tf.Variable]
    found += [tensor.Placeholder, regularizers.Regularizer, step_updates.Schedule, tf.TensorShape]
    found += [algorithms.gd.base.rebuild]
    named = (x for x in found if getattr(x, "__module__", "").startswith("neupy."))
    return {(x.__module__, x.__name__): x for x in named if hasattr(x, "__name__")}


class WeightsUnpickler(pickle.Unpickler):
    """The options of layers may be any object, but loading weights never needs them."""

    def find_class(self, module: str, name: str) -> Any:
        return _data_type(module, name) or Foreign


class _ModelUnpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        own = _own_names()
        found = _data_type(module, name) or own.get((module, name))
        if module.startswith("tensorflow.python.ops."):
            found = own.get((arithmetic.__name__, name)) or own.get((nn.__name__, name))
        if found is None:
            raise InvalidFormat(
                f"The pickle names {module}.{name}, which is no part of NeuPy and could run any "
                "code. If you trust the file, read it with pickle.load."
            )
        return found


def read(unpickler: type[pickle.Unpickler], path: Any) -> Any:
    with open(path, "rb") as stream:
        try:
            return unpickler(stream, encoding="latin1").load()
        except (InvalidFormat, OSError):
            raise
        except Exception as error:  # a damaged pickle can raise nearly anything
            raise InvalidFormat(f"{path} is not a whole NeuPy pickle: {error!r}") from error


def load_model(filepath: Any) -> Any:
    """What `pickle.dump` wrote of models and networks, here or in the original."""
    return read(_ModelUnpickler, filepath)
