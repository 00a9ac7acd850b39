"""The loss of more rows than the network takes at a time."""

import functools
from collections.abc import Sequence
from typing import Any

import numpy as np

from neupy import tf
from neupy.algorithms.gd import objectives
from neupy.tf.tensor import ancestors
from neupy.utils import apply_batches, function


class BatchScore:
    """A mean is averaged over the batches. Any other loss gets the activations of all rows."""

    def __init__(
        self, loss: Any, inputs: Sequence[tf.Tensor], target: tf.Tensor, prediction: tf.Tensor
    ) -> None:
        self._inputs, self._target, self._mean = inputs, target, objectives.is_mean(loss)
        self._newest = tf.constant(0).serial
        self.loss = loss(target, prediction)

    @functools.cached_property
    def _halves(self) -> tuple[Any, Any] | None:
        """Functions for what the loss reads of the network, and for the rest."""
        own = ancestors([self.loss], lambda x: x.serial <= self._newest)
        older = dict.fromkeys(x for made in own for x in made.inputs if x.serial <= self._newest)
        read = [x for x in older if not set(self._inputs).isdisjoint(ancestors([x]))]
        if not all(x.shape.ndims and x.shape[0].value is None for x in read):
            return None  # a layer has already summed over the rows
        return function(self._inputs, read), function([*read, self._target], self.loss)

    def __call__(self, score: Any, data: list[Any], batch_size: int, verbose: bool) -> Any:
        if self._mean:
            return apply_batches(score, data, batch_size, verbose, True, True)
        if self._halves is None:
            return score(*data)
        batches = apply_batches(self._halves[0], data[:-1], batch_size, verbose)
        return self._halves[1](*map(np.concatenate, zip(*batches)), data[-1])
