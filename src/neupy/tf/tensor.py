"""Tensors: expressions whose sizes may be open. Each set of sizes gets its own engine graph."""

from __future__ import annotations

import functools
import itertools
import operator
from collections.abc import Callable, Container, Iterable, Iterator, Sequence
from typing import Any

import numpy as np

from neupy.tf import values
from neupy.tf.shapes import Dimension, TensorShape
from neupy.tf.values import Built
from regrad import ops
from regrad.graph import Node, argument, blame, current_scope, items, user_line
from regrad.runtime import Programs

_serials = itertools.count()
# The static shape is what stays the same when every open size takes each of these values.
_TRIAL_SIZES = (480, 960)


def _method(rule: Callable[..., Built], swapped: bool = False) -> Any:
    return lambda *pair: Tensor(rule, *(pair[::-1] if swapped else pair))


def _methods(rule: Callable[..., Built]) -> tuple[Any, Any]:
    return _method(rule), _method(rule, True)


class Tensor:
    """`rule` gets the values of the operands and returns this tensor's value."""

    __array_ufunc__ = None  # NumPy then leaves `array * tensor` to the tensor
    check: tuple[Tensor, str] | None = None  # a condition on the data, and what its failure means

    def __init__(self, rule: Any, *operands: Any, name: str | None = None) -> None:
        if name and not isinstance(name, str):
            raise TypeError(
                f"A tensor's name is text, not {name!r}. TensorFlow has options before `name` that "
                "neupy.tf lacks: pass options by keyword to see which."
            )
        self.rule, self.operands = rule, tuple(map(_operand, operands))
        self.serial, self.source, self.scope = next(_serials), user_line(), current_scope()
        self.name = f"{name or 'tensor'}:0"
        self.declared = TensorShape(None)
        self.trials: dict[int, Built] = {}
        self.functions: Programs[Any] = Programs()  # of the runs whose newest fetch this is

    @property
    def inputs(self) -> list[Tensor]:
        return [x for x in self.operands if isinstance(x, Tensor)]

    def trial(self, size: int) -> Built:
        """A leaf's value when all open sizes are `size`."""
        return self.rule()

    def _tried(self, size: int) -> Built:
        for tensor in ancestors([self], stop=lambda x: size in x.trials):
            given = [x.trials[size] if isinstance(x, Tensor) else x for x in tensor.operands]
            result = None
            if not any(x.trials[size] is None for x in tensor.inputs):
                try:
                    result = tensor.rule(*given) if given else tensor.trial(size)
                except (ValueError, IndexError):
                    result = None  # open sizes may have to differ; real data will tell
            if result is None and tensor.declared:
                result = argument(
                    [size if n is None else n for n in tensor.declared.as_list()], "f"
                )
            tensor.trials[size] = result
        return self.trials[size]

    @property
    def shape(self) -> TensorShape:
        if self.declared.is_fully_defined():
            return self.declared
        tried = [self._tried(size) for size in _TRIAL_SIZES]
        if any(x is None for x in tried):
            return self.declared
        found = TensorShape(a if a == b else None for a, b in zip(*map(values.shape_of, tried)))
        return found.merge_with(self.declared) if found.is_compatible_with(self.declared) else found

    @property
    def dtype(self) -> np.dtype[Any]:
        value = self._tried(_TRIAL_SIZES[0])
        return np.dtype(np.float32) if value is None else values.node(value).dtype

    def get_shape(self) -> TensorShape:
        return self.shape

    def set_shape(self, shape: Any) -> None:
        self.declared = self.declared.merge_with(shape)

    def eval(self, feed_dict: Any = None, session: Any = None) -> Any:
        from neupy.tf.session import Session

        return (session or Session()).run(self, feed_dict)

    def __repr__(self) -> str:
        return f'Tensor("{self.name}", shape={self.shape}, dtype={self.dtype})'

    def __bool__(self) -> bool:
        raise TypeError("A tensor has no value yet. Choose with tf.where or tf.cond, not `if`.")

    def __array__(self, *args: Any, **kwargs: Any) -> Any:
        raise TypeError("A tensor has no value yet. Use tf functions on it, or tensorflow_eval.")

    def __iter__(self) -> Any:
        return (self[index] for index in range(self.shape[0]))

    def __getitem__(self, key: Any) -> Tensor:
        key = key if isinstance(key, tuple) else (key,)
        flat = [
            bound
            for part in key
            for bound in ((part.start, part.stop, part.step) if isinstance(part, slice) else [part])
        ]
        slices = [isinstance(part, slice) for part in key]

        def rule(x: Built, *bounds: Built) -> Built:
            rest = iter(bounds)
            parts = (slice(*itertools.islice(rest, 3)) if flag else next(rest) for flag in slices)
            return values.subscript(x, tuple(parts))

        result = Tensor(rule, self, *flat)
        if inside := list(_positions_inside(self, key)):
            result.check = functools.reduce(operator.and_, inside), "A subscript is out of range."
        return result

    __add__, __radd__ = _methods(values.add)
    __sub__, __rsub__ = _methods(values.subtract)
    __mul__, __rmul__ = _methods(values.multiply)
    __floordiv__, __rfloordiv__ = _methods(values.floor_divide)
    __mod__, __rmod__ = _methods(values.remainder)
    __and__, __rand__ = _methods(values.logical_and)
    __or__, __ror__ = _methods(values.logical_or)
    __lt__, __gt__ = _methods(values.less)
    __le__, __ge__ = _methods(values.less_equal)
    __truediv__, __rtruediv__ = _methods(values.divide)
    __pow__, __rpow__ = _methods(values.power)
    __matmul__, __rmatmul__ = _methods(values.matmul)
    __neg__ = _method(values.negative)
    __abs__ = _method(lambda x: np.abs(x) if values.foldable(x) else ops.absolute(values.node(x)))
    __invert__ = _method(lambda x: ops.logical_not(values.node(x)))


