"""Rules for convolution, pooling and batch normalisation."""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np

from cntk._graph import shapes, windows
from cntk._graph.primitive import Primitive
from cntk._lower.context import Context, rule
from cntk._lower.indices import as_numbers
from cntk._lower.shapes import folded
from cntk._lower.tensor import Tensor, cast, trailing, widened
from cntk.variables import Stored
from regrad import ops
from regrad.graph import Cell, GraphError, Node, constant, identical, items


@contextmanager
def _explained(p: Primitive) -> Iterator[None]:
    """Free sizes are only checked now that they are known."""
    try:
        yield
    except ValueError as error:
        raise error if isinstance(error, GraphError) else p.error(ValueError, *error.args) from None


def _per_sample(x: Tensor, function: Callable[[Node], Node]) -> Tensor:
    result = function(folded(x).node)
    return x.like(
        result if x.lead == 1 else ops.reshape(result, shape=x.layout.dims + result.shape[1:])
    )


def _geometry(found: Sequence[windows.Window], lengths: Sequence[int]) -> dict[str, Any]:
    return {
        "strides": tuple(window.stride for window in found),
        "padding": tuple(window.padding(n) for window, n in zip(found, lengths)),
        "dilation": tuple(window.dilation for window in found),
    }


@rule("Convolution")
def _convolution(context: Context, p: Primitive, kernel: Tensor, x: Tensor) -> Tensor:
    if kernel.lead or not all(p.attributes.get("sharing", ())):
        fix = "Use a parameter or constant with sharing=True, or write the product with times()."
        raise p.error(NotImplementedError, "The kernel must be the same everywhere.", fix)
    if len(kernel.shape) > len(x.shape) + 1:
        fix = "Pass reduction_rank=0, or give the operand the shape (channels, ...)."
        raise p.error(ValueError, "The operand has no channel axis.", fix)
    weights, x = kernel.ranked(len(x.shape) + 1).node, context.guarded(x)
    with _explained(p):
        if p.attributes.get("transpose"):
            shape, space = shapes.transposed_geometry(p, x.shape)
            function, settings = ops.convolve_transposed, _geometry(space, shape[1:])
            settings["padding"] = tuple(w.exact_padding(n) for w, n in zip(space, shape[1:]))
        else:
            channels, *space = windows.convolution_windows(kernel.shape, x.shape, p.attributes)
            if channels.size != x.shape[0] or channels.count(x.shape[0]) != 1:
                raise p.error(
                    RuntimeError,
                    "The kernel must cover the channel axis exactly once.",
                    "Give it all the channels, and pass auto_padding=[False, True, ...].",
                )
            settings = _geometry(space, x.shape[1:]) | {"groups": p.attributes.get("groups", 1)}
            function = ops.convolve
    return context.guarded(_per_sample(x, lambda images: function(images, weights, **settings)))


@rule("ConvolutionSequenceShape")
def _convolved_lengths(context: Context, p: Primitive, kernel: Tensor, x: Tensor) -> Tensor:
    steps = x.layout.dims[0]
    time = windows.convolution_windows(
        kernel.shape, (x.shape[0], steps, *x.shape[1:]), p.attributes
    )[1]
    room = ops.add(x.layout.lengths, time.stride - (1 if time.padded else time.span))
    lengths = Tensor(ops.floor_divide(room, time.stride), x.layout.batch)
    return as_numbers(context, p, lengths, steps).reshaped((1,))


def _pooling_geometry(p: Primitive, x: Tensor) -> dict[str, Any]:
    with _explained(p):
        found = [windows.Window(1), *windows.pooling_windows(x.shape, p.attributes)]
        settings = _geometry(found, (1, *x.shape))
    del settings["dilation"]
    return settings | {"window": tuple(window.size for window in found)}


@rule("Pooling")
def _pooling(context: Context, p: Primitive, x: Tensor) -> Tensor:
    settings = _pooling_geometry(p, x)
    if not p.attributes["poolingType"]:
        return _per_sample(x, lambda images: ops.max_pool(images, **settings))
    settings["count_padding"] = bool(p.attributes.get("includePad"))
    return _per_sample(
        x, lambda images: cast(ops.average_pool(widened(images), **settings), images.dtype)
    )


@rule("Unpooling")
def _unpooling(context: Context, p: Primitive, pooled: Tensor, x: Tensor) -> Tensor:
    layout = context.merge(p, [pooled.layout, x.layout])
    values, settings = folded(context.spread(pooled, layout)).node, _pooling_geometry(p, x)
    return _per_sample(
        context.spread(x, layout), lambda old: ops.max_unpool(values, old, **settings)
    )


