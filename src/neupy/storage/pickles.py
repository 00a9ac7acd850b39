"""Reading pickles without running their code: only arrays and NeuPy's own classes are admitted."""

import functools
from typing import Any

from neupy import algorithms, init, layers, tf
from neupy.algorithms import base, signals
from neupy.algorithms.gd import objectives, regularizers, step_updates
from neupy.core import config, logs
from neupy.releases import older
from neupy.storage.structure import InvalidFormat
from neupy.tf import arithmetic, nn, tensor
from regrad.io import pickles


class Foreign:
    """Stands for a function or object that a weights file names. It does nothing."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        pass

    def __setstate__(self, state: Any) -> None:
        pass


@functools.cache
def _own_names() -> dict[tuple[str, str], Any]:
    spaces = (algorithms, layers, init, objectives, signals, arithmetic, nn)
    found = [x for space in spaces for name, x in vars(space).items() if not name.startswith("_")]
    found += [base.Events, logs.TerminalLogger, config.initialize_with_kwargs, tf.Variable]
    found += [tensor.Placeholder, regularizers.Regularizer, step_updates.Schedule, tf.TensorShape]
    found += [algorithms.gd.base.rebuild]
    named = (x for x in found if getattr(x, "__module__", "").startswith("neupy."))
    return {(x.__module__, x.__name__): x for x in named if hasattr(x, "__name__")}


def _own(module: str, name: str) -> Any:
    own = _own_names()
    if module.startswith("tensorflow.python.ops."):
        return own.get((arithmetic.__name__, name)) or own.get((nn.__name__, name))
    return own.get((module, name))


def _read(path: Any, admit: Any) -> Any:
    with open(path, "rb") as stream:
        try:
            return pickles.load(stream, path, admit)
        except ValueError as error:
            raise InvalidFormat(str(error)) from error


def read_weights(filepath: Any) -> Any:
    """The options of layers may be any object, but loading weights never needs them."""
    return _read(filepath, lambda module, name: Foreign)


def load_model(filepath: Any) -> Any:
    """What `pickle.dump` wrote of models and networks, here or in the original."""
    of_06 = []

    def admit(module: str, name: str) -> Any:
        found = _own(module, name)
        if found is None:
            of_06.append(older("modules").admitted(module, name))
        return found

    try:
        return _read(filepath, admit)
    except InvalidFormat:
        if not any(of_06):
            raise
    return _read(filepath, lambda *x: older("modules").admitted(*x) or _own(*x))
