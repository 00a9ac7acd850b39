"""Convolution of images (batch, rows, columns, channels), and its transpose."""

import numbers
from typing import Any

from neupy import init, tf
from neupy.core.properties import BaseProperty, ParameterProperty, TypedListProperty
from neupy.layers.base import BaseLayer, require_features, require_rank
from neupy.releases import WAY_TO_06


class Spatial2DProperty(TypedListProperty):
    """A positive number for the rows and one for the columns."""

    def convert(self, value: Any) -> Any:
        if isinstance(value, list | tuple):
            return (*value, 1) if len(value) == 1 else tuple(value)
        return value, value

    def validate(self, value: Any) -> None:
        super().validate(value)
        if len(value) != 2 or min(value) < 1:
            raise ValueError(f"`{self.name}` takes one or two positive integers, not {value}.")


class PaddingProperty(BaseProperty):
    expected_type = (str, tuple)

    def convert(self, value: Any) -> Any:
        if isinstance(value, str):
            return value.upper()
        if isinstance(value, numbers.Integral):
            return value, value
        return tuple(value) if isinstance(value, list) else value

    def validate(self, value: Any) -> None:
        if isinstance(value, str):
            if value not in ("VALID", "SAME"):
                raise ValueError(f"{value!r} is an invalid string value. Pad 'valid' or 'same'.")
        elif len(value) != 2:
            raise ValueError(f"Pad by a number, or a tuple that contains two elements: {value}.")
        elif min(value) < 0:
            raise ValueError(f"Tuple {value}: padding must be greater or equal to zero.")


def _margin(filter_size: Any, padding: Any, stride: Any) -> int | None:
    """The zeros on each side, or None for 'same'."""
    for role, number in (("filter size", filter_size), ("stride", stride)):
        if not hasattr(number, "__index__"):
            raise ValueError(f"The {role} must be an integer, and is {number!r}.")
    if hasattr(padding, "__index__"):
        return padding
    if padding not in ("valid", "VALID", "same", "SAME"):
        raise ValueError(f"{padding!r} is an unknown convolution padding value.")
    return 0 if padding.upper() == "VALID" else None


def conv_output_shape(
    dimension_size: Any, filter_size: int, padding: Any, stride: int, dilation: int = 1
) -> int | None:
    if (size := tf.Dimension(dimension_size).value) is None:
        return None
    margin = _margin(filter_size, padding, stride)
    if margin is not None:
        size += 2 * margin - (filter_size - 1) * dilation
    return -(-size // stride)


def deconv_output_shape(
    dimension_size: Any, filter_size: int, padding: Any, stride: int, dilation: int | None = 1
) -> Any:
    if dilation not in (1, None):
        raise ValueError("Deconvolution doesn't support dilation.")
    size = dimension_size.value if isinstance(dimension_size, tf.Dimension) else dimension_size
    if size is None:
        return None
    margin = _margin(filter_size, padding, stride)
    if isinstance(padding, str):
        return size * stride + (0 if margin is None else max(filter_size - stride, 0))
    # The largest size that a convolution with this padding would bring back to `size`.
    return size * stride + filter_size - 1 - 2 * padding


class Convolution(BaseLayer):
    """`size` is (rows, columns, filters), and the weight (rows, columns, channels, filters)."""

    size = TypedListProperty(n_elements=3)
    padding = PaddingProperty()
    stride = Spatial2DProperty()
    dilation = Spatial2DProperty()
    weight = ParameterProperty()
    bias = ParameterProperty(allow_none=True)
    _positional = 1

    def __init__(
        self,
        size: Any,
        padding: Any = "valid",
        stride: Any = 1,
        dilation: Any = 1,
        weight: Any = init.HeNormal(gain=2),
        bias: Any = 0,
        name: str | None = None,
    ) -> None:
        super().__init__(name)
        self.size, self.padding, self.stride, self.dilation = size, padding, stride, dilation
        self.weight, self.bias = weight, bias

    def fail_if_shape_invalid(self, input_shape: Any) -> None:
        require_rank(self, input_shape, 4, "A convolution takes 4 dimensions, not {shape}.")

    def output_shape_per_dim(self, *args: Any, **kwargs: Any) -> Any:
        return conv_output_shape(*args, **kwargs)

    def expected_output_shape(self, input_shape: Any) -> tuple[Any, ...]:
        paddings = [self.padding] * 2 if isinstance(self.padding, str) else self.padding
        lengths = input_shape[1], input_shape[2]
        axes = zip(lengths, self.size, paddings, self.stride, self.dilation)
        return input_shape[0], *(self.output_shape_per_dim(*axis) for axis in axes), self.size[2]

    def get_output_shape(self, input_shape: Any) -> tf.TensorShape:
        self.fail_if_shape_invalid(input_shape)
        return fitted(self, input_shape, self.expected_output_shape(tf.TensorShape(input_shape)))

    def create_variables(self, input_shape: Any) -> None:
        rows, columns, filters = self.size
        self._create(weight=(rows, columns, require_features(self, input_shape), filters))
        self._create(bias=(filters,))

    def output(self, input: Any, **kwargs: Any) -> Any:
        x = tf.convert_to_tensor(input, tf.float32)
        x = tf.nn.convolution(x, self.weight, self.padding, self.stride, self.dilation)
        return x if self.bias is None else x + self.bias


def fitted(layer: BaseLayer, input_shape: Any, sizes: Any) -> tf.TensorShape:
    """The output shape of a layer with a window, if the window fits."""
    if any(size is not None and size < 1 for size in sizes[1:3]):
        shape = tf.TensorShape(input_shape)
        raise ValueError(
            f"An input of shape {shape} is too small for `{layer.name}`. NeuPy 0.8 has the "
            f"channels last, and 0.6 had them first. {WAY_TO_06}"
        )
    return tf.TensorShape(sizes)


class Deconvolution(Convolution):
    """The weight is (rows, columns, filters, channels)."""

    def __init__(
        self,
        size: Any,
        padding: Any = "valid",
        stride: Any = 1,
        weight: Any = init.HeNormal(gain=2),
        bias: Any = 0,
        name: str | None = None,
    ) -> None:
        super().__init__(size, padding, stride, 1, weight, bias, name)

    def output_shape_per_dim(self, *args: Any, **kwargs: Any) -> Any:
        return deconv_output_shape(*args, **kwargs)

    def create_variables(self, input_shape: Any) -> None:
        self._create(weight=(*self.size, require_features(self, input_shape)), bias=self.size[2:])

    def output(self, input: Any, **kwargs: Any) -> Any:
        x = tf.convert_to_tensor(input, tf.float32)
        shape = self.expected_output_shape(tf.shape(x))
        x = tf.nn.conv2d_transpose(x, self.weight, shape, (1, *self.stride, 1), self.padding)
        return x if self.bias is None else x + self.bias
