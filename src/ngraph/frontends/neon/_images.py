"""Convolution and pooling layers. They find axes by name, and keep the order of their input's."""

from collections.abc import Mapping
from typing import Any

import ngraph as ng
from ngraph._errors import refuse
from ngraph.frontends.common.utils import ConvParameters, make_convparams, make_poolparams
from ngraph.frontends.neon._basic import Activation, Bias, Layer, normalizer, parameter
from ngraph.frontends.neon.axis import make_shadow_axis, reorder_spatial_axes
from ngraph.frontends.neon.graph import SubGraph

_SPACE = ("D", "H", "W")
_OLDER_KEYS = dict(zip("JTRS", "CDHW"))


def _table(what: str, given: Any, keys: str, default: Any) -> dict[str, Any]:
    """A setting for each axis. Older releases wrote the keys as T, R, S or as str_h and pad_w."""
    if not isinstance(given, Mapping):
        fix = f"Give a dict with keys from {', '.join(keys)}."
        raise refuse(f"The {what} is {given!r}.", fix=fix, kind=TypeError)
    table = {_OLDER_KEYS.get(k, k.rpartition("_")[2].upper()): x for k, x in given.items()}
    if unknown := [key for key in table if key not in keys and table[key] != default]:
        raise refuse(f"The {what} names the axis {unknown[0]}.", fix=f"Use {', '.join(keys)}.")
    return {key: table.get(key, default) for key in keys}


def _sized(what: str, shape: Any, keys: str, fewest: int) -> dict[str, int]:
    """A sequence of sizes belongs to the last of the keys."""
    if isinstance(shape, Mapping):
        return dict(shape)
    if not isinstance(shape, list | tuple) or not fewest <= len(shape) <= len(keys):
        fix = f"Give the last {fewest} to {len(keys)} of the sizes {', '.join(keys)}."
        raise refuse(f"The {what} is {shape!r}.", fix=fix)
    return dict(zip(keys[-len(shape) :], shape))


def _spread(setting: Any, shape: Mapping[str, int]) -> Any:
    return setting if isinstance(setting, Mapping) else {k: setting for k in shape if k != "K"}


def _spatial_names(given: Any) -> list[Any]:
    if isinstance(given, Mapping):
        return [given.get(name, name) for name in _SPACE]
    if len(given) != 3:
        fix = "Name depth, height and width. None stands for the usual name."
        raise refuse(f"The spatial axes are {given!r}.", fix=fix)
    return [name or usual for name, usual in zip(given, _SPACE)]


def _before(windows: dict[str, ConvParameters], padding: dict[str, Any]) -> dict[str, int]:
    """The ops take the padding at the start. That at the end follows from the result's length."""
    return {key: windows[key].get_padding_size(padding[key])[0] for key in windows}


def _with_far_zeros(x: Any, windows: dict[str, ConvParameters], padding: dict[str, Any]) -> Any:
    """The op lets windows lie in the padding alone only as far as the start is padded too."""
    margins = (windows[key].get_padding_size(padding[key]) for key in _SPACE)
    excess = [(0, max(after - before, 0)) for before, after in margins]
    return ng.pad(x, [0, *excess, 0]) if any(map(any, excess)) else x


def _restored(y: Any, original: ng.Axes) -> Any:
    """Without the axes of length one that were added, and in the order of the input."""
    y = y[tuple(slice(None) if axis in original or axis.length > 1 else 0 for axis in y.axes)]
    return ng.axes_with_order(y, ng.make_axes([y.axes[y.axes.index(a)] for a in original]) | y.axes)


