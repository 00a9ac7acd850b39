"""Optimizers: a network, a loss and a list of updates, compiled into one step."""

import copy
import functools
import itertools
import time
from collections.abc import Iterator
from typing import Any, Self

import numpy as np

from neupy import layers, tf
from neupy.algorithms.base import BaseNetwork, in_release_06
from neupy.algorithms.gd import objectives
from neupy.algorithms.gd.batching import updates_per_call
from neupy.algorithms.gd.scoring import BatchScore
from neupy.core.properties import (
    FunctionWithOptionsProperty,
    IntProperty,
    Property,
    ScalarVariableProperty,
)
from neupy.exceptions import InvalidConnection
from neupy.layers.utils import find_variables
from neupy.releases import WAY_TO_06, older
from neupy.tf import values
from neupy.tf.session import Function
from neupy.tf.state import as_assignment, filed_updates
from neupy.tf.tensor import ancestors, apply, on_nodes, parts
from neupy.utils import (
    AttributeKeyDict,
    as_tuple,
    count_samples,
    format_data,
    function,
    make_single_vector,
    minibatches,
)
from regrad import ops, optim

# These only steer the loop. A change to any other option needs the step built again.
_LOOP_OPTIONS = {"verbose", "show_epoch", "shuffle_data", "signals", "batch_size"}
_OLD_NAMES = {"connection": "network", "error": "loss", "epoch_end_signal": "signals"}


def _is_of_06(network: Any) -> bool:
    """Whether this is a list of layer sizes, or a network from one of 0.6's optimizers."""
    sizes = isinstance(network, list | tuple) and all(isinstance(x, int) for x in network)
    return sizes or hasattr(network, "release")


def _as_network(network: Any) -> layers.LayerGraph:
    if network is None:
        raise TypeError("An optimizer needs a network as its first argument.")
    if isinstance(network, list | tuple) and all(isinstance(x, int) for x in network):
        network = [layers.Input(network[0]), *map(layers.Sigmoid, network[1:])]
    if not isinstance(network, layers.LayerGraph):
        network = layers.join(*as_tuple(network))
    if len(network.output_layers) != 1:
        raise InvalidConnection(
            f"The network should have one output layer, and has {len(network.output_layers)}. "
            "Merge them with Concatenate."
        )
    return network


def _formatted(data: Any, shape: tf.TensorShape, dtype: Any) -> Any:
    """The data, with the batch axis that a single sample or a single feature may lack."""
    if data is None:
        return None
    data = data if values.is_sparse(data) else np.asarray(data, dtype)
    array = format_data(data, shape[1:] == [1] or shape.ndims == 1, make_float=False)
    if shape.ndims == 1 and array.shape[1:] == (1,):
        return array[:, 0]
    if shape.ndims == array.ndim + 1:
        return array[None]
    return array.tocsr() if hasattr(array, "tocsr") else array


def _rows_read(loss: tf.Tensor, table: tf.Variable) -> tf.Tensor | None:
    """Which rows the loss looks up, if that is its only use of the table."""
    users = [x for x in ancestors([loss]) if table in x.inputs]
    if not users or any(x.rule is not values.gather or x.operands[2] != 0 for x in users):
        return None

    def mark(indices: Any) -> Any:
        marks = ops.full(shape=(int(table.shape[0]),), value=0, dtype=indices.dtype)
        return ops.greater(ops.add_rows(marks, indices, 1), 0)

    return on_nodes(mark, make_single_vector([x.operands[1] for x in users]))


@functools.cache
def _with_addons(base: Any, addons: tuple[type, ...]) -> Any:
    written = base._recipe[0] if base._recipe else base
    return type(base.__name__, (*addons, base), {"_recipe": (written, addons)})


def rebuild(kind: type, network: Any, options: dict[str, Any]) -> Any:
    return kind(network, **options)


