"""NumPy first and XLA later, the disk cache, and what a process may do meanwhile."""

import multiprocessing
import os
import signal
import sys

import numpy as np
import pytest

from regrad import ops
from regrad.graph import Cell, argument
from regrad.runtime import Program, always_compile, cache, compilations, compiler


def test_a_cheap_program_compiles_only_once_it_is_called_often():
    x = argument((200, 301), np.float32)
    program, before = Program([x], [ops.tanh(ops.exp(x))]), compilations()
    data, tiers = np.ones(x.shape, np.float32), []
    for _ in range(18):
        np.testing.assert_allclose(program(data)[0], np.tanh(np.e), rtol=1e-6)
        tiers.append(program.tier)
    assert tiers == ["NumPy"] * 16 + ["XLA"] * 2 and compilations() == before + 1


def test_results_from_numpy_share_no_memory_with_feeds_or_state():
    x, cell, data = argument((2,), np.float64), Cell(np.zeros(2)), np.zeros(2)
    program = Program([x], [x, cell.read()])
    for result in program(data):
        result += 1
    assert program.tier == "NumPy" and not data.any() and not cell.value.any()


@pytest.mark.parametrize("compiled", [False, True])
def test_division_by_a_constant_is_exact(compiled):
    always_compile(compiled)
    x, whole = argument((300,), np.float32), np.arange(300, dtype=np.float32)
    assert (Program([x], [ops.floor(ops.divide(x, 41))])(whole * 41)[0] == whole).all()


def doubled(size):
    compiler.stage.cache_clear()
    cell = Cell(np.ones(size))
    Program([], [], {cell: ops.multiply(cell.read(), 2)})()
    return cell.value.tolist() == [2] * size


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("REGRAD_CACHE_DIR", str(tmp_path / "programs"))
    return tmp_path / "programs"


def test_an_executable_comes_back_from_disk_and_a_damaged_one_is_replaced(folder, monkeypatch):
    assert doubled(3)
    (path,) = folder.iterdir()
    with monkeypatch.context() as patch:
        patch.setattr(cache, "store", lambda *_: pytest.fail("it was compiled again"))
        assert doubled(3)
    whole = path.read_bytes()
    for damaged in (b"", whole[:-9], whole[:200] + bytes(100) + whole[300:]):
        path.write_bytes(damaged)
        assert doubled(3) and path.read_bytes() != damaged


def test_the_oldest_entries_go_when_the_cache_is_full(folder, monkeypatch):
    monkeypatch.setenv("REGRAD_CACHE_MB", "1")
    folder.mkdir(mode=0o700)
    for age in (1, 2):
        (folder / f"{age}.executable").write_bytes(bytes(600_000))
        os.utime(folder / f"{age}.executable", (100 - age, 100 - age))
    assert doubled(3)
    assert (folder / "1.executable").exists() and not (folder / "2.executable").exists()


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX permissions")
def test_a_folder_that_is_unusable_or_open_to_others_is_left_alone(folder):
    folder.write_text("a file is in the way")
    assert doubled(3)
    folder.unlink()
    folder.mkdir()
    folder.chmod(0o777)
    assert doubled(3) and not list(folder.iterdir())


def test_ctrl_c_during_a_step_leaves_the_state_whole():
    cell = Cell(np.ones(5))
    program = Program([], [], {cell: ops.add(cell.read(), 1)})
    program()
    staged = program._stage()
    executable = staged.executable

    def interrupted(*arrays):
        results = executable(*arrays)
        signal.raise_signal(signal.SIGINT)
        return results

    staged.executable = interrupted
    with pytest.raises(KeyboardInterrupt):
        program()
    staged.executable = executable
    program()
    assert cell.value.tolist() == [4] * 5


@pytest.mark.skipif(sys.platform != "linux", reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork")
def test_use_after_fork_is_an_error_that_names_spawn():
    assert doubled(3)
    with (
        multiprocessing.get_context("fork").Pool(1) as pool,
        pytest.raises(RuntimeError, match="spawn"),
    ):
        pool.apply_async(doubled, [3]).get(60)
