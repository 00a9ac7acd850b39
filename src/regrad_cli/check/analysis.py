"""Reading code for names and calls that no longer work."""

import ast
import builtins
import re
from collections.abc import Callable, Iterator

from regrad_cli.check import names, versions
from regrad_cli.check.names import Problem
from regrad_cli.check.scope import Scope
from regrad_cli.run import marks, rules

_ALWAYS_THERE = {*dir(builtins), "get_ipython", "display", "WindowsError"}


class Examiner:
    """`added` has the names that the program sets on modules. `is_own` knows its own modules."""

    def __init__(self, scope: Scope, added: set[str], is_own: Callable[[str], bool]) -> None:
        self._scope, self._era, self._added, self._is_own = scope, scope.era, added, is_own

    def examine(self, tree: ast.AST) -> Iterator[tuple[int, Problem]]:
        pending = [(tree, True)]
        while pending:
            node, certain = pending.pop()
            problems = [*self._problems(node), self._gpu_problem(node) if certain else None]
            yield from ((getattr(node, "lineno", 1), x) for x in problems if x)
            if not marks.is_guarded(node) and not self._scope.dotted(node):
                certain = certain and not _has_another_way(node)
                pending.extend((child, certain) for child in ast.iter_child_nodes(node))

    def _problems(self, node: ast.AST) -> Iterator[Problem | None]:
        match node:
            case ast.Import(aliases):
                yield from (self._import_problem(x.name) for x in aliases)
            case ast.ImportFrom(str(origin), aliases, 0):
                yield (whole := self._import_problem(origin))
                if not (whole and not whole.handled) and not self._is_own(origin):
                    found = (self._problem(f"{origin}.{x.name}") for x in aliases if x.name != "*")
                    yield from (x for x in found if x and not (whole and x.handled))
            case ast.Attribute(owner, name, ast.Load()):
                if dotted := self._scope.dotted(node):
                    yield self._use_problem(dotted, node)
                elif not self._scope.bound[name]:
                    yield self._member_problem(name)
                if name in ("save_model", "restore_model") and self._is_model(owner):
                    fix = f"Use {name.removesuffix('_model')}."
                    yield Problem(f"Models no longer have {name}.", fix, True)
            case ast.Name(name, ast.Load()):
                yield self._bare_problem(name)
            case ast.If() | ast.Assert():
                yield self._version_problem(node)
            case ast.Call() if self._scope.uses("cntk"):
                yield from self._call_problems(node)

    def _problem(self, dotted: str) -> Problem | None:
        if any(f"{dotted}.".startswith(f"{x}.") for x in self._added):
            return None
        return names.problem_of(dotted, self._era)

    def _import_problem(self, module: str) -> Problem | None:
        if self._is_own(module):
            return None
        if module == "tensorflow" and self._era.neupy:
            fix = "Change the line to: from neupy import tf"
            return Problem("NeuPy no longer runs on TensorFlow.", fix, True)
        return self._problem(module)

    def _use_problem(self, dotted: str, node: ast.AST) -> Problem | None:
        """What was reported at the import is not reported at each use."""
        while isinstance(node, ast.Attribute):
            node = node.value
        problem, first = self._problem(dotted), self._scope.dotted(node) or ""
        if isinstance(node, ast.Name) and node.id in self._scope.lent and not problem:
            return self._bare_problem(node.id)
        starred = isinstance(node, ast.Name) and node.id in self._scope.starred
        return problem if starred or problem != self._problem(first) else None

    def _bare_problem(self, name: str) -> Problem | None:
        scope = self._scope
        if scope.bound[name] or name in scope.imported or name in _ALWAYS_THERE:
            return None
        if name in scope.starred:
            problem = self._problem(f"{scope.starred[name]}.{name}")
            if problem and problem.handled and name not in scope.lent:
                return None  # another `import *` has it
            if not problem and name in scope.lent and self._era.cntk != "1.5":
                return Problem(f"import * no longer gives {name}.", "Import it by name.", True)
            return problem
        if name in rules.BUILTINS:
            return names.by_rule(f"Python 3 has no {name}.", rules.BUILTINS[name], self._era)
        if scope.starred and scope.complete and not name.startswith("__"):
            fix = names.nearest([*scope.starred, *scope.bound], name)
            return Problem(f"Nothing defines {name}, and no import * gives it.", fix)
        return None

    def _member_problem(self, name: str) -> Problem | None:
        found = [
            names.by_rule(f"There is no {name} any more.", rule, self._era)
            for rule in rules.MEMBERS.get(name, ())
            if rule.fix and (not rule.library or self._scope.uses(rule.library))
        ]
        return max(found, key=lambda x: x.handled, default=None)

    def _is_model(self, node: ast.AST) -> bool:
        value = self._scope.value(node)
        return isinstance(value, ast.Call) and (self._scope.dotted(value.func) or "").startswith(
            "cntk."
        )

    def _call_problems(self, call: ast.Call) -> Iterator[Problem | None]:
        name = self._scope.dotted(call.func) or ""
        if name.endswith(".register_native_user_function"):
            yield _native_problem(call)
        for keyword in call.keywords if name.startswith("cntk.") else ():
            refused, problem, fix = rules.CNTK_ARGUMENTS.get(keyword.arg or "", ("", "", ""))
            if refused and re.search(refused, ast.unparse(keyword.value)):
                yield Problem(problem, fix)
        if isinstance(call.func, ast.Name) and call.func.id in ("float", "int") and call.args:
            match self._scope.value(call.args[0]):
                case ast.Call(ast.Attribute(attr="eval"), given, named) if given or named:
                    problem = "NumPy no longer takes a batch of one for a number."
                    yield Problem(problem, "Use .item().", True)

    def _version_problem(self, guard: ast.If | ast.Assert) -> Problem | None:
        named = {x: self._scope.dotted(x) for x in ast.walk(guard.test)}
        mentions = [x for x, name in named.items() if name == "cntk.__version__"]
        if not mentions or self._era.cntk == "1.5":
            return None
        from cntk import __version__

        if not versions.stops(guard, dict.fromkeys(mentions, __version__)):
            return None
        problem = f"This test refuses CNTK {__version__}, which regrad provides."
        return Problem(problem, "Remove the test.")

    def _gpu_problem(self, node: ast.AST) -> Problem | None:
        if not isinstance(node, ast.Call):
            return None
        if not re.fullmatch(r"cntk\.(\w+\.)*gpu(_device)?", self._scope.dotted(node.func) or ""):
            return None
        from regrad.runtime import accelerators

        given = [*node.args, *(keyword.value for keyword in node.keywords)]
        index = given[0].value if given and isinstance(given[0], ast.Constant) else 0
        if not isinstance(index, int) or index < len(accelerators()):
            return None
        return Problem(
            f"This asks for a GPU, and JAX sees {len(accelerators())} on this machine.",
            "Use use_default_device(), which is a GPU if there is one, or install regrad[cuda].",
            True,
        )


def _native_problem(call: ast.Call) -> Problem | None:
    from cntk.logging.summary import BUILT_IN_FACTORIES

    factory = call.args[2] if call.args[2:] else None
    if not isinstance(factory, ast.Constant) or factory.value in BUILT_IN_FACTORIES:
        return None
    return Problem("Native libraries cannot be loaded.", rules.IN_PYTHON)


def _has_another_way(node: ast.AST) -> bool:
    """Whether the code inside may be passed over, or have its errors caught."""
    if isinstance(node, ast.If):
        return "__main__" not in ast.unparse(node.test)
    if isinstance(node, ast.Try):
        return bool(node.handlers)
    return isinstance(node, ast.IfExp | ast.BoolOp | ast.Match)
