import json
import os
import subprocess
import sys

import pytest

from regrad.xla.native import library

_SCRIPT = """
import json
import numpy as np
from regrad import ops
from regrad.graph import argument
from regrad.runtime import Program
from regrad.xla.native import library

x = argument((200, 200), np.float32)
(y,) = Program([x], [ops.contract(x, x, count=1)]).compiled([np.ones(x.shape, np.float32)])
print(json.dumps([np.unique(y).tolist(), library.describe()]))
"""


@pytest.fixture(autouse=True)
def _with_a_compiler():
    if not library.is_loaded():
        pytest.skip(library.describe())


def kernels(cache, **variables):
    environment = os.environ | {"REGRAD_CACHE_DIR": str(cache)} | variables
    output = subprocess.check_output([sys.executable, "-c", _SCRIPT], env=environment)
    values, description = json.loads(output)
    assert values == [200]
    return description


def test_they_are_built_once_and_again_if_damaged(tmp_path):
    assert kernels(tmp_path / "cache").startswith("native")
    (built,) = (tmp_path / "cache").glob("*.kernels")
    assert kernels(tmp_path / "cache", PATH="").startswith("native")
    built.write_bytes(built.read_bytes()[:5000])
    assert kernels(tmp_path / "cache").startswith("native")


def test_a_program_cached_with_them_runs_without_them(tmp_path):
    kernels(tmp_path / "cache")
    assert "REGRAD_CC is none" in kernels(tmp_path / "cache", REGRAD_CC="none")
    assert "false failed" in kernels(tmp_path / "cache", REGRAD_CC="false")
    assert "could not be built" in kernels(tmp_path / "cache", REGRAD_CC="no-such-compiler")


def test_they_need_no_cache(tmp_path):
    assert kernels(tmp_path / "cache", REGRAD_CACHE_MB="0").startswith("native")
    assert not (tmp_path / "cache").exists()
