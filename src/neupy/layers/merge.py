"""Layers that make one output of several inputs."""

import functools
from typing import Any

from neupy import tf
from neupy.core.properties import FunctionWithOptionsProperty, IntProperty
from neupy.exceptions import LayerConnectionError
from neupy.layers.base import BaseLayer
from neupy.tf.tensor import on_nodes
from regrad import ops


def _listed(shapes: Any) -> str:
    return ", ".join(map(str, shapes))


def _common(shapes: Any, problem: str) -> tf.TensorShape:
    try:
        return functools.reduce(tf.TensorShape.merge_with, shapes, tf.TensorShape(None))
    except ValueError:
        raise LayerConnectionError(f"{problem}: {_listed(shapes)}.") from None


class Elementwise(BaseLayer):
    """Combines inputs of one shape, two at a time."""

    merge_function = FunctionWithOptionsProperty(choices={"add": tf.add, "multiply": tf.multiply})
    _positional = 1

    def __init__(self, merge_function: Any = "add", name: str | None = None) -> None:
        super().__init__(name)
        self.merge_function = merge_function

    def get_output_shape(self, *input_shapes: Any) -> tf.TensorShape:
        if len(input_shapes) < 2 and tf.TensorShape(input_shapes[0]):
            raise LayerConnectionError(f"`{self.name}` expected multiple inputs, and has one.")
        return _common(
            input_shapes, f"The inputs of the `{self.name}` layer have incompatible shapes"
        )

    def output(self, *inputs: Any, **kwargs: Any) -> Any:
        return functools.reduce(self.merge_function, inputs)


class Concatenate(BaseLayer):
    axis = IntProperty()

    def __init__(self, axis: int = -1, name: str | None = None) -> None:
        super().__init__(name)
        self.axis = axis

    def get_output_shape(self, *input_shapes: Any) -> tf.TensorShape:
        shapes = [tf.TensorShape(shape) for shape in input_shapes]
        ranks = {len(shape) for shape in shapes if shape}
        if not ranks:
            return tf.TensorShape(None)
        found = f"The inputs of `{self.name}`, {_listed(shapes)},"
        if len(ranks) > 1:
            raise LayerConnectionError(f"{found} have a different number of dimensions.")
        rank, sizes = ranks.pop(), []
        if not -rank <= self.axis < rank:
            raise LayerConnectionError(f"{found} have no axis {self.axis}.")
        for axis, column in enumerate(zip(*(shape.with_rank(rank) for shape in shapes))):
            known = {size.value for size in column} - {None}
            if axis == self.axis % rank:
                sizes.append(sum(column))
            elif len(known) > 1:
                raise LayerConnectionError(f"{found} don't match over dimension #{axis}.")
            else:
                sizes.append(known.pop() if known else None)
        return tf.TensorShape(sizes)

    def output(self, *inputs: Any, **kwargs: Any) -> Any:
        return tf.concat(inputs, self.axis)


class GatedAverage(BaseLayer):
    """Sums its inputs, weighted by the columns of the one at `gate_index`."""

    gate_index = IntProperty()

    def __init__(self, gate_index: int = 0, name: str | None = None) -> None:
        super().__init__(name)
        self.gate_index = gate_index

    def _apart(self, inputs: Any) -> tuple[Any, list[Any]]:
        others = list(inputs)
        if not -len(others) <= self.gate_index < len(others):
            raise LayerConnectionError(
                f"Invalid index {self.gate_index}: `{self.name}` has {len(others)} inputs."
            )
        return others.pop(self.gate_index), others

    def fail_if_shape_invalid(self, input_shapes: Any) -> None:
        gate, others = self._apart(map(tf.TensorShape, input_shapes))
        if gate.ndims not in (2, None):
            raise LayerConnectionError(
                f"The gate of `{self.name}` should be 2-dimensional: {gate}."
            )
        if not gate[-1].is_compatible_with(len(others)):
            raise LayerConnectionError(
                f"Gating layer can work only for combining only {gate[-1]} networks, got "
                f"{len(others)} networks instead."
            )

    def get_output_shape(self, *input_shapes: Any) -> tf.TensorShape:
        self.fail_if_shape_invalid(input_shapes)
        problem = f"The networks that `{self.name}` combines expect to have the same shapes"
        return _common(self._apart(input_shapes)[1], problem)

    def output(self, *inputs: Any, **kwargs: Any) -> Any:
        return gated_sum(*self._apart(tf.convert_to_tensor(x, tf.float32) for x in inputs))


def gated_sum(gate: tf.Tensor, others: list[tf.Tensor]) -> tf.Tensor:
    def weighted(share: Any, x: Any) -> Any:
        return ops.multiply(ops.expand_dims(share, axes=tuple(range(1, x.ndim))), x)

    return tf.add_n([on_nodes(weighted, gate[:, i], x) for i, x in enumerate(others)])
