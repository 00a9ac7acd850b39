"""What stands for Theano: its choice of precision, a few functions that layers take as options,
and inert objects for what old pickles name. Building a graph with it is refused."""

import contextlib
import functools
import importlib.machinery
import os
import re
import sys
from collections.abc import Iterator
from types import ModuleType
from typing import Any

from neupy import tf

WAY_ROUND = (
    "regrad has no Theano. Write the expression with `from neupy import tf`, as in "
    "tf.reduce_mean(abs(x)) for T.abs_(x).mean(); dir(tf) and dir(tf.nn) list the calls."
)
_FUNCTIONS = {
    "add": tf.add,
    "mul": tf.multiply,
    "maximum": tf.maximum,
    "minimum": tf.minimum,
    "mean": tf.reduce_mean,
    "max": tf.reduce_max,
    "min": tf.reduce_min,
    "sum": tf.reduce_sum,
    "tanh": tf.tanh,
    "nnet.sigmoid": tf.sigmoid,
}
# Programs call into these modules. Pickles name the ones below them.
_PUBLIC = re.compile(r"theano(\.\w+|\.tensor\.(nnet|extra_ops|[ns]linalg|signal.*))?")


class Config:
    """Only `floatX` bears on results. The other settings steered Theano's compiler."""

    def __init__(self) -> None:
        flags = re.findall(r"floatX\s*=\s*(\w+)", os.environ.get("THEANO_FLAGS", ""))
        self.floatX, self.device = flags[-1] if flags else "float64", "cpu"

    def __setattr__(self, name: str, value: Any) -> None:
        if name == "floatX" and value not in ("float32", "float64"):
            raise ValueError(f"floatX cannot be {value!r}. Choose 'float32' or 'float64'.")
        super().__setattr__(name, value)


config = Config()


class Stored:
    """An object of Theano's in a pickle. It only keeps its state."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        pass

    def __setstate__(self, state: Any) -> None:
        vars(self).update(state if isinstance(state, dict) else {})

    def __setitem__(self, key: Any, value: Any) -> None:
        pass

    def extend(self, items: Any) -> None:
        pass

    def __getattr__(self, name: str) -> Any:
        raise AttributeError(repr(self))

    def __repr__(self) -> str:
        return f"Theano's {type(self).__name__} cannot be used: {WAY_ROUND}"


@functools.cache
def stored_class(name: str) -> type:
    return type(name, (Stored,), {})


def stored_function(value: Any) -> Any:
    """The function that an option in a pickle stands for. Any other value stays as it is."""
    if isinstance(value, Stored):
        name = type(vars(value).get("scalar_op")).__name__.lower()
        return _FUNCTIONS.get(name.replace("scalar", "nnet."), value)
    if isinstance(value, type) and issubclass(value, Stored):
        return _FUNCTIONS.get(value.__name__, value)
    return value


class _Module(ModuleType):
    def __getattr__(self, name: str) -> Any:
        path = f"{self.__name__}.{name}"
        if name.startswith("__"):
            raise AttributeError(path)
        if path == "theano.config":
            return config
        if function := _FUNCTIONS.get(path.removeprefix("theano.tensor.")):
            return function
        stored = not _PUBLIC.fullmatch(self.__name__) or path == "theano.ifelse.IfElse"
        return stored_class(name) if stored else _Module(path)

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        raise NotImplementedError(f"{self.__name__} cannot be called: {WAY_ROUND}")


def refused(name: str) -> Any:
    """Stands for a helper of NeuPy's that made a part of a Theano graph."""
    return _Module(name)


class _Importer:
    def find_spec(self, name: str, path: Any, target: Any = None) -> Any:
        if name.partition(".")[0] == "theano":
            return importlib.machinery.ModuleSpec(name, self, is_package=True)  # type: ignore[arg-type]
        return None

    def create_module(self, spec: Any) -> ModuleType:
        return _Module(spec.name)

    def exec_module(self, module: ModuleType) -> None:
        pass


def install() -> None:
    sys.meta_path.insert(0, _Importer())


@contextlib.contextmanager
def explained() -> Iterator[None]:
    """Around a program's own layers, losses and rules, which may call a Theano tensor's methods."""
    try:
        yield
    except AttributeError as error:
        if not isinstance(error.obj, tf.Tensor):
            raise
        raise NotImplementedError(f"A tensor has no `{error.name}`: {WAY_ROUND}") from error
