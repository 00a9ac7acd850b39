"""What runs where follows from the graph and the calls alone."""

import subprocess
import sys

import numpy as np
import pytest

from regrad import ops
from regrad.graph import argument
from regrad.runtime import Estimate, Ledger, Program, always_compile, compilations


def calls_until_compiling(call, most=10_000):
    account, started, switches = Ledger(), [], []
    for index in range(most):
        switches.append(account.switched(call, lambda index=index: started.append(index)))
    assert switches == sorted(switches) and len(started) <= 1
    return (started[0], switches.index(True)) if started else None


@pytest.mark.parametrize("saved", [0.002, 0.01, 0.5])
def test_compiling_starts_once_it_would_have_paid_and_the_switch_follows(saved):
    call = Estimate(2 * saved, saved, compiling=2)
    first, _ = calls_until_compiling(call)
    start, switch = calls_until_compiling(call)
    assert first > start  # only the first program pays for loading the compiler
    assert (start + 1) * saved == pytest.approx(2, abs=1.01 * saved)
    assert start <= switch and (switch - start) * call.seconds < 2


def test_a_program_that_would_gain_little_is_never_compiled():
    assert calls_until_compiling(Estimate(1.0, 0.05, compiling=1)) is None
    always_compile(False)
    x = argument((3,), np.float32)
    program, before = Program([x], [ops.tanh(x)]), compilations()
    for _ in range(5000):
        program(np.ones(3, np.float32))
    assert (program.tier, compilations()) == ("NumPy", before)


SCRIPT = """
import numpy as np
import cntk as C
from regrad.runtime import compilations, ledger
ledger._LOADING = -0.3  # so that a short run passes the switch
x = C.input_variable(300)
h = C.layers.Dropout(0.2, seed=1)(x * C.parameter(300, C.normal(1, seed=1)))
for _ in range(5):
    h = C.tanh(h * 1.5 + 0.1)
trainer = C.Trainer(h, C.reduce_mean(h * h), C.adam(h.parameters, 0.01, 0.9))
for step in range(300):
    trainer.train_minibatch(np.full((1000, 300), step / 100, "f"))
    print(compilations(), trainer.previous_minibatch_loss_average.hex())
"""


def test_a_script_gives_the_same_bits_cold_and_warm(tmp_path, monkeypatch):
    monkeypatch.setenv("REGRAD_CACHE_DIR", str(tmp_path / "cache"))
    cold, warm = (subprocess.check_output([sys.executable, "-c", SCRIPT]) for _ in range(2))
    assert cold == warm and len(list((tmp_path / "cache").iterdir())) == 1
    assert [line[:1] for line in cold.splitlines()[::299]] == [b"0", b"1"]
