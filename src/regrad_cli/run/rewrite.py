"""Routing a file's imports, and the operations whose meaning has changed, through `hooks`."""

import ast
import re
import warnings
from collections.abc import Iterator
from types import CodeType
from typing import Any

from regrad_cli.run import rules, schemas, scopes, sources
from regrad_cli.run.era import Era

_ARITHMETIC = {
    ast.Add: "add",
    ast.Sub: "sub",
    ast.Mult: "mul",
    ast.Div: "truediv",
    ast.FloorDiv: "floordiv",
    ast.Mod: "mod",
    ast.Pow: "pow",
    ast.LShift: "lshift",
}
_COMPARISONS = {
    ast.Eq: "eq",
    ast.NotEq: "ne",
    ast.Lt: "lt",
    ast.LtE: "le",
    ast.Gt: "gt",
    ast.GtE: "ge",
}
_CONVERSIONS = ("float", "int", "complex", "long", "sum")
_MATH = tuple("ceil cos exp fabs floor isinf isnan log log10 log2 sin sqrt tanh".split())
_NOT_NUMBERS = (ast.List, ast.Tuple, ast.ListComp, ast.JoinedStr, ast.Dict, ast.Set)


def compiled(text: str, filename: str, era: Era, earlier: str = "", mode: str = "exec") -> CodeType:
    """`earlier` is the text of the cells before this one, whose imports hold here."""
    if era.python == "2":
        tree = sources.as_python2(text, filename, earlier)
    else:
        try:
            tree = sources.as_python3(text, filename)
        except SyntaxError as error:
            from regrad_cli.run import marks

            if not any(sign[0] == "python 2" for sign in marks.of(text, filename).signs):
                raise
            error.add_note("This file is in Python 2. Start with: regrad run --python 2")
            raise
    if filename.endswith("_pb2.py"):
        tree = schemas.modernised(tree)
    code: Any = rewritten(tree, text, era, earlier)
    if mode == "eval":
        if not isinstance(code.body[-1], ast.Expr):
            raise SyntaxError(f"{text!r} is not an expression")
        code = ast.Expression(code.body[-1].value)
    with warnings.catch_warnings(action="ignore"):  # such as for `x is 1`
        return compile(code, filename, mode, dont_inherit=True)


def rewritten(tree: ast.Module, text: str, era: Era, earlier: str) -> ast.Module:
    start = int(ast.get_docstring(tree) is not None and len(tree.body) > 1)
    for statement in list(tree.body):
        if isinstance(statement, ast.ImportFrom) and statement.module == "__future__":
            tree.body.remove(statement)  # in a cell it could follow other lines
            tree.body.insert(start, statement)
            start += 1
    text = f"{earlier}\n{text}"
    words, futures = set(re.findall(r"\w+", text)), sources.futures(text)
    opening = "import regrad_cli.run.hooks as __regrad__"
    if era.python == "2":
        scopes.leak(tree)
        if lent := sorted(words & rules.BUILTINS.keys()):
            opening += f"; __regrad__.lend(*{lent})"
    tree = _Rewriter(tree, text, words, era, futures).visit(tree)
    tree.body[start:start] = ast.parse(opening).body
    return ast.fix_missing_locations(tree)


def _hook(name: str, *arguments: Any, at: ast.AST) -> ast.Call:
    function = ast.Attribute(ast.Name("__regrad__", ast.Load()), name, ast.Load())
    given = [x if isinstance(x, ast.expr) else ast.Constant(x) for x in arguments]
    return ast.copy_location(ast.Call(function, given, []), at)


def _apply(operation: str, preparation: str, *arguments: Any, at: ast.AST) -> ast.Call:
    return _hook(operation, ast.Starred(_hook(preparation, *arguments, at=at), ast.Load()), at=at)


def _assign(target: ast.expr, value: ast.expr) -> ast.stmt:
    return ast.copy_location(ast.Assign([target], value), value)


def _is_text(node: ast.AST) -> bool:
    return isinstance(node, ast.Constant) and isinstance(node.value, str | bytes)


def _is_wanted(name: str, rule: rules.Rule, words: set[str]) -> bool:
    """A name as common as `append` is worth its hook only where its library is mentioned."""
    return not rule.library or rule.library in words or name not in rules.COMMON_MEMBERS


def _is_repeatable(node: ast.AST) -> bool:
    return not any(isinstance(x, ast.Call | ast.Yield | ast.NamedExpr) for x in ast.walk(node))