class ConvBase(Layer):
    """A bare convolution. Its settings are dicts by D, H and W, with K for the filters."""

    _transposed = False

    def __init__(
        self, filter_shape: Any, init: Any, strides: Any, padding: Any, dilation: Any, **kwargs: Any
    ) -> None:
        super().__init__(**kwargs)
        self.filter_shape = _table("filter shape", filter_shape, "DHWK", 1)
        self.nout, self.init = self.filter_shape.pop("K"), init
        self.strides = _table("stride", strides, "DHW", 1)
        self.padding = _table("padding", padding, "DHW", 0)
        self.dilation = _table("dilation", dilation, "DHW", 1)
        self.W: Any = None

    @SubGraph.scope_op_creation
    def __call__(self, in_obj: Any, channel_axes: Any = "C", spatial_axes: Any = _SPACE) -> Any:
        x = reorder_spatial_axes(in_obj, channel_axes, _spatial_names(spatial_axes))
        channels, *space, batch = x.axes
        ends = [channels, make_shadow_axis(ng.make_axis(self.nout, "K"))]
        first, last = ends[::-1] if self._transposed else ends
        sizes = [ng.make_axis(self.filter_shape[k], axis.name) for k, axis in zip(_SPACE, space)]
        axes = ng.make_axes([first, *sizes, last])
        if self.W is None:
            self.W = parameter("W", axes, self.init)
        if (axes.names, axes.lengths) != (self.W.axes.names, self.W.axes.lengths):
            problem = f"The layer {self.name} has filters ({self.W.axes}), and would need ({axes})."
            raise refuse(problem, [in_obj], "Make another layer for this input.")
        windows = {
            k: ConvParameters(axis.length, self.filter_shape[k], self.strides[k], self.dilation[k])
            for k, axis in zip(_SPACE, space)
        }
        before = _before(windows, self.padding)
        size = (
            ConvParameters.get_transpose_size
            if self._transposed
            else ConvParameters.get_output_size
        )
        out = [axis.resized(size(windows[k], self.padding[k])) for k, axis in zip(_SPACE, space)]
        if not self._transposed:
            x = _with_far_zeros(x, windows, self.padding)
        params = make_convparams(self.nout, self.filter_shape, self.strides, before, self.dilation)
        slide = ng.deconvolution if self._transposed else ng.convolution
        y = slide(params, x, self.W, [channels.resized(self.nout), *out, batch])
        return _restored(y, in_obj.axes)


class DeconvBase(ConvBase):
    """A bare transposed convolution."""

    _transposed = True


def make_conv(
    filter_shape: Any,
    init: Any,
    strides: Any,
    padding: Any,
    dilation: Any,
    deconv: bool = False,
    **kwargs: Any,
) -> ConvBase:
    """A bare layer from a shape such as (H, W, K), and settings that hold for each of its axes."""
    shape = _sized("filter shape", filter_shape, "DHWK", 2)
    settings = (_spread(x, shape) for x in (strides, padding, dilation))
    return (DeconvBase if deconv else ConvBase)(shape, init, *settings, **kwargs)


