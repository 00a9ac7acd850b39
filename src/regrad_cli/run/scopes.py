"""Questions about a syntax tree's variables, and the rewrites that change their scope."""

import ast
import copy
from collections.abc import Iterator
from typing import Any

_SCOPES = (ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda, ast.ClassDef)
_COMPREHENSIONS = (ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)


def _inside(node: ast.AST, closed: tuple[type, ...]) -> Iterator[ast.AST]:
    """The nodes below this one. Those of a `closed` kind are not looked into."""
    pending = list(ast.iter_child_nodes(node))
    while pending:
        yield (child := pending.pop())
        if not isinstance(child, closed):
            pending.extend(ast.iter_child_nodes(child))


def _names(node: ast.AST) -> list[ast.Name]:
    return [x for x in ast.walk(node) if isinstance(x, ast.Name)]


def terms(node: ast.expr) -> Iterator[ast.expr]:
    while isinstance(node, ast.BinOp) and isinstance(node.op, ast.Add):
        yield node.right
        node = node.left
    yield node


def loaded(target: Any) -> Any:
    target = copy.deepcopy(target)
    target.ctx = ast.Load()
    return target


def counters(tree: ast.Module) -> set[str]:
    """The names that nothing binds but loops over a range."""
    counting, others = set(), set()
    for node in ast.walk(tree):  # a loop comes before its target
        match node:
            case ast.For(target, over) | ast.comprehension(target, over):
                match over:
                    case ast.Call(ast.Name("range" | "xrange")):
                        counting.add(target)
            case ast.Name(name, ast.Store()) if node not in counting:
                others.add(name)
            case ast.arg(name):
                others.add(name)
            case ast.alias(name, alias):
                others.add(alias or name)
    return {x.id for x in counting if isinstance(x, ast.Name)} - others


def end_on_stop_iteration(function: ast.FunctionDef) -> None:
    """Until Python 3.7, a StopIteration inside a generator ended it."""
    if any(isinstance(x, ast.Yield | ast.YieldFrom) for x in _inside(function, _SCOPES)):
        start = int(ast.get_docstring(function) is not None)
        handler = ast.ExceptHandler(ast.Name("StopIteration", ast.Load()), None, [ast.Return()])
        attempt = ast.Try(function.body[start:], [handler], [], [])
        function.body[start:] = [ast.copy_location(attempt, function.body[start])]


def leak(tree: ast.Module) -> None:
    """In Python 2, the variables of a list comprehension and of `except` outlive them."""
    for scope in [x for x in ast.walk(tree) if isinstance(x, ast.Module | ast.FunctionDef)]:
        nodes = list(_inside(scope, _SCOPES + _COMPREHENSIONS))
        read = {x.id for x in nodes if isinstance(x, ast.Name) and isinstance(x.ctx, ast.Load)}
        for node in nodes:
            if isinstance(node, ast.ListComp):
                _leak_variables(node, read)
            elif isinstance(node, ast.ExceptHandler) and node.name:
                caught = ast.Name("__regrad_error__", ast.Load())
                keep = ast.Assign([ast.Name(node.name, ast.Store())], caught)
                node.name, node.body = caught.id, [ast.copy_location(keep, node), *node.body]


def _leak_variables(comprehension: ast.ListComp, read: set[str]) -> None:
    """`for x in y` becomes `for x_ in y if [x := x_]`."""
    inner = [x for x in _inside(comprehension, ()) if isinstance(x, ast.comprehension)]
    targets = [x.id for loop in inner for x in _names(loop.target)]
    for loop in comprehension.generators:
        for target in _names(loop.target):
            if target.id in read and targets.count(target.id) == 1:
                name, target.id = target.id, f"__regrad_{target.id}__"
                keep = ast.NamedExpr(ast.Name(name, ast.Store()), ast.Name(target.id, ast.Load()))
                loop.ifs.insert(0, ast.copy_location(ast.List([keep], ast.Load()), target))
