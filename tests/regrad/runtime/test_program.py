import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from regrad import ops
from regrad.graph import Cell, Type, argument, constant, items
from regrad.ops.callback import Host
from regrad.runtime import Check, Program, RowUpdate, always_compile, compilations
from regrad.xla import compiler


@pytest.fixture(params=["direct", "compiled"])
def either(request):
    always_compile(request.param == "compiled")


def counter(cell, **options):
    step = argument((), float)
    checks = [Check(ops.greater(step, 0), ValueError, "not positive")] * bool(options)
    return Program([step], [cell.read()], {cell: ops.add(cell.read(), step)}, checks)


def test_reads_see_the_state_from_before_the_call(either):
    a, b = Cell(1.0), Cell(2.0)
    Program([], [], {a: b.read(), b: a.read()})()
    assert (a.value, b.value) == (2, 1)


def test_a_step_reuses_the_buffer_and_spares_values_that_were_handed_out():
    always_compile(True)
    cell = Cell(np.zeros(3))
    program = counter(cell)
    program(np.array(1.0))
    buffer, held = cell.buffer, cell.value
    program(np.array(1.0))
    assert buffer.is_deleted()
    assert (held.tolist(), cell.value.tolist()) == ([1] * 3, [2] * 3)


def test_changing_a_feed_after_the_call_changes_nothing(either):
    cell, x = Cell(np.zeros(4096)), argument((4096,), float)
    feed = np.ones(4096)
    (result,) = Program([x], [x], {cell: x})(feed)
    feed[:] = 7
    assert result.max() == cell.value.max() == 1


def test_results_share_no_memory_with_feeds_or_state(either):
    x, cell, data = argument((2,), np.float64), Cell(np.zeros(2)), np.zeros(2)
    program = Program([x], [x, cell.read()])
    for result in program(data):
        result += 1
    assert not data.any() and not cell.value.any()


def test_division_by_a_constant_is_exact(either):
    x, whole = argument((300,), np.float32), np.arange(300, dtype=np.float32)
    assert (Program([x], [ops.floor(ops.divide(x, 41))])(whole * 41)[0] == whole).all()


def test_a_failed_check_leaves_the_state_alone(either):
    cell = Cell(5.0)
    with pytest.raises(ValueError, match="not positive"):
        counter(cell, checked=True)(np.array(-1.0))
    assert cell.value == 5


def test_rows_are_updated_in_place(either):
    cell = Cell(np.zeros((3, 1)))
    update = RowUpdate(constant([2, 2, 3], np.int32), constant(np.ones((3, 1))), add=True)
    Program([], [], {cell: update})()
    assert cell.value.ravel().tolist() == [0, 0, 2]


def test_threads_take_turns_on_the_state(either):
    cell = Cell(0.0)
    program = counter(cell)
    with ThreadPoolExecutor(4) as pool:
        seen = list(pool.map(lambda _: program(np.array(1.0))[0].item(), range(200)))
    assert sorted(seen) == list(range(200))


def test_a_callbacks_exception_is_raised_again_and_loses_nothing(either):
    class Failing(Host):
        def forward(self, inputs):
            raise KeyError("mine")

    cell = Cell(np.float32(3))
    (new,) = items(ops.callback(cell.read(), host=Failing(), types=(Type((), cell.type.dtype),)))
    with pytest.raises(KeyError, match="mine"):
        Program([], [], {cell: new})()
    assert cell.value == 3


def test_an_equal_program_on_other_cells_is_not_compiled_again():
    always_compile(True)
    counter(Cell(np.zeros(17)))(np.array(1.0))
    before = compilations()
    assert counter(Cell(np.ones(17)))(np.array(1.0))[0].min() == 1
    assert compilations() == before


def test_options_that_the_compiler_does_not_know_are_dropped(monkeypatch):
    always_compile(True)
    monkeypatch.setattr(compiler, "_LIBRARY_FUSIONS", "xla_no_such_option")
    assert counter(Cell(np.ones(19)))(np.array(1.0))[0].min() == 1


def test_importing_and_building_change_no_setting_and_start_no_device():
    program = """
import jax, jax._src.xla_bridge as bridge
before = dict(jax.config.values)
import cntk as C
model = C.sin(C.input_variable(2, "float64"))
assert not bridge.backends_are_initialized()
C.cntk_py.force_deterministic_algorithms()
model.eval([[1, 2]])
assert bridge.backends_are_initialized()
assert jax.config.values == before
"""
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (0, ""), done.stderr


def test_loading_the_compiler_leaves_numpys_random_stream_alone():
    program = (
        "import numpy as np; np.random.seed(1); import cntk, regrad.xla; print(np.random.rand())"
    )
    printed = subprocess.check_output([sys.executable, "-c", program])
    assert float(printed) == np.random.RandomState(1).rand()