@rule("ROIPooling")
def _roi_pooling(context: Context, p: Primitive, x: Tensor, boxes: Tensor) -> Tensor:
    layout = context.merge(p, [x.layout, boxes.layout])
    corners = folded(context.spread(boxes, layout).reshaped((-1, 4))).node
    grid, scale = tuple(p.attributes["roiOutputShape"]), p.attributes["spatialScale"]
    return _per_sample(
        context.spread(x, layout),
        lambda images: ops.region_max_pool(images, corners, grid=grid, scale=scale),
    )


@rule("BatchNormalization")
def _batch_normalization(context: Context, p: Primitive, x: Tensor, *others: Tensor) -> Tensor:
    settings = p.attributes
    features = x.shape if settings["spatial"] and x.shape else (math.prod(x.shape),)
    rows = folded(context.guarded(x).reshaped(features))
    wide = max(x.node.dtype, others[0].node.dtype, np.dtype(np.float32))
    scale, bias, mean, variance = (cast(v.reshaped((-1,)).node, wide) for v in others[:4])
    options = {"axis": 1, "epsilon": settings["epsilon"]}
    marking = context.marking and x.layout.step is None  # in a cycle it cannot be trained
    if (context.training or marking) and x.lead:
        mask = [] if rows.layout.mask is None else [rows.layout.mask]
        y, *statistics = items(ops.batch_norm(rows.node, scale, bias, *mask, **options))
        _track(context, p, statistics, rows.layout.count(wide), math.prod(features[1:]))
        if settings.get("blendTimeConstant"):
            y = ops.normalize(rows.node, scale, bias, *_blended(context, p, rows, wide), **options)
        if marking:
            cells = tuple(v._stored()._cell for v in context.graph.operands[p][3:])
            stored = ops.normalize(rows.node, scale, bias, mean, variance, **options)
            y = ops.either(stored, y, *(context.statistics[c] for c in cells), cells=cells)
    else:
        y = ops.normalize(rows.node, scale, bias, mean, variance, **options)
    shape = x.layout.dims + x.shape
    return context.guarded(x.like(y if identical(y.shape, shape) else ops.reshape(y, shape=shape)))


def _blended(context: Context, p: Primitive, rows: Tensor, dtype: Any) -> list[Node]:
    """The minibatch's mean and variance, drawn towards the running ones from before it."""
    cells = [x._stored()._cell for x in context.graph.operands[p][3:]]

    def before(cell: Cell) -> Node:
        if context.exporting:
            return cast(ops.reshape(ops.stop_gradient(cell.read()), shape=(-1,)), dtype)
        shape = (math.prod(cell.type.shape),)
        return context.setting(cell, shape, dtype, lambda: cell.value.ravel())

    *running, seen = [*map(before, cells), *[constant([1], dtype)] * (len(cells) < 3)]
    x, layout, pixels = cast(rows.node, dtype), rows.layout, rows.shape[1:]
    samples = layout.count(dtype)

    def average(node: Node) -> Node:
        total = ops.reduce_sum(layout.masked(node), axes=(0, *range(2, x.ndim)))
        return ops.divide(total, ops.multiply(samples, math.prod(pixels)))

    mean = average(x)
    centred = ops.subtract(x, trailing(mean, len(pixels)))
    share = ops.divide(samples, ops.add(samples, p.attributes["blendTimeConstant"]))
    share = ops.where(ops.equal(seen, 0), 1, share)
    return [
        ops.add(ops.multiply(share, new), ops.multiply(ops.subtract(1, share), old))
        for new, old in zip((mean, average(ops.multiply(centred, centred))), running)
    ]


def _track(context: Context, p: Primitive, batch: list[Node], samples: Node, pixels: int) -> None:
    kept = context.graph.operands[p][3:]
    if not all(isinstance(x, Stored) for x in kept):
        raise p.error(ValueError, "The running statistics must be constants.")
    cells = [x._stored()._cell for x in kept]
    # A layer that is applied twice takes both batches into account, one after the other.
    old = [context.statistics.get(cell) or cell.read() for cell in cells]
    flat = [cast(ops.reshape(x, shape=(-1,)), samples.dtype) for x in old]
    if len(flat) < 3:  # the oldest files keep no count
        flat.append(constant([1], samples.dtype))
    constant_time = p.attributes["normalizationTimeConstant"]
    new = ops.track_statistics(*flat, *batch, samples, pixels=pixels, time_constant=constant_time)
    for cell, value in zip(cells, items(new)):
        context.statistics[cell] = cast(ops.reshape(value, shape=cell.type.shape), cell.type.dtype)