class Convolution(SubGraph):
    """A convolution, then a bias or batch normalization if asked for, then an activation.

    `padding` is a number, a pair, or one of valid, same, causal and full.
    """

    _transposed = False

    def __init__(
        self,
        filter_shape: Any,
        filter_init: Any,
        strides: Any = 1,
        padding: Any = 0,
        dilation: Any = 1,
        bias_init: Any = None,
        activation: Any = None,
        batch_norm: Any = False,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        settings = strides, padding, dilation
        self.conv = make_conv(filter_shape, filter_init, *settings, self._transposed, **kwargs)
        self.batch_norm = normalizer(batch_norm, bias_init)
        self.bias = None if bias_init is None else Bias(bias_init)
        self.activation = Activation(activation)

    @SubGraph.scope_op_creation
    def __call__(self, in_obj: Any, channel_axes: Any = "C", spatial_axes: Any = _SPACE) -> Any:
        y, shift = self.conv(in_obj, channel_axes, spatial_axes), self.batch_norm or self.bias
        return self.activation(shift(y) if shift else y)


class Deconvolution(Convolution):
    """A transposed `Convolution`, cropped about its centre to `deconv_out_shape` (D, H, W)."""

    _transposed = True

    def __init__(
        self,
        filter_shape: Any,
        filter_init: Any,
        strides: Any = 1,
        padding: Any = 0,
        dilation: Any = 1,
        bias_init: Any = None,
        activation: Any = None,
        batch_norm: Any = False,
        deconv_out_shape: Any = None,
        **kwargs: Any,
    ) -> None:
        settings = strides, padding, dilation, bias_init, activation, batch_norm
        super().__init__(filter_shape, filter_init, *settings, **kwargs)
        self.deconv_out_shape = deconv_out_shape

    def __call__(self, in_obj: Any, channel_axes: Any = "C", spatial_axes: Any = _SPACE) -> Any:
        with self._as_layer():
            y = super().__call__(in_obj, channel_axes, spatial_axes)
            return y if self.deconv_out_shape is None else self._cropped(y, spatial_axes)

    def _cropped(self, y: Any, spatial_axes: Any) -> Any:
        names = [getattr(axis, "name", axis) for axis in _spatial_names(spatial_axes)]
        wanted = dict(zip(names, self.deconv_out_shape))
        if any(name in y.axes.names for name in names[len(wanted) :]):
            problem = f"deconv_out_shape is {self.deconv_out_shape}."
            raise refuse(problem, [y], "Give the depth, the height and the width, as in (1, H, W).")
        cuts = [axis.length - wanted.get(axis.name, axis.length) for axis in y.axes]
        if min(cuts) < 0:
            problem = f"The result is smaller than deconv_out_shape, {self.deconv_out_shape}."
            raise refuse(problem, [y], "Ask for less, or use larger filters or strides.")
        return y[tuple(slice(cut // 2, cut // 2 - cut) if cut else slice(None) for cut in cuts)]


class PoolBase(Layer):
    """Pooling whose settings are dicts with the keys C, D, H and W."""

    def __init__(
        self, pool_shape: Any, strides: Any, padding: Any, pool_type: str = "max", **kwargs: Any
    ) -> None:
        super().__init__(**kwargs)
        self.pool_type = pool_type.lower()
        if self.pool_type not in ("max", "avg"):
            raise refuse(f"There is no pooling {pool_type!r}.", fix="Use max or avg.")
        self.pool_shape = _table("pool shape", pool_shape, "CDHW", 1)
        self.strides = _table("stride", strides, "CDHW", 1)
        self.padding = _table("padding", padding, "CDHW", 0)

    @SubGraph.scope_op_creation
    def __call__(self, in_obj: Any, channel_axes: Any = "C", spatial_axes: Any = _SPACE) -> Any:
        x = reorder_spatial_axes(in_obj, channel_axes, _spatial_names(spatial_axes))
        axes = dict(zip("CDHW", x.axes))
        windows = {
            k: ConvParameters(axis.length, self.pool_shape[k], self.strides[k], pooling=True)
            for k, axis in axes.items()
        }
        before = _before(windows, self.padding)
        out = [
            axis.resized(windows[k].get_output_size(self.padding[k])) for k, axis in axes.items()
        ]
        params = make_poolparams(self.pool_type, self.pool_shape, self.strides, before)
        return _restored(ng.pooling(params, x, [*out, x.axes[4]]), in_obj.axes)


class Pooling(PoolBase):
    """Maximum or mean over windows of the shape (W,), (H, W), (D, H, W) or (C, D, H, W)."""

    def __init__(
        self,
        pool_shape: Any,
        strides: Any = 1,
        padding: Any = 0,
        pool_type: str = "max",
        **kwargs: Any,
    ) -> None:
        shape = _sized("pool shape", pool_shape, "CDHW", 1)
        super().__init__(
            shape, _spread(strides, shape), _spread(padding, shape), pool_type, **kwargs
        )


class Pool2D(Pooling):
    """The older spelling of `Pooling`, where one size means a square."""

    def __init__(
        self, fshape: Any, strides: Any = 1, padding: Any = 0, op: str = "max", **kwargs: Any
    ) -> None:
        shape = (fshape, fshape) if isinstance(fshape, int) else fshape
        super().__init__(shape, strides, padding, op, **kwargs)
