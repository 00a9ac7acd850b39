import shutil
from pathlib import Path

import pytest

RUNS = Path(__file__).parents[1] / "parity" / "deepnet" / "runs"


@pytest.fixture(autouse=True)
def _with_the_small_runs(_in_an_empty_folder):
    shutil.copytree(RUNS, ".", dirs_exist_ok=True)


@pytest.fixture
def edit():
    def replace(path, old, new):
        text = Path(path).read_text()
        assert old in text
        Path(path).write_text(text.replace(old, new, 1))

    return replace
