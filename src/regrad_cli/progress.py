"""What a long command is doing, on standard error."""

import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager

from regrad_cli.terminal import inert, note

Advance = Callable[[int], None]
FIRST_LINE, LATER_LINES = 3.0, 10.0  # seconds


class Progress:
    """A terminal gets a bar that vanishes. A log or a pipe gets a line now and then."""

    def __init__(self) -> None:
        self._start = time.monotonic()
        self._due = self._start + FIRST_LINE

    def stage(self, doing: str, total: int | None = None) -> AbstractContextManager[Advance]:
        """Gives a function that is to be told how many samples are done."""
        return (self._bar if sys.stderr.isatty() else self._lines)(inert(doing), total)

    @contextmanager
    def _bar(self, doing: str, total: int | None) -> Iterator[Advance]:
        from rich import progress
        from rich.console import Console

        with progress.Progress(
            progress.TextColumn("{task.description}", markup=False),
            progress.BarColumn(),
            progress.TimeRemainingColumn() if total else progress.TimeElapsedColumn(),
            console=Console(stderr=True),
            transient=True,
            redirect_stdout=False,
        ) as bar:
            task = bar.add_task(doing, total=total)
            yield lambda done: bar.update(
                task, completed=done, description=_counted(doing, done, total)
            )

    @contextmanager
    def _lines(self, doing: str, total: int | None) -> Iterator[Advance]:
        ended, line = threading.Event(), _counted(doing, 0, total)

        def advance(done: int) -> None:
            nonlocal line
            line = _counted(doing, done, total)

        def report() -> None:
            while not ended.wait(max(self._due - time.monotonic(), 0)):
                self._due = (now := time.monotonic()) + LATER_LINES
                note(f"[{now - self._start:.0f} s] {line}")

        reporter = threading.Thread(target=report, daemon=True)
        reporter.start()
        try:
            yield advance
        finally:
            ended.set()
            reporter.join()


def _counted(doing: str, done: int, total: int | None) -> str:
    if total:
        return f"{doing}: {done:,} of {total:,} samples"
    return f"{doing}: {done:,} samples" if done else doing
