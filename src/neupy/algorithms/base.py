"""What all models share: options, scikit-learn's protocol and the training loop."""

import abc
import copy
import functools
import inspect
import time
from typing import Any, Self

import numpy as np

from neupy import tf
from neupy.algorithms import signals as listeners
from neupy.algorithms.plots import plot_optimizer_errors
from neupy.core.config import ConfigurableABC
from neupy.core.logs import Verbose
from neupy.core.properties import FlagProperty, IntProperty, NumberProperty, Property
from neupy.exceptions import StopTraining
from neupy.releases import OnlyIn06, older
from neupy.utils import as_tuple, count_samples, minibatches
from neupy.utils.processing import format_table

_OPTIONS_OF_06 = {"connection", "error", "addons", "epoch_end_signal", "train_end_signal"}


def preformat_value(value: Any) -> Any:
    """An option in short: names for functions and classes, shapes for arrays."""
    if inspect.isfunction(value) or inspect.isclass(value):
        return value.__name__
    if isinstance(value, list | tuple | set):
        return [preformat_value(part) for part in value]
    return value.shape if isinstance(value, np.ndarray) else value


class ErrorHistoryList(list[Any]):
    """NeuPy 0.6's errors by epoch. An entry may be an array, or None."""

    def _total(self, back: int) -> Any:
        return None if len(self) < back or self[-back] is None else np.sum(self[-back])

    def last(self) -> Any:
        return self._total(1)

    def previous(self) -> Any:
        return self._total(2)

    def normalized(self) -> "ErrorHistoryList":
        return ErrorHistoryList(None if x is None else np.sum(x) for x in self)


@functools.cache
def in_release_06(kind: type) -> Any:
    """NeuPy 0.6's class of the same name, or a program's subclass on top of that."""
    built_in = next(x for x in kind.__mro__ if x.__module__.startswith("neupy.algorithms."))
    twin = older("algorithms.namesakes").namesake(built_in.__name__)
    return twin if kind is built_in else type(kind.__name__, (kind, twin), {"_recipe": (kind, ())})


class BaseSkeleton(ConfigurableABC, Verbose):
    release = "0.8"
    _dtype: Any = np.float32
    train_errors: Any = OnlyIn06()
    validation_errors: Any = OnlyIn06()
    prediction_error: Any = OnlyIn06()
    # Options that training overwrites. A clone starts from what they were given as.
    _learned: tuple[str, ...] = ()

    def __init__(self, *args: Any, **options: Any) -> None:
        if args:
            raise TypeError(f"{type(self).__name__} takes its options by name.")
        super().__init__(**options)
        self._given = {name: copy.copy(self._option(name)) for name in self._learned}
        self.logs.title("Main information")
        self.logs.message("ALGORITHM", type(self).__name__)
        self.logs.newline()
        for name in sorted(self.options) if self.verbose else ():
            self.logs.message("OPTION", f"{name} = {preformat_value(self._option(name))}")
        self.logs.newline()

    def __setstate__(self, state: dict[str, Any]) -> None:
        if self.release == "0.8" and "validation_errors" in state:
            self.__class__ = in_release_06(type(self))
            return self.__setstate__(state)
        vars(self).update(state)

    def _table(self, data: Any, n_features: int | None = None, copy: bool = False) -> np.ndarray:
        return format_table(data, n_features, copy, self._dtype)

    def _option(self, name: str) -> Any:
        return self.options[name].value.stored(self)

    @abc.abstractmethod
    def train(self, *args: Any, **kwargs: Any) -> Any: ...

    @abc.abstractmethod
    def predict(self, *args: Any, **kwargs: Any) -> Any: ...

    def transform(self, X: Any) -> Any:
        return self.predict(X)

    def fit(self, X: Any, y: Any = None, *args: Any, **kwargs: Any) -> Self:
        supervised = y is not None and any(
            name.startswith("y") for name in inspect.signature(self.train).parameters
        )
        self.train(*((X, y) if supervised else (X,)), *args, **kwargs)
        return self

    def _fresh_options(self) -> dict[str, Any]:
        return self.get_params() | getattr(self, "_given", {})

    def __sklearn_clone__(self) -> Self:
        return type(self)(**copy.deepcopy(self._fresh_options()))

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import Tags, TargetTags, TransformerTags

        return Tags(None, TargetTags(required=False), TransformerTags(), requires_fit=False)

    def repr_options(self) -> str:
        return ", ".join(f"{name}={preformat_value(self._option(name))}" for name in self.options)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.repr_options()})"


class Events:
    def __init__(self, network: Any, signals: list[Any]) -> None:
        self.network, self.signals = network, signals
        self.logs: list[dict[str, Any]] = []

    def trigger(self, name: str, store_data: bool = False, **data: Any) -> None:
        if store_data and data["value"] is not None:
            self.logs.append(dict(data, name=name))
        for signal in self.signals:
            if method := getattr(signal, name, None):
                method(self.network, **data)


