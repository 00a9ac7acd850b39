import json
import os
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import jax
import numpy as np
import pytest

from regrad import ops
from regrad.graph import Graph, argument
from regrad.xla.compiler import _options
from regrad.xla.trace import trace


@pytest.fixture(scope="module")
def found():
    script = Path(__file__).with_name("on_virtual_devices.py")
    settings = {"JAX_NUM_CPU_DEVICES": "4", "JAX_PLATFORMS": "cpu", "REGRAD_CACHE_MB": "0"}
    return json.loads(subprocess.check_output([sys.executable, script], env=os.environ | settings))


@pytest.mark.parametrize(("case", "homes"), [("halves", [1, 2]), ("uneven", [0, 1, 2, 3])])
def test_ngraph_divides_a_tagged_axis_and_gets_the_same_numbers(found, case, homes):
    whole, divided = found["whole"], found[case]
    assert (whole["homes"], whole["exchanges"]) == ([0], False)
    assert (divided["homes"], divided["exchanges"]) == (homes, True)
    for key in ("results", "weights"):
        np.testing.assert_allclose(divided[key], whole[key], rtol=1e-5, atol=1e-6)


def test_cntk_trains_on_its_default_device_and_the_state_stays_there(found):
    assert found["all"] == ["GPU[0]", "GPU[1]", "GPU[2]", "GPU[3]", "CPU"]
    assert found["by rank"] == ["GPU[2]", [2], True, [-2, -2]]
    assert found["chosen"] == ["GPU[3]", [3], True, [-4, -4]]
    assert found["excluded"] == ["GPU[0]", [0], True, [-6, -6]]


def product():
    x = argument((2, 2), np.float32)
    return Graph([x], [ops.contract(x, x, count=1)])


def test_the_options_for_a_cpu_stay_off_a_gpu():
    assert _options(product(), SimpleNamespace(platform="cpu"))
    assert not _options(product(), SimpleNamespace(platform="gpu"))


def test_products_keep_full_precision_unless_the_user_opts_out():
    def lowered():
        return jax.jit(lambda x: trace(product(), x)).lower(np.ones((2, 2), "f")).as_text()

    assert "HIGHEST" in lowered()
    with jax.default_matmul_precision("tensorfloat32"):
        assert "HIGHEST" not in lowered()
