"""What a model prints when it is verbose."""

import functools
import os
import sys
from typing import Any, ClassVar

from neupy.core.config import Configurable
from neupy.core.properties import BaseProperty


def is_color_supported() -> bool:
    return sys.stdout.isatty() and sys.platform != "win32" and "NO_COLOR" not in os.environ


def _styled(code: int, text: str) -> str:
    return f"\033[{code}m{text}\033[0m" if is_color_supported() else text


class TerminalLogger:
    colors: ClassVar[dict[str, Any]] = {
        name: functools.partial(_styled, code)
        for name, code in {"red": 91, "green": 92, "gray": 90, "white": 97}.items()
    }

    def __init__(self, enable: bool = True) -> None:
        self.enable = enable
        self.stdout: Any = None  # whatever sys.stdout is at the time

    def write(self, text: Any) -> None:
        if self.enable:
            print(text, file=self.stdout or sys.stdout, flush=True)

    def newline(self) -> None:
        self.write("")

    def message(self, tag: str, text: Any, color: str = "green") -> None:
        if color not in self.colors:
            raise ValueError(f"There is no color {color!r}. Choose from {sorted(self.colors)}.")
        self.write(f"[{self.colors[color](tag.upper())}] {text}")

    def title(self, text: str) -> None:
        self.write(f"\n{_styled(1, text)}\n")

    def warning(self, text: Any) -> None:
        self.message("WARN", text, "red")

    def error(self, text: Any) -> None:
        self.message("ERROR", text, "red")

    def row(self, cells: Any, widths: Any) -> None:
        self.write("| " + " | ".join(str(x).rjust(n) for x, n in zip(cells, widths)) + " |")

    def table(self, data: Any, headers: Any) -> None:
        widths = [max(len(str(x)) for x in column) for column in zip(headers, *data)]
        for cells in (headers, ["-" * n for n in widths], *data):
            self.row(cells, widths)

    def __reduce__(self) -> Any:
        return TerminalLogger, (self.enable,)


class VerboseProperty(BaseProperty):
    def __set__(self, instance: Any, value: Any) -> None:
        super().__set__(instance, value)
        instance.logs.enable = bool(value)


class Verbose(Configurable):
    verbose = VerboseProperty(default=False)

    def __init__(self, **options: Any) -> None:
        self.logs = TerminalLogger(False)
        super().__init__(**options)