def _positions_inside(tensor: Tensor, key: tuple[Any, ...]) -> Iterator[Tensor]:
    """For each position in a subscript that is itself a tensor, whether it lies on its axis."""
    axes, shift = [part for part in key if part is not None], 0
    for axis, part in enumerate(axes):
        if part is Ellipsis:
            shift = len(axes)  # what follows counts from the end
        elif isinstance(part, Tensor):
            size = Tensor(lambda x, at: values.shape_of(x)[at], tensor, axis - shift)
            yield (part >= -size) & (part < size)


def _holds_tensor(value: Any) -> bool:
    nested = isinstance(value, list | tuple) and any(map(_holds_tensor, value))
    return nested or isinstance(value, Tensor)


def _operand(value: Any) -> Any:
    if value is None or value is Ellipsis or isinstance(value, Tensor | int | float):
        return value
    if isinstance(value, Dimension):
        return int(value)
    if _holds_tensor(value):
        return Tensor(lambda *parts: values.stack(parts), *value)
    if isinstance(value, list | tuple | TensorShape):
        value = [int(x) if isinstance(x, Dimension) else x for x in value]
    return values.array_of(value)


class Constant(Tensor):
    def __init__(self, value: np.ndarray, name: str | None = None) -> None:
        # Floats become nodes, so that a gradient can be taken for them.
        super().__init__(
            lambda: values.node(value) if value.dtype.kind == "f" else value, name=name
        )
        self.value, self.declared = value, TensorShape(value.shape)


class Placeholder(Tensor):
    def __init__(self, dtype: Any, shape: Any = None, name: str | None = None) -> None:
        super().__init__(self._missing, name=name or "placeholder")
        self.kind, self.declared = np.dtype(dtype), TensorShape(shape)

    def _missing(self) -> Built:
        raise ValueError(f"No value was given for {self!r}, made at {self.source}. Feed it.")

    def trial(self, size: int) -> Built:
        sizes = self.declared.sizes
        return None if sizes is None else argument([n or size for n in sizes], self.kind)

    @property
    def dtype(self) -> np.dtype[Any]:
        return self.kind

    def __reduce__(self) -> Any:
        return Placeholder, (self.kind, self.declared.sizes, self.name[:-2])


