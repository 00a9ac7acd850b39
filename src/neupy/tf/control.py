"""Gradients, loops and scopes."""

import contextlib
from collections.abc import Callable, Iterator
from typing import Any

from neupy.tf import values
from neupy.tf.arithmetic import logical_not, reduce_all
from neupy.tf.arrays import identity, where
from neupy.tf.random import Stream, streams_along
from neupy.tf.state import Assignment
from neupy.tf.tensor import (
    Body,
    StandIn,
    Tensor,
    ancestors,
    convert_to_tensor,
    named,
    on_nodes,
    parts,
)
from regrad import ops
from regrad.graph import Node


def _listed(value: Any) -> list[Any]:
    return list(value) if isinstance(value, list | tuple) else [value]


def gradients(ys: Any, xs: Any, grad_ys: Any = None, name: str | None = None) -> list[Any]:
    """The gradient of the sum of `ys` for each of `xs`, or None where they do not depend on it."""
    ys, xs = [convert_to_tensor(y) for y in _listed(ys)], _listed(xs)
    seeds = [] if grad_ys is None else _listed(grad_ys)

    def rule(*nodes: Node) -> list[Node]:
        first = len(ys) + len(seeds)
        given = [values.node(s, y.dtype) for y, s in zip(nodes, nodes[len(ys) : first])]
        return ops.grad(nodes[: len(ys)], nodes[first:], given or None)

    found, reached = parts(on_nodes(rule, *ys, *seeds, *xs), len(xs)), set(ancestors(ys))
    return [named(slope, name) if x in reached else None for x, slope in zip(xs, found)]


def scan(
    fn: Callable[[Any, Any], Any],
    elems: Any,
    initializer: Any,
    reverse: bool = False,
    name: Any = None,
) -> Any:
    """Every state of `fn(state, element)` along the first axis. Both may be lists of tensors."""
    if reverse not in (True, False):
        raise TypeError(f"`reverse` is a flag, not {reverse!r}. Leave out `parallel_iterations`.")
    return final_and_all(fn, elems, initializer, reverse, name)[1]


def final_and_all(
    fn: Any, elems: Any, initializer: Any, reverse: bool, name: Any = None
) -> tuple[Any, Any]:
    def like(original: Any, tensors: list[Any]) -> Any:
        return type(original)(tensors) if isinstance(original, list | tuple) else tensors[0]

    starts, sequences = ([convert_to_tensor(x) for x in _listed(y)] for y in (initializer, elems))
    state: list[Tensor] = [StandIn(x) for x in starts]
    slices: list[Tensor] = [StandIn(x[0]) for x in sequences]
    found = _listed(fn(like(initializer, state), like(elems, slices)))
    outputs = [convert_to_tensor(x) for x in found]
    made = _made_since(slices[-1], outputs, "tf.scan")
    streams = [x for x in made if isinstance(x, Stream)]
    checks = [x.check for x in made if x.check]
    sequences += [streams_along(stream, sequences[0]) for stream in streams]
    body = Body([*state, *slices, *streams], outputs + [holds for holds, _ in checks])
    count, own = len(state), len(state) + len(sequences)

    def rule(*given: Any) -> list[Node]:
        def step(old: list[Node], items: list[Node]) -> tuple[list[Node], list[Node]]:
            new = body(*old, *items, *given[own:])
            return new[: len(outputs)], new

        nodes = [values.node(x) for x in given[:own]]
        last, every = ops.scan(step, nodes[:count], nodes[count:], reverse=reverse)
        return last + every

    loop = Tensor(rule, *starts, *sequences, *body.captured)
    for holds, (_, problem) in zip(parts(loop, 2 * count + len(checks))[2 * count :], checks):
        loop = identity(loop)
        loop.check = holds, problem
    results = [named(x, name) for x in parts(loop, 2 * count)]
    return like(initializer, results[:count]), like(initializer, results[count:])


def _made_since(first: Tensor, results: list[Tensor], call: str) -> list[Tensor]:
    """The tensors that a function of the user's built for its results."""
    made = ancestors(results, lambda x: x.serial <= first.serial)
    if any(isinstance(x, Assignment) for x in made):
        raise NotImplementedError(f"A function of {call} cannot assign. Assign what {call} gives.")
    return made


def _branch(function: Callable[[], Any], unused: Tensor) -> Any:
    """What `function` returns. Its checks pass where `unused`, the newest tensor so far, holds."""
    results = function()
    for x in _made_since(unused, [convert_to_tensor(x) for x in _listed(results)], "tf.cond"):
        if x.check:
            x.check = reduce_all(x.check[0]) | unused, x.check[1]
    return results


def cond(
    pred: Any, true_fn: Callable[[], Any], false_fn: Callable[[], Any], name: Any = None
) -> Any:
    """Both branches are computed, and one is chosen."""
    chosen, other = _branch(true_fn, logical_not(pred)), _branch(false_fn, identity(pred))
    results = [
        where(pred, a, b, name) for a, b in zip(_listed(chosen), _listed(other), strict=True)
    ]
    return results if isinstance(chosen, list | tuple) else results[0]


@contextlib.contextmanager
def name_scope(name: str | None, default_name: str | None = None) -> Iterator[str]:
    """Scopes only label TensorBoard's picture of a graph, and there is no such picture."""
    yield f"{name or default_name}/"
