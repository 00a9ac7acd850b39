"""The networks without gradients: the rules of 0.8, in the loop and the precision of 0.6."""

from typing import Any

import numpy as np

from neupy import algorithms
from neupy.algorithms.competitive.sofm import SOFMWeightParameter
from neupy.core.properties import NumberProperty
from neupy.v06 import init
from neupy.v06.algorithms.base import BaseNetwork, BatchSizeProperty, Renamed
from neupy.v06.init import ParameterProperty
from neupy.v06.layers.base import create_shared_parameter
from neupy.v06.utils import next_seed, restored


class _Unsupervised:
    _supervised = False

    def _rows(self: Any, input_train: Any) -> Any:
        return self.format_input_data(input_train)

    def train(self: Any, input_train: Any, summary: str = "table", epochs: int = 100) -> None:
        BaseNetwork.train(self, self._rows(input_train), epochs=epochs, summary=summary)


class Kohonen(_Unsupervised, algorithms.Kohonen, BaseNetwork):  # type: ignore[misc]
    weight = ParameterProperty(default=init.Normal())


class HebbRule(_Unsupervised, algorithms.HebbRule, BaseNetwork):  # type: ignore[misc]
    bias = ParameterProperty(default=init.Constant(-0.5))


class Instar(_Unsupervised, algorithms.Instar, BaseNetwork):  # type: ignore[misc]
    bias = ParameterProperty(default=init.Constant(-0.5))


class SOFM(_Unsupervised, algorithms.SOFM, BaseNetwork):  # type: ignore[misc]
    weight = SOFMWeightParameter(default=init.Normal())

    def _rows(self, input_train: Any) -> Any:
        if not self.initialized:
            self.init_weights(input_train)
        return super()._rows(input_train)


class GrowingNeuralGas(_Unsupervised, algorithms.GrowingNeuralGas, BaseNetwork):  # type: ignore[misc]
    def _rows(self, input_train: Any) -> Any:
        rows = super()._rows(input_train)
        if not self.graph.n_nodes:
            self.initialize_nodes(rows)
        return rows


class Oja(algorithms.Oja, BaseNetwork):
    weight = ParameterProperty(default=init.XavierNormal())
    _supervised = False

    def train(self, input_data: Any, epsilon: float = 1e-2, epochs: int = 100) -> None:  # type: ignore[override]
        BaseNetwork.train(self, self._prepared(input_data), epsilon=epsilon, epochs=epochs)


class ART1(algorithms.ART1, BaseNetwork):  # type: ignore[misc]
    _supervised = False


class LVQ(algorithms.LVQ, BaseNetwork):
    def train(self, input_train: Any, target_train: Any, *args: Any, **kwargs: Any) -> None:  # type: ignore[override]
        super().train(input_train, target_train, *args, **kwargs)


class LVQ2(LVQ, algorithms.LVQ2):
    pass


class LVQ21(LVQ2, algorithms.LVQ21):
    pass


class LVQ3(LVQ21, algorithms.LVQ3):
    pass


class CMAC(algorithms.CMAC, BaseNetwork):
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
        data = self._table(input_train), self._table(target_train), input_test, target_test
        BaseNetwork.train(self, *data, *args, **kwargs)


class _Lazy(BaseNetwork):
    """Only keeps its data. It takes the options of the loop, which cannot change a result."""

    X_train: Any = Renamed("input_train")
    y_train: Any = Renamed("target_train")
    input_train = target_train = None


class GRNN(_Lazy, algorithms.GRNN):
    std = NumberProperty(default=0.1, minval=0)

    def train(self, input_train: Any, target_train: Any, copy: bool = True) -> None:  # type: ignore[override]
        algorithms.GRNN.train(self, input_train, target_train, copy)


class PNN(_Lazy, algorithms.PNN):
    std = NumberProperty(default=0.1, minval=0)
    batch_size = BatchSizeProperty()
    classes = None

    def train(self, input_train: Any, target_train: Any, copy: bool = True) -> None:  # type: ignore[override]
        algorithms.PNN.train(self, input_train, target_train, copy)


class RBM(algorithms.RBM, BaseNetwork):
    batch_size = BatchSizeProperty()
    weight = ParameterProperty(default=init.XavierNormal())
    hidden_bias = ParameterProperty(default=init.Constant(0))
    visible_bias = ParameterProperty(default=init.Constant(0))
    _supervised = False

    def __init__(self, n_visible: int, n_hidden: int, **options: Any) -> None:
        self._generator = np.random.default_rng(next_seed())
        super().__init__(n_visible, n_hidden, **options)

    def _parameter(self, name: str, shape: Any) -> Any:
        return create_shared_parameter(getattr(self, name), f"rbm/{name}", shape)

    def train(  # type: ignore[override]
        self, input_train: Any, input_test: Any = None, epochs: int = 100, summary: str = "table"
    ) -> None:
        rows = self._table(input_train, self.n_visible)
        BaseNetwork.train(self, rows, None, input_test, epochs=epochs, summary=summary)

    def __setstate__(self, state: dict[str, Any]) -> None:
        """From a pickle of 0.6.5."""
        RBM.__init__(self, **{x: restored(state[x]) for x in self.options if x in state})
