"""Python 2's syntax as Python 3's, through fissix. Meaning is left to `rewrite`."""

import functools
import re
from typing import Any

from fissix import pygram, pytree, refactor
from fissix.pgen2 import driver, parse, token, tokenize

# Each fixer takes a while to load, so it has a pattern without which it would find nothing to do.
_FIXERS = {
    "except": r"\bexcept\b[^:]*,",
    "exec": r"\bexec\b",
    "metaclass": "__metaclass__",
    "ne": "<>",
    "paren": r"\bfor\b.*\bin\b.*,",
    "raise": r"\braise\b",
    "repr": "`",
    "tuple_params": r"\blambda\b[^:]*\(|\bdef +\w+ *\([^)]*\(",
}


@functools.cache
def _tool(fixers: tuple[str, ...]) -> Any:
    return refactor.RefactoringTool([f"fissix.fixes.fix_{x}" for x in fixers])


def refusal(message: str, text: str, filename: str, line: int) -> SyntaxError:
    shown = [*text.split("\n")[line - 1 : line], None][0]
    return SyntaxError(f"{message} (read as Python 2)", (filename, line, None, shown))


@functools.lru_cache(64)  # a file is read for its signs, and then again to be compiled
def translate(text: str, filename: str, print_function: bool) -> tuple[str, list[int]]:
    """The new text, and for each of its lines the line that it came from."""
    grammar = pygram.python_grammar_no_print_statement if print_function else pygram.python_grammar
    try:
        tree = driver.Driver(grammar, convert=pytree.convert).parse_string(text + "\n")
    except parse.ParseError as error:
        raise refusal("invalid syntax", text, filename, error.context[1][0]) from None
    except tokenize.TokenError as error:
        raise refusal(error.args[0], text, filename, error.args[1][0]) from None
    except IndentationError as error:
        raise refusal(error.msg, text, filename, error.lineno or 1) from None
    tree.future_features = frozenset()
    if fixers := tuple(name for name, sign in _FIXERS.items() if re.search(sign, text)):
        _tool(fixers).refactor_tree(tree, filename)
    for leaf in tree.leaves():
        if leaf.type == token.NUMBER:
            leaf.value = re.sub("^0(?=[0-7]+$)", "0o", leaf.value.rstrip("lL"))
        elif leaf.type == token.STRING:
            leaf.value = _literal(leaf.value, "unicode_literals" in text)
    for node in list(tree.pre_order()):
        if node.type == pygram.python_symbols.print_stmt:
            _print_call(node)
        elif node.type == token.NAME and node.value == "print" and not print_function:
            node.value = "__regrad__.print_statement(None, True)"
    lines = [0]
    for leaf in tree.leaves():
        leaf.prefix = leaf.prefix.expandtabs()
        if leaf.type == token.INDENT:
            leaf.value = leaf.value.expandtabs()
        lines += [0] * leaf.prefix.count("\n")
        if leaf.value.strip():
            lines[-1] = lines[-1] or leaf.lineno
        lines += [0] * leaf.value.count("\n")
    for index, line in enumerate(lines):
        lines[index] = line or (lines[index - 1] if index else 1)
    return str(tree), lines


def _print_call(statement: Any) -> None:
    """`print >>file, a,` becomes `__regrad__.print_statement(file, False, a,)`."""
    keyword, *rest = statement.children
    last = list(statement.leaves())[-1]
    redirected = rest[0].type == token.RIGHTSHIFT
    ends_line = rest[-1].type != token.COMMA
    keyword.value = "__regrad__.print_statement("
    if redirected:
        rest[0].value = ""
        list(rest[1].leaves())[-1].value += f", {ends_line}"
    else:
        keyword.value += f"None, {ends_line},"
    last.value += ")"


def _literal(literal: str, all_unicode: bool) -> str:
    prefix = literal[: -len(literal.lstrip("uUbBrR"))].lower()
    body = literal[len(prefix) :]
    if "r" in prefix:
        return "r" + body
    if "u" in prefix or (all_unicode and not prefix):
        return prefix + body
    # A plain string knew no \u or \N, so 'C:\Users' was a path.
    return re.sub(r"\\(.)", lambda m: "\\" + m[0] if m[1] in "uUN" else m[0], body)
