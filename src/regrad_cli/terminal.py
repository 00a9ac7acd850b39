"""Printing. Names come from files, so they are never taken as markup or control codes."""

import io
import json
import math
import sys
from collections.abc import Iterable, Sequence
from typing import Any


def inert(text: object) -> str:
    return "".join(c if c.isprintable() or c == "\n" else repr(c)[1:-1] for c in str(text))


def note(message: str) -> None:
    print(inert(message), file=sys.stderr)


def escape_what_cannot_be_encoded() -> None:
    """On Windows, piped output is in a code page that lacks most characters."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")


def _spelt_out(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _spelt_out(x) for key, x in value.items()}
    if isinstance(value, list | tuple):
        return list(map(_spelt_out, value))
    return json.dumps(value) if isinstance(value, float) and not math.isfinite(value) else value


def to_json(value: Any, indent: int | None = None) -> str:
    """JSON has no such numbers, so "NaN", "Infinity" and "-Infinity" are strings."""
    return json.dumps(_spelt_out(value), indent=indent, allow_nan=False)


def print_json(result: Any) -> None:
    print(to_json(result, 2))


def print_table(titles: Sequence[str], rows: Iterable[Sequence[str | int]]) -> None:
    from rich import box
    from rich.console import Console
    from rich.table import Column, Table
    from rich.text import Text

    table = Table(
        *(Column(x, overflow="fold") for x in titles), box=box.SIMPLE_HEAD, pad_edge=False
    )
    for row in rows:
        table.add_row(
            *(
                Text(f"{x:,}", justify="right") if isinstance(x, int) else Text(inert(x))
                for x in row
            )
        )
    Console(width=None if sys.stdout.isatty() else 200).print(table)


def in_bytes(count: float) -> str:
    for unit in ("bytes", "kB", "MB", "GB"):
        if count < 999.5 or unit == "GB":
            break
        count /= 1000
    return f"{count:.3g} {unit}"
