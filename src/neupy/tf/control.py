"""Gradients, loops and scopes."""

import contextlib
from collections.abc import Callable, Iterator
from typing import Any

from neupy.tf import values
from neupy.tf.arrays import where
from neupy.tf.state import Assignment
from neupy.tf.tensor import Body, StandIn, Tensor, ancestors, convert_to_tensor, on_nodes, parts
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
    return [slope if x in reached else None for x, slope in zip(xs, found)]


def scan(
    fn: Callable[[Any, Any], Any],
    elems: Any,
    initializer: Any,
    reverse: bool = False,
    name: Any = None,
) -> Any:
    """Every state of `fn(state, element)` along the first axis. Both may be lists of tensors."""
    return final_and_all(fn, elems, initializer, reverse)[1]


def final_and_all(fn: Any, elems: Any, initializer: Any, reverse: bool) -> tuple[Any, Any]:
    def like(original: Any, tensors: list[Any]) -> Any:
        return type(original)(tensors) if isinstance(original, list | tuple) else tensors[0]

    starts, sequences = ([convert_to_tensor(x) for x in _listed(y)] for y in (initializer, elems))
    state: list[Tensor] = [StandIn(x) for x in starts]
    slices: list[Tensor] = [StandIn(x[0]) for x in sequences]
    body = Body(state + slices, _listed(fn(like(initializer, state), like(elems, slices))))
    count, own = len(state), len(state) + len(slices)

    def rule(*given: Any) -> list[Node]:
        def step(old: list[Node], items: list[Node]) -> tuple[list[Node], list[Node]]:
            new = body(*old, *items, *given[own:])
            return new, new

        nodes = [values.node(x) for x in given[:own]]
        last, every = ops.scan(step, nodes[:count], nodes[count:], reverse=reverse)
        return last + every

    results = parts(Tensor(rule, *starts, *sequences, *body.captured), 2 * count)
    return like(initializer, results[:count]), like(initializer, results[count:])


def cond(
    pred: Any, true_fn: Callable[[], Any], false_fn: Callable[[], Any], name: Any = None
) -> Any:
    """Both branches are computed, and one is chosen."""
    before = convert_to_tensor(pred).serial
    chosen, other = true_fn(), false_fn()
    both = [convert_to_tensor(x) for x in _listed(chosen) + _listed(other)]
    if any(isinstance(x, Assignment) for x in ancestors(both, lambda x: x.serial < before)):
        raise NotImplementedError("A branch cannot assign. Assign the result of tf.cond instead.")
    results = [where(pred, a, b) for a, b in zip(_listed(chosen), _listed(other), strict=True)]
    return results if isinstance(chosen, list | tuple) else results[0]


@contextlib.contextmanager
def name_scope(name: str | None, default_name: str | None = None) -> Iterator[str]:
    """Scopes only label TensorBoard's picture of a graph, and there is no such picture."""
    yield f"{name or default_name}/"
