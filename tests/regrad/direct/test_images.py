"""The NumPy image kernels against plain loops, on random geometries and layouts."""

import tracemalloc

import numpy as np
import pytest

from regrad.direct import convolution, pooling

TYPES = (np.float16, np.float32, np.float64)


@pytest.fixture(params=["whole", "in blocks"])
def rng(request, monkeypatch):
    if request.param == "in blocks":
        monkeypatch.setattr(convolution, "_CACHED", 30)
        monkeypatch.setattr(convolution, "_COLUMNS", 3)
        monkeypatch.setattr(convolution, "_NARROW", 1)
        monkeypatch.setattr(pooling, "_CACHED", 5)
        monkeypatch.setattr(pooling, "_MOST_TAPS", 2)
    return np.random.default_rng(len(request.param))


def draw(rng, low, high, count):
    return tuple(rng.integers(low, high + 1, count).tolist())


def operand(rng, shape, dtype):
    """Small whole numbers, which tie often and sum exactly; read-only, and in any layout."""
    stored = [min(n, 1) if rng.random() < 0.05 else n for n in shape]
    order = rng.permutation(len(shape))
    x = rng.integers(-2, 3, [stored[axis] for axis in order]).astype(dtype)
    x = x.transpose(np.argsort(order))
    return np.broadcast_to(np.flip(x) if rng.random() < 0.2 else x, shape)


def margins(rng, rank):
    if rng.random() < 0.3:
        return ((0, 0),) * rank
    return tuple(draw(rng, -2, 4, 2) if rng.random() < 0.7 else (0, 0) for _ in range(rank))


def counts_of(shape, window, strides, padding, dilation):
    return tuple(
        len(range(0, n + sum(sides) - (size - 1) * gap, step))
        for n, size, step, sides, gap in zip(shape, window, strides, padding, dilation)
    )


def meetings(counts, shape, window, strides, padding, dilation):
    """Each window, each tap, and the element that they meet, which is None in the padding."""
    for place in np.ndindex(counts):
        for tap in np.ndindex(window):
            settings = zip(place, tap, strides, padding, dilation)
            at = tuple(i * step + j * gap - low for i, j, step, (low, _), gap in settings)
            yield place, tap, at if all(0 <= i < n for i, n in zip(at, shape)) else None


def check(function, operands, settings, expected):
    got = function(*operands, **settings)
    assert (got.shape, got.dtype) == (expected.shape, operands[0].dtype), settings
    assert np.array_equal(got, expected.astype(got.dtype), equal_nan=True), settings
    assert got.flags.writeable
    assert not any(np.shares_memory(got, x) for x in operands)


def convolution_case(rng):
    rank, dtype = int(rng.integers(4)), TYPES[rng.integers(3)]
    groups, depth, width, batch = draw(rng, int(rng.random() > 0.1), 3, 4)
    groups = max(groups, 1)
    space = draw(rng, int(rng.random() > 0.1), (1, 12, 7, 4)[rank], rank)
    window = draw(rng, 1, (1, 5, 3, 2)[rank], rank)
    geometry = {
        "strides": draw(rng, 1, rng.choice([1, 3]), rank),
        "padding": margins(rng, rank),
        "dilation": draw(rng, 1, rng.choice([1, 2]), rank),
    }
    x = operand(rng, (batch, groups * depth, *space), dtype)
    return x, operand(rng, (groups * width, depth, *window), dtype), groups, geometry


def convolution_by_loops(x, kernel, g, groups, geometry):
    """The result and both gradients."""
    y, dx, dk = np.zeros(g.shape), np.zeros(x.shape), np.zeros(kernel.shape)
    width, depth = len(kernel) // groups, kernel.shape[1]
    for place, tap, at in meetings(g.shape[2:], x.shape[2:], kernel.shape[2:], **geometry):
        for group in range(groups if at is not None else 0):
            ins, outs = (slice(group * n, (group + 1) * n) for n in (depth, width))
            y[:, outs, *place] += x[:, ins, *at] @ kernel[outs, :, *tap].T
            dx[:, ins, *at] += g[:, outs, *place] @ kernel[outs, :, *tap]
            dk[outs, :, *tap] += g[:, outs, *place].T @ x[:, ins, *at]
    return y, dx, dk


def test_convolution_and_its_gradients_equal_plain_loops(rng):
    for _ in range(200):
        x, kernel, groups, geometry = convolution_case(rng)
        space, window = x.shape[2:], kernel.shape[2:]
        counts = counts_of(space, window, **geometry)
        g = operand(rng, (len(x), len(kernel), *counts), x.dtype)
        y, dx, dk = convolution_by_loops(x, kernel, g, groups, geometry)
        settings = {**geometry, "groups": groups, "channels_last": rng.random() < 0.5}
        if settings["channels_last"]:
            x, g, y, dx = (np.moveaxis(array, 1, -1) for array in (x, g, y, dx))
        check(convolution.convolve, (x, kernel), settings, y)
        check(convolution.kernel_slope, (x, g), {**settings, "window": window}, dk)
        settings["padding"] = tuple(
            (low, (count - 1) * step + (size - 1) * gap + 1 - low - n)
            for n, count, size, step, (low, _), gap in zip(
                space, counts, window, *geometry.values()
            )
        )
        check(convolution.convolve_transposed, (g, kernel), settings, dx)


