import io
import json
import re
import sys
import threading

import numpy as np
import pytest

import cntk as C
from regrad_cli import conversion, models, progress


@pytest.fixture(autouse=True)
def files():
    C.layers.Dense(2)(C.input_variable(3)).save("[bold].model")
    np.save("data.npy", np.ones((5, 3)))


@pytest.fixture
def slowed(regrad, monkeypatch):
    """Makes a function last until a line of progress has been printed."""
    printed, note = threading.Semaphore(0), progress.note
    monkeypatch.setattr(progress, "FIRST_LINE", 0)
    monkeypatch.setattr(progress, "LATER_LINES", 0.01)
    monkeypatch.setattr(progress, "note", lambda line: (note(line), printed.release()))

    def slow(owner, name):
        def waiting(*arguments, inner=getattr(owner, name)):
            while printed.acquire(blocking=False):
                pass
            # The first may have been made before this call.
            assert printed.acquire(timeout=600) and printed.acquire(timeout=600)
            return inner(*arguments)

        monkeypatch.setattr(owner, name, waiting)

    return slow


def test_a_long_prediction_counts_its_samples_in_a_log(regrad, slowed):
    slowed(models._CntkModel, "run")
    status, out, err = regrad("predict", "[bold].model", "data.npy", "--batch-size", 2, "--json")
    assert (status, len(json.loads(out))) == (0, 5)
    assert {"0", "2", "4"} <= set(re.findall(r"(?m)^\[\d+ s\] Predicting: (\d) of 5 samples$", err))


def test_a_long_conversion_names_its_stage_in_a_log(regrad, slowed):
    slowed(conversion, "_compared")
    status, out, err = regrad("convert", "[bold].model", "new.onnx", "--json")
    assert status == 0 and json.loads(out)["agrees"]
    assert " s] Comparing with onnxruntime\n" in err


def test_a_short_job_leaves_a_log_empty(regrad):
    assert regrad("convert", "[bold].model", "new.onnx").err == ""


def test_a_terminal_gets_a_bar_and_the_results_stay_apart(regrad, monkeypatch):
    class Terminal(io.StringIO):
        def isatty(self):
            return True

    monkeypatch.setenv("TERM", "xterm")
    with monkeypatch.context() as patch:
        patch.setattr(sys, "stderr", screen := Terminal())
        status, out, _ = regrad("predict", "[bold].model", "data.npy")
    assert (status, len(out.splitlines())) == (0, 6)
    assert "Loading [bold].model" in screen.getvalue()
    assert "Predicting: 5 of 5 samples" in screen.getvalue()
