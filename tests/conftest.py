import pytest

from regrad.runtime import always_compile


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, tmp_path_factory, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("REGRAD_CACHE_DIR", str(tmp_path_factory.getbasetemp() / "cache"))
    always_compile(False)
