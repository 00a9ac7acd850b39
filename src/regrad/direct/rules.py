"""Each primitive as an expression in NumPy."""

import functools
import math
from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np

from regrad import ops
from regrad.direct import cost
from regrad.direct.code import Value, if_under
from regrad.direct.kernels import SMALL
from regrad.direct.reductions import extreme_of, sum_of
from regrad.direct.threads import LARGE
from regrad.direct.writer import RULES, Writer, rule
from regrad.graph import (
    OPS,
    Op,
    Shape,
    Type,
    argument,
    broadcast_shapes,
    expansion,
    hint,
    identical,
    is_open,
)
from regrad.graph import source_of as text
from regrad.ops.elementwise import BOOL, promoted

Axes = tuple[int, ...]
_SINGLE = np.dtype(np.float32)
_UFUNCS = {
    **{
        name: name
        for name in "negative absolute sign floor exp expm1 log log1p sqrt reciprocal sin cos tan "
        "sinh cosh tanh add subtract multiply divide floor_divide remainder power maximum minimum "
        "equal not_equal less less_equal greater greater_equal logical_and logical_or "
        "logical_not".split()
    },
    **{f"a{name}": f"arc{name}" for name in "sin cos tan sinh tanh".split()},
    "log_add_exp": "logaddexp",
    "xor": "bitwise_xor",
    "shift_right": "right_shift",
}
# On scalars an operator is ten times as quick as the function.
_SIGNS = {"add": "+", "subtract": "-", "multiply": "*", "divide": "/", "less": "<", "greater": ">"}
_SLOW = "exp expm1 log log1p sin cos tan tanh power logaddexp sqrt divide reciprocal".split()


def _type(dtype: np.dtype[Any]) -> str:
    return f"np_{dtype.name}"


def _size(shape: Shape) -> int:
    return math.prod(map(hint, shape))


@rule(ops.stop_gradient)
def _same(w: Writer, y: Type, x: Value) -> Value:
    return x


@rule(ops.cast)
def _cast(w: Writer, y: Any, x: Value, *, dtype: np.dtype[Any]) -> Value:
    if x.dtype == dtype:
        return x
    if x.repeats:
        return _broadcast(w, Type(x.shape, dtype), _cast(w, None, x.repeats, dtype=dtype))
    source = f"{x}.astype({_type(dtype)})"
    if x.dtype.kind == "f" and dtype.kind in "iu":
        low, high = np.iinfo(dtype).min, np.iinfo(dtype).max
        high = high if float(high) == high else np.nextafter(float(high), 0)
        bounds = ", ".join(str(w.constant(n, np.float64)) for n in (low, high))
        source = f"whole_numbers({x}, {_type(dtype)}, {bounds})"
    return w.let(Type(x.shape, dtype), source, x, work=cost.fused(x.shape))


def _unrepeated(y: Type, operands: list[Value]) -> tuple[Type, list[Value]]:
    """NumPy broadcasts by itself, so the work may be done on what was repeated."""
    plain = [_plain(x) for x in operands]
    if plain == operands:
        return y, operands
    return y.like(broadcast_shapes(*(x.shape for x in plain))), plain


def _plain(x: Value) -> Value:
    if x.reshapes and identical(
        (1,) * (len(x.shape) - len(x.reshapes.shape)) + x.reshapes.shape, x.shape
    ):
        x = x.reshapes
    return x.repeats or x


def _ranked(w: Writer, x: Value, shape: Shape) -> Value:
    """Where no element is repeated, as in a batch of one, equal ranks halve the cost of a call."""
    missing = len(shape) - len(x.shape)
    if not (x.shape and missing and _size(x.shape) == _size(shape) < SMALL):
        return x
    kind = Type((1,) * missing + x.shape, x.dtype)
    return w.let(kind, f"{x}[{', '.join(['None'] * missing)}]", x, view=True)


