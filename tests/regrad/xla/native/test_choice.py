"""The native kernels against NumPy. Small whole numbers make every sum exact, in any order."""

import subprocess
import sys

import numpy as np
import pytest

from regrad import ops
from regrad.graph import argument
from regrad.runtime import Program
from regrad.xla import target, tuning
from regrad.xla.native import choice, library
from regrad.xla.native.calls import NATIVE
from regrad.xla.native.loops import LOOP


@pytest.fixture(autouse=True)
def _for_all_sizes(monkeypatch):
    if not library.is_loaded():
        pytest.skip(library.describe())
    for name in ("_LEAST_WORK", "_LEAST_IN_ALL", "_LEAST_SUMMED", "_NARROWEST"):
        monkeypatch.setattr(choice, name, 1)
    monkeypatch.setattr(library, "_SMALLEST_TASK", 2**8)


class Case:
    def __init__(self, seed=0):
        self.rng, self.given, self.outputs = np.random.default_rng(seed), {}, []

    def pick(self, *values):
        return values[self.rng.integers(len(values))]

    def array(self, *shape, values=None):
        x = argument(shape, np.float32)
        self.given[x] = np.float32(self.rng.integers(-3, 4, shape) if values is None else values)
        return x

    def with_slopes(self, y, *points):
        self.outputs += [y, *ops.grad([y], points, [self.array(*y.shape)])]

    def check(self):
        """Gives the calls of native kernels."""
        program, arrays = Program([*self.given], self.outputs), [*self.given.values()]
        for found, wanted in zip(program.compiled(arrays), program.directly((), arrays)):
            np.testing.assert_array_equal(found, wanted)
        return [
            x.attributes["call"] for x in tuning.tuned(program.graph, True).walk() if x.op == NATIVE
        ]


def functions(calls):
    return {call.function.__name__ for call in calls}


@pytest.mark.parametrize("seed", range(3))
def test_products_of_any_size_and_their_gradients(seed):
    case = Case(seed)
    sizes = 1, 3, 7, 8, 16, 20, 33, 64, 121, 200, 257, 530
    for _ in range(8):
        lead, (rows, depth, columns) = (
            case.pick((), (), (3,)),
            (case.pick(*sizes) for _ in range(3)),
        )
        a, b = case.array(*lead, rows, depth), case.array(*lead, depth, columns)
        case.with_slopes(ops.contract(a, b, count=1, batch=len(lead)), a, b)
    calls = case.check()
    assert {dict(call.settings)["turned"] for call in calls} >= {(0, 0), (0, 1), (1, 0)}


@pytest.mark.parametrize("order", [(2, 0, 1), (1, 2, 0), (0, 2, 1), (1, 0, 2), (2, 1, 0)])
def test_only_a_transposed_matrix_is_read_as_one(order):
    case = Case()
    x = ops.transpose(case.array(4, 4, 4), order=order)
    for count, batch in (1, 0), (2, 0), (1, 1):
        case.outputs.append(ops.contract(x, x, count=count, batch=batch))
    assert functions(case.check()) == {"product"}


@pytest.mark.parametrize("seed", range(6))
def test_convolutions_of_any_geometry_and_their_gradients(seed):
    case = Case(seed)
    for op in ops.convolve, ops.convolve, ops.convolve, ops.convolve_transposed:
        axes = range(case.pick(1, 2, 2, 2))
        channels, filters = case.pick(1, 2, 3, 6, 16, 70), case.pick(1, 5, 8, 16, 17, 40, 64, 90)
        window = [case.pick(1, 2, 3, 3, 5) for _ in axes]
        x = case.array(case.pick(1, 3), channels, *(case.pick(13, 16, 23) for _ in axes))
        kernel = case.array(*(filters, channels)[:: 1 if op is ops.convolve else -1], *window)
        settings = {
            "strides": tuple(case.pick(1, 1, 1, 2, 3) for _ in axes),
            "padding": tuple((case.pick(-1, 0, 1, 4), case.pick(-1, 0, 1, 3)) for _ in axes),
            "dilation": tuple(case.pick(1, 1, 1, 2) for _ in axes),
        }
        case.with_slopes(op(x, kernel, **settings), x, kernel)
    assert "kernel_slope" in functions(case.check())


@pytest.mark.parametrize(
    "shape", [(2, 300, 9, 7), (1, 8, 150, 301), (70, 16, 3, 4), (1, 64, 3, 2999)]
)
def test_images_that_are_deep_or_large_or_many(shape):
    case = Case()
    x, kernel = case.array(*shape), case.array(shape[1], shape[1], 3, 3)
    y = ops.convolve(x, kernel, strides=(1, 1), padding=((1, 1), (1, 1)), dilation=(1, 1))
    case.with_slopes(y, x, kernel)
    too_wide = shape[-1] > 1000
    assert ("convolve" in functions(case.check())) != too_wide


