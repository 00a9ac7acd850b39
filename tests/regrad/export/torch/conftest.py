import contextlib
import runpy
import subprocess
import sys
from pathlib import Path

import pytest

import regrad
from regrad.export import blueprint_of
from regrad.export import torch as porting
from regrad.export.torch import check


@pytest.fixture
def torch():
    return pytest.importorskip("torch")


@pytest.fixture
def written():
    """Gives the source of a model."""

    def write(model, **options):
        regrad.to_torch(model, "ported", **options)
        return Path("ported/model.py").read_text("utf-8")

    return write


@pytest.fixture
def in_torch(torch, written):
    """Gives a model as its new owner loads it."""

    def load(model, **options):
        written(model, **options)
        return runpy.run_path("ported/model.py")["load"]()

    return load


@pytest.fixture
def assert_agrees(torch, monkeypatch):
    """Runs the command's check of outputs and gradients, in this process. Gives the source."""

    def run(command, cwd, **options):
        with contextlib.chdir(cwd), monkeypatch.context() as patch:
            patch.setattr(sys, "path", [cwd, *sys.path])
            try:
                runpy.run_path(command[-1], run_name="__main__")
            finally:
                sys.modules.pop("model", None)
        return subprocess.CompletedProcess(command, 0)

    def compare(model, size=9):
        blueprint = blueprint_of(model)
        module = porting.translate(blueprint)
        contents = porting.files(module)
        with monkeypatch.context() as patch:
            patch.setattr(subprocess, "run", run)
            verdict = check.compare(blueprint, module, contents, size)
        assert verdict.within(1e-5), (verdict, contents["model.py"].decode())
        return contents["model.py"].decode()

    return compare
