import sys
from typing import NamedTuple

import pytest

from regrad_cli import main, progress


class Result(NamedTuple):
    status: int
    out: str
    err: str


@pytest.fixture
def regrad(monkeypatch, capsys):
    """Runs the command in this process."""
    monkeypatch.setattr(progress, "FIRST_LINE", 1e6)  # or a busy machine would add notes

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["regrad", *map(str, arguments)])
        capsys.readouterr()
        with pytest.raises(SystemExit) as stop:
            main()
        return Result(stop.value.code, *capsys.readouterr())

    return run
