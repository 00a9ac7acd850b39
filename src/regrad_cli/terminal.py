"""Printing. Names come from files, so they are never taken as markup or control codes."""

import json
import sys
from collections.abc import Iterable, Sequence
from typing import Any


def inert(text: object) -> str:
    return "".join(c if c.isprintable() or c == "\n" else repr(c)[1:-1] for c in str(text))


def note(message: str) -> None:
    print(inert(message), file=sys.stderr)


def print_json(result: Any) -> None:
    print(json.dumps(result, indent=2))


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
