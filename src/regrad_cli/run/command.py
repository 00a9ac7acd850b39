"""The command line of `regrad run`. It does without typer, which takes long to import."""

import argparse
import importlib.util
import linecache
import os
import re
import sys
import types
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from regrad_cli.run import loading, rules, signs, sources
from regrad_cli.run.era import Era
from regrad_cli.run.program import Program, assumptions
from regrad_cli.terminal import note

_HERE = str(Path(__file__).parents[1])


def options(prog: str) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog,
        description="Run an old program as it is, in the surroundings that it was written for. "
        "The releases are worked out from its files unless you name them.",
        allow_abbrev=False,
    )
    add = parser.add_argument
    add("--python", choices=("2", "3"), help="2 has print statements and whole division")
    add("--numpy", choices=("1", "2"), help="2 leaves NumPy's names and arithmetic as they are")
    add("--cntk", choices=("1.5", "beta", "2.7"), help="beta is 2.0's betas and candidates")
    add("--neupy", choices=("0.6", "0.8"), help="0.6 is the last release on Theano")
    add("--require-gpu", action="store_true", help="stop if the program's GPU is missing")
    add("--own", action="append", default=[], metavar="PACKAGE", help="an installed old package")
    add("-q", "--quiet", action="store_true", help="do not say what was assumed")
    return parser


def chosen(given: argparse.Namespace) -> dict[str, Any]:
    return {field: value for field in Era._fields if (value := getattr(given, field))}


def main(arguments: Sequence[str]) -> None:
    parser = options("regrad run")
    parser.usage = "regrad run [options] (SCRIPT | NOTEBOOK | -m MODULE) [its arguments]"
    parser.add_argument("-m", dest="module", action="store_true", help="run a module by its name")
    parser.add_argument("command", nargs=argparse.REMAINDER, help=argparse.SUPPRESS)
    given = parser.parse_args(arguments)
    command = given.command[given.command[:1] == ["--"] :]
    if not command:
        parser.error("name a script, as in: regrad run train.py")
    if not sys.flags.safe_path:
        del sys.path[0]  # the folder of this command, where Python would put the script's
    if given.module:
        folder, spec = os.getcwd(), _module_spec(command[0])
        path = Path(spec.origin or "")
        given.own.append(spec.name.partition(".")[0])
    else:
        path = _script(command[0])
        folder, spec = str(path.resolve().parent), loading.main_spec(str(path))
    sys.path[:0] = rules.checkouts(path.resolve())
    for name in given.own:
        if not loading.PathFinder.find_spec(name, [folder, *sys.path]):
            raise ImportError(f"--own names {name!r}, which is not an installed top-level package.")
    program = Program(loading.own_folders(folder))
    program.add_file(path)
    era, reasons = program.era(chosen(given))
    if not given.quiet:
        note(assumptions(program, era, reasons))
    # It is imported now, lest a file of the program's take the place of a module that it needs.
    importlib.import_module("regrad_cli.run.rewrite")

    sys.path.insert(
        0, loading.enter(loading.Surroundings(era, folder, str(path), tuple(given.own)))
    )
    sys.argv[:] = [str(path) if given.module else command[0], *command[1:]]
    spec.loader = loading.Loader(spec.name, str(path))
    module = sys.modules["__main__"] = importlib.util.module_from_spec(spec)
    module.__name__ = "__main__"
    try:
        if spec.parent:
            importlib.import_module(spec.parent)
        if sources.is_notebook(path):
            module.__spec__ = None
            del module.__file__
            _run_cells(path, era, vars(module))
        else:
            exec(spec.loader.get_code(spec.name), vars(module))
    except Exception as error:
        _report(error, era)
        sys.exit(1)


def _script(name: str) -> Path:
    path = Path(name).absolute()
    path = path / "__main__.py" if path.is_dir() else path
    if not path.is_file():
        raise FileNotFoundError(
            f"There is no script {str(path)!r}. Write: regrad run train.py [its arguments]"
        )
    return path


def _module_spec(name: str) -> Any:
    """Found without importing its packages, which may be old too."""
    places, parts = [os.getcwd(), *sys.path], [*name.split("."), "__main__"]
    for count in range(1, len(parts) + 1):
        found = loading.PathFinder.find_spec(parts[count - 1], places)
        if not found:
            break
        if found.submodule_search_locations is not None:
            places = list(found.submodule_search_locations)
        elif count >= len(parts) - 1 and str(found.origin).endswith(".py"):
            return importlib.util.spec_from_file_location(".".join(parts[:count]), found.origin)
        else:
            break
    raise ImportError(f"There is no module {name!r} to run. Start in the folder that holds it.")


def _run_cells(path: Path, era: Era, scope: dict[str, Any]) -> None:
    from regrad_cli.run import rewrite

    earlier = ""
    for number, text in sources.cells(path):
        label = f"{path}:cell {number}"
        linecache.cache[label] = len(text), None, text.splitlines(keepends=True), label
        exec(rewrite.compiled(text, label, era, earlier), scope)
        earlier += f"{text}\n"


def _report(error: BaseException, era: Era) -> None:
    """Print the traceback as Python would have, without the frames of this command."""
    seen: list[BaseException] = []
    link: BaseException | None = error
    while link and link not in seen and not os.environ.get("REGRAD_TRACEBACK"):
        seen.append(link)
        link.__traceback__ = _without_ours(link.__traceback__)
        link = link.__cause__ or link.__context__
    if isinstance(error, ImportError) and (fix := rules.absence(error.name or "")):
        error.add_note(fix)
    elif era.python == "3" and _suggests_python2(error):
        error.add_note("If this program is for Python 2, start it with: regrad run --python 2")
    if sys.excepthook is sys.__excepthook__:
        import traceback

        traceback.print_exception(error)  # unlike the hook, this shows the lines of cells
    else:
        sys.excepthook(type(error), error, error.__traceback__)


def _without_ours(entry: types.TracebackType | None) -> types.TracebackType | None:
    kept = []
    while entry:
        if not entry.tb_frame.f_code.co_filename.startswith((_HERE, "<frozen importlib")) and (
            entry.tb_frame.f_globals.get("__name__") not in ("importlib", "ast")
        ):
            kept.append(entry)
        entry = entry.tb_next
    for each in reversed(kept):
        entry = types.TracebackType(entry, each.tb_frame, each.tb_lasti, each.tb_lineno)
    return entry


def _suggests_python2(error: BaseException) -> bool:
    name = getattr(error, "name", None)
    if any(signs.release_of(x) == "python 2" for x in (f"{name}", f"{name}()", f".{name}")):
        return True
    return bool(
        re.search(
            "'float' object cannot be interpreted|indices must be integers|'(dict_keys|dict_values"
            "|dict_items|map|zip|filter|range)'|Missing parentheses",
            str(error),
        )
    )
