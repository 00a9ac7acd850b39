"""Reading code for names and calls that no longer work. Only known libraries are imported."""

import ast
import difflib
import importlib
import re
import sys
import types
import warnings
from collections.abc import Iterator
from typing import NamedTuple

from regrad_cli.check import advice, versions
from regrad_cli.doctor import OUR_NAMES

_LOOKED_UP = (*OUR_NAMES, "numpy", "scipy", "collections", "itertools", "string")
_MOST_REPAIRS = 500


class Finding(NamedTuple):
    line: int
    problem: str
    fix: str


class Session:
    """One script, or the cells of one notebook, which share their names."""

    def __init__(self, neighbours: set[str]) -> None:
        self._neighbours = neighbours
        self._imported: dict[str, str] = {}
        self._starred: set[str] = set()
        self._bound: set[str] = set()

    def parse(self, code: str) -> tuple[ast.AST, list[Finding]]:
        """Python 2 statements are reported and replaced, so that the rest can still be read."""
        lines, found = code.split("\n"), list[Finding]()
        tree: ast.AST = ast.Module([], [])
        for _ in range(_MOST_REPAIRS):
            try:
                with warnings.catch_warnings(action="ignore"):
                    tree = ast.parse("\n".join(lines))
                break
            except (ValueError, RecursionError, MemoryError) as error:
                return tree, [Finding(1, f"Python cannot read this: {error}.", "Is it a script?")]
            except SyntaxError as error:
                number = min(error.lineno or 1, len(lines))
                if not _repair(lines, number, error, found):
                    fix = "Mend this line and check again. The other lines were not examined."
                    found.append(Finding(number, f"Python cannot read this: {error.msg}.", fix))
                    break
        self._learn(tree)
        return tree, found

    def _learn(self, tree: ast.AST) -> None:
        for node in ast.walk(tree):
            if isinstance(node, ast.Import):
                for x in node.names:
                    top = x.name.partition(".")[0]
                    self._imported[x.asname or top] = x.name if x.asname else top
            elif isinstance(node, ast.ImportFrom):
                origin = "." * node.level + (node.module or "")
                self._imported |= {x.asname or x.name: f"{origin}.{x.name}" for x in node.names}
                self._starred |= {origin for x in node.names if x.name == "*"}
            elif isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
                self._bound.add(node.id)
            elif isinstance(node, ast.FunctionDef | ast.ClassDef):
                self._bound.add(node.name)
            elif isinstance(node, ast.arg):
                self._bound.add(node.arg)

    def _dotted(self, node: ast.AST) -> str | None:
        parts = []
        while isinstance(node, ast.Attribute):
            parts.append(node.attr)
            node = node.value
        if isinstance(node, ast.Name) and node.id in self._imported and node.id not in self._bound:
            return ".".join([self._imported[node.id], *reversed(parts)])
        return None

    def _uses(self, library: str) -> bool:
        return any(name.partition(".")[0] == library for name in self._imported.values())

    def examine(self, tree: ast.AST) -> Iterator[Finding]:
        pending = [(tree, True)]
        while pending:
            node, certain = pending.pop()
            problems = [*self._problems(node), self._gpu_problem(node) if certain else None]
            for problem in filter(None, problems):
                yield Finding(getattr(node, "lineno", 1), *problem)
            if not _is_guarded(node) and not self._dotted(node):
                certain = certain and not _has_another_way(node)
                pending.extend((child, certain) for child in ast.iter_child_nodes(node))

    def _problems(self, node: ast.AST) -> Iterator[tuple[str, str] | None]:
        if isinstance(node, ast.Import):
            yield from (self._import_problem(x.name) for x in node.names)
        elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
            yield (whole := self._import_problem(node.module))
            names = () if whole else node.names
            yield from (
                self._name_problem(f"{node.module}.{x.name}") for x in names if x.name != "*"
            )
        elif isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Load):
            if dotted := self._dotted(node):
                yield self._name_problem(dotted)
            elif node.attr not in self._bound:
                owner, problem, fix = advice.METHODS.get(node.attr, ("", "", ""))
                yield (problem, fix) if problem and (not owner or self._uses(owner)) else None
        elif isinstance(node, ast.Name) and node.id in advice.BUILTINS:
            if node.id not in self._bound and node.id not in self._imported:
                yield f"Python 3 has no {node.id}.", advice.BUILTINS[node.id]
        elif isinstance(node, ast.If | ast.Assert):
            yield self._version_problem(node)
        elif isinstance(node, ast.Call) and self._uses("cntk"):
            yield _native_problem(node)
            for keyword in node.keywords:
                refused, problem, fix = advice.CNTK_ARGUMENTS.get(keyword.arg or "", ("", "", ""))
                if refused and re.search(refused, ast.unparse(keyword.value)):
                    yield problem, fix

    def _version_problem(self, guard: ast.If | ast.Assert) -> tuple[str, str] | None:
        named = {x: self._dotted(x) for x in ast.walk(guard.test)}
        mentions = [x for x, name in named.items() if name == "cntk.__version__"]
        if not mentions:
            return None
        from cntk import __version__

        if not versions.stops(guard, dict.fromkeys(mentions, __version__)):
            return None
        return f"This test refuses CNTK {__version__}, which regrad provides.", "Remove the test."

    def _gpu_problem(self, node: ast.AST) -> tuple[str, str] | None:
        if not isinstance(node, ast.Call):
            return None
        name = self._dotted(node.func) or ""
        if not name and not self._starred.isdisjoint(("cntk", "cntk.device")):
            text = ast.unparse(node.func)
            name = "" if text.partition(".")[0] in self._bound else f"cntk.{text}"
        if not re.fullmatch(r"cntk\.(\w+\.)*gpu(_device)?", name):
            return None
        from regrad.runtime import accelerators

        given = [*node.args, *(keyword.value for keyword in node.keywords)]
        index = given[0].value if given and isinstance(given[0], ast.Constant) else 0
        if not isinstance(index, int) or index < len(accelerators()):
            return None
        return (
            f"This asks for a GPU, and JAX sees {len(accelerators())} on this machine.",
            "Use use_default_device(), which is a GPU if there is one, or install regrad[cuda].",
        )

    def _import_problem(self, module: str) -> tuple[str, str] | None:
        if module == "tensorflow" and self._uses("neupy"):
            return "NeuPy no longer runs on TensorFlow.", "Change the line to: from neupy import tf"
        return self._name_problem(module)

    def _name_problem(self, dotted: str) -> tuple[str, str] | None:
        parts = dotted.split(".")
        if parts[0] == "tensorflow" and self._uses("neupy"):
            parts = ["neupy", "tf", *parts[1:]]
        if parts[0] in self._neighbours and parts[0] not in OUR_NAMES:
            return None  # the user's own module of that name
        for count in range(len(parts), 0, -1):
            name = ".".join(parts[:count])
            if name in advice.GONE:
                return f"{name} no longer exists.", advice.GONE[name]
        if parts[0] in OUR_NAMES and parts[-1] in advice.REFUSED:
            return f"regrad does not support {parts[-1]}.", advice.REFUSED[parts[-1]]
        return _missing(parts) if parts[0] in _LOOKED_UP else None


