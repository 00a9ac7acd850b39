import numpy as np
import pytest

import cntk as C
from cntk._lower import packing
from cntk._run import buckets
from regrad.runtime import always_compile

LENGTHS = [7, 1, 2, 8, 1, 3, 1, 1, 2, 1, 1, 1]
RANDOM = np.random.default_rng(0)


@pytest.mark.parametrize("seed", range(20))
def test_packed_sequences_keep_their_steps_in_order(seed):
    lengths = np.random.default_rng(seed).integers(0, 9, 7)
    steps, batch, rows = 8, 9, -(-lengths.sum() // 8) + seed % 2
    sources, places, owners, slots = packing.index_maps(lengths, steps, batch, rows)
    for sequence, length in enumerate(lengths):
        step, row = np.divmod(places[:length, sequence], rows)
        assert (np.diff(step) > 0).all()
        assert sources[step, row].tolist() == [t * batch + sequence for t in range(length)]
        assert (owners[step, row] == sequence).all()
        assert (slots[step, sequence] == row).all()
    for array, unused in zip((sources, places, owners, slots), (72, 8 * rows, batch, rows)):
        assert (array != unused).sum() == lengths.sum()


def with_and_without_packing(monkeypatch, run):
    moves, move, found = [], packing.ops.move, []
    monkeypatch.setattr(packing.ops, "move", lambda *x: moves.append(x) or move(*x))
    for rows in (0, 4):  # the second leaves three of its 32 positions dead
        always_compile(bool(rows))
        monkeypatch.setattr(buckets.Widths, "fit", lambda *_, rows=rows: rows)
        found.append(run())
        assert bool(moves) == bool(rows)
    for padded, packed in zip(*found, strict=True):
        np.testing.assert_allclose(packed, padded, rtol=2e-5, atol=1e-6)


def test_packing_changes_no_value_and_no_gradient(monkeypatch):
    words, x = C.sequence.input_variable(5, is_sparse=True), C.sequence.input_variable(2)
    start = C.input_variable(3, needs_gradient=True)
    # The logarithm makes dead positions infinite.
    e = C.splice(C.layers.Embedding(2)(words), C.log(x) / x)
    ahead = C.layers.RecurrenceFrom(C.layers.GRU(3))(start, e)
    later = C.placeholder(3, x.dynamic_axes)
    delayed = C.sequence.future_value(later, C.parameter(3, init=0.5), 2)
    back = C.tanh(C.layers.Dense(3)(delayed) + ahead)
    back.replace_placeholders({later: back.output})
    mixed = C.sequence.past_value(back) * C.sequence.broadcast_as(C.sequence.last(ahead), x)
    z = C.layers.Dense(2)(mixed) + C.reduce_mean(back, C.Axis.all_axes())
    feeds = {
        words: C.Value.one_hot([RANDOM.integers(5, size=n).tolist() for n in LENGTHS], 5),
        x: [1 + RANDOM.random((n, 2), np.float32) for n in LENGTHS],
        start: RANDOM.random((len(LENGTHS), 3), np.float32),
    }

    def run():
        fresh = C.alias(z)  # with programs of its own
        slopes, values = fresh.grad(feeds, [*z.parameters, start], [fresh.output])
        return [np.concatenate(values), *(slopes[p] for p in [*z.parameters, start])]

    with_and_without_packing(monkeypatch, run)


def test_packed_sequences_go_on_in_the_next_minibatch(monkeypatch):
    data = [RANDOM.random((n, 2), np.float32) for n in LENGTHS]
    starts = [i % 3 == 0 for i in range(len(data))]

    def run():
        x = C.sequence.input_variable(2)
        z = C.layers.Recurrence(C.layers.RNNStep(2, init=C.uniform(1, seed=1)))(x)
        return [np.concatenate(z.eval(feed)) for feed in ({x: data}, ({x: data}, starts))]

    with_and_without_packing(monkeypatch, run)


def test_only_costly_padding_is_packed_and_into_few_programs():
    lengths = np.array([60] + [10] * 31)
    assert buckets.Widths().fit(lengths, (64, 32), work=100) == 0
    assert buckets.Widths().fit(np.full(32, 60), (64, 32), work=10**6) == 0
    widths, chosen = buckets.Widths(), set()
    for longest in range(5, 65):
        lengths = RANDOM.integers(1, longest, 32)
        rows = widths.fit(lengths, (64, 32), work=10**6)
        assert not rows or rows * 64 >= lengths.sum()
        chosen.add(rows)
    assert len(chosen - {0}) == 3
