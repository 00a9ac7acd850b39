import numpy as np
import pytest

from cntk._base import state
from regrad.io import text
from regrad.runtime import always_compile, ledger


def pytest_addoption(parser):
    parser.addoption("--compiled", action="store_true", help="run every call through XLA")


def pytest_configure(config):
    if config.getoption("--compiled"):  # small programs reach the native kernels too
        from regrad.xla.native import choice

        choice._LEAST_WORK = choice._LEAST_IN_ALL = choice._LEAST_SUMMED = choice._NARROWEST = 1


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, tmp_path_factory, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("REGRAD_CACHE_DIR", str(tmp_path_factory.getbasetemp() / "cache"))
    monkeypatch.setattr(text, "CODE_PAGE", "cp1252")  # On Windows it depends on the language.


@pytest.fixture(autouse=True)
def _as_in_a_new_process(request):
    """No result may depend on which tests a worker has run before."""
    always_compile(request.config.getoption("--compiled"))
    ledger._loaded = False
    state.reset_random_seed()
    state.checked = False
    np.random.seed(0)
