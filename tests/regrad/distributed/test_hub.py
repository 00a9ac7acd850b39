"""The way that jobs take on Windows. Threads play the ranks, so it runs anywhere."""

import tempfile
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from regrad.distributed import connection
from regrad.distributed.collectives import gathered, summed
from regrad.distributed.connection import connect
from regrad.runtime.launchers import Place


@pytest.fixture(autouse=True)
def _as_on_windows(monkeypatch, tmp_path):
    monkeypatch.setattr(connection, "_HAS_COLLECTIVES", False)
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))


def on_three_ranks(work):
    with ThreadPoolExecutor(3) as pool:
        return list(pool.map(lambda rank: work(connect(Place(rank, 3)), rank), range(3)))


def test_every_rank_gets_the_sums_and_the_parts_in_order():
    def work(hub, rank):
        large, exact = np.full(300_000, rank + 1, "f"), np.array([2.0**-40 * rank + 1])
        return *hub.run(summed, [large, exact]), *hub.run(gathered, [np.uint8([rank, 9])])

    for large, exact, parts in on_three_ranks(work):
        assert (large.dtype, set(large.tolist())) == ("f", {6})
        assert exact.tolist() == [3 + 3 * 2.0**-40]
        assert parts.tolist() == [0, 9, 1, 9, 2, 9]


def test_a_rank_that_is_gone_is_noticed():
    with pytest.raises(ConnectionError):
        on_three_ranks(lambda hub, rank: rank and hub.run(summed, [np.ones(2)]))


def test_a_rank_that_never_comes_is_named(monkeypatch):
    monkeypatch.setenv("REGRAD_START_TIMEOUT", "0")
    with pytest.raises(TimeoutError, match="Rank 1 did not appear"):
        connect(Place(0, 2))


def test_several_machines_are_refused_at_once():
    with pytest.raises(NotImplementedError, match="must be on one machine"):
        connect(Place(0, 2, one_machine=False))
