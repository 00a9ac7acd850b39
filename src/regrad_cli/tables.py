"""Samples from CSV files. A row is never guessed at or dropped, so results keep their places."""

import csv
import itertools
import re
import string
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from regrad.io.text import open_text
from regrad_cli import numerals
from regrad_cli.numerals import is_number
from regrad_cli.terminal import note

_HEAD = 200  # the lines in which the separator and the titles are looked for
_TRUTH = {
    spell(str(x)): str(int(x)) for x in (False, True) for spell in (str, str.upper, str.lower)
}
# What stands where a number should: a missing value, a spreadsheet's error, an amount with a unit.
_STAND_IN = re.compile(
    r"([+-]?(nan|inf|infinity)|<?n/?a>?|null|none|missing|unknown|#[a-z/0]+[!?]?|[-?.]*)$|\W{0,3}\d",
    re.IGNORECASE,
)
_INDEX = re.compile(r"(Unnamed: \d+(\.\d+)?)?")  # the titles that pandas and R give an index
_MISSING = "a value is missing. Fill it in, or delete the row."


class Dialect(NamedTuple):
    """What the user has said of the file."""

    header: int | None = None
    decimal: str | None = None


class Row(NamedTuple):
    """The `cells` end at the last that is filled, and `length` also counts those after it."""

    line: int
    cells: list[str]
    length: int

    def at(self, columns: Iterable[int]) -> list[str]:
        return [self.cells[i] if i < len(self.cells) else "" for i in columns]


def _split(lines: Iterable[str], separator: str) -> Iterator[Row]:
    if separator == " ":
        lines = (line.strip().replace("\t", " ") for line in lines)
    # Unless it is strict, a quote that is left open swallows the rows below.
    lines, line = (x.rstrip(" \n") + "\n" for x in lines), 1
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
    try:
        for record in reader:
            cells = [_TRUTH.get(cell, cell) for cell in map(str.strip, record)]
            while cells and not cells[-1]:
                cells.pop()
            yield Row(line, cells, len(record))
            line = reader.line_num + 1
    except csv.Error as error:
        raise csv.Error(
            f"line {line}: {error}. Is it a CSV file, with every quote closed?"
        ) from None


def _separator(lines: Sequence[str], decimal: str | None) -> str:
    """The character that cuts the most numbers out of the lines."""

    def merit(separator: str) -> tuple[int, int]:
        found = []
        for line in lines:
            try:
                cells = next(_split([line], separator)).cells
            except csv.Error:
                continue
            numbers = list(filter(is_number, cells))
            if numbers and cells[1:] and (separator != " " or 2 * len(numbers) > len(cells)):
                found.append("".join(numbers))
        return len(found), sum(map(len, found))

    unquoted = decimal == "comma" and not any(re.search(r'"[^",]*\d,\d', x) for x in lines)
    options = ";\t| " if unquoted else ",;\t| "
    return max((x for x in options if x == options[0] or any(x in y for y in lines)), key=merit)


def _is_comment(row: Row) -> bool:
    return bool(row.cells) and row.cells[0].partition(" ")[0] in ("#", "##", "%", "//")


def _is_text(cells: Iterable[str]) -> bool:
    return not all(map(_STAND_IN.match, cells))


def _counts_from(first: int, cells: Sequence[str]) -> bool:
    return bool(cells) and list(cells) == [str(first + i) for i in range(len(cells))]


def _plain(title: str) -> str:
    return re.sub(r"[\W_]+", "", title).casefold() or title