class StandIn(Tensor):
    """A parameter of a `Body`, of the same type as another tensor."""

    def __init__(self, like: Any) -> None:
        super().__init__(None)
        self.like = convert_to_tensor(like)

    def trial(self, size: int) -> Built:
        value = self.like._tried(size)
        return None if value is None else argument(*values.node(value).single)


def convert_to_tensor(value: Any, dtype: Any = None, name: str | None = None) -> Tensor:
    if not _holds_tensor(value):
        plain = _operand(value) if isinstance(value, TensorShape | Dimension) else value
        return Constant(values.array_of(plain, dtype), name)
    tensor = _operand(value)
    if dtype is None or (isinstance(tensor, Placeholder) and tensor.dtype == dtype):
        return tensor
    return Tensor(
        lambda x: x if values.node(x).dtype == dtype else values.node(x, dtype), tensor, name=name
    )


def named(tensor: Tensor, name: str | None) -> Tensor:
    return Tensor(lambda x: x, tensor, name=name) if name else tensor


def ancestors(
    outputs: Iterable[Tensor], stop: Callable[[Tensor], bool] = lambda x: False
) -> list[Tensor]:
    """The outputs and all they need, operands first, up to those for which `stop` holds."""
    found: set[Tensor] = set()
    pending = list(outputs)
    while pending:
        tensor = pending.pop()
        if tensor not in found and not stop(tensor):
            found.add(tensor)
            pending.extend(tensor.inputs)
    return sorted(found, key=operator.attrgetter("serial"))


def lower(outputs: Sequence[Tensor], known: dict[Tensor, Built]) -> list[Built]:
    """The values of the outputs. `known` gains everything that is computed on the way."""
    for tensor in ancestors(outputs, known.__contains__):
        with blame(tensor.source, tensor.scope):
            given = (known[x] if isinstance(x, Tensor) else x for x in tensor.operands)
            known[tensor] = tensor.rule(*given)
    return [known[x] for x in outputs]


class Body:
    """Tensors as a function of some others. It takes their values, then those of `captured`."""

    def __init__(self, parameters: Sequence[Tensor], outputs: Sequence[Any]) -> None:
        self.parameters, self.outputs = list(parameters), [convert_to_tensor(x) for x in outputs]
        own: Container[Tensor] = set(parameters)
        inside, used = set(parameters), []
        for tensor in ancestors(self.outputs, own.__contains__):
            if any(x in inside for x in tensor.inputs):
                inside.add(tensor)
                used += tensor.inputs
        self.captured = [x for x in dict.fromkeys(used + self.outputs) if x not in inside]

    def __call__(self, *given: Built) -> list[Node]:
        known = dict(zip(self.parameters + self.captured, given, strict=True))
        return [values.node(x) for x in lower(self.outputs, known)]


def parts(several: Tensor, count: int) -> list[Tensor]:
    """Take apart a tensor whose rule returns a list."""
    return [Tensor(operator.itemgetter(index), several) for index in range(count)]


def apply(op: Callable[..., Node], *operands: Any, **attributes: Any) -> Tensor:
    """An engine op on float operands. If it has several results, `parts` gives them."""

    def rule(*given: Built) -> Built:
        result = op(*map(values.floating, values.alike(*given)), **attributes)
        return items(result) if isinstance(result.type, list) else result

    return Tensor(rule, *operands)


def on_nodes(function: Callable[..., Any], *operands: Any, **settings: Any) -> Tensor:
    """A function of engine nodes, each of its own type."""
    call = functools.partial(function, **settings)
    return Tensor(lambda *given: call(*map(values.node, given)), *operands)
