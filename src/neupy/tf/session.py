"""Running tensors: one compiled program for each set of input sizes."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Self

import numpy as np

from neupy.tf import values
from neupy.tf.random import Stream
from neupy.tf.state import Assignment, Variable, as_assignment
from neupy.tf.tensor import Constant, Tensor, ancestors, convert_to_tensor, lower
from regrad.graph import argument
from regrad.runtime import Check, Program


class Function:
    """Maps arrays for `inputs` to a list of arrays for `outputs`, then makes the updates."""

    def __init__(
        self, inputs: Sequence[Tensor], outputs: Sequence[Any], updates: Sequence[Any] = ()
    ) -> None:
        self.inputs, self.outputs = list(inputs), [convert_to_tensor(x) for x in outputs]
        self._types = [x.dtype for x in inputs]
        used = ancestors([*self.outputs, *map(as_assignment, updates)], set(inputs).__contains__)
        self._assignments = {x.variable: x for x in used if isinstance(x, Assignment)}
        self._streams = [x for x in used if isinstance(x, Stream)]
        self._checks = [x.check for x in used if x.check]
        self._programs: dict[Any, Program] = {}

    def __call__(self, *feeds: Any) -> list[Any]:
        if len(feeds) != len(self.inputs):
            raise ValueError(f"This takes {len(self.inputs)} inputs, and got {len(feeds)}.")
        arrays = [
            np.asarray(x.toarray() if hasattr(x, "toarray") else x, dtype)
            for x, dtype in zip(feeds, self._types)
        ]
        shapes = tuple(x.shape for x in arrays)
        if shapes not in self._programs:
            self._programs[shapes] = self._build(shapes)
        results = self._programs[shapes](*arrays, *[x.fresh() for x in self._streams])
        return [x if x.ndim else x[()] for x in results]

    def _build(self, shapes: Sequence[tuple[int, ...]]) -> Program:
        for tensor, shape in zip(self.inputs, shapes):
            if not tensor.declared.is_compatible_with(shape):
                raise ValueError(
                    f"Cannot feed data of shape {shape} to {tensor.name}, which has shape "
                    f"{tensor.declared}. The first axis counts the samples."
                )
        arguments = [argument(shape, dtype) for shape, dtype in zip(shapes, self._types)]
        arguments += [argument((2,), np.uint64) for _ in self._streams]
        known: dict[Tensor, Any] = dict(zip([*self.inputs, *self._streams], arguments))
        for variable, assignment in self._assignments.items():
            if variable.set_before_use:
                known[variable] = lower([assignment], known)[0]
        outputs = [values.node(x) for x in lower(self.outputs, known)]
        new = lower(list(self._assignments.values()), known)
        checks = [
            Check(values.node(lower([holds], known)[0]), ValueError, message)
            for holds, message in self._checks
        ]
        updates = {variable.cell: value for variable, value in zip(self._assignments, new)}
        return Program(arguments, outputs, updates, checks)


def _leaves(nest: Any) -> Iterator[Any]:
    if isinstance(nest, Mapping | list | tuple):
        for part in nest.values() if isinstance(nest, Mapping) else nest:
            yield from _leaves(part)
    else:
        yield nest


def _refill(nest: Any, leaves: Iterator[Any]) -> Any:
    if isinstance(nest, Mapping):
        return {key: _refill(part, leaves) for key, part in nest.items()}
    if isinstance(nest, list | tuple):
        parts = [_refill(part, leaves) for part in nest]
        return parts if isinstance(nest, list) else tuple(parts)
    return next(leaves)


class Session:
    """Variables hold their own values, so all sessions are alike and closing one frees nothing."""

    def run(self, fetches: Any, feed_dict: Mapping[Tensor, Any] | None = None) -> Any:
        feeds = feed_dict or {}
        wanted = [convert_to_tensor(x) for x in _leaves(fetches)]
        stored = [x for x in wanted if isinstance(x, Variable | Constant) and x not in feeds]
        if len(stored) == len(wanted):
            return _refill(fetches, (np.array(x.value)[()] for x in stored))
        key, cache = (tuple(wanted), tuple(feeds)), max(wanted, key=lambda x: x.serial).functions
        if key not in cache:
            cache[key] = Function(list(feeds), wanted)
        return _refill(fetches, iter(cache[key](*feeds.values())))

    def close(self) -> None:
        pass

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *details: Any) -> None:
        pass