def _for_all_steps(w: Writer, y: Type, name: str, given: Sequence[Value]) -> Value | None:
    """Small work that depends on no state is done for a loop's whole sequences, before it."""
    depth = max(x.depth for x in given)
    steps = {
        x: x.step_of for x in given if x.depth == depth and x.step_of and len(x.shape) == y.ndim
    }
    if (
        not steps
        or _size(y.shape) >= SMALL
        or any(x.depth == depth and x not in steps for x in given)
    ):
        return None
    sequence, index = next(iter(steps.values()))
    operands = [steps[x][0] if x in steps else x for x in given]
    return w.step(_apply(w, y.like((sequence.shape[0], *y.shape)), name, *operands), index, depth)


def _simpler(w: Writer, y: Type, name: str, operands: list[Value]) -> Value | None:
    """Gradients start from 1 and are full of signs. These forms give the same bits."""
    for x, other in (operands, operands[::-1]) if name in ("multiply", "add") else ():
        if name == "add" and x.negates:
            return _apply(w, y, "subtract", other, x.negates)
        if name == "multiply" and x.fixed and _size(x.shape) == 1 and y.dtype.kind == "f":
            if w.scope[x.name] == 1:
                return other
            if w.scope[x.name] == -1:
                return _apply(w, y, "negative", other)
    return None


def _apply(w: Writer, y: Type, name: str, *given: Value) -> Value:
    if found := _for_all_steps(w, y, name, given):
        return found
    dtype = promoted(x.dtype for x in given) if y.dtype == BOOL else y.dtype
    small, operands = _unrepeated(y, [_cast(w, None, x, dtype=dtype) for x in given])
    if found := _simpler(w, small, name, operands):
        return _broadcast(w, y, found)
    operands = [_ranked(w, x, small.shape) for x in operands]
    if name in _SIGNS:
        source = f" {_SIGNS[name]} ".join(map(str, operands))
    else:
        source = f"np_{name}({', '.join(map(str, operands))})"
    work = cost.fused(small.shape, 3 if name in _SLOW else 1)
    found = w.let(small, source, *operands, ufunc=f"np_{name}", work=work)
    if name == "negative":
        found.negates = operands[0]
    return found if small is y else _broadcast(w, y, found)


for _name, _ufunc in _UFUNCS.items():
    RULES[OPS[_name]] = lambda w, y, *operands, name=_ufunc: _apply(w, y, name, *operands)


@rule(ops.floor)
def _floor(w: Writer, y: Type, x: Value) -> Value:
    return _apply(w, y, "floor", x) if x.dtype.kind == "f" else x


@rule(ops.rsqrt)
def _rsqrt(w: Writer, y: Type, x: Value) -> Value:
    return _apply(w, y, "reciprocal", _apply(w, y, "sqrt", x))


def _is_zero(w: Writer, x: Value) -> bool:
    return x.fixed and not x.shape and not any(w.scope[x.name].tobytes())


@rule(ops.where)
def _where(w: Writer, y: Type, flag: Value, *choices: Value) -> Value:
    typed = [_cast(w, None, x, dtype=y.dtype) for x in choices]
    small, (flag, *typed) = _unrepeated(y, [_cast(w, None, flag, dtype=BOOL), *typed])
    first, last = typed
    zero = _is_zero(w, last)
    if zero and first.zero_unless is flag:
        return _broadcast(w, y, first)
    function = "np_where" if _size(small.shape) < SMALL else "kept" if zero else "chosen"
    work = *cost.CALLS, *cost.fused(small.shape, 2 if zero else 4)
    source = f"{function}({flag}, {first}, {last})"
    at_hand = first.depth < flag.depth or identical(first.shape, small.shape)
    if flag.depth and at_hand and _size(flag.shape) < _size(small.shape):
        # A loop's mask is true throughout until the shortest sequence ends.
        whole = w.let(Type((), BOOL), f"0 not in {flag}.tobytes()", flag, view=True)
        full = _broadcast(w, small, first)
        source = f"{full} if {whole} else {source}"
        found = w.let(small, source, flag, *typed, whole, full, view=True, work=work)
    else:
        found = w.let(small, source, flag, *typed, work=work)
    found.zero_unless = flag if zero else None
    return _broadcast(w, y, found)


