"""Connecting a minibatch source, or plain arrays, to the arguments of a criterion."""

from collections.abc import Mapping
from typing import Any

from cntk import io
from cntk._graph.signatures import type_of
from cntk.device import use_default_device
from cntk.ops.functions import Function


def is_source(given: Any) -> bool:
    return isinstance(given, io.MinibatchSource | io.UserMinibatchSource)


def source_and_map(
    criterion: Function, source: Any, streams: Any, mapping: Any, sweeps: int | None = None
) -> tuple[Any, Mapping[Any, Any]]:
    """Arrays become a source that ends after `sweeps` passes, or never."""
    if streams is not None and mapping is not None:
        raise ValueError("Pass streams or model_inputs_to_streams, but not both.")
    if is_source(source):
        if streams is None and mapping is None:
            raise ValueError("Say which stream feeds which argument, with streams=(...).")
        listed = streams if isinstance(streams, list | tuple) else [streams]
        return source, mapping or criterion.argument_map(*listed)
    if streams is not None or mapping is not None:
        raise ValueError("Arrays are matched to the arguments in order, and take no streams.")
    arrays = criterion.argument_map(*(source if isinstance(source, tuple) else (source,)))
    data = {f"stream_{i}": (array, type_of(x)) for i, (x, array) in enumerate(arrays.items())}
    made = io.MinibatchSourceFromData(data, io.INFINITELY_REPEAT)
    if sweeps:
        made._max_samples = sweeps * made._sweep_size
    return made, {x: made[name] for x, name in zip(arrays, data)}


def next_feeds(
    source: Any, size: int, streams: Mapping[Any, Any], partition: tuple[int, int] = (1, 0)
) -> dict[Any, Any]:
    """One part of the next minibatch by input variable, or nothing if that part is empty."""
    if isinstance(source, io.UserMinibatchSource):
        data = source.next_minibatch(int(size), *partition, use_default_device())
    elif partition[0] == 1:
        data = source.next_minibatch(int(size))
    else:
        data = source.next_minibatch(int(size), None, None, *partition)
    return {variable: data[stream] for variable, stream in streams.items()} if data else {}
