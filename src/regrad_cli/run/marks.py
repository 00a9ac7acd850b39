"""What one file imports, and the signs in it of the releases that it was written for."""

import ast
import re
from collections.abc import Iterator
from typing import NamedTuple

from regrad_cli.run import signs, sources


class Marks(NamedTuple):
    # The dotted name, how many packages up it starts, and whether the file can do without it.
    imports: list[tuple[str, int, bool]]
    # A release such as "python 2", the sign, its line, and whether it is sure to be reached.
    signs: list[tuple[str, str, int, bool]]
    # What it adds to sys.path, as far as that is spelt out.
    folders: list[str]


def of(text: str, filename: str) -> Marks:
    found = Marks([], [], [])
    try:
        tree = sources.as_python3(text, filename)
    except SyntaxError as error:
        try:
            tree = sources.as_python2(text, filename)
        except SyntaxError:
            return found  # importing it will say why
        if re.search(r"""\bf["']|\bprint *\(.*\b(end|file|sep) *=""", text) and (
            "print_function" not in text and not re.search(r"(?m)^\s*print +[^ (]", text)
        ):
            return found  # Python 3 with a slip in it
        found.signs.append(("python 2", "its syntax", error.lineno or 1, True))
    else:
        found.signs.extend(_syntax_signs(tree))
    if re.match(r"#!.*python2", text):
        found.signs.append(("python 2", "#!python2", 1, True))
    _read(tree, found)
    return found


def is_guarded(node: ast.AST) -> bool:
    """Whether this is code that already chooses between old and new."""
    if isinstance(node, ast.Try):
        if any(isinstance(x, ast.Import | ast.ImportFrom) for x in node.body) and node.handlers:
            return True
        caught = " ".join(ast.unparse(x.type) for x in node.handlers if x.type)
        return bool(re.search("ImportError|ModuleNotFoundError|NameError|AttributeError", caught))
    if isinstance(node, ast.If | ast.IfExp):
        return bool(re.search(r"version|PY[23]|hasattr", ast.unparse(node.test), re.IGNORECASE))
    return False


def bound_names(tree: ast.AST) -> set[str]:
    names = set()
    for node in ast.walk(tree):
        if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
            names.add(node.id)
        elif isinstance(node, ast.FunctionDef | ast.ClassDef):
            names.add(node.name)
        elif isinstance(node, ast.arg):
            names.add(node.arg)
        elif isinstance(node, ast.alias):
            names.add((node.asname or node.name).partition(".")[0])
    return names


def _syntax_signs(tree: ast.Module) -> Iterator[tuple[str, str, int, bool]]:
    """Signs of either Python in a file that Python 3 can read."""
    future = any(isinstance(x, ast.ImportFrom) and x.module == "__future__" for x in tree.body)
    for node in ast.walk(tree):
        match node:
            case ast.Expr(value) if not future and _is_print_statement(value):
                yield "python 2", "a print statement", node.lineno, True
            case ast.Call(ast.Name("print"), keywords=[_, *_]) if not future:
                yield "python 3", "print with a keyword", node.lineno, True
            case ast.Call(ast.Name("super"), []):
                yield "python 3", "super()", node.lineno, True
            case ast.JoinedStr() | ast.AnnAssign() | ast.Nonlocal() | ast.YieldFrom():
                yield "python 3", "its syntax", node.lineno, True
            case ast.arg(annotation=ast.expr()) | ast.BinOp(op=ast.MatMult()) | ast.NamedExpr():
                yield "python 3", "its syntax", node.lineno, True


def _is_print_statement(value: ast.expr) -> bool:
    """`print >>file, x` and `print ("%d") % x` are expressions to Python 3, which then fail."""
    match value:
        case ast.Tuple([first, *_]):
            return _is_print_statement(first)
        case ast.BinOp(ast.Name("print") | ast.Call(ast.Name("print"))):
            return True
    return False


def _read(tree: ast.Module, found: Marks) -> None:
    bound = bound_names(tree)
    pending: list[tuple[ast.AST, bool, bool]] = [(tree, False, True)]
    while pending:
        node, guarded, reached = pending.pop()
        words = list(_words(node, bound))
        if isinstance(node, ast.Import | ast.ImportFrom):
            level = getattr(node, "level", 0)
            found.imports.extend((word, level, guarded) for word in words)
            words = [] if level else [*words, *(x.name for x in node.names)]
        for word in () if guarded else words:
            if release := signs.release_of(word):
                found.signs.append((release, word.strip("."), getattr(node, "lineno", 1), reached))
        match node:
            case ast.Call(ast.Attribute(ast.Attribute(ast.Name("sys"), "path")), [*_, added]):
                found.folders.append("/".join(_spelt_out(added)).replace("\\", "/").lstrip("/"))
        guarded = guarded or is_guarded(node)
        reached = reached and not isinstance(node, ast.FunctionDef | ast.Lambda)
        children = reversed(list(ast.iter_child_nodes(node)))
        pending.extend((child, guarded, reached) for child in children)


def _spelt_out(node: ast.AST) -> Iterator[str]:
    """The parts of a path such as os.path.join(here, "..", "common")."""
    if isinstance(node, ast.Constant) and isinstance(node.value, str):
        yield node.value
    for child in ast.iter_child_nodes(node):
        yield from _spelt_out(child)


def _words(node: ast.AST, bound: set[str]) -> Iterator[str]:
    """The node as `signs.SIGNS` spells it."""
    match node:
        case ast.Import(names):
            yield from (x.name for x in names)
        case ast.ImportFrom(module, names):
            yield from (f"{module}.{x.name}" if module else x.name for x in names)
        case ast.Name(name, ast.Load()) if name not in bound:
            yield f"{name}()"
        case ast.Attribute(ast.Name(owner) | ast.Attribute(attr=owner), name):
            yield f".{owner}.{name}"
            yield from () if name in bound else [f".{name}"]
        case ast.Attribute(attr=name) if name not in bound:
            yield f".{name}"
        case ast.Call(ast.Name(name) | ast.Attribute(attr=name), arguments, keywords):
            if name in bound and not name[0].isupper():
                return
            for each in keywords:
                yield f"{name}({each.arg}=)"
                if isinstance(each.value, ast.Constant):
                    yield f"{name}({each.arg}={each.value.value!s})"
            first = arguments[0] if arguments else None
            if isinstance(first, ast.Tuple) and not any(
                isinstance(x, ast.Call) for x in first.elts
            ):
                yield f"{name}(sizes)"
            if name == "Trainer" and len(arguments) > 3 and not _is_pair(arguments):
                yield "Trainer(loss, metric)"


def _is_pair(arguments: list[ast.expr]) -> bool:
    """Whether a Trainer's arguments are a criterion, learners and writers."""
    return isinstance(arguments[1], ast.Tuple | ast.List) or not re.search(
        "learn|sgd|^\\[?lr|adam", ast.unparse(arguments[3]), re.IGNORECASE
    )
