"""Activations, convolution and pooling. Images are (batch, rows, columns, channels)."""

from typing import Any

from neupy.tf import arithmetic, arrays, random, values
from neupy.tf.arithmetic import elu, relu, sigmoid, softplus, softsign, tanh
from neupy.tf.arrays import gather, where
from neupy.tf.missing import refusal
from neupy.tf.tensor import Tensor, apply, convert_to_tensor
from regrad import ops
from regrad.graph import Node, Op

__all__ = ["elu", "relu", "sigmoid", "softplus", "softsign", "tanh"]
__getattr__ = refusal("tf.nn")


def leaky_relu(features: Any, alpha: Any = 0.2, name: str | None = None) -> Tensor:
    x = convert_to_tensor(features)
    return where(x > 0, x, alpha * x)


def relu6(features: Any, name: str | None = None) -> Tensor:
    return arithmetic.minimum(relu(features), 6)


def selu(features: Any, name: str | None = None) -> Tensor:
    x = convert_to_tensor(features)
    return 1.0507009873554805 * where(x > 0, x, 1.6732632423543772 * elu(x))


def _along(op: Op, logits: Any, axis: int | None) -> Tensor:
    def build(x: Node) -> Node:
        return op(x, axes=(values.checked_axis(-1 if axis is None else axis, x.ndim),))

    return apply(build, logits)


def softmax(logits: Any, axis: int | None = None, name: str | None = None) -> Tensor:
    return _along(ops.softmax, logits, axis)


def log_softmax(logits: Any, axis: int | None = None, name: str | None = None) -> Tensor:
    return _along(ops.log_softmax, logits, axis)


def softmax_cross_entropy_with_logits_v2(*, labels: Any, logits: Any, name: Any = None) -> Tensor:
    return -arithmetic.reduce_sum(labels * log_softmax(logits), -1)


def softmax_cross_entropy_with_logits(*, labels: Any, logits: Any, name: Any = None) -> Tensor:
    fixed = arithmetic.stop_gradient(labels)
    return softmax_cross_entropy_with_logits_v2(labels=fixed, logits=logits)


def sigmoid_cross_entropy_with_logits(*, labels: Any, logits: Any, name: Any = None) -> Tensor:
    return softplus(logits) - arithmetic.multiply(logits, labels)


def l2_loss(t: Any, name: str | None = None) -> Tensor:
    return arithmetic.reduce_sum(arithmetic.square(t)) / 2


def l2_normalize(x: Any, axis: Any = None, epsilon: float = 1e-12, name: Any = None) -> Tensor:
    squares = arithmetic.reduce_sum(arithmetic.square(x), axis, keepdims=True)
    return x * arithmetic.rsqrt(arithmetic.maximum(squares, epsilon))


def moments(x: Any, axes: Any, name: Any = None, keep_dims: bool = False) -> tuple[Tensor, Tensor]:
    mean = arithmetic.reduce_mean(x, axes, keepdims=True)
    squares = arithmetic.square(x - arithmetic.stop_gradient(mean))
    variance = arithmetic.reduce_mean(squares, axes, keepdims=keep_dims)
    return mean if keep_dims else arithmetic.reduce_mean(x, axes), variance


def bias_add(value: Any, bias: Any, name: str | None = None) -> Tensor:
    return arithmetic.add(value, bias)


def embedding_lookup(params: Any, ids: Any, name: str | None = None) -> Tensor:
    return gather(params, ids)


def dropout(x: Any, keep_prob: Any, seed: int | None = None, name: str | None = None) -> Tensor:
    if seed is not None and not hasattr(seed, "__index__"):
        raise TypeError(f"The seed is {seed!r}. For a noise_shape, make a mask with tf.where.")
    x = convert_to_tensor(x)
    # Dividing by zero would make the gradient NaN, although nothing is kept.
    scaled = x if isinstance(keep_prob, int | float) and keep_prob == 0 else x / keep_prob
    return where(random.uniform(arrays.shape(x), seed=seed) < keep_prob, scaled, 0)


