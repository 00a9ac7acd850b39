"""Layers made of layers, and computations whose inputs and outputs have names."""

from collections.abc import Callable, Mapping, Sequence
from collections.abc import Container as Members
from typing import Any

import ngraph as ng
from ngraph._errors import refuse
from ngraph.frontends.neon.graph import SubGraph, handed, takes
from ngraph.op_graph.axes import IncompatibleAxesError
from regrad.export.interface import Blueprint
from regrad.graph import inside


class Sequential(SubGraph):
    def __init__(self, layers: Sequence[Any], name: str | None = None, **kwargs: Any) -> None:
        super().__init__(name=name, **kwargs)
        self.layers = layers

    @SubGraph.scope_op_creation
    def __call__(self, in_obj: Any, **kwargs: Any) -> Any:
        """Each layer gets the keywords that it knows."""
        fresh = kwargs.keys() - handed.get()
        if unknown := [k for k in fresh if not any(_knows(x, k) for x in self.layers)]:
            problem = f"No layer of {self.name} takes the keyword {min(unknown)}."
            raise refuse(problem, fix="Correct its spelling, or leave it out.", kind=TypeError)
        token = handed.set(handed.get().union(kwargs))
        try:
            for layer in self.layers:
                in_obj = layer(in_obj, **{k: x for k, x in kwargs.items() if _knows(layer, k)})
        finally:
            handed.reset(token)
        return in_obj


def _knows(layer: Any, keyword: str) -> bool:
    if type(layer).__call__ is Sequential.__call__:
        return any(_knows(inner, keyword) for inner in layer.layers)
    return takes(layer, keyword)


class Parallel(SubGraph):
    """Branches on one input. Their results are joined, or with `mode=None` listed."""

    def __init__(
        self,
        branches: Sequence[Any],
        name: str | None = None,
        mode: str | None = "concat",
        **kwargs: Any,
    ) -> None:
        if mode not in ("concat", None):
            fix = 'Use "concat", or None and combine the results yourself.'
            raise refuse(f"There is no mode {mode!r}.", fix=fix, kind=NotImplementedError)
        super().__init__(name=name, **kwargs)
        self.branches, self.mode = branches, mode

    @SubGraph.scope_op_creation
    def __call__(self, in_obj: Any, merge_axis: Any = None) -> Any:
        """`merge_axis` is an axis or its name, and by default the channels."""
        if merge_axis and not self.mode:
            raise refuse("With mode=None nothing is merged.", fix="Leave out merge_axis.")
        results = [branch(in_obj) for branch in self.branches]
        axis = merge_axis or "C"
        axis = ng.make_axis(name=axis) if isinstance(axis, str) else axis
        return ng.concat_along_axis(results, axis) if self.mode else results


class ResidualModule:
    """`main_path(x) + side_path(x)`, or plus `x` itself."""

    def __init__(self, main_path: Callable[[Any], Any], side_path: Any = None) -> None:
        self.main_path, self.side_path = main_path, side_path

    def __call__(self, in_obj: Any) -> Any:
        with inside(type(self).__name__):
            paths = self.main_path(in_obj), self.side_path(in_obj) if self.side_path else in_obj
            if set(paths[0].axes) != set(paths[1].axes):
                fix = "Give the module a side path that ends with the axes of the main one."
                raise refuse("The two paths do not match.", paths, fix, IncompatibleAxesError)
            return paths[0] + paths[1]


class Container:
    """Named inputs and outputs."""

    def __init__(self, inputs: Any = None, outputs: Any = None) -> None:
        self.inputs = {} if inputs is None else inputs
        self.outputs = {} if outputs is None else outputs

    def add(self, rhs: "Container") -> "Container":
        return Container(self.inputs | rhs.inputs, self.outputs | rhs.outputs)

    def subset(
        self, inputs: Members[Any] | None = None, outputs: Members[Any] | None = None
    ) -> "Container":
        """Only the entries with these names. None keeps them all."""

        def chosen(entries: dict[Any, Any], names: Members[Any] | None) -> dict[Any, Any]:
            return {name: op for name, op in entries.items() if names is None or name in names}

        return Container(chosen(self.inputs, inputs), chosen(self.outputs, outputs))


class BoundComputation:
    """A function from a dict of arrays to a dict of arrays."""

    def __init__(
        self, transformer: Any, named_outputs: Mapping[Any, Any], named_inputs: Mapping[Any, Any]
    ) -> None:
        self.input_keys, self.output_keys = (
            tuple(sorted(named_inputs)),
            tuple(sorted(named_outputs)),
        )
        self.num_outputs = len(self.output_keys)
        self.batch_places = {
            key: at
            for key, op in named_outputs.items()
            for at, axis in enumerate(getattr(op, "axes", ()))
            if axis.is_batch
        }
        self.comp_func = transformer.computation(
            [named_outputs[key] for key in self.output_keys],
            *(named_inputs[key] for key in self.input_keys),
        )

    def __call__(self, named_buffers: Mapping[Any, Any]) -> dict[Any, Any]:
        if missing := [key for key in self.input_keys if key not in named_buffers]:
            raise KeyError(
                f"The batch lacks {missing}. Give a value for each of {self.input_keys}."
            )
        return dict(zip(self.output_keys, self.comp_func(*map(named_buffers.get, self.input_keys))))

    def peak_memory(self) -> int:
        """The bytes that one call holds at its peak."""
        return self.comp_func.peak_memory()

    def _regrad_blueprint_(self) -> Blueprint:
        return self.comp_func.blueprint(self.input_keys, self.output_keys)


def make_bound_computation(
    transformer: Any, named_outputs: Mapping[Any, Any], named_inputs: Mapping[Any, Any]
) -> BoundComputation:
    return BoundComputation(transformer, named_outputs, named_inputs)
