"""Each example learns its task."""

import runpy
import sys
from pathlib import Path

import pytest

EXAMPLES = Path(__file__).parents[1] / "examples"
GOALS = {
    "digits": 0.97,
    "sequence_tagger": 0.95,
    "seq2seq": 0.9,
    "capsules": 0.9,
    "ppo": 0.5,
    "distributed": 0.95,
}


def test_every_example_has_a_goal():
    assert {path.stem for path in EXAMPLES.glob("*.py")} == set(GOALS)


@pytest.mark.parametrize("name", GOALS)
def test_example_reaches_its_goal(name, monkeypatch):
    monkeypatch.setattr(sys, "argv", [name])
    monkeypatch.syspath_prepend(EXAMPLES)
    assert runpy.run_path(str(EXAMPLES / f"{name}.py"))["main"]() >= GOALS[name]