@rule(ops.full)
def _full(w: Writer, y: Type, *, value: Any, **_: Any) -> Value:
    if is_open(value):
        return _broadcast(w, y, w.let(y.like(()), f"{_type(y.dtype)}({text(value)})"))
    return _broadcast(w, y, w.constant(np.array(value).astype(y.dtype)))


@rule(ops.iota)
def _iota(w: Writer, y: Type, *, size: int) -> Value:
    if is_open(size) or size >= SMALL:
        return w.let(y, f"np_arange({text(size)}, dtype=np_int32)", work=cost.fused(y.shape))
    return w.constant(np.arange(size), y.dtype)


@rule(ops.broadcast)
def _broadcast(w: Writer, y: Type, x: Value, **_: Any) -> Value:
    if identical(x.shape, y.shape):
        return x
    x = x.repeats or x
    if identical((1,) * (y.ndim - len(x.shape)) + x.shape, y.shape):
        return _reshape(w, y, x)
    if not is_open(y.shape) and x.fixed and _size(y.shape) < SMALL:
        return w.constant(np.broadcast_to(w.scope[x.name], y.shape).copy())
    found = w.let(y, f"repeated({x}, {text(y.shape)})", x, view=True, work=cost.CALLS)
    found.repeats = x
    return found


@rule(ops.reshape)
def _reshape(w: Writer, y: Type, x: Value, **_: Any) -> Value:
    if identical(x.shape, y.shape):
        return x
    x = x.reshapes or x
    if identical(x.shape, y.shape):
        return x
    if x.repeats and not x.repeats.shape and _size(y.shape) > 1:
        return _broadcast(w, y, x.repeats)
    found = w.let(y, f"{x}.reshape({text(y.shape)})", x, view=True)
    found.reshapes = None if found.fixed else x
    return found


@rule(ops.transpose)
def _transpose(w: Writer, y: Type, x: Value, *, order: Axes) -> Value:
    long = [axis % y.ndim for axis in order if not identical(x.shape[axis], 1)]
    if long == sorted(long):
        return _reshape(w, y, x)
    return w.let(y, f"{x}.T" if y.ndim == 2 else f"{x}.transpose{text(order)}", x, view=True)


def _cut(x: Value, axis: int, *bounds: Any) -> str:
    return f"{x}[{':, ' * (axis % len(x.shape))}{':'.join(map(text, bounds))}]"


@rule(ops.slice_axis)
def _slice(
    w: Writer, y: Type, x: Value, *, axis: int, start: int, stop: int, step: int = 1
) -> Value:
    if identical(x.shape, y.shape):
        return x
    found = w.let(y, _cut(x, axis, start, stop, step), x, view=True)
    if not (found.fixed or is_open(x.shape[axis])):
        found.part_of = x, {"axis": axis, "start": start, "stop": stop, "step": step}
    return found


@rule(ops.sigmoid)
def _sigmoid(w: Writer, y: Type, x: Value) -> Value:
    """The gates of a small recurrent cell are slices of one array, and are computed together."""
    if x.part_of and _size(x.part_of[0].shape) <= min(4 * _size(x.shape), 2 * SMALL):
        whole, cut = x.part_of
        return _slice(w, y, _sigmoid(w, y.like(whole.shape), whole), **cut)
    return w.inline(expansion(ops.sigmoid(argument(x.shape, x.dtype))), [x])[0]


@rule(ops.flip)
def _flip(w: Writer, y: Type, x: Value, *, axis: int) -> Value:
    return w.let(y, _cut(x, axis, None, None, -1), x, view=True)


@rule(ops.split)
def _split(w: Writer, y: list[Type], x: Value, *, axis: int, edges: Axes) -> list[Value]:
    spans = zip(y, pairwise(edges))
    return [_slice(w, kind, x, axis=axis, start=a, stop=b) for kind, (a, b) in spans]