def _listener(signal: Any) -> Any:
    if inspect.isclass(signal):
        return signal()
    events = "train_start epoch_start update_start train_error update_end valid_error epoch_end"
    if any(hasattr(signal, name) for name in (*events.split(), "train_end")):
        return signal
    if not callable(signal):
        raise TypeError(f"A signal is a function, or has a method such as epoch_end: {signal!r}.")
    return listeners.EpochEndSignal(signal)


class _SignalsProperty(Property):
    def __set__(self, instance: Any, value: Any) -> None:
        super().__set__(instance, value)
        own = [listeners.ProgressbarSignal(), listeners.PrintLastErrorSignal(), instance.errors]
        instance.events.signals = own + [_listener(x) for x in as_tuple(value) if x is not None]


class BaseNetwork(BaseSkeleton):
    """A model that trains in epochs."""

    step: Any = NumberProperty(default=0.1, minval=0)
    show_epoch = IntProperty(default=1, minval=1)
    shuffle_data = FlagProperty(default=False)
    signals = _SignalsProperty()

    def _spelled_for_06(self, options: dict[str, Any]) -> bool:
        """Whether some of the options are only 0.6's, and none only 0.8's."""
        named = options.keys() & _OPTIONS_OF_06
        worded = any(isinstance(options.get(x), str) for x in ("batch_size", "show_epoch"))
        if self.release != "0.8" or not (named or worded):
            return False
        newer = self.options.keys() - in_release_06(type(self)).options.keys()
        return newer.isdisjoint(options) and not isinstance(options.get("step"), tf.Tensor)

    def __init__(self, *args: Any, **options: Any) -> None:
        if self._spelled_for_06(options):
            self.__class__ = in_release_06(type(self))
            return older("algorithms.base").BaseNetwork.__init__(self, *args, **options)
        self.last_epoch = self.n_updates_made = 0
        self.errors, self.events = listeners.ErrorCollector(), Events(self, [])
        super().__init__(*args, **{"signals": None} | options)

    def one_training_update(self, X_train: Any, y_train: Any = None) -> Any:
        raise NotImplementedError(f"{type(self).__name__} needs a one_training_update method.")

    def score(self, X: Any, y: Any) -> Any:
        raise NotImplementedError(f"{type(self).__name__} has no score. Pass your own scoring.")

    def plot_errors(self, logx: bool = False, show: bool = True, **figkwargs: Any) -> Any:
        return plot_optimizer_errors(self, logx, show, **figkwargs)

    def train(
        self,
        X_train: Any,
        y_train: Any = None,
        X_test: Any = None,
        y_test: Any = None,
        epochs: int = 100,
        batch_size: int | None = None,
    ) -> Any:
        if epochs <= 0:
            raise ValueError(f"The number of epochs must be a positive number, and is {epochs}.")
        if batch_size is not None and batch_size < 0:
            raise ValueError(f"batch_size must be a positive number or None, and is {batch_size}.")
        if not count_samples((X_train, y_train)):
            raise ValueError("There are no samples to train on.")
        batch_size = batch_size or getattr(self, "batch_size", None)
        trigger = self.events.trigger
        trigger(
            "train_start", X_train=X_train, y_train=y_train, epochs=epochs, batch_size=batch_size
        )
        try:
            for epoch in range(self.last_epoch + 1, self.last_epoch + 1 + int(epochs)):
                trigger("epoch_start")
                self.last_epoch = epoch
                self._train_epoch((X_train, y_train), batch_size, self.shuffle_data)
                if X_test is not None:
                    started, error = time.time(), self.score(X_test, y_test)
                    self._report("valid_error", error, time.time() - started, count_samples(X_test))
                trigger("epoch_end")
        except StopTraining as reason:
            self.logs.message("TRAIN", f"Stopped in epoch #{self.last_epoch}: {reason}")
        trigger("train_end")

    def _train_epoch(self, data: Any, batch_size: int | None, shuffle: bool) -> None:
        for x, y in minibatches(data, batch_size, shuffle):
            self.events.trigger("update_start")
            started, error = time.time(), self.one_training_update(x, y)
            self._end_update(error, time.time() - started, count_samples(x))

    def _end_update(self, error: Any, seconds: float, n_samples: int) -> None:
        self.n_updates_made += 1
        self._report("train_error", error, seconds, n_samples)
        self.events.trigger("update_end")

    def _report(self, name: str, value: Any, seconds: float, n_samples: int) -> None:
        self.events.trigger(
            name,
            store_data=True,
            value=value,
            eta=seconds,
            epoch=self.last_epoch,
            n_updates=self.n_updates_made,
            n_samples=n_samples,
        )


class Rebuilt(BaseSkeleton):
    """A model whose weights follow from some options, so that setting those makes them anew."""

    _layout: tuple[str, ...] = ()
    events: Events

    def set_params(self, **params: Any) -> Self:
        if params.keys().isdisjoint(self._layout + self._learned):
            return super().set_params(**params)
        fresh = type(self)(**self._fresh_options() | params)
        self.__dict__ = vars(fresh)
        self.events.network = self
        return self
