"""Finding scripts and notebooks, and reporting on them."""

from pathlib import Path

from regrad_cli.check.reading import Finding, Project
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


def _findings(path: Path) -> dict[Path, list[Finding]]:
    """A script is read with the files of its own that it imports."""
    files = _sources(path)
    project = Project(files, (path if path.is_dir() else path.parent).absolute())
    if not path.is_dir():
        files = [path.parent / x for x in project.files_from(path.parent.absolute())]
    return {x: project.findings(x) for x in files}


def run(paths: list[Path], as_json: bool) -> bool:
    """Returns whether nothing was found."""
    files = {file: found for path in paths for file, found in _findings(path).items()}
    if not files:
        raise ValueError(f"There are no .py or .ipynb files in {paths[0]}.")
    found = [(file, x) for file, each in files.items() for x in each]
    if as_json:
        rows = [{"file": str(file), **x._asdict()} for file, x in found]
        print_json({"files": len(files), "findings": rows})
        return not found
    for handled, title in (True, "`regrad run` handles this:"), (False, "You must edit this:"):
        if group := [(file, x) for file, x in found if x.handled == handled]:
            print(title)
            for file, x in group:
                place = f"{file}:cell {x.cell}:{x.line}" if x.cell else f"{file}:{x.line}"
                print(inert(f"  {place}: {x.problem}\n      {'Or edit: ' * handled}{x.fix}"))
    edits = sum(not x.handled for _, x in found)
    print(f"Files read: {len(files)}. Findings: {len(found)}, of which {edits} need an edit.")
    return not found
