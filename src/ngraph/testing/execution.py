"""Running ops, and their Jacobians by `deriv` and by finite differences."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, Self

import numpy as np

from ngraph.op_graph._base import Op
from ngraph.op_graph._deriv import deriv
from ngraph.op_graph._state import TensorValueOp, placeholder
from ngraph.testing.error_check import assert_allclose
from ngraph.transformers import make_transformer


class ExecutorFactory:
    """A context with a transformer of its own."""

    def __enter__(self) -> Self:
        self.transformer = make_transformer()
        return self

    def __exit__(self, *args: object) -> None:
        self.transformer.close()

    def executor(self, results: Any, *parameters: Any) -> Any:
        return self.transformer.computation(results, *parameters)

    def get_tensor_view_value(self, op: Any, host_tensor: Any = None) -> np.ndarray:
        return self.transformer.get_tensor_view_value(op, host_tensor)

    @staticmethod
    def get_all_placeholders(graph: Op) -> list[Any]:
        """Every reading of a stored tensor in the graph."""
        return [op for op in Op.ordered_ops([graph]) if isinstance(op, TensorValueOp)]

    @staticmethod
    def get_copied_params(graph: Op, input_params: Iterable[Any]) -> tuple[Any, ...]:
        """The tensors in the graph that have the names of these."""
        known = {op.tensor.name: op.tensor for op in ExecutorFactory.get_all_placeholders(graph)}
        return tuple(known[x.name] for x in input_params if x.name in known)

    def numeric_derivative(self, f: Any, p_x: Any, dx: float, *params: Any) -> Callable[..., Any]:
        """Like `derivative`, by forward differences with the step `dx`."""
        function = self.executor(f, p_x, *params)
        return lambda x, *rest: numeric_derivative(lambda at: function(at, *rest), x, dx)

    def derivative(self, f: Any, px: Any, *parameters: Any) -> Callable[..., Any]:
        """A function of `px` and the parameters that gives the Jacobian: f's axes, then px's."""
        if not f.axes:
            return self.executor(deriv(f, px), px, *parameters)
        weights = placeholder(f.axes)
        pull = self.executor(deriv(f, px, weights), weights, px, *parameters)
        shape, inner = f.axes.lengths, px.axes.lengths

        def jacobian(x: Any, *rest: Any) -> np.ndarray:
            result = np.empty(shape + inner, np.result_type(np.asarray(x), np.float32))
            for index in np.ndindex(shape):
                unit = np.zeros(shape, np.float32)
                unit[index] = 1
                result[index] = pull(unit, x, *rest)
            return result

        return jacobian


@contextmanager
def executor(results: Any, *parameters: Any) -> Iterator[Any]:
    """The function for `results`, in a transformer of its own."""
    with ExecutorFactory() as factory:
        yield factory.executor(results, *parameters)


def numeric_derivative(f: Callable[[Any], Any], x: Any, dx: float) -> np.ndarray:
    point = np.array(x)
    if point.dtype.kind != "f":
        raise ValueError(f"A derivative cannot be taken at {point.dtype} values. Pass floats.")
    start = np.array(f(point))
    result = np.empty(start.shape + point.shape, np.float32)
    for index in np.ndindex(point.shape):
        moved = point.copy()
        moved[index] += dx
        result[(..., *index)] = (f(moved) - start) / dx
    return result


def check_derivative(
    f: Any,
    x: Any,
    delta: float,
    x_value: Any,
    parameters: Sequence[Any] = (),
    parameter_values: Sequence[Any] = (),
    **kwargs: Any,
) -> None:
    """Assert that `deriv` agrees with finite differences. `kwargs` go to `assert_allclose`."""
    with ExecutorFactory() as factory:
        ways = (
            factory.numeric_derivative(f, x, delta, *parameters),
            factory.derivative(f, x, *parameters),
        )
        numeric, exact = (way(x_value, *parameter_values) for way in ways)
    assert_allclose(numeric, exact, **kwargs)


def is_flex_factory(transformer_factory: Any) -> bool:
    """Whether it makes a fixed-point transformer."""
    return transformer_factory.name in ("flexgpu", "argon")
