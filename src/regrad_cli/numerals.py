"""Numbers as spreadsheets write them, with either decimal mark and with thousands separators."""

import re
from collections.abc import Sequence

MARKS = {"point": ".", "comma": ","}
_SPACES = " '\N{NO-BREAK SPACE}\N{NARROW NO-BREAK SPACE}\N{RIGHT SINGLE QUOTATION MARK}"


def _form(mark: str, other: str) -> re.Pattern[str]:
    fraction = r"\.\d*" if mark == "." else r",\d+"  # NumPy writes "1.", and "1," ends a value
    plain = rf"(?:\d+(?:{fraction})?|[{mark}]\d+)(?:[eE][+-]?\d+)?"
    grouped = rf"[1-9]\d{{0,2}}(?:[{other}{_SPACES}]\d{{3}})+(?:[{mark}]\d+)?"
    return re.compile(rf"[+\-\N{{MINUS SIGN}}]?(?:{plain}|{grouped})", re.ASCII)


_FORMS = {".": _form(".", ","), ",": _form(",", ".")}
_TO_PYTHON = {
    mark: str.maketrans(mark + "\N{MINUS SIGN}", ".-", other + _SPACES)
    for mark, other in (".,", ",.")
}


def is_number(cell: str) -> bool:
    return any(form.fullmatch(cell) for form in _FORMS.values())


def values(cells: Sequence[str], mark: str) -> list[float]:
    return [float(cell.translate(_TO_PYTHON[mark])) for cell in cells]


class Notation:
    """Finds a file's decimal mark: the one under which every cell is a number."""

    def __init__(self, chosen: str | None) -> None:
        self._possible = [MARKS[chosen]] if chosen else list(_FORMS)
        self._reason = f"--decimal is {chosen}"
        self._doubtful: dict[str, str] = {}

    def see(self, cells: Sequence[str], line: int) -> tuple[int, str] | None:
        """Take a row into account. Returns the place of a cell that does not fit, and why."""
        if len(self._possible) == 1 and all(map(_FORMS[self._possible[0]].fullmatch, cells)):
            return None
        for index, cell in enumerate(cells):
            if cell.isdecimal() and cell.isascii():
                continue
            fitting = [mark for mark in self._possible if _FORMS[mark].fullmatch(cell)]
            if not fitting and is_number(cell):
                return index, f"has another decimal mark: {self._reason}. Use one throughout."
            if not fitting:
                return index, "is not a number. Write a plain one, without a unit."
            if fitting != self._possible:
                self._possible, self._reason = fitting, f"line {line} has {cell!r}"
            for mark in fitting:
                if mark in cell:
                    self._doubtful.setdefault(mark, f"line {line}: {cell!r}")
        return None

    def mark(self, path: object, points_are_decimal: bool) -> str:
        """The decimal mark of all that was seen, unless that could be either."""
        for name, mark in MARKS.items():
            trusted = mark == "." and points_are_decimal
            if self._possible[1:] and mark in self._doubtful and not trusted:
                raise ValueError(
                    f"{path}, {self._doubtful[mark]} may have a decimal {name} or a thousands "
                    "separator. Pass --decimal point or --decimal comma."
                )
        return self._possible[0]
