"""Numbers from CSV files, however a spreadsheet has saved them."""

import csv
import math
import re
from collections.abc import Iterator
from pathlib import Path

from cntk.io._text import TextFile
from regrad_cli.terminal import note

_NUMBER = re.compile(r"[+-]?(\d+([.,]\d*)?|[.,]\d+)([eE][+-]?\d+)?", re.ASCII)
_GROUPED = re.compile(r"[+-]?[1-9]\d{0,2},\d{3}")


def _cells(line: str, delimiter: str) -> list[str]:
    cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
    cells = [cell.strip().replace("\N{MINUS SIGN}", "-") for cell in cells]
    while cells and not cells[-1]:
        cells.pop()
    return cells


def _delimiter(line: str, width: int) -> str | None:
    """The character that splits a line into numbers, or None if it is a line of titles."""
    options = ";\t|" + (" ," if width == 1 or ", " not in line else ", ")
    present = [x for x in options if x in line.strip()] or [","]
    splits = {x: _cells(line, x) for x in present}
    numeric = [x for x, cells in splits.items() if cells and all(map(_NUMBER.fullmatch, cells))]
    partly = [x for x, cells in splits.items() if x != " " and any(map(_NUMBER.fullmatch, cells))]
    fitting = [x for x in numeric if len(splits[x]) == width]
    return next(iter(fitting or numeric or partly), None)


def rows(path: Path, width: int, quiet: bool = False) -> Iterator[list[float]]:
    """Each row's `width` numbers. Only blank lines, and titles at the top, are passed over."""
    delimiter, marks, doubtful = None, dict[str, int](), None
    for number, line in TextFile(path).stream():
        where = f"{path}, line {number}"
        if not line.strip(' \t,;|"'):
            continue
        try:
            delimiter = delimiter or _delimiter(line, width)
            cells = _cells(line, delimiter) if delimiter else []
        except csv.Error as error:
            raise ValueError(f"{where}: {error}.") from None
        if not delimiter:
            if not quiet:
                note(f"{where} has no numbers, and is taken for titles.")
            continue
        for column, cell in enumerate(cells, 1):
            if not _NUMBER.fullmatch(cell) or not math.isfinite(float(cell.replace(",", "."))):
                raise ValueError(
                    f"{where}, column {column}: {cell[:40]!r} is not a number. "
                    "Keep only the model's inputs, without units or thousands separators."
                )
            if _GROUPED.fullmatch(cell):
                doubtful = doubtful or f"{where}: {cell!r}"
            elif mark := next((x for x in ".," if x in cell), None):
                marks.setdefault(mark, number)
        if len(marks) > 1:
            raise ValueError(
                f"{path} has a decimal point in line {marks['.']} and a decimal comma in line "
                f"{marks[',']}. Use one of them throughout, and no thousands separators."
            )
        if len(cells) != width:
            raise ValueError(
                f"{where} has {len(cells)} values, and the model takes {width}. Remove label and "
                "index columns. With decimal commas, separate the values by semicolons."
            )
        yield [float(cell.replace(",", ".")) for cell in cells]
    if doubtful and "," not in marks:
        raise ValueError(
            f"{doubtful} may have a decimal comma or a thousands separator. "
            "Write it with a decimal point, or without the separator."
        )
