"""Random training steps, prepared once with open sizes, agree with compiled ones at other sizes."""

import random

import numpy as np
import pytest

from regrad import ops
from regrad.graph import Cell, argument, constant, items
from regrad.runtime import OpenPrograms, Program, RowUpdate

WIDTH, FLOAT = 6, np.dtype(np.float64)


def recurrence(x, w, stream, reverse):
    def step(state, slices):
        kept = ops.dropout(state[0], ops.substream(stream, slices[1]), constant(0.2))
        h = ops.tanh(ops.contract(kept, w, count=1) + slices[0])
        return [h], [h]

    first, steps = ops.reduce_mean(x, axes=(0,)), ops.iota(size=x.shape[0])
    return ops.scan(step, [first], [x, steps], reverse=reverse)[1][0]


def gated(x, w):
    """A cell whose gates are slices, on sequences that end at different steps."""

    def step(state, slices):
        both = ops.contract(state[0], ops.concatenate(w, -w, axis=1), count=1)
        a, b = (ops.slice_axis(both, axis=1, start=i, stop=i + WIDTH) for i in (0, WIDTH))
        live = ops.expand_dims(ops.iota(size=x.shape[1]) + 1 >= slices[1], axes=(1,))
        h = ops.where(live, ops.sigmoid(a) * slices[0] - ops.sigmoid(b), state[0])
        return [h], [ops.where(live, h, 0) * 2 + ops.where(live, 1.0, h)]

    return ops.scan(step, [ops.reduce_mean(x, axes=(0,))], [x, ops.iota(size=x.shape[0])])[1][0]


def attention(x, y):
    keys = ops.transpose(y, order=(1, 0, 2))
    scores = ops.contract(keys, ops.transpose(x, order=(1, 2, 0)), count=1, batch=1)
    mixed = ops.contract(ops.softmax(scores, axes=(2,)), keys, count=1, batch=1)
    return ops.transpose(mixed, order=(1, 0, 2))


def convolution(x, w):
    settings = {"strides": (1,), "padding": ((1, 0),), "dilation": (1,)}
    kernel = ops.concatenate(*(ops.expand_dims(k, axes=(2,)) for k in (w, -w * w)), axis=2)
    y = ops.convolve(ops.transpose(x, order=(1, 2, 0)), kernel, **settings)
    return ops.transpose(y, order=(2, 0, 1))


def normalised(x, w):
    scale, bias, *_ = items(ops.unstack(w))
    return items(ops.batch_norm(x, scale, bias, axis=2, epsilon=0.1))[0]


def swapped(x):
    halves = (ops.slice_axis(x, axis=2, start=i, stop=i + WIDTH // 2) for i in (WIDTH // 2, 0))
    return ops.concatenate(*halves, axis=2)


# Each keeps the shape (time, batch, width). They take two such values, a matrix and a stream.
LAYERS = [
    lambda x, y, w, s: ops.contract(x, w, count=1),
    lambda x, y, w, s: ops.sigmoid(x) * y - x,
    lambda x, y, w, s: ops.where(x > y, ops.relu(x), ops.sin(y)),
    lambda x, y, w, s: ops.maximum(x, ops.reduce_mean(y, axes=(0,))),
    lambda x, y, w, s: ops.log_softmax(x, axes=(0, 2)) * 0.1,
    lambda x, y, w, s: x - ops.reduce_max(y, axes=(1,), keepdims=True),
    lambda x, y, w, s: ops.shift(x, offset=1) + ops.flip(y, axis=0),
    lambda x, y, w, s: ops.dropout(x, s, constant(0.3), shared=(0,)),
    lambda x, y, w, s: x * ops.draw(s, kind="normal", shape=x.shape, dtype=FLOAT),
    lambda x, y, w, s: ops.broadcast(ops.reduce_sum(w, axes=(0,)), shape=x.shape) * swapped(x),
    lambda x, y, w, s: recurrence(x, w, s, False),
    lambda x, y, w, s: recurrence(x + y, w, s, True),
    lambda x, y, w, s: attention(x, y),
    lambda x, y, w, s: convolution(x, w),
    lambda x, y, w, s: normalised(x, w),
    lambda x, y, w, s: gated(x, w),
    lambda x, y, w, s: gated(x * -1 + y * 1, w),
]


def new_state():
    numbers = np.random.default_rng(0)
    weights = [Cell(numbers.normal(size=(n, WIDTH)) / 3) for n in (9, WIDTH, WIDTH)]
    return [*weights, Cell(np.array([5, 0], np.uint64))]


def training_step(seed, cells, shape, sizes=None):
    choice, words = random.Random(seed), argument(shape, np.int32)
    table, *matrices, stream = (cell.read() for cell in cells)
    values = [ops.take(table, words)]
    for layer in [LAYERS[seed % len(LAYERS)], *choice.choices(LAYERS, k=4)]:
        values.append(layer(values[-1], choice.choice(values), choice.choice(matrices), stream))
    loss = ops.reduce_mean(values[-1] * values[-1] + values[2], axes=(0, 1, 2))
    (indices, rows), *slopes = ops.row_grad([loss], [table, *matrices])
    updates = {cell: w - 0.1 * g for cell, w, g in zip(cells[1:], matrices, slopes)}
    updates[cells[0]] = RowUpdate(indices, -0.1 * rows, add=True)
    updates[cells[-1]] = stream + constant([0, 2**32], np.uint64)
    program = Program([words], [values[-1], *slopes], updates, sizes=sizes)
    assert program.direct
    return program


@pytest.mark.parametrize("seed", range(len(LAYERS)))
def test_values_gradients_state_and_random_numbers_agree(seed):
    ours, theirs, programs, built = new_state(), new_state(), OpenPrograms(), []

    def build(sizes):
        built.append(sizes)
        return training_step(seed, ours, tuple(sizes.dims), sizes)

    programs.get("step", (3, 4), build)
    shape = (2, 5) if seed % 2 else (11, 40)  # the kernels take other paths on large arrays
    compiled = training_step(seed, theirs, shape)
    for words in np.random.default_rng(seed).integers(0, 9, (2, *shape), np.int32):
        found = programs.get("step", shape, build).directly(shape, [words])
        found += [cell.value for cell in ours]
        wanted = compiled.compiled([words]) + [cell.value for cell in theirs]
        for got, want in zip(found, wanted, strict=True):
            np.testing.assert_allclose(got, want, 1e-8, 1e-10, strict=True)
    assert len(built) == 1