@rule(ops.unstack)
def _unstack(w: Writer, y: list[Type], x: Value) -> list[Value]:
    return [w.let(kind, f"{x}[{i}, ...]", x, view=True) for i, kind in enumerate(y)]


@rule(ops.concatenate)
def _concatenate(w: Writer, y: Type, *parts: Value, axis: int) -> Value:
    typed = [_cast(w, None, x, dtype=y.dtype) for x in parts]
    source = f"np_concatenate(({', '.join(map(str, typed))}), {axis})"
    return w.let(y, source, *typed, work=cost.fused(y.shape)) if parts[1:] else parts[0]


@rule(ops.pad)
def _pad(
    w: Writer, y: Type, x: Value, *, widths: Any, mode: str = "constant", value: Any = 0
) -> Value:
    if identical(widths, ((0, 0),) * y.ndim):
        return x
    if mode == "constant":
        source = f"padded({x}, {text(widths)}, {w.constant(value)})"
    else:
        source = f"np_pad({x}, {text(widths)}, {w.bind(mode)})"
    return w.let(y, source, x, work=(*cost.CALLS, *cost.fused(y.shape)))


def _reduction(op: Op, ufunc: str) -> None:
    @rule(op)
    def reduce(w: Writer, y: Type, x: Value, *, axes: Axes, keepdims: bool = False) -> Value:
        x, axes = _cast(w, None, x, dtype=y.dtype), tuple(axis % len(x.shape) for axis in axes)
        if all(identical(x.shape[axis], 1) for axis in axes):
            return _reshape(w, y, x)
        if y.dtype == np.float16 and ufunc == "add":
            wide = Type(y.shape, _SINGLE)
            return _cast(w, None, reduce(w, wide, x, axes=axes, keepdims=keepdims), dtype=y.dtype)
        source = f"np_{ufunc}.reduce({x}, {axes}, {_type(y.dtype)}, None, {bool(keepdims)})"
        if y.dtype.kind == "f" and ufunc == "add":
            source = sum_of(w, y, x, axes, source)
        elif ufunc in ("maximum", "minimum"):
            source = extreme_of(y, x, axes, ufunc, source)
        return w.let(y, source, x, work=(*cost.CALLS, *cost.fused(x.shape)))


_reduction(ops.reduce_sum, "add")
_reduction(ops.reduce_prod, "multiply")
_reduction(ops.reduce_max, "maximum")
_reduction(ops.reduce_min, "minimum")
_reduction(ops.reduce_all, "logical_and")


def _position(op: Op) -> None:
    @rule(op)
    def find(w: Writer, y: Type, x: Value, *, axes: Axes, keepdims: bool = False) -> Value:
        over = sorted(axis % len(x.shape) for axis in axes)
        rest = [axis for axis in range(len(x.shape)) if axis not in over]
        order, shape = (*rest, *over), tuple(x.shape[axis] for axis in rest)
        x = _transpose(w, Type(tuple(x.shape[axis] for axis in order), x.dtype), x, order=order)
        rows = w.reshaped(x, (*shape, math.prod(x.shape[len(rest) :])))
        source = f"{rows}.{op}(-1).astype(np_int32)"
        return _reshape(w, y, w.let(y.like(shape), source, rows, work=cost.fused(x.shape)))


_position(ops.argmax)
_position(ops.argmin)


