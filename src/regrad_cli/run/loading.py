"""Telling the program's own files from installed ones, and compiling the former."""

import functools
import os
import sys
import sysconfig
from collections.abc import Sequence
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from importlib.util import decode_source
from pathlib import Path
from types import CodeType
from typing import Any, NamedTuple

from regrad_cli.run import cache, hooks, rules
from regrad_cli.run.era import HOME, OUR_NAMES, Era

# multiprocessing imports the main script again in each worker, by the name in its spec.
MAIN = "__regrad_main__"
_STANDARD = Path(sysconfig.get_path("stdlib"))


class Surroundings(NamedTuple):
    era: Era
    folder: str
    script: str = ""
    packages: tuple[str, ...] = ()  # installed, and the program's own all the same


class Loader(SourceFileLoader):
    def get_code(self, fullname: str) -> CodeType:
        data, era = self.get_data(self.path), hooks.era
        if fullname.partition(".")[0] in rules.COMPANIONS:
            era = era._replace(python="3")

        def translate() -> CodeType:
            from regrad_cli.run import rewrite

            return rewrite.compiled(decode_source(data), self.path, era)

        return cache.remembered(f"{self.path} as {era}", data, translate)


class Finder:
    def __init__(self, surroundings: Surroundings) -> None:
        self.surroundings = surroundings
        self._installed = installed_folders(surroundings.folder)

    def find_spec(self, name: str, path: Sequence[str] | None, target: Any = None) -> Any:
        if name == MAIN:
            return main_spec(self.surroundings.script)
        top = name.partition(".")[0]
        if top in sys.builtin_module_names or top in ("regrad", "regrad_cli"):
            return None
        if name in OUR_NAMES:
            # The original library, copied into the program, cannot run.
            places = [x for x in sys.path if not rules.is_copy(name, Path(x))]
            spec = PathFinder.find_spec(name, places)
            if not spec or not spec.origin:
                return PathFinder.find_spec(name, [str(HOME)])
        else:
            spec = PathFinder.find_spec(name, path, target)
        if spec and spec.origin and type(spec.loader) is SourceFileLoader:
            entry = Path(spec.origin).parents[name.count(".") + (spec.parent == name)]
            companion = top in rules.COMPANIONS and (entry / rules.COMPANIONS[top]).exists()
            if companion or top in self.surroundings.packages or self._is_own(top, entry):
                spec.loader = Loader(name, spec.origin)
            if companion and name == "keras" and not PathFinder.find_spec("tensorflow"):
                os.environ.setdefault("KERAS_BACKEND", "cntk")
        # The usual finders would find the same, but some libraries put their own before them.
        return spec if spec and (isinstance(spec.loader, Loader) or name in OUR_NAMES) else None

    def _is_own(self, top: str, entry: Path) -> bool:
        if top in OUR_NAMES and entry == HOME:
            return False
        if entry == Path(self.surroundings.folder):
            return True
        return entry not in self._installed and not _holds_libraries(entry)


def installed_folders(folder: str) -> set[Path]:
    """The entries of the path that are Python's or an installer's, and not the user's."""
    given = {Path(x).absolute() for x in os.environ.get("PYTHONPATH", "").split(os.pathsep) if x}
    return {
        entry
        for entry in (Path(x).absolute() for x in sys.path)
        if _holds_libraries(entry) or not (entry in given or Path(folder).is_relative_to(entry))
    }


@functools.cache
def _holds_libraries(folder: Path) -> bool:
    return (
        folder.is_relative_to(_STANDARD)
        or not {"site-packages", "dist-packages"}.isdisjoint(folder.parts)
        or any(folder.glob("*.dist-info"))
    )


def own_folders(folder: str) -> list[str]:
    installed = installed_folders(folder)
    return [folder, *(x for x in sys.path if Path(x).absolute() not in installed)]


def main_spec(script: str) -> ModuleSpec:
    spec = ModuleSpec(MAIN, Loader(MAIN, script), origin=script)
    spec.has_location = True
    return spec


class _Entry(str):
    """The program's folder in `sys.path`. Worker processes are sent that list before any work."""

    surroundings: Surroundings

    def __reduce__(self) -> tuple[Any, ...]:
        return enter, (self.surroundings,)

    def __deepcopy__(self, memo: Any) -> str:
        return self


def enter(surroundings: Surroundings) -> str:
    """Set up this process. Returns the entry for `sys.path` that does the same in its workers."""
    leave()
    usual = sys.meta_path.index(PathFinder)
    sys.meta_path.insert(usual, Finder(surroundings))
    hooks.begin(surroundings.era)
    entry = _Entry(surroundings.folder)
    entry.surroundings = surroundings
    return entry


def leave() -> None:
    sys.meta_path[:] = [x for x in sys.meta_path if not isinstance(x, Finder)]
