"""Writing the nodes of one ONNX graph."""

from __future__ import annotations

import itertools
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike, NDArray

from regrad.export import Names
from regrad.export.onnx.opsets import AXES_AS_INPUT, first_opset, onnx
from regrad.export.sizes import Dim, Size
from regrad.graph import Type

INT64 = np.dtype(np.int64)
_GIVE_FLAGS = ("Equal", "Less", "LessOrEqual", "Greater", "GreaterOrEqual")
_GIVE_INTEGERS = ("Shape", "ArgMax", "ArgMin")


class Unsupported(Exception):
    """A rule's refusal, as a problem and a fix. The user's line is added to it."""


class Value(NamedTuple):
    """A tensor by name. Only a rule's operands are sure to have their `shape`."""

    name: str
    dtype: np.dtype[Any]
    shape: tuple[Any, ...] = ()

    @property
    def ndim(self) -> int:
        return len(self.shape)


def element_type(dtype: DTypeLike) -> int:
    return int(onnx.helper.np_dtype_to_tensor_dtype(np.dtype(dtype)))


class Builder:
    """`builder.Add(x, 1)` appends a node and returns its result.

    A number takes the type of the first value among the operands (the last, for `Where`). A list
    or tuple becomes a vector of int64. Both may hold a `Size`.
    """

    def __init__(self, names: Names, opset: int, parent: Builder | None = None) -> None:
        self.names, self.opset, self.parent = names, opset, parent
        self.needs: dict[str, int] = parent.needs if parent else {}  # each node's first opset
        # The same for each operator, among the nodes that finished graphs have kept.
        self.demands: Counter[str] = parent.demands if parent else Counter()
        self.nodes: list[Any] = []
        self.results: list[Type] = []  # of the op being translated
        self.labels: dict[str, str] = {}
        self._made: set[str] = set()
        self._constants: dict[Any, Value] = {}
        self._places: dict[Size, tuple[Value, int]] = {}
        self._sizes: dict[Size, Value] = {}

    @property
    def shape(self) -> tuple[Any, ...]:
        """The shape of the first result of the op being translated."""
        return self.results[0].shape

    def __getattr__(self, kind: str) -> Callable[..., Value]:
        if not kind[0].isupper():
            raise AttributeError(kind)

        def add(*operands: Any, **attributes: Any) -> Value:
            values = [x for x in operands if isinstance(x, Value)]
            like = values[-1 if kind == "Where" else 0].dtype if values else INT64
            dtype = bool if kind in _GIVE_FLAGS else INT64 if kind in _GIVE_INTEGERS else like
            inputs = [x if x is None else self.value(x, like) for x in operands]
            return self.node(kind, inputs, [dtype], **attributes)[0]

        return add

    def node(
        self, kind: str, inputs: Sequence[Value | None], dtypes: Sequence[Any], **attributes: Any
    ) -> list[Value]:
        outputs = [Value(self.names.new(kind), np.dtype(dtype)) for dtype in dtypes]
        names = [x.name for x in outputs]
        sources = [x.name if x else "" for x in inputs]
        self.nodes.append(onnx.helper.make_node(kind, sources, names, names[0], **attributes))
        self._made.update(names)
        types = tuple(element_type(x.dtype) if x else 0 for x in inputs)
        self.needs[names[0]] = first_opset(kind, types, tuple(attributes))
        return outputs

    def reduce(self, kind: str, x: Value, axes: Sequence[int], keep: bool) -> Value:
        if kind == "ReduceSum" or self.opset >= AXES_AS_INPUT:
            return self.node(kind, [x, self.value(axes)], [x.dtype], keepdims=int(keep))[0]
        return self.node(kind, [x], [x.dtype], axes=list(axes), keepdims=int(keep))[0]

    def constant(self, array: NDArray[Any]) -> Value:
        key = array.dtype, array.shape, array.tobytes()
        if key not in self._constants:
            tensor = onnx.numpy_helper.from_array(array)
            made = self.node("Constant", [], [array.dtype], value=tensor)[0]
            self._constants[key] = made._replace(shape=array.shape)
            self._made.remove(made.name)  # it is shared, so it takes no label
        return self._constants[key]

    def value(self, x: Any, dtype: DTypeLike = INT64) -> Value:
        if isinstance(x, Value):
            return x
        if isinstance(x, Size):
            return self.cast(self.Squeeze(self._size(x), [0]), dtype)
        if not isinstance(x, list | tuple):
            return self.constant(x if isinstance(x, np.ndarray) else np.array(x, dtype))
        if not any(isinstance(n, Size) for n in x):
            return self.constant(np.array(x, INT64))
        parts = [self._size(n) if isinstance(n, Size) else self.value([n]) for n in x]
        return self.Concat(*parts, axis=0) if parts[1:] else parts[0]

    def cast(self, x: Value, dtype: DTypeLike) -> Value:
        if x.dtype == dtype:
            return x
        return self.node("Cast", [x], [dtype], to=element_type(dtype))[0]._replace(shape=x.shape)

    def reshape(self, x: Value, shape: Sequence[Dim]) -> Value:
        """Sizes stay relative where they can. `x` must have its shape."""
        if tuple(shape) == x.shape:
            return x
        wanted: list[Dim] = [
            0 if isinstance(n, Size) and x.shape[i : i + 1] == (n,) else n
            for i, n in enumerate(shape)
        ]
        if sum(isinstance(n, Size) for n in wanted) == 1:
            wanted = [-1 if isinstance(n, Size) else n for n in wanted]
        return self.Reshape(x, wanted)._replace(shape=tuple(shape))

    def transpose(self, x: Value, order: Sequence[int]) -> Value:
        if list(order) == sorted(order):
            return x
        shape = tuple(x.shape[axis] for axis in order) if x.shape else ()
        return self.Transpose(x, perm=list(order))._replace(shape=shape)

    def positions(self, count: Dim, after: int = 0, dtype: DTypeLike = INT64) -> Value:
        """0, 1, ... along an axis that is followed by `after` axes of size 1."""
        found = self.cast(self.Range(0, count, 1), dtype)
        return self.Unsqueeze(found, list(range(1, after + 1))) if after else found

    def label(self, x: Value, name: str) -> Value:
        """Have a value end up under this name, which must be new."""
        if x.name not in self._made or x.name in self.labels:
            x = self.Identity(x)._replace(shape=x.shape)
        self.labels[x.name] = name
        return x

    def remember(self, x: Value) -> None:
        """Note that the dynamic sizes of `x` can be read from it."""
        for axis, size in enumerate(x.shape):
            if isinstance(size, Size) and not any(size in b._places for b in self._scopes()):
                self._places[size] = x, axis

    def _scopes(self) -> Iterator[Builder]:
        yield self
        if self.parent:
            yield from self.parent._scopes()

    def _size(self, size: Size) -> Value:
        """A vector of one element, computed from the shapes of earlier values."""
        for scope in self._scopes():
            if size in scope._places and size not in scope._sizes:
                x, axis = scope._places[size]
                scope._sizes[size] = scope.Gather(scope.Shape(x), [axis])
            if size in scope._sizes:
                return scope._sizes[size]
        known = [n for scope in self._scopes() for n in scope._places]
        for count in (1, 2, 3):
            for factors in itertools.combinations_with_replacement(known, count):
                product = np.prod([np.array(n.values, object) for n in factors], axis=0)
                if fit := _line(list(product), size.values):
                    self._sizes[size] = self._affine(factors, *fit)
                    return self._sizes[size]
        raise Unsupported(
            "it needs a size that does not follow from the shapes before it",
            "Give the inputs fixed sizes.",
        )

    def _affine(self, factors: Sequence[Size], times: int, plus: int, over: int) -> Value:
        result = self._size(factors[0])
        for factor in factors[1:]:
            result = self.Mul(result, self._size(factor))
        for kind, number, neutral in (("Mul", times, 1), ("Add", plus, 0), ("Div", over, 1)):
            result = result if number == neutral else getattr(self, kind)(result, [number])
        return result


def _line(x: Sequence[int], y: Sequence[int]) -> tuple[int, int, int] | None:
    """Integers with `y = (times * x + plus) / over` at every point, if there are such."""
    other = next((i for i in range(len(x)) if x[i] != x[0]), None)
    if other is None:
        return None
    rise, run = y[other] - y[0], x[other] - x[0]
    common = int(np.gcd(rise, run)) * (1 if run > 0 else -1)
    times, over = rise // common, run // common
    plus = y[0] * over - times * x[0]
    fits = all(times * a + plus == b * over for a, b in zip(x, y))
    return (times, plus, over) if fits else None
