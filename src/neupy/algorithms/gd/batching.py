"""Cheap updates that nobody watches one by one share a call, and so its overhead."""

from typing import Any

import numpy as np

from neupy.algorithms import signals
from neupy.utils import as_tuple, count_samples

_FEWEST_PER_CALL, _MOST_PER_CALL, _CHEAP_PRODUCTS = 4, 64, 2**26


def _watched(optimizer: Any) -> bool:
    foreign = (x for x in optimizer.events.signals if type(x).__module__ != signals.__name__)
    events = ("update_start", "train_error", "update_end")
    return any(hasattr(listener, name) for listener in foreign for name in events)


def _cheap(network: Any, data: Any, batch_size: int) -> bool:
    return (
        all(isinstance(x, np.ndarray) and x.ndim <= 2 for x in as_tuple(*data))
        and all(shape.ndims == 2 for shape in network.output_shapes_per_layer.values())
        and network.n_parameters * batch_size <= _CHEAP_PRODUCTS
    )


def updates_per_call(optimizer: Any, data: Any, batch_size: int) -> int:
    batches = count_samples(data) // batch_size
    if batches < _FEWEST_PER_CALL or _watched(optimizer):
        return 1
    if not _cheap(optimizer.network, data, batch_size):
        return 1
    # A count that leaves no batches over needs no second program for them.
    counts = range(min(batches, _MOST_PER_CALL), _FEWEST_PER_CALL - 1, -1)
    return next((count for count in counts if batches % count == 0), _MOST_PER_CALL // 4)
