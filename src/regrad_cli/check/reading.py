"""Reading the files of a project, each as `regrad run` would."""

import ast
import tokenize
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from regrad_cli.check.analysis import Examiner
from regrad_cli.check.names import Problem
from regrad_cli.check.scope import Scope
from regrad_cli.run import marks, sources
from regrad_cli.run.era import Era
from regrad_cli.run.program import Program

_RELEASES = {
    "python 2": "Convert it to Python 3, and mind what / does to whole numbers.",
    "cntk 1.5": "Import cntk.v1 in place of cntk.",
    "cntk beta": "Give a Trainer (loss, metric) as a pair, and use sequence.input_variable.",
    "neupy 0.6": 'Begin with: import neupy; neupy.use_release("0.6")',
}


class Finding(NamedTuple):
    cell: int | None
    line: int
    problem: str
    fix: str
    handled: bool


class _File(NamedTuple):
    scope: Scope
    trees: list[tuple[int | None, ast.Module]]
    findings: list[Finding]


class Project:
    def __init__(self, files: list[Path], root: Path) -> None:
        """A file that others import has the era of the largest program that it is part of."""
        self._root = root
        self._programs: dict[Path, Program] = {}
        self._read: dict[Path, _File] = {}
        for program in sorted(map(self._program, files), key=lambda x: len(x.files)):
            self._programs |= dict.fromkeys(program.files, program)

    def _program(self, main: Path) -> Program:
        above = [x for x in main.absolute().parents if x.is_relative_to(self._root)]
        program = Program([str(x) for x in (main.absolute().parent, *above)])
        try:
            program.add_file(main.absolute())
        except (ValueError, OSError):
            program.files.append(main.absolute())  # reading it will say why
        return program

    def files_from(self, folder: Path) -> list[Path]:
        return [x.relative_to(folder) for x in self._programs if x.is_relative_to(folder)]

    def era(self, path: Path) -> Era:
        return self._programs[path.absolute()].era({})[0]

    def findings(self, path: Path) -> list[Finding]:
        path = path.absolute()
        file, program = self._file(path), self._programs[path]
        added = {x for each in program.files for x in self._file(each).scope.added}
        examiner = Examiner(file.scope, added, lambda name: bool(self._own(path, name, 0)))
        found = [
            Finding(cell, line, *problem)
            for cell, tree in file.trees
            for line, problem in examiner.examine(tree)
        ]
        return sorted({*file.findings, *found}, key=lambda x: (x.cell or 0, *x[1:]))

    def _own(self, path: Path, name: str, level: int) -> Scope | None:
        program = self._programs[path]
        found = list(program.sources_of(name, level, path.parent))
        for each in found:
            self._programs.setdefault(each, program)
        return self._file(found[-1]).scope if found else None

    def _file(self, path: Path) -> _File:
        if path not in self._read:
            scope = Scope(self.era(path), lambda name, level: self._own(path, name, level))
            file = self._read[path] = _File(scope, [], [])
            try:
                texts = list(_texts(path))
            except (SyntaxError, ValueError, OSError) as error:
                fix = "Save it again as UTF-8, from an editor or from Jupyter."
                texts = []
                file.findings.append(
                    Finding(None, 1, f"The file cannot be read: {error}.", fix, False)
                )
            told: set[str] = set()
            earlier = ""
            for cell, text in texts:
                found = _parse(file, cell, text, earlier, told)
                earlier += f"{text}\n"
                file.findings.extend(Finding(cell, line, *problem) for line, problem in found)
        return self._read[path]


def _texts(path: Path) -> Iterator[tuple[int | None, str]]:
    if sources.is_notebook(path):
        yield from sources.cells(path)
    else:
        with tokenize.open(path) as stream:
            yield None, stream.read()


def _parse(
    file: _File, cell: int | None, text: str, earlier: str, told: set[str]
) -> list[tuple[int, Problem]]:
    """Add the text to the file. The first sign of each older release is a finding."""
    era, found = file.scope.era, []
    try:
        two = era.python == "2"
        tree = sources.as_python2(text, "", earlier) if two else sources.as_python3(text, "")
        signs = marks.of(text, "").signs
    except SyntaxError as error:
        fix = "Mend this line and check again. The other lines were not examined."
        if era.python == "3" and any(x[0] == "python 2" for x in marks.of(text, "").signs):
            fix = "This is Python 2, and the rest of the program is Python 3. Convert this file."
        return [(error.lineno or 1, Problem(f"Python cannot read this: {error.msg}.", fix))]
    except (ValueError, RecursionError, MemoryError) as error:
        return [(1, Problem(f"Python cannot read this: {error}.", "Is it a script?"))]
    file.scope.learn(tree)
    file.trees.append((cell, tree))
    for release, word, line, _ in signs:
        # Old names are findings in their own right, if they no longer work.
        named = release in ("python 2", "cntk beta") and not (" " in word or "=" in word)
        if release in _RELEASES and era.has(release) and release not in told and not named:
            told.add(release)
            problem = f"This was written for {era.title(release.split()[0])}, by {word}."
            found.append((line, Problem(problem, _RELEASES[release], True)))
    return found
