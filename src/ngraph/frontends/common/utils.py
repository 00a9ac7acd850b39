"""Sizes and padding of sliding windows, and plain gradient descent."""

from collections.abc import Iterable, Mapping, Sequence
from numbers import Integral
from typing import Any

import numpy as np

import ngraph as ng
from ngraph._errors import refuse
from ngraph.frontends.common.learning_rate_policies import get_learning_rate_policy_callback


class ConvParameters:
    """The sizes along one axis of a convolution or a pooling."""

    def __init__(
        self,
        input_size: int,
        filter_size: int,
        stride: int = 1,
        dilation: int = 1,
        pooling: bool = False,
    ) -> None:
        self.input_size, self.filter_size, self.stride = input_size, filter_size, stride
        self.dilation, self.pooling = dilation, pooling

    @property
    def _reach(self) -> int:
        return self.dilation * (self.filter_size - 1)

    def get_padding_size(self, padding: Any) -> tuple[int, int]:
        """(before, after) for a number, a pair, or valid, same, causal or full."""
        if isinstance(padding, Integral):
            return int(padding), int(padding)
        if not isinstance(padding, str):
            before, after = padding
            return before, after
        if padding == "same":
            total = max(self._reach - (self.input_size - 1) % self.stride, 0)
            return total // 2, total - total // 2
        named = {"valid": (0, 0), "causal": (self._reach, 0), "full": (self._reach, self._reach)}
        if padding not in named:
            fix = "Give a number, a pair, or one of valid, same, causal and full."
            raise refuse(f"There is no padding {padding!r}.", fix=fix)
        return named[padding]

    def _checked(self, size: int) -> int:
        if size < 0:
            problem = f"A window of {self._reach + 1} on {self.input_size} elements gives {size}."
            raise refuse(problem, fix="Use a smaller window, a larger input or other padding.")
        return int(size)

    def get_output_size(self, padding: Any) -> int:
        margins = self.get_padding_size(padding)
        if self.pooling and max(margins) > self._reach:
            problem = f"The padding {margins} fills a whole window of {self._reach + 1}."
            raise refuse(problem, fix="Pad by less than the window.")
        return self._checked((self.input_size + sum(margins) - self._reach - 1) // self.stride + 1)

    def get_transpose_size(self, padding: Any) -> int:
        spread = (self.input_size - 1) * self.stride + 1
        return self._checked(spread + self._reach - sum(self.get_padding_size(padding)))


def conv_output_dim(
    X: int, S: int, padding: Any, strides: int, pooling: bool = False, dilation: int = 1
) -> int:
    """The number of windows of size `S` on `X` elements."""
    return ConvParameters(X, S, strides, dilation, pooling).get_output_size(padding)


def deconv_output_dim(X: int, S: int, padding: Any, strides: int, dilation: int = 1) -> int:
    return ConvParameters(X, S, strides, dilation).get_transpose_size(padding)


def _prefixed(axes: str, **tables: Mapping[str, Any]) -> dict[str, Any]:
    return {f"{kind}_{x.lower()}": table[x] for kind, table in tables.items() for x in axes}


def make_convparams(
    nout: int, filter_shape: Any, strides: Any, padding: Any, dilation: Any
) -> dict[str, Any]:
    """What `ng.convolution` takes, from dicts with the keys D, H and W."""
    sizes = {key: filter_shape[axis] for key, axis in zip("TRS", "DHW")}
    return {"K": nout} | sizes | _prefixed("DHW", str=strides, pad=padding, dil=dilation)


def make_poolparams(op: str, pool_shape: Any, strides: Any, padding: Any) -> dict[str, Any]:
    """What `ng.pooling` takes, from dicts with the keys C, D, H and W."""
    sizes = {key: pool_shape[axis] for key, axis in zip("JTRS", "CDHW")}
    return {"op": op} | sizes | _prefixed("CDHW", str=strides, pad=padding)


def _planar(
    image: Sequence[int], kernel: Sequence[int], strides: Sequence[int], padding: str
) -> list[ConvParameters]:
    if padding not in ("SAME", "VALID"):
        raise refuse(f"There is no padding {padding!r}.", fix="Use SAME or VALID.")
    if {len(image), len(kernel), len(strides)} != {4} or image[3] != kernel[2]:
        problem = f"The image {image}, the filter {kernel} and the strides {strides} do not fit."
        raise refuse(problem, fix="Give them as NHWC, HWIO and NHWC, with C equal to I.")
    if (strides[0], strides[3]) != (1, 1):
        fix = "Use the stride 1 for the batch and the channels."
        raise refuse(f"The strides are {strides}.", fix=fix, kind=NotImplementedError)
    return [ConvParameters(*row) for row in zip(image[1:3], kernel[:2], strides[1:3])]


def common_conv2d_pool_output_shape(
    input_NHWC: Sequence[int], filter_HWIO: Sequence[int], stride_NHWC: Sequence[int], padding: str
) -> tuple[int, ...]:
    """The NHWC shape of the result under TensorFlow's SAME or VALID padding."""
    sizes = _planar(input_NHWC, filter_HWIO, stride_NHWC, padding)
    return input_NHWC[0], *(x.get_output_size(padding.lower()) for x in sizes), filter_HWIO[3]


def common_conv2d_pool_padding(
    input_NHWC: Sequence[int], filter_HWIO: Sequence[int], stride_NHWC: Sequence[int], padding: str
) -> tuple[int, ...]:
    """(top, bottom, left, right) for TensorFlow's SAME or VALID padding."""
    sizes = _planar(input_NHWC, filter_HWIO, stride_NHWC, padding)
    return tuple(width for x in sizes for width in x.get_padding_size(padding.lower()))


def squeeze_axes(inputs: Iterable[Any]) -> list[Any]:
    """Each op without its axes of length one."""
    return [x[tuple(0 if n == 1 else slice(None) for n in x.axes.lengths)] for x in inputs]


class CommonSGDOptimizer:
    """Gradient descent whose rate is a number, a policy's dict, or a function of the iteration."""

    def __init__(self, lr_params: Any) -> None:
        policy = lr_params if callable(lr_params) else get_learning_rate_policy_callback(lr_params)
        self._iteration = ng.placeholder((), np.uint32)
        self.compute_lr_op = policy(self._iteration)

    def get_iter_buffer(self) -> Any:
        """The placeholder for the iteration number."""
        return self._iteration

    def get_lr_subgraph(self) -> Any:
        return self.compute_lr_op

    def minimize(self, cost: Any, variables: Iterable[Any]) -> Any:
        """An op that takes one step for a scalar cost."""
        slopes = {x: ng.deriv(cost, x) for x in variables}
        return ng.doall([ng.assign(x, x - self.compute_lr_op * g) for x, g in slopes.items()])