def test_pooling_and_its_transposes_equal_plain_loops(rng):
    for _ in range(250):
        rank, dtype = int(rng.integers(1, 4)), TYPES[rng.integers(3)]
        shape = draw(rng, int(rng.random() > 0.1), (20, 8, 4)[rank - 1], rank)
        window = draw(rng, 1, (6, 4, 2)[rank - 1], rank)
        strides = window if rng.random() < 0.3 else draw(rng, 1, 3, rank)
        settings = {"window": window, "strides": strides, "padding": margins(rng, rank)}
        counts = counts_of(shape, **settings, dilation=(1,) * rank)
        x, values, g = (operand(rng, size, dtype) for size in (shape, shape, counts))
        if rng.random() < 0.3:
            x = np.where(rng.random(shape) < 0.3, dtype(rng.choice([np.nan, -np.inf])), x)
        best, winners = np.full(counts, -np.inf), {}
        sums, picked = np.zeros((2, *counts))
        spread, slopes, unpooled = np.zeros((3, *shape))
        for place, _, at in meetings(counts, shape, **settings, dilation=(1,) * rank):
            if place not in winners or (at and x[at] > best[place]):
                winners[place] = at
            if at:
                best[place] = np.maximum(best[place], x[at])
                sums[place] += values[at]
                spread[at] += g[place]
        for place, at in winners.items():
            if at:
                picked[place], unpooled[at] = values[at], g[place]
                slopes[at] += g[place]
        check(pooling.max_pool, (x,), settings, best)
        check(pooling.to_maxima, (g, x), settings, slopes)
        check(pooling.at_maxima, (values, x), settings, picked)
        check(pooling.max_unpool, (g, x), settings, unpooled)
        check(pooling.sum_pool, (values,), settings, sums)
        check(pooling.spread_windows, (g,), {**settings, "shape": shape}, spread)


def test_transposes_keep_inner_products_on_larger_images():
    rng = np.random.default_rng(0)
    for step in (1, 2):
        x, kernel = rng.normal(size=(9, 6, 41, 37)), rng.normal(size=(8, 3, 3, 5))
        settings = {"strides": (step, step), "padding": ((1, 1), (2, 2)), "dilation": (1, 1)}
        y = convolution.convolve(x, kernel, groups=2, **settings)
        g = rng.normal(size=y.shape)
        dx = convolution.convolve_transposed(g, kernel, groups=2, **settings)
        dk = convolution.kernel_slope(x, g, window=(3, 5), groups=2, **settings)
        assert [np.vdot(dx, x), np.vdot(dk, kernel)] == pytest.approx([np.vdot(g, y)] * 2)
    padding = ((0, 0), (0, 0), (1, 0), (0, 1))
    for window in ((1, 1, 3, 3), (1, 1, 17, 35), (1, 1, 42, 38)):
        settings = {"window": window, "strides": (1, 1, 2, 1), "padding": padding}
        y = pooling.max_pool(x, **settings)
        g = rng.normal(size=y.shape)
        assert np.array_equal(pooling.at_maxima(x, x, **settings), y)
        assert np.vdot(pooling.to_maxima(g, x, **settings), x) == pytest.approx(np.vdot(g, y))
        spread = pooling.spread_windows(g, shape=x.shape, **settings)
        assert np.vdot(spread, x) == pytest.approx(np.vdot(g, pooling.sum_pool(x, **settings)))


def test_half_precision_is_summed_in_single():
    x = np.ones((2, 1, 3000), np.float16)
    line = {"strides": (1,), "padding": ((0, 0),), "dilation": (1,)}
    assert (convolution.convolve(x, x, **line) == 3000).all()
    assert convolution.kernel_slope(x, x, window=(1,), **line) == 6000
    pool = {"window": (1, 1, 3000), "strides": (1, 1, 1), "padding": ((0, 0),) * 3}
    assert (pooling.sum_pool(x, **pool) == 3000).all()


def test_an_infinite_gradient_reaches_only_the_maximum():
    pool = {"window": (3,), "strides": (3,), "padding": ((0, 0),)}
    got = pooling.to_maxima(np.array([np.inf]), np.array([1.0, 2, 2]), **pool)
    assert got.tolist() == [0, np.inf, 0]


def test_patches_of_a_large_batch_are_never_held_at_once():
    x, kernel = np.ones((512, 4, 16, 16), np.float32), np.ones((4, 4, 7, 7), np.float32)
    settings = {"strides": (1, 1), "padding": ((3, 3), (3, 3)), "dilation": (1, 1)}
    tracemalloc.start()
    try:
        convolution.kernel_slope(
            x, convolution.convolve(x, kernel, **settings), window=(7, 7), **settings
        )
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 8 * x.nbytes  # all patches take 49 times as much
