"""Convolutional and local edges, with their pooling and response normalisation."""

import math
from typing import Any

import numpy as np

from deepnet._places import Place
from deepnet._trace import turned
from regrad import ops
from regrad.graph import Node, constant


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
        self.maps = c.num_filters, self.positions, self.positions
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
            return ops.reshape(ops.transpose(y, order=(2, 1, 0)), shape=self.maps, keep=1)
        return ops.convolve(
            ops.reshape(x, shape=(c.num_colors, self.side, self.side), keep=1),
            ops.reshape(w, shape=(c.num_filters, c.num_colors, c.size, c.size)),
            strides=(c.stride, c.stride),
            padding=((c.padding, c.padding),) * 2,
            dilation=(1, 1),
        )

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

    def _pool_at_random(self, y: Node, uniform: Node) -> Node:
        """The pixel of each window whose product with exponential noise is largest."""
        scores = ops.multiply(y, ops.negative(ops.log(uniform)))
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

    def forward(self, x: Node, w: Node, noise: Node | None) -> Node:
        """There is one example in each row. Random pooling takes uniform noise for the `maps`."""
        y = self._filter(x, w)
        if self.conv.max_pool:
            y = self._pool(y) if noise is None else self._pool_at_random(y, noise)
        y = self._normalize(y) if self.conv.rnorm else y
        return ops.reshape(y, shape=(self.conv.num_filters * self.end**2,), keep=1)
