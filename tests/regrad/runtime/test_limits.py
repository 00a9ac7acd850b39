import sys

import jax
import numpy as np
import psutil
import pytest

from regrad import ops
from regrad.graph import Cell, argument
from regrad.runtime import Program, Programs, always_compile, limits, programs


def test_a_value_that_no_machine_holds_is_refused_with_its_line():
    x, y = argument((10**6, 1), "f4"), argument((1, 10**6), "f4")
    with pytest.raises(MemoryError, match=r"(?s)\(1000000, 1000000\).*test_limits\.py"):
        Program([x, y], [ops.multiply(x, y)])(np.ones(x.shape, "f4"), np.ones(y.shape, "f4"))


def test_a_graph_past_the_deepest_is_refused(monkeypatch):
    monkeypatch.setattr(limits, "MOST_DEPTH", 50)
    y = x = argument((), "f4")
    for _ in range(51):
        y = ops.sin(y)
    with pytest.raises(ValueError, match="more than 50 operations deep"):
        Program([x], [y])(np.float32(0))


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces RLIMIT_DATA")
@pytest.mark.parametrize("compiled", [False, True])
def test_a_step_without_memory_raises_and_keeps_the_state(compiled):
    import resource

    always_compile(compiled)
    cell, x = Cell(np.float32(1)), argument((10**5,), "f4")
    large = ops.multiply(ops.reshape(x, shape=(-1, 1)), x)
    program = Program([x], [large], {cell: ops.add(cell.read(), 1)})
    before = resource.getrlimit(resource.RLIMIT_DATA)
    room = psutil.Process().memory_info().data + 2 * 10**9
    resource.setrlimit(resource.RLIMIT_DATA, (room, before[1]))
    try:
        with pytest.raises(MemoryError):
            program(np.ones(x.shape, "f4"))
    finally:
        resource.setrlimit(resource.RLIMIT_DATA, before)
    assert cell.value == 1


def test_the_least_recently_used_program_goes(monkeypatch):
    monkeypatch.setattr(programs, "MOST_PROGRAMS", 2)
    kept = Programs()
    assert [kept.get(key, lambda i=i: i) for i, key in enumerate("abacab")] == [0, 1, 0, 3, 0, 5]
    assert list(kept) == ["a", "b"]


@pytest.mark.parametrize(
    "setting",
    [
        jax.disable_jit,
        lambda: jax.transfer_guard("disallow_explicit"),
        lambda: jax.debug_nans(True),
        lambda: jax.debug_infs(True),
        lambda: jax.numpy_rank_promotion("raise"),
    ],
)
def test_the_hosts_own_jax_settings_do_not_reach_a_step(setting):
    always_compile(True)
    cell, x = Cell(np.ones(3)), argument((2, 3), float)
    with setting():
        (last,), _ = ops.scan(lambda s, row: ([ops.add(s[0], row[0])], []), [cell.read()], [x])
        (found,) = Program([x], [ops.log(ops.subtract(x, np.pi))], {cell: last})(
            np.eye(2, 3) * np.pi
        )
    assert np.isinf(found[0, 0]) and np.isnan(found[0, 1])
    assert cell.value.tolist() == [1 + np.pi, 1 + np.pi, 1]
