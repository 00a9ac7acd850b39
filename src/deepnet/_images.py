"""Convolutional and local edges, with their pooling and response normalisation."""

import math
from typing import Any

import numpy as np

from deepnet._places import Place
from deepnet._trace import draw, turned
from regrad import ops
from regrad.graph import Node, constant


def _last(x: Node) -> Node:
    return ops.transpose(x, order=(0, 2, 3, 1))


def _fit(x: Node, before: int, size: int) -> Node:
    """Channels-last images, moved `before` pixels down and across, and cut or padded to `size`."""
    after = (before, max(size - before - x.shape[1], 0))
    x = ops.pad(x, widths=((0, 0), after, after, (0, 0)))
    return ops.slice_axis(ops.slice_axis(x, axis=1, start=0, stop=size), axis=2, start=0, stop=size)


class Filters:
    """An edge between square images, each stored by channel, then row, then column."""

    def __init__(self, param: Any, inputs: int, outputs: int, place: Place) -> None:
        c = self.conv = param.conv_params
        self.local, self.place = param.local, place.at("conv_params")
        place.at("local").require(not (param.conv and param.local), "set conv or local, not both.")
        needed = ["size", "stride", "num_filters", "num_colors"]
        needed += ["pool_size", "pool_stride"] * c.max_pool + ["norm_size"] * c.rnorm
        for name in needed:
            self.place.at(name).require(getattr(c, name) > 0, "it must be positive.")
        self.side = math.isqrt(inputs // c.num_colors)
        self.place.at("num_colors").require(
            c.num_colors * self.side**2 == inputs,
            f"the {inputs} units below are not a square image of {c.num_colors} colours.",
        )
        self.positions = self.end = (self.side + 2 * c.padding - c.size) // c.stride + 1
        self.place.at("size").require(self.positions > 0, "the filter is larger than the image.")
        if c.max_pool:
            self.end = (self.positions - c.pool_size) // c.pool_stride + 1
            self.place.at("pool_size").require(self.end > 0, "it is larger than the image.")
        made = c.num_filters * self.end**2
        self.place.require(
            made == outputs,
            f"it makes {c.num_filters} maps of {self.end} x {self.end}, and the layer above has "
            f"{outputs} units. Give that layer dimensions: {made}.",
        )
        copies = self.positions**2 if self.local else 1
        self.shape = c.num_filters, copies * c.num_colors * c.size**2

    @property
    def is_random(self) -> bool:
        return self.conv.max_pool and self.conv.prob

    def _filter(self, x: Node, w: Node) -> Node:
        c = self.conv
        if self.local:
            patches = ops.take(turned(x), constant(self._patch_pixels()))
            bank = ops.reshape(w, shape=(c.num_filters, self.positions**2, -1))
            y = ops.contract(ops.transpose(bank, order=(1, 0, 2)), patches, count=1, batch=1)
            return self._maps(ops.transpose(y, order=(2, 1, 0)), self.positions)
        return ops.convolve(
            ops.reshape(x, shape=(c.num_colors, self.side, self.side), keep=1),
            ops.reshape(w, shape=(c.num_filters, c.num_colors, c.size, c.size)),
            strides=(c.stride, c.stride),
            padding=((c.padding, c.padding),) * 2,
            dilation=(1, 1),
        )

    def _maps(self, x: Node, side: int) -> Node:
        return ops.reshape(x, shape=(self.conv.num_filters, side, side), keep=1)

    def _patch_pixels(self) -> Any:
        """For each position, the units that its filters see. Padding is one past the last unit."""
        c, side = self.conv, self.side
        row, column, colour, down, across = np.ix_(
            *map(range, (self.positions, self.positions, c.num_colors, c.size, c.size))
        )
        y, x = row * c.stride - c.padding + down, column * c.stride - c.padding + across
        inside = (y >= 0) & (y < side) & (x >= 0) & (x < side)
        pixels = np.where(inside, (colour * side + y) * side + x, c.num_colors * side**2)
        return pixels.reshape(self.positions**2, -1).astype(np.int32)

    def _pool(self, y: Node) -> Node:
        size, stride = self.conv.pool_size, self.conv.pool_stride
        window, strides = (1, 1, size, size), (1, 1, stride, stride)
        return ops.max_pool(y, window=window, strides=strides, padding=((0, 0),) * 4)

    def _pool_at_random(self, y: Node) -> Node:
        """The pixel of each window whose product with exponential noise is largest."""
        scores = ops.multiply(y, ops.negative(ops.log(draw("uniform", y.shape))))
        size, stride = self.conv.pool_size, self.conv.pool_stride

        def tap(x: Node, place: tuple[int, ...]) -> Node:
            for axis, start in enumerate(place, 2):
                stop = start + (self.end - 1) * stride + 1
                x = ops.slice_axis(x, axis=axis, start=start, stop=stop, step=stride)
            return x

        best, chosen = tap(scores, (0, 0)), tap(y, (0, 0))
        for place in list(np.ndindex(size, size))[1:]:
            chosen = ops.where(ops.greater(best, tap(scores, place)), chosen, tap(y, place))
            best = ops.maximum(best, tap(scores, place))
        return chosen

    def _unpool(self, y: Node, pooled: Node, error: Node) -> Node:
        """Give each window's error to every pixel that equals its result, as the original does.

        The image is seen as tiles of one stride. A tile lies in a few windows, at fixed offsets.
        """
        size, stride = self.conv.pool_size, self.conv.pool_stride
        reach, tiles = -(-size // stride), -(-self.positions // stride)
        batch, channels = y.shape[:2]
        shape = (batch, tiles, stride, tiles, stride, channels)
        tiled = ops.reshape(_fit(_last(y), 0, tiles * stride), shape=shape)
        results, errors = (_fit(_last(x), reach - 1, tiles + reach - 1) for x in (pooled, error))

        def shifted(x: Node, back: tuple[int, ...]) -> Node:
            for axis, steps in enumerate(back, 1):
                start = reach - 1 - steps
                x = ops.slice_axis(x, axis=axis, start=start, stop=start + tiles)
            return ops.expand_dims(x, axes=(2, 4))

        found = None
        for back in np.ndindex(reach, reach):
            rows, columns = (np.arange(stride) + steps * stride < size for steps in back)
            covered = constant(np.outer(rows, columns).reshape(stride, 1, stride, 1))
            wins = ops.logical_and(ops.equal(tiled, shifted(results, back)), covered)
            share = ops.where(wins, shifted(errors, back), 0.0)
            found = share if found is None else ops.add(found, share)
        assert found is not None
        whole = ops.reshape(found, shape=(batch, tiles * stride, tiles * stride, channels))
        return ops.transpose(_fit(whole, 0, self.positions), order=(0, 3, 1, 2))

    def _normalize(self, y: Node) -> Node:
        c = self.conv
        margins = c.norm_size // 2, (c.norm_size - 1) // 2
        mean = ops.average_pool(
            ops.pad(ops.multiply(y, y), widths=((0, 0), (0, 0), margins, margins)),
            window=(1, 1, c.norm_size, c.norm_size),
            strides=(1,) * 4,
            padding=((0, 0),) * 4,
        )
        denominator = ops.add(ops.multiply(mean, c.add_scale * c.norm_size**2), 1.0)
        return ops.multiply(y, ops.power(denominator, -c.pow_scale))

    def forward(self, x: Node, w: Node) -> tuple[Node, Node]:
        """The result before and after normalisation, with one example in each row."""
        y = self._filter(x, w)
        if self.conv.max_pool:
            y = self._pool_at_random(y) if self.conv.prob else self._pool(y)
        z = self._normalize(y) if self.conv.rnorm else y
        shape = (self.conv.num_filters * self.end**2,)
        return ops.reshape(y, shape=shape, keep=1), ops.reshape(z, shape=shape, keep=1)

    def backward(self, x: Node, w: Node, pooled: Node, error: Node) -> tuple[Node, Node]:
        """The derivatives for `x` and `w`. The compiler merges what is computed here again."""
        pooled, error = self._maps(pooled, self.end), self._maps(error, self.end)
        if self.conv.rnorm:
            (error,) = ops.grad([self._normalize(pooled)], [pooled], [error])
        if self.conv.max_pool:
            error = self._unpool(self._filter(x, w), pooled, error)
        x, w = ops.stop_gradient(x), ops.stop_gradient(w)
        for_x, for_w = ops.grad([self._filter(x, w)], [x, w], [error])
        return for_x, for_w
