"""Adam (Kingma and Ba, 2014)."""

from typing import Any

from neupy.algorithms.gd.moments import TwoMoments
from neupy.core.properties import ScalarVariableProperty
from regrad import optim


class Adam(TwoMoments):
    step = ScalarVariableProperty(default=0.001, minval=0)

    def init_train_updates(self) -> list[Any]:
        return self._corrected_updates(optim.adam, mean_squares=True)
