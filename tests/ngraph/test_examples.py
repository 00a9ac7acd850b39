"""Each example learns its task."""

import runpy
from pathlib import Path

import pytest

EXAMPLES = Path(__file__).parents[2] / "examples" / "ngraph"


@pytest.mark.parametrize(("name", "goal"), [("memory_network", 0.95), ("pointer_network", 0.7)])
def test_example_reaches_its_goal(name, goal):
    assert runpy.run_path(str(EXAMPLES / f"{name}.py"))["main"](steps=200) >= goal
