"""Layers for images of shape (channels, rows, columns)."""

from typing import Any

from neupy import tf
from neupy.core.properties import (
    BaseProperty,
    ChoiceProperty,
    FlagProperty,
    IntProperty,
    NumberProperty,
    Property,
    TypedListProperty,
)
from neupy.layers.convolutions import Spatial2DProperty
from neupy.tf.tensor import apply
from neupy.utils import repeat
from neupy.v06.layers.base import BaseLayer, ParameterBasedLayer
from regrad import ops

_IMAGES = "images of shape (channels, rows, columns)"
_NAMED_MARGINS = {"valid": lambda n: 0, "half": lambda n: n // 2, "full": lambda n: n - 1}


def _pair(value: Any) -> tuple[Any, ...]:
    return tuple(value) if isinstance(value, list | tuple) else (value, value)


class _PaddingProperty(BaseProperty):
    def __init__(self, names: Any = (), **options: Any) -> None:
        self.names = list(names)
        super().__init__(**options)

    def validate(self, value: Any) -> None:
        sizes = _pair(value)
        numbers = len(sizes) == 2 and all(hasattr(x, "__index__") and x >= 0 for x in sizes)
        if not numbers and value not in self.names:
            named = f", or one of {self.names}" if self.names else ""
            raise ValueError(f"The padding is {value!r}. Give one or two numbers of cells{named}.")


class _OnImages(BaseLayer):
    def validate(self, input_shape: Any) -> None:
        self._require(len(input_shape) == 3, input_shape, _IMAGES)


class _Windows(_OnImages):
    def _geometry(self, input_shape: Any) -> tuple[Any, Any, Any]:
        """The window, the strides, and the cells added before and after, for rows and columns."""
        raise NotImplementedError

    def _places(self, input_shape: Any) -> list[Any]:
        axes = zip(input_shape[1:], *self._geometry(input_shape))
        return [n and (n + sum(added) - span) // step + 1 for n, span, step, added in axes]

    def validate(self, input_shape: Any) -> None:
        super().validate(input_shape)
        fits = all(n is None or n > 0 for n in self._places(input_shape))
        self._require(fits, input_shape, f"{_IMAGES} that its window fits in")


class Convolution(_Windows, ParameterBasedLayer):
    """`size` is (filters, rows, columns). The kernels are flipped, as in Theano."""

    size = TypedListProperty(n_elements=3)
    padding = _PaddingProperty(_NAMED_MARGINS, default="valid")
    stride = Spatial2DProperty(default=(1, 1))

    def _geometry(self, input_shape: Any) -> tuple[Any, Any, Any]:
        window, padding = self.size[1:], self.padding
        margins = map(_NAMED_MARGINS[padding], window) if isinstance(padding, str) else None
        return window, self.stride, tuple((n, n) for n in margins or _pair(padding))

    @property
    def output_shape(self) -> Any:
        return self.input_shape and (self.size[0], *self._places(self.input_shape))

    @property
    def weight_shape(self) -> Any:
        return self.size[0], self.input_shape[0], *self.size[1:]

    @property
    def bias_shape(self) -> Any:
        return (self.size[0],)

    def output(self, input_value: Any) -> Any:
        _, strides, padding = self._geometry(self.input_shape)
        options = {"strides": tuple(strides), "padding": padding, "dilation": (1, 1)}
        kernel = tf.reverse(self.weight, [2, 3])
        x = apply(ops.convolve, input_value, kernel, channels_last=False, **options)
        return x if self.bias is None else x + self.bias[:, None, None]


class BasePooling(_Windows):
    """Without `ignore_border`, a window may hang over the last rows and columns."""

    size = TypedListProperty(n_elements=2)
    stride = Spatial2DProperty(allow_none=True)
    padding = _PaddingProperty(default=(0, 0))
    ignore_border = FlagProperty(default=True)
    _shown = ("size",)

    def __init__(self, size: Any, **options: Any) -> None:
        super().__init__(size=size, **options)
        self.padding = _pair(self.padding)
        if not self.ignore_border and any(self.padding):
            raise ValueError("Pooling with padding needs ignore_border=True.")

    def _geometry(self, input_shape: Any) -> tuple[Any, Any, Any]:
        def overhang(length: Any, span: int, step: int) -> int:
            if length is None:
                return 0
            last = (length - 1) // step if step >= span else max(0, -((span - length) // step))
            return max(0, last * step + span - length)

        strides = self.stride or self.size
        if self.ignore_border:
            return self.size, strides, [(n, n) for n in self.padding]
        ends = map(overhang, input_shape[1:], self.size, strides)
        return self.size, strides, [(0, n) for n in ends]

    @property
    def output_shape(self) -> Any:
        return self.input_shape and (self.input_shape[0], *self._places(self.input_shape))

    def _pool(self, op: Any, input_value: Any, **options: Any) -> tf.Tensor:
        def build(x: Any) -> Any:
            window, strides, added = self._geometry(x.shape[1:])
            padding = (0, 0), (0, 0), *added
            return op(
                x, window=(1, 1, *window), strides=(1, 1, *strides), padding=padding, **options
            )

        return apply(build, input_value)


class MaxPooling(BasePooling):
    def output(self, input_value: Any) -> Any:
        return self._pool(ops.max_pool, input_value)


class AveragePooling(BasePooling):
    mode = ChoiceProperty(default="include_padding", choices=["include_padding", "exclude_padding"])

    def output(self, input_value: Any) -> Any:
        counted = self.mode == "include_padding" and bool(self.ignore_border)
        return self._pool(ops.average_pool, input_value, count_padding=counted)


class Upscale(_OnImages):
    scale = Spatial2DProperty()

    def __init__(self, scale: Any, **options: Any) -> None:
        super().__init__(scale=scale, **options)

    @property
    def output_shape(self) -> Any:
        sizes = zip(self.input_shape or (), (1, *self.scale))
        return tuple(size and size * count for size, count in sizes) or None

    def output(self, input_value: Any) -> Any:
        return repeat(input_value, (1, 1, *self.scale))


class GlobalPooling(BaseLayer):
    """Reduces every axis after the channels, with `function(x, axis=axes)`."""

    function = Property(default=tf.reduce_mean)

    @property
    def output_shape(self) -> Any:
        return self.input_shape and self.input_shape[:1]

    def output(self, input_value: Any) -> Any:
        x = tf.convert_to_tensor(input_value)
        rank = len(self.input_shape) + 1 if self.input_shape else len(x.shape)
        return self.function(x, axis=list(range(2, rank))) if rank > 2 else x


class LocalResponseNorm(_OnImages):
    """x / (k + alpha * s) ** beta, where s sums x² over `n` neighbouring channels."""

    alpha = NumberProperty(default=1e-4)
    beta = NumberProperty(default=0.75)
    k = NumberProperty(default=2)
    n = IntProperty(default=5, minval=1)

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        if self.n % 2 == 0:
            raise ValueError(f"`n` must be odd, and is {self.n}.")

    def output(self, input_value: Any) -> Any:
        x = tf.transpose(input_value, (0, 2, 3, 1))
        x = tf.nn.local_response_normalization(x, self.n // 2, self.k, self.alpha, self.beta)
        return tf.transpose(x, (0, 3, 1, 2))
