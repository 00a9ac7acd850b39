"""Activations, convolution and pooling. Images are (batch, rows, columns, channels)."""

from typing import Any

from neupy.tf import arithmetic, random, values
from neupy.tf.arithmetic import elu, relu, sigmoid, softplus, softsign, tanh
from neupy.tf.arrays import gather, where
from neupy.tf.missing import refusal
from neupy.tf.tensor import Tensor, apply, convert_to_tensor, named
from regrad import ops
from regrad.graph import Node, Op

__all__ = ["elu", "relu", "sigmoid", "softplus", "softsign", "tanh"]
__getattr__ = refusal("tf.nn")


def leaky_relu(features: Any, alpha: Any = 0.2, name: str | None = None) -> Tensor:
    x = convert_to_tensor(features)
    return named(where(x > 0, x, alpha * x), name)


def relu6(features: Any, name: str | None = None) -> Tensor:
    return arithmetic.minimum(relu(features), 6, name)


def selu(features: Any, name: str | None = None) -> Tensor:
    x = convert_to_tensor(features)
    return named(1.0507009873554805 * where(x > 0, x, 1.6732632423543772 * elu(x)), name)


def _along(op: Op, logits: Any, axis: int | None) -> Tensor:
    def build(x: Node) -> Node:
        return op(x, axes=(values.checked_axis(-1 if axis is None else axis, x.ndim),))

    return apply(build, logits)


def softmax(logits: Any, axis: int | None = None, name: str | None = None) -> Tensor:
    return named(_along(ops.softmax, logits, axis), name)


def log_softmax(logits: Any, axis: int | None = None, name: str | None = None) -> Tensor:
    return named(_along(ops.log_softmax, logits, axis), name)


def softmax_cross_entropy_with_logits_v2(*, labels: Any, logits: Any, name: Any = None) -> Tensor:
    return named(-arithmetic.reduce_sum(labels * log_softmax(logits), -1), name)


def softmax_cross_entropy_with_logits(*, labels: Any, logits: Any, name: Any = None) -> Tensor:
    fixed = arithmetic.stop_gradient(labels)
    return softmax_cross_entropy_with_logits_v2(labels=fixed, logits=logits, name=name)


def sigmoid_cross_entropy_with_logits(*, labels: Any, logits: Any, name: Any = None) -> Tensor:
    return named(softplus(logits) - arithmetic.multiply(logits, labels), name)


def l2_loss(t: Any, name: str | None = None) -> Tensor:
    return named(arithmetic.reduce_sum(arithmetic.square(t)) / 2, name)


def l2_normalize(x: Any, axis: Any = None, epsilon: float = 1e-12, name: Any = None) -> Tensor:
    squares = arithmetic.reduce_sum(arithmetic.square(x), axis, keepdims=True)
    return named(x * arithmetic.rsqrt(arithmetic.maximum(squares, epsilon)), name)


def moments(
    x: Any, axes: Any, *, name: Any = None, keep_dims: bool = False
) -> tuple[Tensor, Tensor]:
    mean = arithmetic.reduce_mean(x, axes, keepdims=True)
    squares = arithmetic.square(x - arithmetic.stop_gradient(mean))
    variance = arithmetic.reduce_mean(squares, axes, keepdims=keep_dims)
    mean = mean if keep_dims else arithmetic.reduce_mean(x, axes)
    return named(mean, name and f"{name}/mean"), named(variance, name and f"{name}/variance")


def bias_add(value: Any, bias: Any, *, name: str | None = None) -> Tensor:
    return arithmetic.add(value, bias, name)


def embedding_lookup(params: Any, ids: Any, *, name: str | None = None) -> Tensor:
    return gather(params, ids, name)


def dropout(
    x: Any,
    keep_prob: Any = None,
    noise_shape: Any = None,
    seed: int | None = None,
    name: str | None = None,
    rate: Any = None,
) -> Tensor:
    """One mask serves all along an axis on which `noise_shape` is 1."""
    if (keep_prob is None) == (rate is None):
        raise ValueError("Give dropout either keep_prob or rate.")
    rate = 1 - keep_prob if rate is None else rate
    if not isinstance(rate, Tensor) and not 0 <= rate <= 1:
        raise ValueError(f"Dropout's keep_prob and rate lie from 0 to 1. The rate is {rate}.")

    def rule(x: Any, stream: Node, rate: Any, mask: Any) -> Node:
        x = values.floating(x)
        sizes = x.shape if mask is None else values.integers(mask, "noise_shape")
        sizes = (1,) * (x.ndim - len(sizes)) + sizes
        if len(sizes) > x.ndim or any(n not in (1, whole) for n, whole in zip(sizes, x.shape)):
            raise ValueError(f"The noise_shape {sizes} does not broadcast to {x.shape}.")
        shared = tuple(axis for axis, n in enumerate(sizes) if n != x.shape[axis])
        return ops.dropout(x, stream, values.floating(rate), shared=shared)

    return Tensor(rule, x, random.Stream(seed), rate, noise_shape, name=name)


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

    return named(apply(build, input, filter), name)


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
    return convolution(input, filter, padding, steps, gaps, name)


def conv2d_transpose(
    value: Any,
    filter: Any,
    output_shape: Any,
    strides: Any,
    padding: Any = "SAME",
    *,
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

    return Tensor(rule, value, filter, output_shape, name=name)


def _pool(op: Op, value: Any, ksize: Any, strides: Any, padding: str, **more: Any) -> Tensor:
    window, steps = _spatial(ksize, "window"), _spatial(strides, "strides")

    def build(x: Node) -> Node:
        margins = ((0, 0), *_margins(padding, x.shape[1:3], window, steps), (0, 0))
        return op(x, window=(1, *window, 1), strides=(1, *steps, 1), padding=margins, **more)

    return apply(build, value)


def max_pool(value: Any, ksize: Any, strides: Any, padding: str, *, name: Any = None) -> Tensor:
    return named(_pool(ops.max_pool, value, ksize, strides, padding), name)


def avg_pool(value: Any, ksize: Any, strides: Any, padding: str, *, name: Any = None) -> Tensor:
    return named(_pool(ops.average_pool, value, ksize, strides, padding, count_padding=False), name)


def local_response_normalization(
    input: Any,
    depth_radius: int = 5,
    bias: float = 1,
    alpha: float = 1,
    beta: float = 0.5,
    name: Any = None,
) -> Tensor:
    def nearby(x: Node) -> Node:
        padded = ops.pad(x, widths=((0, 0),) * 3 + ((depth_radius, depth_radius),))
        total = ops.slice_axis(padded, axis=3, start=0, stop=x.shape[3])
        for at in range(1, 2 * depth_radius + 1):
            total = ops.add(total, ops.slice_axis(padded, axis=3, start=at, stop=at + x.shape[3]))
        return total

    sums = apply(nearby, arithmetic.square(input))
    return arithmetic.divide(input, (bias + alpha * sums) ** beta, name)
