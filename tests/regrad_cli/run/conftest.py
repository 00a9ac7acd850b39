import os
import subprocess
import sys
import textwrap
from pathlib import Path

import numpy as np
import pytest

from regrad_cli.run import hooks, rewrite
from regrad_cli.run.era import Era
from regrad_cli.run.views import Views


@pytest.fixture
def write():
    def write(**files):
        """Two underscores in a name stand for a slash."""
        for name, text in files.items():
            path = Path(name.replace("__", "/", 1).replace("/init", "/__init__") + ".py")
            path.parent.mkdir(exist_ok=True)
            path.write_text(textwrap.dedent(text).lstrip(), encoding="utf-8")

    return write


@pytest.fixture
def start():
    """Runs `regrad run` as a process of its own."""

    def start(*arguments, status=0):
        done = subprocess.run(
            [sys.executable, "-m", "regrad_cli", "run", *arguments],
            capture_output=True,
            encoding="utf-8",
            env={**os.environ, "PYTHONIOENCODING": "utf-8"},
        )
        assert done.returncode == status, done.stderr
        return done

    return start


@pytest.fixture
def old(monkeypatch):
    """Runs a text in this process, and gives its variables."""

    def run(text, **releases):
        era = Era(**releases)
        monkeypatch.setattr(hooks, "era", era)
        monkeypatch.setattr(hooks, "views", Views(era, running=True))
        scope = {"__name__": "old"}
        with np.printoptions():
            exec(rewrite.compiled(textwrap.dedent(text), "old.py", era), scope)
        return scope

    return run
