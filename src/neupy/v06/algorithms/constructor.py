"""What all of 0.6's models of layers share."""

import contextlib
from typing import Any

import numpy as np

from neupy import tf
from neupy.algorithms.gd.base import BaseOptimizer
from neupy.core.properties import FunctionWithOptionsProperty, NumberProperty, WithdrawProperty
from neupy.layers.utils import iter_parameters
from neupy.utils import as_tuple
from neupy.v06 import errors, theano
from neupy.v06.algorithms.base import BaseNetwork, Renamed
from neupy.v06.layers.connections import LayerConnection, batch_shape, extract_connection
from neupy.v06.layers.twins import as_network
from neupy.v06.utils import Shared

_LOSSES = {name: getattr(errors, name) for name in errors.__all__}


class ConstructibleNetwork(BaseOptimizer, BaseNetwork):
    """A subclass overrides `init_param_updates` for one parameter, or `init_train_updates`."""

    step: Any = NumberProperty(default=0.1, minval=0)
    error: Any = FunctionWithOptionsProperty(default="mse", choices=_LOSSES)
    loss: Any = Renamed("error")
    target: Any = Renamed("_target")
    regularizer: Any = Renamed("_regularizer")
    signals = WithdrawProperty()
    _target: Any
    _variable = Shared
    chooses_step = False

    def __init__(
        self, connection: Any = None, options: Any = None, floatX: Any = None, **kwargs: Any
    ) -> None:
        """`floatX` comes from 0.6.5's pickles, whose weights already have that precision."""
        given = (options or {}) | kwargs
        self._take_addons(given.pop("addons", None) or ())
        self._settings = {}
        self.network = connection
        BaseNetwork.__init__(self, **given)
        self._build()

    def _take_addons(self, addons: Any) -> None:
        kinds = [getattr(addon, "addon_type", None) for addon in addons]
        if None in kinds or len(set(kinds)) < len(kinds):
            raise ValueError(f"Give at most one add-on for the step and one for weights: {addons}.")
        if "step" in kinds and self.chooses_step:
            raise ValueError(f"{type(self).__name__} chooses its own step. Drop the add-on for it.")
        super()._take_addons(addons)

    def __setattr__(self, name: str, value: Any) -> None:
        if name == "network" and value is not None:
            self._target, value = None, as_network(value)
        super().__setattr__(name, value)

    @property
    def _dtype(self) -> Any:
        return as_tuple(self.network.inputs)[0].dtype

    @property
    def addons(self) -> list[type] | None:
        return list(self._recipe[1]) if self._recipe and self._recipe[1] else None

    @property
    def layers(self) -> list[Any]:
        return self.network.layers

    @property
    def output_layer(self) -> Any:
        return self.network.output_layers[0]

    def _build(self) -> None:
        shape = self.network.output_shapes_per_layer[self.output_layer]
        if getattr(self.error, "func", self.error) not in _LOSSES.values():
            shape = batch_shape([None] * (len(shape) - 1))  # its own targets may be of any width
        self._target = tf.placeholder(self._dtype, shape, "target")
        with theano.explained():
            super()._build()

    def _output(self, inputs: Any, training: bool) -> Any:
        if not isinstance(self.network, LayerConnection):
            return super()._output(inputs, training)
        with contextlib.nullcontext() if training else self.network.disable_training_state():
            return self.network.output(*inputs)

    def init_variables(self) -> None:
        self.variables.epoch = self._state(self.last_epoch)
        self._slopes: dict[Any, tf.Tensor] = {}

    def on_epoch_start_update(self, epoch: int) -> None:
        super().on_epoch_start_update(epoch)
        self._compiled("one_training_update")
        self.variables.epoch.load(epoch)

    def gradient(self, parameter: Any) -> tf.Tensor:
        """The slope of the training error."""
        self._slopes = self._slopes or dict(self._gradients())
        return self._slopes[parameter]

    def init_param_updates(self, layer: Any, parameter: Any) -> list[Any]:
        return []

    def init_train_updates(self) -> list[Any]:
        found = iter_parameters(self.network)
        return [x for layer, _, weight in found for x in self.init_param_updates(layer, weight)]

    def format_input_data(self, input_data: Any) -> Any:
        inputs = self.format_input(input_data)
        return inputs if len(inputs) > 1 else inputs[0]

    def format_target_data(self, target_data: Any) -> Any:
        if self.target.shape[1:] == [None] and np.ndim(target_data) == 1:
            target_data = np.asarray(target_data)[:, None]
        return self.format_target(target_data)

    def prediction_error(self, input_data: Any, target_data: Any = None) -> Any:
        return self.score(input_data, self.format_target_data(target_data))

    def predict(self, input_data: Any) -> Any:
        return super().predict(input_data, verbose=False)

    def train(  # type: ignore[override]
        self,
        input_train: Any,
        target_train: Any,
        input_test: Any = None,
        target_test: Any = None,
        *args: Any,
        **kwargs: Any,
    ) -> None:
        if (input_test is None) != (target_test is None):
            raise ValueError("Validation needs both input_test and target_test.")
        if input_test is not None:
            input_test = self.format_input_data(input_test)
        data = self.format_input_data(input_train), self.format_target_data(target_train)
        BaseNetwork.train(self, *data, input_test, target_test, *args, **kwargs)

    def get_params(self, deep: bool = False, with_connection: bool = True) -> dict[str, Any]:
        params = BaseNetwork.get_params(self) | ({"addons": self.addons} if self.addons else {})
        return params | {"connection": self.network} if with_connection else params

    def set_params(self, **params: Any) -> Any:
        if "connection" in params:
            params["network"] = params.pop("connection")
        return super().set_params(**params)

    def __reduce__(self) -> Any:
        """The network and the options. Moments and history start afresh."""
        kind = self._recipe[0] if self._recipe else type(self)
        return kind, (self.network, self.get_params(with_connection=False))

    def __setstate__(self, state: dict[str, Any]) -> None:
        """0.6.5 pickled its linear networks with all their attributes."""
        options = {name: x for name, x in state.items() if name in self.options}
        ConstructibleNetwork.__init__(self, extract_connection(state["connection"]), options)
        history = ("errors", "train_errors", "validation_errors", "last_epoch")
        vars(self).update({name: state[name] for name in history})
