"""Every public name of ngraph-python exists, with the original's parameters."""

import ast
import importlib
import inspect
import re
import subprocess
import sys
from pathlib import Path

import ngraph as ng
from ngraph.frontends import neon
from ngraph.frontends.common import learning_rate_policies

ROOT = Path(__file__).parents[2]
LISTING = (ROOT / "conformance" / "ngraph_api.txt").read_text()


def sections():
    parts = re.split(r"^\[(.+)\]$", LISTING, flags=re.MULTILINE)[1:]
    return {name: text for name, text in zip(parts[::2], parts[1::2]) if name != "values"}


def differences(function, listed):
    wanted = ast.parse(f"def f({listed}): pass").body[0].args
    ours = inspect.signature(function).parameters
    names = [
        name for name, p in ours.items() if p.kind is p.POSITIONAL_OR_KEYWORD and name != "self"
    ]
    if names[: len(wanted.args)] != [x.arg for x in wanted.args]:
        yield f"takes {names}"
        return
    for x, default in zip(wanted.args[::-1], wanted.defaults[::-1]):
        if isinstance(default, ast.Constant) and ours[x.arg].default != default.value:
            yield f"{x.arg} defaults to {ours[x.arg].default!r}"


def test_listed_names_exist_with_their_parameters():
    problems, checked = [], 0
    for name, text in sections().items():
        module, owner = importlib.import_module(name), None
        for kind, title, listed in re.findall(
            r"^(class |    \.|)(\w+)(\(.*\))?(?:  <-.*)?$", text, re.M
        ):
            home = owner if "." in kind else module
            if not hasattr(home, title):
                problems.append(f"{home} lacks {title}")
                continue
            found, checked = getattr(home, title), checked + 1
            owner = found if kind == "class " else owner
            if listed:
                problems += [f"{home} {title} {x}" for x in differences(found, listed[1:-1])]
    assert problems == []
    assert checked > 400


def test_op_classes_and_attributes_exist():
    classes, attributes, operators = (
        re.search(rf"^{title}:((?:.|\n )*)", LISTING, re.M)[1].replace(".", "").split()
        for title in ("op classes", "every tensor op", "operators")
    )
    assert all(issubclass(getattr(ng, name), ng.Op) for name in classes)
    assert [name for name in attributes + operators if not hasattr(ng.variable(()), name)] == []
    assert (ng.safelog_cutoff, neon.ax.REC.name, neon.layer.LABELS["bias"]) == (50, "REC", "bias")
    assert len(learning_rate_policies.lr_policies) == 8


def test_a_star_import_keeps_the_builtins():
    assert "dot" in ng.__all__ and not {"sum", "max", "min"} & set(ng.__all__)


NEW_PROCESS = """
import runpy, sys, numpy as np
np.random.seed(0)
import ngraph
assert np.random.randint(999) == 684, "importing drew from NumPy's generator"
runpy.run_path(sys.argv.pop(1), run_name="__main__")
"""


def test_a_new_process_keeps_its_seed_and_numbers_its_layers_as_the_original_does():
    folder = ROOT / "tests" / "parity" / "ngraph" / "own_process"
    runner = ROOT / "conformance" / "parity.py"
    subprocess.run([sys.executable, "-c", NEW_PROCESS, runner, folder], check=True)
