"""A progress bar, and a log handler that does not break it up."""

import logging
import sys
from collections.abc import Iterable
from typing import Any, Self

from tqdm import tqdm


class ProgressBar(tqdm):
    """A bar that can be made first, and given its iterable later by a call."""

    def __call__(self, iterable: Iterable[Any]) -> Self:
        self.iterable = iterable
        return self


class PBStreamHandler(logging.Handler):
    def __init__(self, stream: Any = None, level: int = logging.NOTSET) -> None:
        super().__init__(level)
        self.stream = stream

    def emit(self, record: logging.LogRecord) -> None:
        try:
            tqdm.write(self.format(record), self.stream or sys.stdout)
        except Exception:
            self.handleError(record)
