"""The transformer, and the choice of one by name."""

from collections.abc import Callable
from typing import Any, ClassVar

import numpy as np

from ngraph._errors import refuse
from ngraph._lower import Store
from ngraph._lower.context import fitted
from ngraph.op_graph._computation import ComputationOp, computation
from ngraph.transformers._computation import Computation
from regrad import runtime


class UnsupportedTransformerException(Exception):
    """This machine cannot run that transformer."""


class Transformer:
    """Owns a value for each variable. Its computations share them, and a new one starts afresh."""

    transformers: ClassVar[dict[str, type["Transformer"]]] = {}
    transformer_name: ClassVar[str | None] = None
    default_rtol, default_atol = 1e-5, 1e-8

    def __init_subclass__(cls) -> None:
        if name := cls.__dict__.get("transformer_name"):
            cls.transformers[name] = cls

    def __init__(self) -> None:
        self._store = Store()

    def computation(self, results: Any, *parameters: Any) -> Computation:
        """A function from values for `parameters` to those of `results`."""
        return self.add_computation(computation(results, *parameters))

    def add_computation(self, computation: ComputationOp) -> Computation:
        if not isinstance(computation, ComputationOp):
            fix = "Wrap it in ng.computation, or call transformer.computation."
            raise refuse(f"{computation!r} is not a computation.", fix=fix)
        return Computation(self, computation, self._store)

    def get_tensor_view_value(self, op: Any, host_tensor: Any = None) -> np.ndarray:
        """A copy of a stored tensor's value, written into `host_tensor` if that is given."""
        if not op.tensor.is_persistent or op.tensor.is_placeholder:
            fix = "Make it a result of a computation."
            raise refuse("The transformer keeps no value for this op.", [op], fix)
        value = self._store[op.tensor].value
        if host_tensor is None:
            return value
        host_tensor[...] = value
        return host_tensor

    def set_tensor_values(self, values: dict[Any, Any]) -> None:
        """Give stored tensors new values. If one does not fit, none is changed."""
        cells = {tensor: self._store[tensor] for tensor in values}
        arrays = [fitted(values[tensor], cell.type.shape, tensor) for tensor, cell in cells.items()]
        for cell, array in zip(cells.values(), arrays):
            cell.value = array

    def register_graph_pass(self, graph_pass: Any, position: int | None = None) -> None:
        fix = "XLA does the optimising. To look at a graph, walk ng.Op.ordered_ops(results)."
        raise refuse("There are no graph passes.", fix=fix, kind=NotImplementedError)

    def initialize(self) -> None:
        """Nothing is left to do: a tensor gets its initial value when a computation names it."""

    def close(self) -> None:
        """Nothing is left to do: memory is freed with the last reference to the transformer."""


class CPUTransformer(Transformer):
    transformer_name = "cpu"

    def __init__(self) -> None:
        super().__init__()
        if _on_gpu:
            _select(None)


class GPUTransformer(Transformer):
    transformer_name = "gpu"

    def __init__(self, device_id: int = 0) -> None:
        if not 0 <= device_id < len(runtime.accelerators()):
            raise UnsupportedTransformerException(
                f"JAX finds no GPU {device_id}. Install JAX with CUDA, or choose the backend cpu."
            )
        super().__init__()
        _select(device_id)


_on_gpu = False


def _select(device_id: int | None) -> None:
    global _on_gpu
    _on_gpu = device_id is not None
    runtime.select_device(device_id)


def transformer_choices() -> list[str]:
    return sorted(Transformer.transformers)


def allocate_transformer(name: str, **kargs: Any) -> Transformer:
    if name not in Transformer.transformers:
        fix = f"Choose one of {', '.join(transformer_choices())}."
        raise refuse(f"There is no transformer {name!r}.", fix=fix)
    return Transformer.transformers[name](**kargs)


class _Factory:
    def __init__(self, name: str, options: dict[str, Any]) -> None:
        self.name, self._options = name, options

    def __call__(self) -> Transformer:
        return allocate_transformer(self.name, **self._options)


def make_transformer_factory(name: str, **kargs: Any) -> Callable[[], Transformer]:
    return _Factory(name, kargs)


_factory = make_transformer_factory("cpu")


def set_transformer_factory(factory: Callable[[], Transformer]) -> None:
    """Choose what `make_transformer` makes."""
    global _factory
    _factory = factory


def make_transformer() -> Transformer:
    return _factory()