def test_a_bias_a_shortcut_and_a_rectifier_join_the_kernel():
    case = Case()
    x = h = case.array(2, 6, 7, 9)
    weights = []
    for _ in range(3):
        weights += [case.array(6, 6, 3, 3), case.array(6, 1, 1)]
        y = ops.convolve(h, weights[-2], strides=(1, 1), padding=((1, 1), (1, 1)), dilation=(1, 1))
        h = ops.relu(y + weights[-1] + h)
    case.with_slopes(h, x, *weights)
    calls = case.check()
    assert {call.named for call in calls} >= {("bias", "addend"), ("addend", "gate")}
    assert sum(("rectify", True) in call.settings for call in calls) == 3


def test_what_is_also_used_elsewhere_or_has_another_shape_stays_outside():
    case = Case()
    a, b = case.array(8, 8), case.array(8, 8)
    shared = ops.contract(a, b, count=1)
    case.outputs += [shared, ops.relu(shared), ops.contract(b, a, count=1) + case.array(8, 1)]
    case.outputs += [ops.where(a > 1, ops.contract(a, a, count=1), 0)]
    case.outputs += [ops.relu(ops.contract(b, b, count=1)) + case.array(8)]
    assert not any(call.named for call in case.check())


def test_a_rectifier_keeps_nan_and_a_gate_stops_it():
    case = Case()
    a = case.array(4, 4, values=np.diag([np.nan, np.inf, -np.inf, 1]))
    case.outputs += [ops.relu(ops.contract(a, case.array(4, 20), count=1))]
    case.outputs += [ops.where(case.array(4, 5) > 0, ops.contract(a, case.array(4, 5), count=1), 0)]
    assert len(case.check()) == 2


@pytest.mark.parametrize("seed", range(2))
def test_pooling_gives_ties_to_the_first_and_never_to_padding(seed):
    case = Case(seed)
    for _ in range(5):
        channels = case.pick(3, 16, 21)
        x = case.array(case.pick(1, 5), 11, 8, channels)
        window = case.pick(2, 3), case.pick(2, 3, 5)
        y = ops.max_pool(
            ops.relu(x) if case.pick(False, True) else x,
            window=(1, *window, 1),
            strides=(1, case.pick(1, 2, 4), case.pick(1, 2), 1),
            padding=((0, 0), *((case.pick(-1, 0, 1), case.pick(0, 1)) for _ in window), (0, 0)),
        )
        case.with_slopes(y, x)
    assert functions(case.check()) == {"max_pool", "to_maxima"}


@pytest.mark.parametrize("row", [(3,), (16,), (5, 7), (300,)])
def test_sums_of_centred_columns(row):
    case = Case()
    a, b = case.array(3, 101, *row), case.array(3, 101, *row)
    centred = a - case.array(*row)
    for x in a, centred * centred, b * centred, a * b:
        case.outputs.append(ops.reduce_sum(x, axes=(0, 1)))
    case.outputs.append(
        ops.contract(a, case.array(*row, 2), count=len(row))
    )  # sums alone are light
    assert len(case.check()) == 5


def test_products_in_a_loop():
    case = Case()
    first, weights, steps = case.array(5, 20), case.array(20, 20), case.array(3, 5, 20)

    def step(state, slices):
        new = ops.relu(ops.contract(state[0], weights, count=1) + slices[0])
        return [new], [new]

    case.with_slopes(ops.scan(step, [first], [steps])[1][0], first, weights, steps)
    assert len(case.check()) == 3
    graph = tuning.tuned(Program([*case.given], case.outputs).graph, True)
    assert [x.attributes["reverse"] for x in graph.nodes if x.op == LOOP] == [False, True]


@pytest.mark.skipif(not target.has("AVX512_SKX"), reason="the other tests have used AVX2")
def test_the_same_with_avx2():
    script = (
        "import sys, pytest\n"
        "from regrad.xla import target\n"
        "target.has = lambda *names: 'AVX512_SKX' not in names\n"
        "status = pytest.main([sys.argv[1], '-q', '-p', 'no:cacheprovider'])\n"
        "from regrad.xla.native import library\n"
        "sys.exit(status or library.sizes().lanes != 8)"
    )
    done = subprocess.run([sys.executable, "-c", script, __file__], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
