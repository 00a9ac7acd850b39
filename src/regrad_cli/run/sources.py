"""Scripts and notebooks as syntax trees."""

import ast
import json
import re
import warnings
from collections.abc import Iterator
from pathlib import Path

# `async` was an ordinary name until Python 3.7.
_ASYNC = re.compile(r"(?<=[\s(,.])async\b(?=\s*[=,):])")
_PRINT = re.compile(r"(?m)^[^#\n]*\bprint\b")
_FUTURE = re.compile(r"(?m)^from +__future__ +import *(\([^)]*|(?:[^#\n\\]|\\\n)*)")


def is_notebook(path: str | Path) -> bool:
    return Path(path).suffix.lower() == ".ipynb"


def cells(path: str | Path) -> Iterator[tuple[int, str]]:
    """A notebook's code cells with their numbers, without the lines that are IPython's own."""
    from regrad.io.text import read_text

    try:
        notebook = json.loads(read_text(path))
        found = notebook["cells"] if "cells" in notebook else notebook["worksheets"][0]["cells"]
        texts = [(x["cell_type"], "".join(x.get("source", x.get("input", "")))) for x in found]
    except (ValueError, LookupError, TypeError, AttributeError) as error:
        raise ValueError(f"{path} is not a notebook ({error}). Save it again.") from None
    for number, (kind, code) in enumerate(texts, 1):
        if kind == "code" and not re.match(r"\s*%%(?!time|capture|prun)", code):
            yield number, _without_magics(code)


def _without_magics(code: str) -> str:
    try:
        as_python3(code, "")
    except SyntaxError:
        code = re.sub(r"(?m)^([ \t]*)%time +", r"\1", code)
        return re.sub(r"(?m)^([ \t]*)(?:\w+ *= *)?[%!?](?![ =(]).*", r"\1pass", code)
    return code


def as_python3(text: str, filename: str) -> ast.Module:
    with warnings.catch_warnings(action="ignore"):  # escapes such as "\d" were no fault then
        try:
            return ast.parse(text, filename)
        except SyntaxError:
            if not _ASYNC.search(text):
                raise
        tree = ast.parse(_ASYNC.sub("ASYNC", text), filename)
    for node in ast.walk(tree):
        for field, value in ast.iter_fields(node):
            if isinstance(value, str) and "ASYNC" in value:
                setattr(node, field, value.replace("ASYNC", "async"))
    return tree


def futures(text: str) -> set[str]:
    return set(re.findall(r"\w+", " ".join(_FUTURE.findall(text))))


def as_python2(text: str, filename: str, earlier: str = "") -> ast.Module:
    """Python 2's syntax in Python 3's nodes. `earlier` is the text of the cells before."""
    print_function = "print_function" in futures(f"{earlier}\n{text}")
    if print_function or not _PRINT.search(text):
        try:
            return as_python3(text, filename)
        except SyntaxError:
            pass
    from regrad_cli.run import python2

    translated, lines = python2.translate(text, filename, print_function)
    try:
        tree = as_python3(translated, filename)
    except SyntaxError as error:
        raise python2.refusal(error.msg, text, filename, lines[(error.lineno or 1) - 1]) from None
    for node in ast.walk(tree):
        if hasattr(node, "lineno"):
            place = vars(node)
            first, last = lines[place["lineno"] - 1], lines[place["end_lineno"] - 1]
            place.update(
                lineno=first, end_lineno=max(first, last), col_offset=-1, end_col_offset=-1
            )
    return tree