class Table:
    """`widths` has the number of values of each input, and `fields` the columns chosen for some.

    The whole file is checked at once, so that a fault is found before any result is written.
    """

    def __init__(
        self, path: Path, widths: Mapping[str, int], fields: Mapping[str, str], dialect: Dialect
    ) -> None:
        self._path, self._start = path, (dialect.header or 0) + 1
        with open_text(path, "replace") as stream:
            lines = list(itertools.islice(stream, self._start + _HEAD))
        self._separator = _separator(lines[self._start - 1 :], dialect.decimal)
        head = list(itertools.takewhile(lambda x: x.line <= len(lines), self._all_rows()))
        body = [x for x in head if x.line >= self._start and not _is_comment(x)]
        first = next((x for x in body if any(map(is_number, x.cells))), None)
        if not first:
            where = f" in its first {len(lines)} lines" * (len(lines) > _HEAD)
            raise ValueError(f"{path} has no rows of plain numbers{where}.")
        wanted = {_plain(x) for text in (*widths, *fields.values()) for x in re.split("[,:]", text)}
        header = self._header(head, first, dialect.header, wanted)
        self._titles = header.cells if header else []
        self._width = len(self._titles) or (first.length if fields else sum(widths.values()))
        self._longest = header.length if header else self._width
        self.columns = self._columns(widths, fields)
        self._used = [i for columns in self.columns.values() for i in columns]
        if dialect.header is None:
            self._pass_titles([x for x in head if x.line < first.line], header)
            if not header:
                self._refuse_numbers_as_titles([x for x in body if x.cells])
        notation, self.count = numerals.Notation(dialect.decimal), 0
        for row in self._samples():
            cells = row.at(self._used)
            if fault := notation.see(cells, row.line):
                index, problem = fault
                found = f"{cells[index][:40]!r} {problem}" if cells[index] else _MISSING
                hint = f" If this line has titles, pass --header {row.line}." * (not self.count)
                where = f"{path}, line {row.line}, column {self._used[index] + 1}"
                raise ValueError(f"{where}: {found}{hint}")
            self.count += 1
        if not self.count:
            raise ValueError(f"{path} has no rows of plain numbers.")
        # Where the point separates thousands, spreadsheets put semicolons or tabs between values.
        self._mark = notation.mark(path, self._separator in ", " and self._width > 1)

    def __iter__(self) -> Iterator[tuple[int, list[float]]]:
        """Each sample's line, and its values in the order of `columns`."""
        for row in self._samples():
            yield row.line, numerals.values(row.at(self._used), self._mark)

    def _all_rows(self) -> Iterator[Row]:
        with open_text(self._path, "replace") as stream:
            try:
                yield from _split(stream, self._separator)
            except csv.Error as error:
                raise ValueError(f"{self._path}, {error}") from None

    def _header(
        self, head: Sequence[Row], first: Row, chosen: int | None, wanted: set[str]
    ) -> Row | None:
        """The row that has a title for each column. Of several, one with `wanted` titles wins."""
        if chosen is not None:
            return next((x for x in head if x.line == chosen), None)
        if not first.cells[0] and _counts_from(0, first.cells[1:]):
            return first  # pandas' titles for an array with its index
        found = []
        for row in (x for x in head if x.line < first.line and _is_text(x.cells)):
            loose = self._separator == " " or _is_comment(row)  # prose splits there too
            if _is_comment(row):  # as NumPy writes a header
                title = row.cells[0].partition(" ")[2]
                row = row._replace(cells=[title] * bool(title) + row.cells[1:])
            count = len(row.cells)
            if count == len(first.cells) or (count > 1 and not loose):
                found.append(row)

        def merit(row: Row) -> tuple[bool, int]:
            titles = [_plain(x) for x in row.cells if x]
            return any(wanted & {x, x.rstrip(string.digits)} for x in titles), len(titles)

        return max(found, key=merit, default=None)

    def _columns(
        self, widths: Mapping[str, int], fields: Mapping[str, str]
    ) -> dict[str, list[int]]:
        found = {
            name: self._chosen(name, fields[name]) if name in fields else self._named(name, width)
            for name, width in widths.items()
        }
        titles = ", ".join(self._titles[:12]) + ", ..." * (len(self._titles) > 12)
        for name, width in widths.items():
            if not found[name] and len(widths) == 1 and not fields:
                index = len(list(itertools.takewhile(_INDEX.fullmatch, self._titles)))
                if index:
                    note(f"{self._path}: a first column without a title is taken for an index.")
                if self._titles[index + 1 :]:
                    note(f"{self._path}: no title names {name}, so the columns keep their order.")
                self._longest = self._width
                found[name] = list(range(index, self._width))
            if len(found[name]) != width:
                raise ValueError(
                    f"{self._path} gives {len(found[name])} columns for {name}, which takes "
                    f"{width}. {f'Its titles are: {titles}. ' * bool(titles)}"
                    f"Choose with --field {name}=A,B,C or {name}=A:C, by title or by number."
                )
        return found

    def _titled(self, title: str) -> list[int]:
        exact = [i for i, x in enumerate(self._titles) if x == title]
        return exact or [i for i, x in enumerate(self._titles) if _plain(x) == _plain(title)]

    def _named(self, name: str, width: int) -> list[int]:
        """The columns that have an input's name, or its name and a count from 0 or 1."""
        if len(same := self._titled(name)) == width:
            return same
        form = re.compile(rf"{re.escape(_plain(name))}(\d{{1,9}})")
        matches = (form.fullmatch(_plain(title)) for title in self._titles)
        counted = sorted((int(x[1]), i) for i, x in enumerate(matches) if x)
        if [n for n, _ in counted] in (list(range(width)), list(range(1, width + 1))):
            return [i for _, i in counted]
        return []

    def _chosen(self, name: str, field: str) -> list[int]:
        def place(title: str) -> int:
            found = self._titled(title := title.strip())
            if not found and title.isdecimal() and 0 < int(title) <= self._width:
                return int(title) - 1
            if len(found) != 1:
                raise ValueError(
                    f"--field {name}: {self._path} has {len(found)} columns called {title!r}. "
                    f"Pass a title that it has once, or a number from 1 to {self._width}."
                )
            return found[0]

        found: list[int] = []
        for part in [field] if field in self._titles else field.split(","):
            ends = [part] if part in self._titles else part.split(":", 1)
            found += range(place(ends[0]), place(ends[-1]) + 1)
        return found

    def _pass_titles(self, above: Sequence[Row], header: Row | None) -> None:
        """Start below the titles. What could be a sample whose values are missing stays one."""
        last = header.line if header else 0
        for row in above:
            cells = row.at(self._used) if header else row.cells
            words = _is_text(cells) and not (header and any(re.search(r"\b\d", x) for x in cells))
            if row.line > last and (words or _is_comment(row)):
                last = row.line
        if last:
            note(f"{self._path}: the titles are taken to end with line {last}.")
        self._start = last + 1

    def _refuse_numbers_as_titles(self, rows: Sequence[Row]) -> None:
        """pandas writes 0,1,2 above an array, and that could as well be a sample."""
        first, *rest = (x for x in rows if x.line >= self._start)
        cells = first.at(self._used)
        whole = any(cell.lstrip("-").isdecimal() for x in rest for cell in x.at(self._used))
        stands_out = len(cells) > 1 and len(rest) > 1 and not whole and cells[0].isdecimal()
        counting = _counts_from(0, first.cells) or _counts_from(0, cells)
        if (rest and counting) or (stands_out and _counts_from(int(cells[0]), cells)):
            raise ValueError(
                f"{self._path}, line {first.line}: {','.join(first.cells)[:40]!r} may be a sample, "
                f"or the columns' numbers as pandas writes them. Pass --header {first.line} if it "
                "has titles, or --header 0 if the file has none."
            )

    def _samples(self) -> Iterator[Row]:
        gap = None
        for row in self._all_rows():
            if row.line < self._start:
                continue
            if not row.cells:
                # A blank line is how a missing value looks when there is one column.
                gap = gap or (row.line if row.length > 1 or self._width == 1 else None)
                continue
            if gap:
                raise ValueError(f"{self._path}, line {gap}: {_MISSING}")
            if len(row.cells) > self._longest or row.length < self._width:
                raise ValueError(
                    f"{self._path}, line {row.line} has {len(row.cells)} values, not "
                    f"{self._width}: {self._separator.join(row.cells)[:40]!r}. Leave out label and "
                    "index columns with --field. With decimal commas, pass --decimal comma, and "
                    "put semicolons between the values."
                )
            yield row
