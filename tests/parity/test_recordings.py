"""Programs for the original's interface give the answers that the original gave."""

import json
import runpy
from pathlib import Path

import pytest

HERE = Path(__file__).parent
parity = runpy.run_path(str(HERE.parents[1] / "conformance" / "parity.py"))
CASES = [(path, name) for path in sorted(HERE.glob("*/*.py")) for name in parity["names_in"](path)]


@pytest.mark.parametrize(("path", "name"), CASES, ids=[f"{p.stem}::{name}" for p, name in CASES])
def test_program_gives_the_recorded_answer(path, name, monkeypatch):
    monkeypatch.syspath_prepend(path.parent)
    function = runpy.run_path(str(path))[name]
    if name.startswith("case_"):
        parity["judge"](function, json.loads(path.with_suffix(".json").read_text())[name])
    else:
        function()
