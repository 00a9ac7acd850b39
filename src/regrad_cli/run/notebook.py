"""`%load_ext regrad`: the cells that follow run as they would under `regrad run`."""

import ast
import os
import shlex
import sys
from typing import Any

from regrad_cli.run import command, loading, rewrite, sources
from regrad_cli.run.program import Program, assumptions
from regrad_cli.terminal import note

_CELL = "__regrad_cell__"


class _Session:
    """The releases are worked out again with each cell, from all cells so far."""

    def __init__(self) -> None:
        self._folder = os.getcwd()
        self._program = Program(loading.own_folders(self._folder))
        self._given = command.options("%regrad").parse_args([])
        self._surroundings: loading.Surroundings | None = None
        self._said = self._text = self._earlier = ""
        self._tree: ast.Module | None = None
        self._entry: str | None = None

    def configure(self, line: str) -> None:
        """Name the releases, with the options of `regrad run`: %regrad --python 2"""
        self._given = command.options("%regrad").parse_args(shlex.split(line))

    def __call__(self, lines: list[str]) -> list[str]:
        """IPython parses a cell itself, so one in Python 2 is handed over in `visit`."""
        self._earlier += f"{self._text}\n"
        self._text, self._tree = "".join(lines), None
        self._program.add_text(self._text, "a cell")
        era, reasons = self._program.era(command.chosen(self._given))
        surroundings = loading.Surroundings(era, self._folder, "", tuple(self._given.own))
        before = self._surroundings
        changed = bool(before and reasons and before.era != era)
        if surroundings != before:
            self.close()
            self._surroundings, self._entry = surroundings, loading.enter(surroundings)
            sys.path.append(self._entry)
        said = assumptions(self._program, era, reasons)
        if said != self._said and not self._given.quiet:
            again = " Earlier cells ran under the former line." * (changed and bool(self._said))
            note(said.replace("Options", "Options of %regrad") + again)
        self._said = said
        if era.python == "3":
            return lines
        self._tree = sources.as_python2(self._text, "cell", self._earlier)
        return [f"{_CELL}\n"]

    def visit(self, tree: ast.Module) -> ast.Module:
        if self._tree and ast.unparse(tree) == _CELL:
            tree = self._tree
        if not self._surroundings:
            return tree
        return rewrite.rewritten(tree, self._text, self._surroundings.era, self._earlier)

    def close(self) -> None:
        loading.leave()
        sys.path[:] = [x for x in sys.path if x is not self._entry]


def load(shell: Any) -> None:
    session = _Session()
    shell.input_transformers_post.append(session)
    shell.ast_transformers.append(session)
    shell.register_magic_function(session.configure, "line", "regrad")


def unload(shell: Any) -> None:
    for session in [x for x in shell.ast_transformers if isinstance(x, _Session)]:
        shell.input_transformers_post.remove(session)
        shell.ast_transformers.remove(session)
        session.close()
