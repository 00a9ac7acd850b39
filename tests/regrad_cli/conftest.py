import sys
from typing import NamedTuple

import pytest

from regrad_cli import main


class Result(NamedTuple):
    status: int
    out: str
    err: str


@pytest.fixture
def regrad(monkeypatch, capsys):
    """Runs the command in this process."""

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["regrad", *map(str, arguments)])
        capsys.readouterr()
        with pytest.raises(SystemExit) as stop:
            main()
        return Result(stop.value.code, *capsys.readouterr())

    return run
