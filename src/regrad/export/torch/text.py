"""Python as text: names, literals and long lines. Nothing here lets a model's text become code."""

import ast
import builtins
import functools
import keyword
import math
import re
import unicodedata
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

WIDTH = 88
# How tightly an expression binds.
ANY, CHOICE, COMPARISON, OR, AND, SUM, PRODUCT, SIGN, POWER, ATOM = range(10)
MODULE_ATTRIBUTES = """T_destination add_module apply bfloat16 buffers call_super_init children
compile cpu cuda double dump_patches eval extra_repr float forward get_buffer get_extra_state
get_parameter get_submodule half ipu load_state_dict modules mtia named_buffers named_children
named_modules named_parameters parameters requires_grad_ set_extra_state set_submodule
share_memory state_dict to to_empty train training type xpu zero_grad""".split()
_STRING = re.compile(r'"(?:[^"\\]|\\.)*"')
_DTYPES = {"float16": "half", "float32": "float", "float64": "double", "int64": "long"}


@functools.cache
def helpers() -> dict[str, str]:
    """The source of each definition in helpers.py."""
    source = Path(__file__).with_name("helpers.py").read_text("utf-8")
    lines, found = source.splitlines(), {}
    for node in ast.parse(source).body:
        if isinstance(node, ast.FunctionDef | ast.ClassDef):
            text = "\n".join(lines[node.lineno - 1 : node.end_lineno])
            for rank in "123" if node.name.endswith("2d") else "2":
                found[node.name.replace("2d", f"{rank}d")] = re.sub(
                    "(?<=BatchNorm)2d", f"{rank}d", text
                )
    return found


def global_names() -> set[str]:
    """What the written code may refer to, and nothing else may therefore be called."""
    used = "self super len zip range reversed max min F nn torch math Path load load_file WEIGHTS"
    errors = (name for name in vars(builtins) if name.endswith("Error"))
    return {*used.split(), *errors, *helpers(), "Model", "l", "I", "O"}


def identifier(name: str, fallback: str) -> str:
    """The nearest plain name. One that starts with an underscore would be private or special."""
    plain = unicodedata.normalize("NFKC", name)
    plain = "".join(c if f"a{c}".isidentifier() else "_" for c in plain)
    plain = re.sub("_{2,}", "_", plain).strip("_")[:60]
    if plain and not plain.isidentifier():
        plain = f"{fallback}_{plain}"
    return f"{plain}_" if keyword.iskeyword(plain) else plain or fallback


def snake_case(name: str) -> str:
    return re.sub("(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])", "_", name).lower()


class Namespace:
    def __init__(self, taken: Iterable[str] = ()) -> None:
        self._reserved, self._given = set(taken), dict[str, int]()

    def __contains__(self, name: str) -> bool:
        return name in self._given or name in self._reserved

    def new(self, wish: str) -> str:
        name = wish = f"{wish}_" if wish in self._reserved else wish
        while name in self:
            number = self._given[wish] = self._given.get(wish, 1) + 1
            name = f"{wish}{'_' * wish[-1].isdigit()}{number}"
        self._given.setdefault(name, 1)
        return name


def string(text: str) -> str:
    escaped = text.encode("unicode_escape").decode("ascii").replace('"', '\\"')
    return f'"{escaped}"'


def literal_keys(keys: Iterable[str], values: Iterable[str]) -> str:
    return "{" + ", ".join(f"{string(key)}: {value}" for key, value in zip(keys, values)) + "}"


def number(value: Any, dtype: Any = None) -> str:
    """With the fewest digits that give this value in its type."""
    if isinstance(value, bool | np.bool_):
        return str(bool(value))
    if not math.isfinite(value):
        return "math.nan" if math.isnan(value) else "-math.inf" if value < 0 else "math.inf"
    if value % 1 == 0 and (abs(value) < 1e7 or isinstance(value, int | np.integer)):
        return str(int(value))
    if dtype is None and abs(value) < 1e38 and float(np.float32(value)) == value:
        dtype = np.float32
    digits = float(str(np.dtype(dtype or float).type(value)))
    return re.sub(r"e\+?(-?)0*", r"e\1", repr(digits))


def sequence(parts: Iterable[Any]) -> str:
    listed = list(map(str, parts))
    return f"({', '.join(listed)}{',' * (len(listed) == 1)})"


def one_or_all(values: Iterable[Any]) -> str:
    """As PyTorch takes sizes that are the same along each axis."""
    listed = list(values)
    return str(listed[0]) if len(set(listed)) == 1 else sequence(listed)


def conversion(dtype: np.dtype[Any]) -> str:
    """The name of the method that gives a tensor this type."""
    return _DTYPES.get(dtype.name, dtype.name)


def _outermost(line: str) -> Iterator[tuple[int, str]]:
    """The characters outside all brackets and strings, with the outermost brackets."""
    depth = 0
    for place, c in enumerate(_STRING.sub(lambda found: "_" * len(found[0]), line)):
        depth -= c in ")]}"
        if not depth:
            yield place, c
        depth += c in "([{"


def wrapped(line: str, indent: int) -> list[str]:
    """Broken at its last bracket if it is too long, as formatters do."""
    margin = " " * indent
    outer = list(_outermost(line))
    starts = [i for i, c in outer if c in "([{" and line[i + 1] not in ")]}"]
    if indent + len(line) <= WIDTH or not starts or line.startswith("#"):
        return [margin + line]
    start = starts[-1]
    stop = next(i for i, _ in outer if i > start)
    body = line[start + 1 : stop]
    commas = [i for i, c in _outermost(body) if c == ","]
    is_call = line[start] == "(" and start and line[start - 1] != " "
    if commas and (indent + 4 + len(body) > WIDTH or not is_call):
        parts = [body[a + 1 : b].strip() for a, b in zip([-1, *commas], [*commas, len(body)])]
        inner = [row for part in parts if part for row in wrapped(f"{part},", indent + 4)]
    else:
        inner = wrapped(body, indent + 4)
    return [margin + line[: start + 1], *inner, margin + line[stop:]]