class _Rewriter(ast.NodeTransformer):
    def __init__(
        self, tree: ast.Module, text: str, words: set[str], era: Era, futures: set[str]
    ) -> None:
        self._two, self._numpy = era.python == "2", era.numpy == "1"
        self._whole_division = self._two and "division" not in futures
        self._byte_strings = self._two and "unicode_literals" not in futures
        self._level = -1 if self._two and "absolute_import" not in futures else 0
        self._futures = tuple(sorted(futures))
        self._text, self._makes_slices = text, "slice" in words
        self._series = "pandas" in words
        self._conversions = _CONVERSIONS + (_MATH if "math" in words else ())
        # NumPy took floats for indices until 2017.
        self._float_indices = self._two or era.cntk != "2.7"
        imported = {x.asname or x.name for x in ast.walk(tree) if isinstance(x, ast.alias)}
        self._builtins = rules.CHANGED_BUILTINS - imported if self._two else frozenset()
        self._given_numbers: set[ast.expr] = set()  # targets that get no array
        self._counters = scopes.counters(tree)
        self._members = {
            name
            for name, table in rules.MEMBERS.items()
            if any(x.supply and era.has(x.when) and _is_wanted(name, x, words) for x in table)
        }

    def _is_plain(self, node: ast.AST | None) -> bool:
        """Whether this is sure to be none of NumPy's, so that it need not be slowed down."""
        match node:
            case None | ast.Constant() | ast.Call(ast.Name("len" | "int")):
                return True
            case ast.Name(name):
                return name in self._counters
            case ast.UnaryOp(operand=operand):
                return self._is_plain(operand)
            case ast.BinOp(left, _, right):
                return self._is_plain(left) and self._is_plain(right)
            case ast.Tuple(parts):
                return all(map(self._is_plain, parts))
            case ast.Slice(lower, upper, step):
                return all(map(self._is_plain, (lower, upper, step)))
        return False

    def visit_Import(self, node: ast.Import) -> Iterator[ast.stmt]:
        for x in node.names:
            target = ast.Name(x.asname or x.name.partition(".")[0], ast.Store())
            yield _assign(target, _hook("module", x.name, self._level, bool(x.asname), at=node))

    def visit_ImportFrom(self, node: ast.ImportFrom) -> ast.stmt:
        origin = node.module or "", node.level or self._level
        if node.module == "__future__":
            return node
        if node.names[0].name == "*":
            return ast.copy_location(ast.Expr(_hook("star", *origin, at=node)), node)
        targets: list[ast.expr] = [ast.Name(x.asname or x.name, ast.Store()) for x in node.names]
        values = _hook("names", *origin, *(x.name for x in node.names), at=node)
        return _assign(ast.Tuple(targets, ast.Store()), values)

    def visit_BinOp(self, node: ast.BinOp) -> ast.expr:
        if isinstance(node.op, ast.Add) and any(map(_is_text, scopes.terms(node))):
            return self._joined(node)
        sides = node.left, node.right
        plain = self._is_plain(node) or any(isinstance(x, _NOT_NUMBERS) for x in sides)
        counted = isinstance(node.right, ast.Constant) and not _is_text(node.left)
        self.generic_visit(node)
        operands, name = (node.left, node.right), _ARITHMETIC.get(type(node.op))
        if name == "truediv" and self._whole_division:
            return _apply("call", "divided", *operands, self._numpy, at=node)
        if name == "mod" and self._two and not counted:
            return _apply("mod", "formatted", *operands, self._numpy, at=node)
        if name == "mod" and self._numpy and not counted:
            return _apply("mod", "remainder", *operands, at=node)
        if name and self._numpy and not plain:
            return _apply(name, "promoted", *operands, at=node)
        return node

    def _joined(self, node: ast.BinOp) -> ast.expr:
        """Text is added up in chains that are too long to recurse into."""
        link: Any = node
        while True:
            link.right = self.visit(link.right)
            if not (isinstance(link.left, ast.BinOp) and isinstance(link.left.op, ast.Add)):
                link.left = self.visit(link.left)
                return node
            link = link.left

    def visit_Assign(self, node: ast.Assign) -> ast.AST:
        if self._is_plain(node.value):
            self._given_numbers.update(node.targets)
        return self.generic_visit(node)

    def visit_AugAssign(self, node: ast.AugAssign) -> ast.stmt | list[ast.stmt]:
        if self._is_plain(node.value) and isinstance(node.target, ast.Subscript):
            self._given_numbers.add(node.target)
        dividing = isinstance(node.op, ast.Div) and self._whole_division
        promoting = self._numpy and type(node.op) in _ARITHMETIC
        promoting = promoting and node.target not in self._given_numbers
        promoting = promoting and not (_is_text(node.value) or isinstance(node.value, _NOT_NUMBERS))
        if not dividing and not (promoting and _is_repeatable(node.target)):
            return self.generic_visit(node)  # type: ignore[return-value]
        before = self._hoisted(node.target) if not _is_repeatable(node.target) else []
        current = self.visit(scopes.loaded(node.target))
        self.generic_visit(node)
        if dividing:
            quotient = _apply("call", "divided_in_place", current, node.value, at=node)
            return [*before, _assign(node.target, quotient)]
        # The statement stays, because only so does Python extend a string in place.
        node.value = _hook("update", current, node.value, at=node)
        return node

    def _hoisted(self, target: Any) -> list[ast.stmt]:
        """Move the target's parts into variables, so that it can be evaluated twice."""
        statements = []
        for field in ("value", "slice") if isinstance(target, ast.Subscript) else ("value",):
            name, part = f"__regrad_{field}__", self.visit(getattr(target, field))
            if field == "slice":
                part = ast.Subscript(_hook("indexed", at=target), part, ast.Load())
            statements.append(_assign(ast.Name(name, ast.Store()), ast.copy_location(part, target)))
            setattr(target, field, ast.copy_location(ast.Name(name, ast.Load()), target))
        return statements

    def visit_Compare(self, node: ast.Compare) -> ast.AST:
        sides = [node.left, *node.comparators]
        plain = all(self._is_plain(x) and getattr(x, "value", 0) is not None for x in sides)
        self.generic_visit(node)
        name = _COMPARISONS.get(type(node.ops[0]))
        if self._two and name and not plain and len(node.ops) == 1:
            return _apply(name, "compared", node.left, node.comparators[0], at=node)
        return node

    def visit_Call(self, node: ast.Call) -> ast.AST:
        name = getattr(node.func, "id", None) or getattr(node.func, "attr", None)
        single = len(node.args) == 1 and not node.keywords
        single = single and not isinstance(node.args[0], ast.Starred | ast.Constant)
        self.generic_visit(node)
        if self._numpy and single and name in self._conversions:
            return _apply("call", "converted", node.func, node.args[0], at=node)
        if self._two and single and name == "str":
            node.func = _hook("builtin", node.func, at=node)
        return node

    def visit_Subscript(self, node: ast.Subscript) -> ast.AST:
        listed = self._makes_slices and isinstance(node.slice, ast.Name | ast.List | ast.ListComp)
        loose = listed or (self._float_indices and not self._is_plain(node.slice))
        loose = loose or (self._series and not isinstance(node.slice, ast.Slice | ast.Tuple))
        stored = isinstance(node.ctx, ast.Store) and not isinstance(node.slice, ast.Slice)
        stored = stored and node not in self._given_numbers
        self.generic_visit(node)
        if self._numpy and (loose or stored) and not _is_text(node.slice):
            node.value = _hook("indexed", node.value, at=node)
        return node

    def visit_Attribute(self, node: ast.Attribute) -> ast.AST:
        self.generic_visit(node)
        if node.attr in self._members and isinstance(node.ctx, ast.Load):
            return _hook("member", node.value, node.attr, at=node)
        return node

    def visit_Name(self, node: ast.Name) -> ast.AST:
        if node.id in self._builtins and isinstance(node.ctx, ast.Load):
            return _hook("builtin", node, *self._futures, at=node)
        return node

    def visit_Constant(self, node: ast.Constant) -> ast.AST:
        """A byte that is no character is a lone surrogate, as in what files give."""
        if self._two and isinstance(node.value, bytes):
            node.value = node.value.decode("ascii", "surrogateescape")
        elif self._byte_strings and isinstance(node.value, str) and node.kind != "u":
            node.value = re.sub(
                "[\x80-\xff]",
                lambda m: m[0] if m[0] in self._text else chr(0xDC00 + ord(m[0])),
                node.value,
            )
        return node

    def visit_ClassDef(self, node: ast.ClassDef) -> ast.AST:
        self.generic_visit(node)
        if self._two:
            decorator = _hook("classic", at=node).func
            node.decorator_list.append(ast.copy_location(decorator, node))
        return node

    def visit_FunctionDef(self, node: ast.FunctionDef) -> ast.AST:
        self.generic_visit(node)
        scopes.end_on_stop_iteration(node)
        return node

    def visit_match_case(self, node: ast.match_case) -> ast.AST:
        pattern, node.pattern = node.pattern, ast.MatchAs()  # it may hold only plain names
        self.generic_visit(node)
        node.pattern = pattern
        return node
