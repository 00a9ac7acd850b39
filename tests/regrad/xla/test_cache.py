"""The disk cache, and what a process may do around a compiled call."""

import multiprocessing
import os
import signal
import sys

import numpy as np
import pytest

from regrad import ops
from regrad.graph import Cell
from regrad.runtime import Program, always_compile
from regrad.runtime.program import _executables
from regrad.xla import cache, compiler


def doubled(size):
    _executables.clear()
    cell = Cell(np.ones(size))
    Program([], [], {cell: ops.multiply(cell.read(), 2)}).compiled([])
    return cell.value.tolist() == [2] * size


def counted(steps):
    always_compile(False)
    cell = Cell(0.0)
    program = Program([], [], {cell: cell.read() + 1})
    for _ in range(steps):
        program()
    return cell.value


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("REGRAD_CACHE_DIR", str(tmp_path / "programs"))
    return tmp_path / "programs"


def test_an_executable_comes_back_from_disk_and_a_damaged_one_is_replaced(folder, monkeypatch):
    assert doubled(3)
    (path,) = folder.iterdir()
    with monkeypatch.context() as patch:
        patch.setattr(compiler, "lower", lambda *_: pytest.fail("it was traced again"))
        assert doubled(3)
    whole = path.read_bytes()
    for damaged in (b"", whole[:-9], whole[:200] + bytes(100) + whole[300:]):
        path.write_bytes(damaged)
        assert doubled(3) and path.read_bytes() != damaged


def test_a_cache_without_memory_does_not_end_the_run(folder, monkeypatch):
    def fail(*_):
        raise MemoryError

    monkeypatch.setattr(cache.serialize_executable, "serialize", fail)
    assert doubled(3) and not list(folder.iterdir())


def test_the_oldest_entries_go_when_the_cache_is_full(folder, monkeypatch):
    monkeypatch.setenv("REGRAD_CACHE_MB", "1")
    folder.mkdir(mode=0o700)
    for age in (1, 2):
        (folder / f"{age}.executable").write_bytes(bytes(600_000))
        os.utime(folder / f"{age}.executable", (100 - age, 100 - age))
    assert doubled(3)
    assert (folder / "1.executable").exists() and not (folder / "2.executable").exists()


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no POSIX modes")
def test_a_folder_that_is_unusable_or_open_to_others_is_left_alone(folder):
    folder.write_text("a file is in the way")
    assert doubled(3)
    folder.unlink()
    folder.mkdir()
    folder.chmod(0o777)
    assert doubled(3) and not list(folder.iterdir())


def test_ctrl_c_during_a_step_leaves_the_state_whole(request):
    before = signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job ignores it
    request.addfinalizer(lambda: signal.signal(signal.SIGINT, before))
    cell = Cell(np.ones(5))
    program = Program([], [], {cell: ops.add(cell.read(), 1)})
    always_compile(True)
    program()
    staged = program.start()
    executable = staged._program

    def interrupted(*arrays):
        results = executable(*arrays)
        signal.raise_signal(signal.SIGINT)
        return results

    staged._program = interrupted
    with pytest.raises(KeyboardInterrupt):
        program()
    staged._program = executable
    program()
    assert cell.value.tolist() == [4] * 5


@pytest.mark.skipif(
    sys.platform != "linux", reason="Windows has no fork, and on macOS it is unsafe"
)
@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_forked_process_runs_directly_and_names_spawn_for_the_compiler():
    assert doubled(3)
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.apply_async(counted, [500]).get(60) == 500
        with pytest.raises(RuntimeError, match="spawn"):
            pool.apply_async(doubled, [3]).get(60)
