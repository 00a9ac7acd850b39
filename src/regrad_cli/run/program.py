"""Finding a program's files from its first one, and from them the releases that it expects."""

import os
from collections.abc import Iterator, Mapping, Sequence
from importlib.util import decode_source
from pathlib import Path

from regrad_cli.run import cache, rules, sources
from regrad_cli.run.era import HOME, Era


class Program:
    """The files that `main` imports from `folders`, directly or not. Nothing is run."""

    def __init__(self, folders: Sequence[str]) -> None:
        self.folders = [Path(x) for x in folders]
        self.files: list[Path] = []
        self.libraries: set[str] = set()
        self._signs: dict[str, list[tuple[str, bool]]] = {}

    def add_file(self, main: Path) -> None:
        if sources.is_notebook(main):
            self.files.append(main)
            for number, code in sources.cells(main):
                self.add_text(code, f"{main.name}:cell {number}")
        else:
            self._follow([main])

    def add_text(self, text: str, label: str) -> None:
        from regrad_cli.run import marks

        self._follow(self._note(marks.of(text, label), label, self.folders[0], main=True))

    def _follow(self, pending: list[Path]) -> None:
        for path in pending:
            if path not in self.files:
                main = not self.files
                self.files.append(path)
                pending += self._note(_marks(path), path.name, path.parent, main)

    def _note(self, marks: tuple[list, ...], label: str, folder: Path, main: bool) -> list[Path]:
        imports, signs, added = marks
        for path in added:
            places = [folder / path, Path("/", path)] if path else [folder.parent]
            self.folders += [Path(os.path.normpath(x)) for x in places if os.path.isdir(x)][:1]
        found, own = [], set()
        for name, level, optional in imports:
            files = list(self.sources_of(name, level, folder))
            found += files
            if files:
                own.add(name.partition(".")[0])
            elif not level:
                self.libraries.add(name.partition(".")[0])
            beside = files and not level and (folder / "__init__.py").exists()
            if beside and not optional and not any(self.sources_of(name, 0, None)):
                self._sign("python 2", f"import {name} in a package at {label}", False)
        for release, word, line, reached in signs:
            if word.partition(".")[0] not in own:
                self._sign(release, f"{word} at {label}:{line}", reached or main)
        return found

    def _sign(self, release: str, reason: str, sure: bool) -> None:
        self._signs.setdefault(release, []).append((reason, sure))

    def sources_of(self, name: str, level: int, beside: Path | None) -> Iterator[Path]:
        """The program's files that importing this dotted name would run."""
        parts = name.split(".")
        if level:
            folders = [beside, *beside.parents][level - 1 : level] if beside else []
        else:
            folders = [*self.folders, *filter(None, [beside])]
        for place in folders:
            if not level and (place == HOME or rules.is_copy(parts[0], place)):
                continue
            found: list[Path] = []
            for part in parts:
                place /= part
                found += filter(os.path.isfile, [place / "__init__.py", Path(f"{place}.py")])
            if found:
                yield from found
                return

    def _sign_of(self, release: str, sure: bool = False) -> str:
        return next((x for x, certain in self._signs.get(release, ()) if certain >= sure), "")

    def era(self, chosen: Mapping[str, str | bool]) -> tuple[Era, dict[str, str]]:
        """The releases, and why each that is not the usual one was picked."""
        picked, reasons = dict[str, str](), dict[str, str]()

        def pick(release: str, unless: str = "", sure: bool = False) -> None:
            field, number = release.split()
            reason = self._sign_of(release, sure)
            if reason and not self._sign_of(unless) and field not in {*picked, *chosen}:
                picked[field], reasons[field] = number, reason

        # Whole division must not come from an `xrange` in a function that nothing calls.
        pick("python 2", "python 3", sure=self.libraries.isdisjoint(("cudamat", "deepnet")))
        if "cntk" in self.libraries:
            pick("cntk 1.5", "cntk 2.7")
            pick("cntk beta", "cntk 2.7")
        if "neupy" in self.libraries:
            pick("neupy 0.6", "neupy 0.8")
            picked.setdefault("neupy", "0.8")
        return Era(**{**picked, **chosen}), reasons  # type: ignore[arg-type]


def _marks(path: Path) -> tuple[list, ...]:
    def read() -> tuple[list, ...]:
        from regrad_cli.run import marks

        try:
            return marks.of(decode_source(data), str(path))[:]
        except (SyntaxError, ValueError, RecursionError, MemoryError):
            return [], [], []  # importing it will say why

    try:
        data = path.read_bytes()
    except OSError:
        return [], [], []
    return cache.remembered(f"marks of {path.absolute()}", data, read)


def assumptions(program: Program, era: Era, reasons: Mapping[str, str]) -> str:
    """The line that says what the program is run as."""
    fields = ["python", "numpy", *(x for x in ("cntk", "neupy") if x in program.libraries)]
    parts = [era.title(x) + (f" ({reasons[x]})" if x in reasons else "") for x in fields]
    if era.neupy and "tensorflow" in program.libraries:
        parts.append("neupy.tf for tensorflow")
    if "cudamat" in program.libraries and any(rules.is_copy("cudamat", x) for x in program.folders):
        parts.append("regrad's cudamat for the program's copy")
    options = ", ".join(f"--{x}" for x in fields)
    return f"regrad: assuming {', '.join(parts)}. Options to change that: {options}."
