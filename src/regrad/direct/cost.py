"""What a call takes when it runs directly, and how much of that compiling would save.

Work is a list of (sizes, seconds, saved seconds), where both times are for each element of the
sizes. The figures are constants from a two-core machine, so every run makes the same choices.
"""

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from regrad.direct.code import Block, Loop
from regrad.graph import Shape, source_of

Work = tuple[tuple[Shape, float, float], ...]

_STATEMENT, _VIEW, _THUNK = 1e-6, 0.25e-6, 0.15e-6
_ELEMENT, _MULTIPLY_ADD = 0.3e-9, 1.5e-11
# What XLA needs more to start a program, for each array that it is given, and for a product.
_DISPATCH, _ARGUMENT, _PRODUCT = 90e-6, 1.5e-6, 5e-6
_COMPILING, _PER_STATEMENT, _PER_WINDOWED, _PER_LOOP = 0.3, 0.002, 0.04, 0.5
_PER_JOINED = 0.01  # an array whose update has no statements of its own
_WINDOWED = (), 60e-6, 40e-6
CALLS: Work = (((), 1.5e-6, 1.5e-6),)
CALLBACK: Work = (((), 50e-6, -200e-6),)


def fused(shape: Shape, passes: float = 1) -> Work:
    """Passes over an array, most of which XLA would merge with their neighbours."""
    return ((shape, passes * _ELEMENT, 0.7 * passes * _ELEMENT),)


def moved(shape: Shape, passes: float = 1) -> Work:
    """Passes that XLA makes no quicker, such as picking and writing rows."""
    return ((shape, passes * _ELEMENT, 0.0),)


def product(sizes: Shape) -> Work:
    return ((), 0.0, -_PRODUCT), (sizes, _MULTIPLY_ADD, 0.3 * _MULTIPLY_ADD), *fused(sizes[:-1])


def on_images(
    name: str, result: Shape, operands: Sequence[Shape], attributes: Mapping[str, Any]
) -> Work:
    if "dilation" not in attributes:
        return _WINDOWED, *fused(result, 5), *fused(operands[0], 5)
    output, kernel = {
        "convolve": (result, operands[1]),
        "convolve_transposed": operands,
        "kernel_slope": (operands[1], result),
    }[name]
    places = output[:-1] if attributes.get("channels_last") else (output[0], *output[2:])
    products = (*places, *kernel), 1.5 * _MULTIPLY_ADD, _MULTIPLY_ADD
    return _WINDOWED, products, *fused((*places, *kernel[1:]))


def largest(block: Block) -> str:
    """Source for the most elements or multiplications of any one statement."""

    def sizes(block: Block) -> Iterator[str]:
        for step in block:
            if isinstance(step, Loop):
                yield from sizes(step.body)
            else:
                yield from (source_of(math.prod(x)) for x, _, _ in step.work)

    found = set(sizes(block))
    fixed = max(map(int, filter(str.isdecimal, found)), default=0)
    return f"max(0, {fixed}, {', '.join(sorted(x for x in found if not x.isdecimal()))})"


def estimate(block: Block, arguments: int, joined: int) -> tuple[str, float]:
    """Source for (seconds, saved seconds) from the open sizes, and the seconds to compile."""
    sums: dict[Shape, list[float]] = {(): [0.0, -_DISPATCH - arguments * _ARGUMENT]}

    def add(block: Block, repeats: Shape) -> float:
        compiling, base = 0.0, sums.setdefault(repeats, [0.0, 0.0])
        for step in block:
            if isinstance(step, Loop):
                compiling += _PER_LOOP + add(step.body, (*repeats, step.length))
                continue
            compiling += (
                _PER_WINDOWED
                if step.work and step.work[0] is _WINDOWED
                else _PER_STATEMENT * (not step.view)
            )
            base[0] += _VIEW if step.view else _STATEMENT
            base[1] += _VIEW if step.view else _STATEMENT - _THUNK
            for sizes, seconds, saved in step.work:
                entry = sums.setdefault(repeats + sizes, [0.0, 0.0])
                entry[0] += seconds
                entry[1] += saved
        return compiling

    compiling = _COMPILING + joined * _PER_JOINED + add(block, ())
    counts = ["".join(f" * ({source_of(n)})" for n in sizes) for sizes in sums]
    both = (", ".join(f"{x[i]!r}{n}" for x, n in zip(sums.values(), counts)) for i in (0, 1))
    return ", ".join(f"sum([{terms}])" for terms in both), compiling
