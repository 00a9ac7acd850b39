"""What `lint-imports` leaves open: how many exceptions there are, and the circles within layers."""

import tomllib
from pathlib import Path

import grimp
import numpy as np
from scipy.sparse.csgraph import connected_components

PROJECT = Path(__file__).parents[1] / "pyproject.toml"
LINTER = tomllib.loads(PROJECT.read_text(encoding="utf-8"))["tool"]["importlinter"]
EXCEPTIONS = [line for each in LINTER["contracts"] for line in each.get("ignored_imports", ())]


def test_the_layers_have_few_exceptions():
    assert len(EXCEPTIONS) <= 12


def test_no_import_circle_has_more_than_twelve_files():
    graph = grimp.build_graph(
        *LINTER["root_packages"], exclude_type_checking_imports=True, cache_dir=None
    )
    for line in EXCEPTIONS:
        for found in graph.find_matching_direct_imports(line):
            graph.remove_import(**found)
    modules = sorted(graph.modules)
    imports = map(graph.find_modules_directly_imported_by, modules)
    edges = np.array([[name in imported for name in modules] for imported in imports])
    circles = {}
    for name, circle in zip(modules, connected_components(edges, connection="strong")[1]):
        circles.setdefault(circle, []).append(name)
    largest = max(circles.values(), key=len)
    assert len(largest) <= 12, largest
