"""Small helpers."""

from collections.abc import Sequence
from typing import Any

import ngraph as ng
from ngraph.frontends.neon.axis import ax


def make_convolution_placeholder(shape: Sequence[int] | None = None) -> Any:
    """A placeholder with the axes C, D, H, W and the shared batch axis."""
    axes = ng.make_axes(dict.fromkeys("CDHW")) + ax.N
    if shape is not None:
        axes.set_shape(shape)
    return ng.placeholder(axes)


def get_function_or_class_name(obj: Any) -> str | None:
    return getattr(obj, "__name__", type(obj).__name__ if callable(obj) else None)
