"""Building a model at several sizes. What differs between the builds depends on the sizes.

No array is made, so the sizes can be large enough that no window or slice meets its limits.
"""

from collections.abc import Iterator, Mapping, Sequence
from contextvars import ContextVar
from typing import NamedTuple

from regrad import ops
from regrad.export.interface import Blueprint, Port
from regrad.graph import Node, argument, explain, user_line

PROBES = 4
_invented: ContextVar[list[int] | None] = ContextVar("invented", default=None)


class Build(NamedTuple):
    arguments: dict[str, Node]
    outputs: dict[str, Node]


def range_from_data(count: Node, bound: int | None, near: int) -> Node:
    """The integers below `count`, for an axis whose size only the data tells.

    Where shapes must be fixed, the range goes on to `bound`. `near` is any size of the input.
    """
    invented = _invented.get()
    if invented is not None:
        # No formula leads from the input's sizes to this one, so it is read from the result.
        invented.append(4 * near + 50 * (len(invented) + 1) + near * near % 47)
        return ops.count_up(count, size=invented[-1])
    if bound is None:
        problem = "The length of this sequence depends on the data, and JAX needs fixed shapes."
        fix = "Export the part of the model before it, or use to_onnx."
        raise NotImplementedError(explain(problem, user_line(), fix=fix))
    return ops.iota(size=bound)


def build_at(blueprint: Blueprint, ports: Sequence[Port], sizes: Mapping[str, int]) -> Build:
    """The model's graph with these sizes for its labels."""
    arguments = {
        x.name: argument([sizes[n] if isinstance(n, str) else n for n in x.shape], x.dtype, x.name)
        for x in ports
    }
    return Build(arguments, dict(blueprint.build(arguments)))


def build_with_room(blueprint: Blueprint, ports: Sequence[Port], sizes: Mapping[str, int]) -> Build:
    """The same, where an axis whose size only the data tells gets several times the input's."""
    token = _invented.set([])
    try:
        return build_at(blueprint, ports, sizes)
    finally:
        _invented.reset(token)


def _size(label: str, place: int, probe: int, step: int) -> int:
    # Squares keep one label from being an affine function of another.
    spread = (probe + 1) * (place + 2) + probe * probe * (place * place + 1) + probe**3 * place
    return 37 + spread if label == "batch" else 448 + step * spread


def _ties(labels: Sequence[str]) -> Iterator[dict[str, str]]:
    """Ways for labels to share a size: none, then those with one ending, then all but batches."""
    yield {label: label for label in labels}
    firsts: dict[str, str] = {}
    yield {label: firsts.setdefault(label.rsplit("_", 1)[-1], label) for label in labels}
    free = [label for label in labels if label != "batch"]
    yield {label: free[0] if label in free else label for label in labels}


def probe(
    blueprint: Blueprint, ports: Sequence[Port], count: int = PROBES
) -> tuple[list[Build], dict[str, list[int]]]:
    """`count` builds, and the size of each label in them. Fixed models are built once."""
    labels = list(dict.fromkeys(n for x in ports for n in x.shape if isinstance(n, str)))
    failure = None
    for tied in _ties(labels):
        # A model that halves and doubles its image may take only multiples of a power of two.
        for step in (1, 64):
            sizes = {
                label: [_size(first, labels.index(first), i, step) for i in range(count)]
                for label, first in tied.items()
            }
            try:
                choices = [{k: v[i] for k, v in sizes.items()} for i in range(count)]
                return [
                    build_with_room(blueprint, ports, x) for x in choices[: count if labels else 1]
                ], sizes
            except (ValueError, RuntimeError) as error:
                if not labels or isinstance(error, NotImplementedError):
                    raise
                failure = failure or error
    raise ValueError(
        f"The model does not work for every size of {', '.join(labels)}. "
        f"Give its inputs fixed sizes.\n\nAt the sizes that were tried: {failure}"
    )