def _margins(padding: Any, lengths: Any, spans: Any, strides: Any) -> tuple[tuple[int, int], ...]:
    if not isinstance(padding, str):
        return tuple((width, width) for width in padding)
    if padding.upper() not in ("SAME", "VALID"):
        raise ValueError(f"The padding is {padding!r}. Use 'SAME' or 'VALID'.")
    if padding.upper() == "SAME":
        return tuple(ops.same_padding(*each) for each in zip(lengths, spans, strides))
    if any(length < span for length, span in zip(lengths, spans)):
        raise ValueError(f"A window of {tuple(spans)} does not fit in {tuple(lengths)}.")
    return ((0, 0),) * len(spans)


def convolution(
    input: Any,
    filter: Any,
    padding: Any,
    strides: Any = None,
    dilation_rate: Any = None,
    name: Any = None,
) -> Tensor:
    """`padding` may also give the number of zeros on both sides of each axis."""

    def build(x: Node, kernel: Node) -> Node:
        rank = kernel.ndim - 2
        steps, gaps = (tuple(given or (1,) * rank) for given in (strides, dilation_rate))
        spans = [(size - 1) * gap + 1 for size, gap in zip(kernel.shape, gaps)]
        return ops.convolve(
            x,
            ops.transpose(kernel, order=(rank + 1, rank, *range(rank))),
            strides=steps,
            padding=_margins(padding, x.shape[1:-1], spans, steps),
            dilation=gaps,
            channels_last=True,
        )

    return apply(build, input, filter)


def _spatial(sizes: Any, role: str) -> tuple[int, ...]:
    if len(sizes) != 4 or sizes[0] != 1 or sizes[3] != 1:
        raise ValueError(f"The {role} must be [1, rows, columns, 1], not {sizes}.")
    return tuple(sizes[1:3])


def conv2d(
    input: Any,
    filter: Any,
    strides: Any,
    padding: str,
    *,
    dilations: Any = (1,) * 4,
    name: Any = None,
) -> Tensor:
    steps, gaps = _spatial(strides, "strides"), _spatial(dilations, "dilations")
    return convolution(input, filter, padding, steps, gaps)


def conv2d_transpose(
    value: Any,
    filter: Any,
    output_shape: Any,
    strides: Any,
    padding: Any = "SAME",
    name: Any = None,
) -> Tensor:
    steps = _spatial(strides, "strides")

    def rule(x: Any, kernel: Any, shape: Any) -> Node:
        x, kernel = values.alike(x, kernel)
        lengths, spans = values.integers(shape, "output shape")[1:3], kernel.shape[:2]
        lows = [low for low, _ in _margins(padding, lengths, spans, steps)]
        reached = [(n - 1) * step + span for n, step, span in zip(x.shape[1:3], steps, spans)]
        return ops.convolve_transposed(
            x,
            ops.transpose(kernel, order=(3, 2, 0, 1)),
            strides=steps,
            padding=tuple((low, far - low - n) for low, far, n in zip(lows, reached, lengths)),
            dilation=(1, 1),
            channels_last=True,
        )

    return Tensor(rule, value, filter, output_shape)


def _pool(op: Op, value: Any, ksize: Any, strides: Any, padding: str, **more: Any) -> Tensor:
    window, steps = _spatial(ksize, "window"), _spatial(strides, "strides")

    def build(x: Node) -> Node:
        margins = ((0, 0), *_margins(padding, x.shape[1:3], window, steps), (0, 0))
        return op(x, window=(1, *window, 1), strides=(1, *steps, 1), padding=margins, **more)

    return apply(build, value)


def max_pool(value: Any, ksize: Any, strides: Any, padding: str, name: Any = None) -> Tensor:
    return _pool(ops.max_pool, value, ksize, strides, padding)


def avg_pool(value: Any, ksize: Any, strides: Any, padding: str, name: Any = None) -> Tensor:
    return _pool(ops.average_pool, value, ksize, strides, padding, count_padding=False)


def local_response_normalization(
    input: Any, depth_radius: int = 5, bias: float = 1, alpha: float = 1, beta: float = 0.5
) -> Tensor:
    def nearby(x: Node) -> Node:
        padded = ops.pad(x, widths=((0, 0),) * 3 + ((depth_radius, depth_radius),))
        total = ops.slice_axis(padded, axis=3, start=0, stop=x.shape[3])
        for at in range(1, 2 * depth_radius + 1):
            total = ops.add(total, ops.slice_axis(padded, axis=3, start=at, stop=at + x.shape[3]))
        return total

    return input / (bias + alpha * apply(nearby, arithmetic.square(input))) ** beta
