"""A computation as a Python function. One call is one compiled program."""

import contextlib
import functools
from collections.abc import Mapping, Set
from typing import Any

import numpy as np

from ngraph._errors import refuse
from ngraph._lower import Lowering, Store
from ngraph._lower.context import fitted, lengths
from ngraph.op_graph._base import Op
from ngraph.op_graph._computation import ComputationOp
from ngraph.util._ordered import OrderedSet
from regrad.export.interface import Blueprint, Names, Port, with_checks
from regrad.graph import Node, argument
from regrad.runtime import Program


class Computation:
    """Call it with a value for each parameter, or with `feed_dict={placeholder: value}`."""

    def __init__(self, transformer: Any, computation_op: ComputationOp, store: Store) -> None:
        self.transformer, self.computation_op, self._store = transformer, computation_op, store
        self.name = computation_op.name
        self._tensors = [x.tensor for x in computation_op.parameters]
        # Axes may change their lengths later, so the translation cannot wait for the first call.
        self._arguments = [argument(lengths(x), x.dtype, x.name) for x in self._tensors]
        feeds = dict(zip(self._tensors, self._arguments))
        lowering = Lowering(store, computation_op.values, feeds)
        self._draws = [draw for _, draw in lowering.draws]
        self._prefixes = [prefix for prefix, _ in lowering.prints]
        self._has_value = [x is not None for x in lowering.outputs]
        self._can_omit: set[Op] = set()
        self._program = Program(
            self._arguments + [node for node, _ in lowering.draws],
            [node for _, node in lowering.prints] + [x for x in lowering.outputs if x is not None],
            lowering.updates(),
            lowering.checks(),
        )

    def _from_dict(self, feed_dict: Mapping[Any, Any]) -> list[Any]:
        given = {getattr(op, "tensor", op): value for op, value in feed_dict.items()}
        if missing := [x for x in self._tensors if x not in given and x not in self._can_omit]:
            if kept := [x for x in missing if not x.is_placeholder]:
                raise refuse("feed_dict lacks a parameter.", kept, "Give it a value.")
            self.computation_op.require((), missing)
            self._can_omit.update(missing)
        return [
            given.get(x, 0 if x.initial_value is None else x.initial_value) for x in self._tensors
        ]

    def __call__(self, *args: Any, feed_dict: Mapping[Any, Any] | None = None) -> Any:
        if feed_dict is not None and args:
            raise refuse("The computation got both kinds of argument.", fix="Drop one of them.")
        values = args if feed_dict is None else self._from_dict(feed_dict)
        if len(values) != len(self._tensors):
            problem = f"The computation takes {len(self._tensors)} arguments, and got {len(args)}."
            raise refuse(problem, self._tensors, "Pass a value for each of these, in this order.")
        arrays = [fitted(v, x.shape, t) for v, x, t in zip(values, self._arguments, self._tensors)]
        found = iter(self._program(*arrays, *[draw() for draw in self._draws]))
        for prefix in self._prefixes:
            print(*([] if prefix is None else [f"{prefix}:"]), next(found))
        results = tuple([next(found) if flag else None for flag in self._has_value])
        returns = self.computation_op.returns
        if returns is None or isinstance(returns, Op):
            return results[0] if results else None
        if isinstance(returns, Set) and not isinstance(returns, OrderedSet):
            return dict(zip(returns, results))
        return results

    def peak_memory(self) -> int:
        """The bytes that one call holds at its peak, as the compiler has planned them."""
        return self._program.peak_memory()

    def _regrad_blueprint_(self) -> Blueprint:
        return self.blueprint()

    def blueprint(self, inputs: Any = None, outputs: Any = None) -> Blueprint:
        """The computation for export, with these names. The batch size is free if it can be."""
        op, store = self.computation_op, self._store
        names = Names()
        used = set(op.placeholders()) | {x for x in self._tensors if not x.is_placeholder}
        labels = inputs or [x.unscoped_name for x in self._tensors]
        tensors = {names.new(str(k)): x for k, x in zip(labels, self._tensors) if x in used}
        results = [
            names.new(str(k)) for k in outputs or [x.tensor.unscoped_name for x in op.values]
        ]
        batches = {a.length for x in tensors.values() for a in x.axes if a.is_batch}

        def build(nodes: Mapping[str, Node], free: bool, marking: bool = False) -> dict[str, Node]:
            sizes = [
                nodes[name].shape[at]
                for name, x in tensors.items()
                for at, axis in enumerate(x.axes)
                if axis.is_batch
            ]
            feeds = {x: nodes[name] for name, x in tensors.items()}
            lowering = Lowering(store, op.values, feeds, sizes[0] if free else None, marking)
            if lowering.draws or any(x.is_input for x in lowering.written):
                fix = (
                    "Export a computation built under `with Layer.inference_mode_on():`, "
                    "whose recurrent layers have `reset_cells=True`."
                )
                raise refuse("This computation assigns or draws random numbers.", fix=fix)
            found = {k: x for k, x in zip(results, lowering.outputs) if x is not None}
            return with_checks(found, lowering.checks())

        free = False
        if len(batches) == 1:
            other = batches.pop() + 1
            with contextlib.suppress(ValueError):
                build({k: argument(lengths(x, other), x.dtype) for k, x in tensors.items()}, True)
                free = True

        def port(name: str, x: Any) -> Port:
            shape = tuple("batch" if free and a.is_batch else a.length for a in x.axes)
            return Port(name, shape, np.dtype(x.dtype))

        frozen = [cell for tensor, cell in store.items() if not tensor.is_trainable]
        ports = [port(name, x) for name, x in tensors.items()]
        plain = functools.partial(build, free=free)
        return Blueprint(ports, plain, frozen=frozen, marked=functools.partial(plain, marking=True))
