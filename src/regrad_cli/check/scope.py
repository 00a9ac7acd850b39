"""What the names in a file stand for, as far as imports and plain assignments tell."""

import ast
import collections
from collections.abc import Callable

from regrad_cli.check import names
from regrad_cli.run.era import Era


class Scope:
    """One script, or the cells of one notebook.

    `own(origin, level)` gives the scope of one of the program's files, or None for a library.
    """

    def __init__(self, era: Era, own: Callable[[str, int], "Scope | None"]) -> None:
        self.era, self._own = era, own
        self.imported: dict[str, str] = {}
        self.bound = collections.Counter[str]()
        self.added: set[str] = set()  # such as cntk.twice, after `C.twice = ...`
        self.starred: dict[str, str] = {}
        self.lent: set[str] = set()  # starred under `regrad run` only
        self.complete = True  # whether every `import *` is known
        self.assigned: dict[str, ast.expr] = {}

    def learn(self, tree: ast.AST) -> None:
        targets = []
        for node in ast.walk(tree):
            match node:
                case ast.Import(aliases):
                    for x in aliases:
                        top = x.name.partition(".")[0]
                        self._import(x.asname or top, x.name if x.asname else top, 0)
                case ast.ImportFrom(origin, [ast.alias("*")], level):
                    self._star(origin or "", level)
                case ast.ImportFrom(origin, aliases, level):
                    for x in aliases:
                        self._import(x.asname or x.name, f"{origin}.{x.name}", level)
                case ast.Assign([ast.Name(name)], value):
                    self.assigned[name] = value
                case ast.Attribute(ctx=ast.Store()):
                    targets.append(node)
                case (
                    ast.Name(name, ast.Store()) | ast.arg(name) | ast.ExceptHandler(name=str(name))
                ):
                    self.bound[name] += 1
                case ast.FunctionDef(name) | ast.AsyncFunctionDef(name) | ast.ClassDef(name):
                    self.bound[name] += 1
        self.added.update(filter(None, map(self.dotted, targets)))

    def _import(self, name: str, dotted: str, level: int) -> None:
        rival = self.imported.get(name, dotted) != dotted  # as in the branches of a `try`
        if level or rival or self._own(dotted.partition(".")[0], 0):
            self.bound[name] += 2
        else:
            self.imported[name] = dotted

    def _star(self, origin: str, level: int) -> None:
        if other := self._own(origin, level):
            self.imported = other.imported | self.imported
            self.starred |= other.starred
            self.lent |= other.lent
            self.bound.update(dict.fromkeys(other.bound, 2))
            self.complete &= other.complete
        elif not level and (found := names.starred(origin, self.era)):
            plain, run = found
            self.lent |= run - plain - self.starred.keys()
            self.lent -= plain
            self.starred |= dict.fromkeys(run, origin)
        else:
            self.complete = False

    def value(self, node: ast.AST) -> ast.AST:
        """What a variable that is assigned once was given."""
        if isinstance(node, ast.Name) and self.bound[node.id] == 1:
            return self.assigned.get(node.id, node)
        return node

    def dotted(self, node: ast.AST) -> str | None:
        parts: list[str] = []
        for _ in range(100):  # assignments may form a circle
            if isinstance(node, ast.Attribute):
                parts.insert(0, node.attr)
                node = node.value
            elif not isinstance(node, ast.Name):
                return None
            elif self.bound[node.id]:
                if node.id in self.imported or self.value(node) is node:
                    return None
                node = self.value(node)
            elif node.id in self.imported:
                return ".".join([self.imported[node.id], *parts])
            elif node.id in self.starred:
                return ".".join([self.starred[node.id], node.id, *parts])
            else:
                return None
        return None

    def knows(self, name: str) -> bool:
        return bool(self.bound[name]) or name in self.imported or name in self.starred

    def uses(self, library: str) -> bool:
        origins = [*self.imported.values(), *set(self.starred.values())]
        return any(name.partition(".")[0] == library for name in origins)