@rule(ops.contract)
def _contract(
    w: Writer, y: Type, left: Value, right: Value, *, count: int, batch: int = 0
) -> Value:
    dtype = _SINGLE if y.dtype == np.float16 else y.dtype  # BLAS has no halves
    lead, split = left.shape[:batch], len(left.shape) - count
    rows, inner = math.prod(left.shape[batch:split]), math.prod(left.shape[split:])
    columns = math.prod(right.shape[batch + count :])
    a = w.reshaped(_cast(w, None, left, dtype=dtype), (*lead, rows, inner))
    b = w.reshaped(_cast(w, None, right, dtype=dtype), (*lead, inner, columns))
    kind = Type((*lead, rows, columns), dtype)
    if b.depth < a.depth:  # a loop repays laying its matrix out in rows, as BLAS likes it
        b = w.let(Type(b.shape, dtype), f"np_ascontiguousarray({b})", b, view=True)
    if identical(inner, 1):
        found = _apply(w, kind, "multiply", a, b)
    else:
        # `dot` is the quicker to call.
        size, source = rows * inner * columns, f"product({a}, {b})"
        source = source if batch else if_under(size, LARGE, f"{a}.dot({b})", source)
        found = w.let(kind, source, a, b, work=cost.product((*kind.shape, inner)))
    return _cast(w, None, _reshape(w, Type(y.shape, dtype), found), dtype=y.dtype)


def _call(name: str, template: str) -> None:
    """The template has the operands by position, and attributes, `shape` and `dtype` by name."""

    @rule(OPS[name])
    def call(w: Writer, y: Any, *operands: Value, **attributes: Any) -> Any:
        several = isinstance(y, list)
        kind = y[0] if several else y
        words = {key: text(x) for key, x in (attributes | {"shape": kind.shape}).items()}
        source = template.format(*operands, **words, dtype=_type(kind.dtype))
        work = (*cost.CALLS * 2, *cost.moved(kind.shape, 2))
        return (w.let_several if several else w.let)(y, source, *operands, work=work)


_call("erf", "erf({0}).astype({dtype})")
_call("cumulative_sum", "{0}.cumsum({axis}, {dtype})")
_call("take", "take({0}, {1})")
_call("take_along", "take_along({0}, {1}, {axis})")
_call("add_along", "add_along({0}, {1}, {axis}, {shape})")
_call("unique", "unique({0}, {size})")
_call("top_k", "top_k({0}, {k})")
_call("search_sorted", "{0}.searchsorted({1}, 'right').astype(np_int32)")
_call("true_positions", "(~{0}).argsort(0, 'stable').astype(np_int32)")


def _written(w: Writer, y: Type, table: Value, *given: Value, add: bool) -> Value:
    empty = table.repeats and _is_zero(w, table.repeats)
    copy = f"np_zeros({text(y.shape)}, {_type(y.dtype)})" if empty else f"{table}.copy()"
    source = f"write_rows({copy}, {given[0]}, {given[1]}, {add})"
    work = *cost.CALLS * 8, *cost.moved(y.shape), *cost.moved(given[1].shape, 4)
    return w.let(y, source, *given, *() if empty else (table,), work=work)


RULES[ops.add_rows] = functools.partial(_written, add=True)
RULES[ops.set_rows] = functools.partial(_written, add=False)


def _on_images(name: str) -> None:
    @rule(OPS[name])
    def call(w: Writer, y: Type, *operands: Value, **attributes: Any) -> Value:
        words = [*map(str, operands), *(f"{k}={text(x)}" for k, x in sorted(attributes.items()))]
        work = cost.on_images(name, y.shape, [x.shape for x in operands], attributes)
        return w.let(y, f"{name}({', '.join(words)})", *operands, work=work)


for _name in (
    "convolve convolve_transposed kernel_slope max_pool to_maxima at_maxima max_unpool sum_pool "
    "spread_windows"
).split():
    _on_images(_name)


@rule(ops.callback)
def _callback(w: Writer, y: list[Type], *inputs: Value, host: Any, **_: Any) -> Any:
    types = "".join(f"Type({text(x.shape)}, {_type(x.dtype)}), " for x in y)
    source = f"callback({w.bind(host)}, ({types}), {', '.join(map(str, inputs))})"
    return w.let_several(y, source, *inputs, work=cost.CALLBACK)


@rule(OPS["callback_slopes"])
def _callback_slopes(w: Writer, y: list[Type], *both: Value, host: Any, count: int) -> Any:
    source = f"callback_slopes({w.bind(host)}, {count}, {', '.join(map(str, both))})"
    return w.let_several(y, source, *both, work=cost.CALLBACK)
