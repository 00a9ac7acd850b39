import numpy as np
import pytest
from threadpoolctl import threadpool_limits

from regrad import ops
from regrad.direct import threads
from regrad.graph import argument
from regrad.runtime import Program


def counts():
    return {library.get_num_threads() for library in threads._libraries()}


@pytest.mark.skipif(not threads._libraries(), reason="this BLAS has no setting for its threads")
def test_only_large_products_get_threads_and_the_setting_comes_back(monkeypatch):
    seen, matmul = [], np.matmul
    monkeypatch.setattr(np, "matmul", lambda *x: seen.append(counts()) or matmul(*x))
    inputs = [argument((1, n, n), np.float32) for n in (400, 40)]
    program = Program(inputs, [ops.contract(x, x, count=1, batch=1) for x in inputs])
    with threadpool_limits(2):
        results = program.directly((), [np.ones(*x.single) for x in inputs])
        assert [*seen, counts()] == [{2}, {1}, {2}]
    assert [set(y.flat) for y in results] == [{400}, {40}]
