"""Finding scripts and notebooks, and reporting on them."""

import json
import re
import tokenize
from collections.abc import Iterator
from pathlib import Path

from regrad.io.text import read_text
from regrad_cli.check.analysis import Finding, Session
from regrad_cli.terminal import inert, print_json

_NOT_THE_USERS = ("site-packages", "__pycache__", "node_modules")


def _sources(path: Path) -> list[Path]:
    if not path.exists():
        raise ValueError(f"There is no file or folder {str(path)!r}.")
    if not path.is_dir():
        return [path]
    return [
        x
        for x in sorted(path.rglob("*"))
        if x.suffix.lower() in (".py", ".ipynb") and x.is_file()
        if not any(p.startswith(".") or p in _NOT_THE_USERS for p in x.relative_to(path).parts)
    ]


def _cells(path: Path) -> Iterator[tuple[int | None, str]]:
    if path.suffix.lower() != ".ipynb":
        with tokenize.open(path) as stream:  # a script that Python cannot decode is a finding
            yield None, stream.read()
        return
    notebook = json.loads(read_text(path))
    cells = notebook["cells"] if "cells" in notebook else notebook["worksheets"][0]["cells"]
    for number, cell in enumerate(cells, 1):
        code = "".join(cell.get("source", cell.get("input", "")))
        foreign = re.match(r"\s*%%(?!time|capture|prun)", code)
        if cell["cell_type"] == "code" and not foreign:
            # IPython's own lines are not Python.
            yield number, re.sub(r"(?m)^([ \t]*)(?:\w+ *= *)?[%!?](?![ =]).*", r"\1pass", code)


def _findings(path: Path) -> Iterator[tuple[int | None, Finding]]:
    try:
        cells = list(_cells(path))
    except (SyntaxError, ValueError, LookupError, TypeError, AttributeError) as error:
        fix = "Save it again as UTF-8, from an editor or from Jupyter."
        yield None, Finding(1, f"The file cannot be read: {error}.", fix)
        return
    session = Session({x.stem for x in path.parent.iterdir()})
    trees = [(cell, *session.parse(code)) for cell, code in cells]
    for cell, tree, found in trees:
        yield from ((cell, x) for x in sorted({*found, *session.examine(tree)}))


def run(paths: list[Path], as_json: bool) -> bool:
    """Returns whether nothing was found."""
    files = [x for path in paths for x in _sources(path)]
    if not files:
        raise ValueError(f"There are no .py or .ipynb files in {paths[0]}.")
    found = [(file, cell, x) for file in files for cell, x in _findings(file)]
    if as_json:
        rows = [{"file": str(file), "cell": cell, **x._asdict()} for file, cell, x in found]
        print_json({"files": len(files), "findings": rows})
    else:
        for file, cell, x in found:
            place = f"{file}:cell {cell}:{x.line}" if cell else f"{file}:{x.line}"
            print(inert(f"{place}: {x.problem}\n    {x.fix}"))
        print(f"Files read: {len(files)}. Findings: {len(found)}.")
    return not found
