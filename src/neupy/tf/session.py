"""Running tensors: one compiled program for each set of input sizes."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Self

import numpy as np

from neupy.tf import values
from neupy.tf.random import Stream
from neupy.tf.state import Assignment, Variable, as_assignment
from neupy.tf.tensor import Constant, Tensor, ancestors, convert_to_tensor, lower
from regrad import ops
from regrad.graph import Node, argument
from regrad.runtime import Check, Program, Programs


class Function:
    """Maps arrays for `inputs` to the values of an output or a list of them, then updates."""

    def __init__(self, inputs: Sequence[Tensor], outputs: Any, updates: Sequence[Any] = ()) -> None:
        self.inputs, self._several = list(inputs), isinstance(outputs, list | tuple)
        self.outputs = [convert_to_tensor(x) for x in (outputs if self._several else [outputs])]
        self._types = [x.dtype for x in inputs]
        used = ancestors([*self.outputs, *map(as_assignment, updates)], set(inputs).__contains__)
        self._assignments = {x.variable: x for x in used if isinstance(x, Assignment)}
        self._streams = [x for x in used if isinstance(x, Stream)]
        self._checks = [x.check for x in used if x.check]
        self._programs: Programs[Program] = Programs()

    @property
    def updated(self) -> list[Variable]:
        return list(self._assignments)

    def __call__(self, *feeds: Any) -> Any:
        return self._run(feeds, None)

    def repeated(self, *feeds: Any) -> Any:
        """A call for each entry along the first axis, as one program. The results are stacked."""
        return self._run(feeds, len(feeds[0]))

    def _run(self, feeds: Sequence[Any], count: int | None) -> Any:
        if len(feeds) != len(self.inputs):
            raise ValueError(f"This takes {len(self.inputs)} inputs, and got {len(feeds)}.")
        arrays = [
            np.asarray(x.toarray() if values.is_sparse(x) else x, dtype)
            for x, dtype in zip(feeds, self._types)
        ]
        for stream in self._streams:
            arrays.append(
                np.stack([stream.fresh() for _ in range(count)]) if count else stream.fresh()
            )
        key = count, *(x.shape for x in arrays)
        program = self._programs.get(key, lambda: self._build(arrays, count))
        results = [x if x.ndim else x[()] for x in program(*arrays)]
        return results if self._several else results[0]

    def _once(self, state: list[Node], given: list[Node]) -> tuple[list[Node], list[Node]]:
        """The new values of the updated variables; the outputs, then the checks' conditions."""
        for tensor, x in zip(self.inputs, given):
            if not tensor.declared.is_compatible_with(x.shape):
                raise ValueError(
                    f"Cannot feed data of shape {x.shape} to {tensor.name}, which has shape "
                    f"{tensor.declared}. The first axis counts the samples."
                )
        leaves = [*self._assignments, *self.inputs, *self._streams]
        known: dict[Tensor, Any] = dict(zip(leaves, state + given))
        for variable, assignment in self._assignments.items():
            if variable.set_before_use:
                known[variable] = lower([assignment], known)[0]
        results = lower(self.outputs + [holds for holds, _ in self._checks], known)
        new = lower(list(self._assignments.values()), known)
        for variable, value in zip(self._assignments, new):
            if value.shape != variable.shape:
                raise ValueError(f"{variable!r} cannot take an update of shape {value.shape}.")
        return new, [values.node(x) for x in results]

    def _build(self, arrays: list[np.ndarray], count: int | None) -> Program:
        arguments = [argument(x.shape, x.dtype) for x in arrays]
        cells = [variable.cell for variable in self._assignments]
        state = [cell.read() for cell in cells]
        new, results = (
            ops.scan(self._once, state, arguments) if count else self._once(state, arguments)
        )
        outputs, conditions = results[: len(self.outputs)], results[len(self.outputs) :]
        checks = [
            Check(x, ValueError, message) for x, (_, message) in zip(conditions, self._checks)
        ]
        return Program(arguments, outputs, dict(zip(cells, new)), checks)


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
        function = cache.get(key, lambda: Function(list(feeds), wanted))
        return _refill(fetches, iter(function(*feeds.values())))

    def close(self) -> None:
        pass

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *details: Any) -> None:
        pass