def _native_problem(call: ast.Call) -> tuple[str, str] | None:
    if not ast.unparse(call.func).endswith("register_native_user_function"):
        return None
    from cntk.logging.summary import BUILT_IN_FACTORIES

    factory = call.args[2] if call.args[2:] else None
    if not isinstance(factory, ast.Constant) or factory.value in BUILT_IN_FACTORIES:
        return None
    return "Native libraries cannot be loaded.", advice.IN_PYTHON


def _missing(parts: list[str]) -> tuple[str, str] | None:
    """Follow a dotted name through the installed modules."""
    with warnings.catch_warnings(action="ignore"):
        found: object = importlib.import_module(parts[0])
        for index, part in enumerate(parts[1:], 2):
            name = ".".join(parts[:index])
            if not isinstance(found, types.ModuleType) or part.startswith("__"):
                return None
            try:
                found = getattr(found, part)
            except NotImplementedError as error:
                return f"regrad does not support {name}.", str(error)
            except AttributeError as error:
                try:
                    found = sys.modules.get(name) or importlib.import_module(name)
                except ImportError:
                    return f"There is no {name}.", _suggestion(found, part, str(error))
    return None


def _suggestion(module: object, name: str, message: str) -> str:
    if not message.startswith("module "):  # the library gives its own advice
        return message.splitlines()[0]
    close = difflib.get_close_matches(name, dir(module), 1, 0.75)
    return f"The nearest name is {close[0]}." if close else "Look for its successor in the docs."


def _is_guarded(node: ast.AST) -> bool:
    """Code that already chooses between old and new."""
    if isinstance(node, ast.Try):
        caught = " ".join(ast.unparse(x.type) for x in node.handlers if x.type)
        return bool(re.search("ImportError|ModuleNotFoundError|NameError|AttributeError", caught))
    if isinstance(node, ast.If | ast.IfExp):
        return bool(re.search(r"version_info|PY[23]", ast.unparse(node.test)))
    return False


def _has_another_way(node: ast.AST) -> bool:
    """Whether the code inside may be passed over, or have its errors caught."""
    if isinstance(node, ast.If):
        return "__main__" not in ast.unparse(node.test)
    if isinstance(node, ast.Try):
        return bool(node.handlers)
    return isinstance(node, ast.IfExp | ast.BoolOp | ast.Match)


def _repair(lines: list[str], number: int, error: SyntaxError, found: list[Finding]) -> bool:
    if isinstance(error, TabError) and any("\t" in line for line in lines):
        lines[:] = [line.expandtabs() for line in lines]
        found.append(Finding(number, "Tabs and spaces are mixed.", "Indent with spaces only."))
        return True
    for pattern, stand_in, problem, fix in advice.SYNTAX:
        repaired = re.sub(pattern, stand_in, lines[number - 1])
        if repaired != lines[number - 1]:
            lines[number - 1] = repaired
            found.append(Finding(number, problem, fix))
            return True
    return False