class BaseOptimizer(BaseNetwork):
    """A subclass overrides `init_train_updates`, which returns (variable, new value) pairs.

    There `self.variables.loss` is the training loss and `self.network` has the weights.
    """

    step: Any = ScalarVariableProperty(default=0.1, minval=0)
    target = Property()
    regularizer = Property()
    loss = FunctionWithOptionsProperty(
        default="mse", choices={name: getattr(objectives, name) for name in objectives.__all__}
    )
    _recipe: tuple[type, tuple[type, ...]] | None = None
    _score_in_batches: BatchScore | None = None
    _variable: type[tf.Variable] = tf.Variable
    _stale = True
    _skips_unread_rows = False  # as TensorFlow's own rules do in an embedding

    def __init__(self, network: Any = None, options: Any = None, **kwargs: Any) -> None:
        given = (options or {}) | kwargs
        if self._spelled_for_06(given | ({"connection": network} if _is_of_06(network) else {})):
            self.__class__ = in_release_06(type(self))
            start = older("algorithms.constructor").ConstructibleNetwork.__init__
            return start(self, given.pop("connection", network), given)
        # Among options that only 0.8 has, the old names are just other spellings.
        given = {_OLD_NAMES.get(name, name): x for name, x in given.items()}
        self._take_addons(given.pop("addons", None) or ())
        if isinstance(given.get("batch_size"), str) and given["batch_size"] in ("all", "full"):
            given["batch_size"] = None
        self._settings: dict[str, tf.Variable] = {}
        self.network: layers.LayerGraph = given.pop("network", network)
        super().__init__(**given)
        self._build()

    def _take_addons(self, addons: Any) -> None:
        for addon in addons:
            if getattr(addon, "release", self.release) != self.release:
                raise ValueError(f"{addon.__name__} does not go with 0.8's options. {WAY_TO_06}")
        if addons:
            self.__class__ = _with_addons(type(self), tuple(addons))

    def __setattr__(self, name: str, value: Any) -> None:
        if name == "network":
            value, old = _as_network(value), vars(self).get("network")
            if old is not None and old.output_shape == getattr(self.target, "shape", None):
                self.target = None  # it was made for the old network
        super().__setattr__(name, value)
        if name in vars(self).get("_settings", ()) and not isinstance(value, tf.Tensor):
            self._settings[name].load(value)
        elif name == "network" or (name in self.options and name not in _LOOP_OPTIONS):
            self._stale = True

    def _build(self) -> None:
        if not isinstance(self.target, tf.Tensor):
            shape = self.network.output_shape if self.target is None else self.target
            self.target = tf.placeholder(tf.float32, shape, "target")
        self._settings = {}
        self.variables, self.functions = AttributeKeyDict(), AttributeKeyDict()
        self.init_functions()
        self._stale = False

    def _compiled(self, name: str) -> Any:
        if self._stale:
            self._build()
        return self.functions[name]

    def _setting(self, name: str) -> Any:
        """An option as an argument of the program, so that another value compiles nothing."""
        value = getattr(self, name)
        if not isinstance(value, tf.Tensor) and name not in self._settings:
            self._settings[name] = self._state(value, name)
        return self._settings.get(name, value)

    def _state(self, value: Any, name: str | None = None) -> Any:
        """A variable of the optimizer's own, as precise as the network."""
        return self._variable(np.asarray(value, self._dtype), False, name)

    @property
    def connection(self) -> layers.LayerGraph:
        return self.network

    @property
    def _weights(self) -> list[tf.Variable]:
        return find_variables(self.network, only_trainable=True)

    def _output(self, inputs: Any, training: bool) -> Any:
        return self.network.output(*inputs, **({"training": True} if training else {}))

    def init_functions(self) -> None:
        inputs = as_tuple(self.network.inputs)
        # A loss may fetch the latest activations from a collection, so each follows its own pass.
        prediction = self._output(inputs, training=False)
        self._score_in_batches = BatchScore(self.loss, inputs, self.target, prediction)
        val_loss = self._score_in_batches.loss
        trained = self._output(inputs, training=True)
        loss = data_loss = self.loss(self.target, trained)
        if getattr(self, "regularizer", None) is not None:
            loss = loss + self.regularizer(self.network)
        self.variables.update(loss=loss, data_loss=data_loss, val_loss=val_loss)
        self.variables.update(error_func=loss, validation_error_func=val_loss)
        self.variables.update(network_inputs=list(inputs), network_output=self.target)
        self.variables.update(prediction_func=prediction, train_prediction_func=trained)
        if "step" in self.options:
            self.variables.step = self._setting("step")
        self.init_variables()
        if not self._weights:
            raise ValueError("The network has no trainable variables. Give a layer some units.")
        fed = [*inputs, self.target]
        updates = [as_assignment(update) for update in self.init_train_updates()]
        owned = [x for x in self.network.variables.values() if isinstance(x, tf.Variable)]
        updates += filed_updates([loss, *updates], owned, fed)
        # A subclass may have built the option's number into its updates, and not the variable.
        read = set(ancestors([loss, *updates]))
        self._settings = {name: x for name, x in self._settings.items() if x in read}
        self.functions.update(
            predict=function(inputs, prediction),
            one_training_update=function(fed, loss, updates),
            score=function(fed, val_loss),
        )

    def init_variables(self) -> None:
        """Where a subclass may add its state to `self.variables`."""

    def init_train_updates(self) -> list[Any]:
        raise NotImplementedError(f"{type(self).__name__} needs an init_train_updates method.")

    def _gradients(self) -> Iterator[tuple[tf.Variable, tf.Tensor]]:
        slopes = tf.gradients(self.variables.loss, self._weights)
        if all(slope is None for slope in slopes):
            raise ValueError("The loss does not depend on any weight. Compute it from `predicted`.")
        for weight, slope in zip(self._weights, slopes):
            yield weight, tf.zeros_like(weight) if slope is None else slope

    def _vectors(self) -> tuple[tf.Tensor, tf.Tensor]:
        """All the weights in a row, and their gradient."""
        weights, slopes = zip(*self._gradients())
        return make_single_vector(weights), make_single_vector(slopes)

    def _follow(
        self, rule: Any, starts: list[float], *settings: Any, **attributes: Any
    ) -> list[Any]:
        """The updates of an engine rule, whose state for each weight begins at `starts`."""
        updates: list[Any] = []
        for weight, slope in self._gradients():
            state = [self._state(np.full(weight.shape.sizes, x)) for x in starts]
            new = apply(rule, weight, slope, *state, *settings, **attributes)
            rows = _rows_read(self.variables.loss, weight) if self._skips_unread_rows else None
            for old, value in zip([weight, *state], parts(new, 1 + len(state))):
                updates.append((old, value if rows is None else tf.where(rows, value, old)))
        return updates

    def format_input(self, X: Any) -> tuple[Any, ...]:
        shapes = self.network.input_shapes
        several = isinstance(X, list | tuple) and (
            len(shapes) > 1 or (len(X) == 1 and hasattr(X[0], "shape"))
        )
        given = X if several else [X]
        if len(given) != len(shapes):
            raise ValueError(
                "Number of inputs doesn't match number of input layers in the network. "
                f"It has {len(shapes)}, and got {len(given)}."
            )
        return tuple(_formatted(x, shape, self._dtype) for x, shape in zip(given, shapes))

    def format_target(self, y: Any) -> Any:
        if self._stale:
            self._build()
        return _formatted(y, self.target.shape, self._dtype)

    def predict(self, *X: Any, **kwargs: Any) -> Any:
        defaults = {"batch_size": getattr(self, "batch_size", None), "verbose": self.verbose}
        inputs = self.format_input(X[0] if len(X) == 1 else X)
        return self.network.predict(*inputs, **defaults | kwargs)

    def score(self, X: Any, y: Any) -> Any:
        """The loss of all the rows, without the regularizer. Lower is better."""
        data = [*self.format_input(X), self.format_target(y)]
        size = getattr(self, "batch_size", None)
        score = self._compiled("score")
        if size and size < count_samples(data) and self._score_in_batches:
            return self._score_in_batches(score, data, size, self.verbose)
        return score(*data)

    def one_training_update(self, X_train: Any, y_train: Any = None) -> Any:
        return self._compiled("one_training_update")(*as_tuple(X_train, y_train))

    def train(  # type: ignore[override]
        self,
        X_train: Any,
        y_train: Any,
        X_test: Any = None,
        y_test: Any = None,
        *args: Any,
        **kwargs: Any,
    ) -> None:
        if (X_test is None) != (y_test is None):
            raise ValueError("Validation needs both X_test and y_test.")
        if X_test is not None:
            X_test, y_test = self.format_input(X_test), self.format_target(y_test)
        X_train, y_train = self.format_input(X_train), self.format_target(y_train)
        super().train(X_train, y_train, X_test, y_test, *args, **kwargs)

    def architecture(self) -> None:
        """Print the layers of a sequential network, if the optimizer is verbose."""
        if not self.network.is_sequential():
            raise TypeError("Only a sequential network fits in a table. Draw this one instead.")
        shapes = [self.network.input_shapes[0], *self.network.output_shapes_per_layer.values()]
        sizes = [x.sizes and (x.sizes[1] if x.ndims == 2 else x.sizes[1:]) for x in shapes]
        rows = zip(itertools.count(1), sizes, (type(x).__name__ for x in self.network), sizes[1:])
        self.logs.title("Network's architecture")
        self.logs.table(list(rows), ["#", "Input shape", "Layer type", "Output shape"])

    def get_params(self, deep: bool = False, with_network: bool = True) -> dict[str, Any]:
        params = super().get_params()
        if isinstance(self.target, tf.Tensor) and self.target.dtype == np.float32:
            params["target"] = self.target.shape.sizes
        if self._recipe and self._recipe[1]:
            params["addons"] = list(self._recipe[1])
        return params | {"network": self.network} if with_network else params

    def set_params(self, **params: Any) -> Self:
        if "network" in params:
            self.network = params.pop("network")
        return super().set_params(**params)

    def __reduce__(self) -> Any:
        """The network and the options. Moments and history start afresh."""
        kind = self._recipe[0] if self._recipe else type(self)
        return rebuild, (kind, self.network, self.get_params(with_network=False))

    def __sklearn_clone__(self) -> Self:
        return copy.deepcopy(self)

    def _regrad_blueprint_(self) -> Any:
        return self.network._regrad_blueprint_()

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.network}, {self.repr_options()})"


class GradientDescent(BaseOptimizer):
    """Steps against the gradient of `batch_size` rows at a time, or of all rows for None."""

    batch_size = IntProperty(default=128, minval=1, allow_none=True)

    def init_train_updates(self) -> list[Any]:
        return self._follow(optim.sgd, [], self.variables.step)

    def _update_is_one_program(self) -> bool:
        method = getattr(self.one_training_update, "__func__", None)
        own = method is BaseOptimizer.one_training_update
        return own and isinstance(self._compiled("one_training_update"), Function)

    def _train_epoch(self, data: Any, batch_size: int | None, shuffle: bool) -> None:
        count = updates_per_call(self, data, batch_size) if batch_size else 1
        if not batch_size or count == 1 or not self._update_is_one_program():
            return super()._train_epoch(data, batch_size, shuffle)
        for part in minibatches(data, count * batch_size, shuffle):
            if count_samples(part) < count * batch_size:
                return super()._train_epoch(part, batch_size, False)
            started, update = time.time(), self._compiled("one_training_update")
            errors = update.repeated(
                *(x.reshape(count, batch_size, *x.shape[1:]) for x in as_tuple(*part))
            )
            seconds = (time.time() - started) / count
            for error in errors:
                self._end_update(error, seconds, batch_size)
