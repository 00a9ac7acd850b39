"""Where the windows of a convolution or a pooling lie. Shape rules and lowering share this."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, TypeVar

from cntk._base.types import UNKNOWN_SHAPE, Shape
from regrad.ops import same_padding

Entry = TypeVar("Entry")


class Window(NamedTuple):
    """The geometry along one axis. `explicit` is the padding that a model file may spell out."""

    size: int
    stride: int = 1
    padded: bool = False
    dilation: int = 1
    explicit: tuple[int, int] = (0, 0)
    ceil: bool = False

    @property
    def span(self) -> int:
        return (self.size - 1) * self.dilation + 1

    def count(self, length: int) -> int:
        """How many windows fit. A length that is not known yet is passed on."""
        if length < 0:
            return length
        if self.padded:
            return -(-length // self.stride)
        room = length + sum(self.explicit) - self.span
        if room < 0:
            raise ValueError(f"A window of {self.span} does not fit an axis of size {length}.")
        return (-(-room // self.stride) if self.ceil else room // self.stride) + 1

    def padding(self, length: int) -> tuple[int, int]:
        """The cells to add at both ends. What is left after the last window is ignored."""
        self.count(length)  # refuses an axis that is too short
        if self.padded:
            return same_padding(length, self.span, self.stride, centred=True)
        return self.explicit[0], self.explicit[1] + (self.stride - 1) * self.ceil

    def exact_padding(self, length: int) -> tuple[int, int]:
        """Padding with which the windows cover the axis exactly."""
        low = self.padding(length)[0]
        return low, (self.count(length) - 1) * self.stride + self.span - low - length

    def source_length(self, count: int) -> int:
        """The shortest axis that gives `count` windows."""
        if count < 0:
            return count
        return (count - 1) * self.stride + (1 if self.padded else self.span - sum(self.explicit))


def spread(entries: Sequence[Entry], rank: int) -> list[Entry]:
    """Settings are aligned to the last axis, and a short list repeats its first entry."""
    return ([entries[0]] * rank + list(entries))[len(entries) :]


def _windows(
    sizes: Sequence[int], attributes: Mapping[str, Any], lengths: Shape, ceil: bool = False
) -> list[Window]:
    rank = len(sizes)
    defaults = {"strides": 1, "autoPadding": False, "dilation": 1, "lowerPad": 0, "upperPad": 0}
    columns = (spread(attributes.get(key) or [value], rank) for key, value in defaults.items())
    result = []
    for size, length, stride, padded, gap, low, high in zip(sizes, lengths, *columns):
        stride = max(length, 1) if stride < 0 else stride
        if size == 0 or stride == 0 or gap <= 0:
            raise ValueError(f"The window {tuple(sizes)} or its strides have a size of zero.")
        result.append(Window(size, stride, bool(padded), gap, (low, high), ceil))
    return result


def convolution_windows(
    kernel: Shape, operand: Shape, attributes: Mapping[str, Any]
) -> list[Window]:
    """One window for each axis of the operand, the channels first."""
    if not 0 < len(operand) <= len(kernel):
        raise ValueError(
            f"A kernel of shape {kernel} cannot cover an operand of shape {operand}. "
            "Give it the shape (filters, channels, ...), or pass reduction_rank=0."
        )
    sizes = kernel[-len(operand) :]
    channels, *space = _windows(
        (sizes[0] * attributes.get("groups", 1), *sizes[1:]), attributes, operand
    )
    return [channels._replace(dilation=1), *space]


def pooling_windows(operand: Shape, attributes: Mapping[str, Any]) -> list[Window]:
    """One window for each axis of the operand. An unknown window covers all but the channels."""
    sizes = attributes.get("poolingWindowShape", attributes.get("unpoolingWindowShape"))
    if tuple(sizes) == UNKNOWN_SHAPE:
        sizes = operand[1:] if len(operand) > 1 else operand
    outer = len(operand) - len(sizes)
    if outer < 0:
        raise ValueError(f"The window {tuple(sizes)} has more axes than the operand {operand}.")
    sizes = [length if size < 0 else size for size, length in zip(sizes, operand[outer:])]
    ceil = bool(attributes.get("ceilOutDim"))
    return [Window(1)] * outer + _windows(sizes, attributes, operand[outer:], ceil)
