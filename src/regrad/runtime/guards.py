"""Protection from what a process may do in the middle of a step: Ctrl-C, and fork."""

import os
import signal
import sys
from typing import Any

# The public functions wrap these to convert enums, which takes a tenth of a small step.
_signals: Any = sys.modules.get("_signal", signal)
_INTERRUPT = int(signal.SIGINT)
_started = False
_inherited = False


def require_own_process() -> None:
    """XLA's threads do not survive a fork, and a program would wait for them for ever."""
    global _started
    if _inherited:
        raise RuntimeError(
            "This process was forked from one that had compiled a model, so it cannot use the "
            'compiler. Start workers with multiprocessing.get_context("spawn").'
        )
    if not _started:
        _started = True
        if hasattr(os, "register_at_fork"):
            os.register_at_fork(after_in_child=_note_fork)


def can_compile() -> bool:
    return not _inherited


def _note_fork() -> None:
    global _inherited
    _inherited = True


class Uninterrupted:
    """Holds Ctrl-C back while the state is given away, and its new value is not yet stored."""

    def __enter__(self) -> None:
        self._pending: Any = None
        self._handler: Any = _signals.getsignal(_INTERRUPT)
        if callable(self._handler):
            try:
                _signals.signal(_INTERRUPT, self._note)
            except ValueError:  # only the main thread is interrupted
                self._handler = None

    def _note(self, *arguments: Any) -> None:
        self._pending = arguments

    def __exit__(self, *_: object) -> None:
        if callable(self._handler):
            _signals.signal(_INTERRUPT, self._handler)
            if self._pending:
                self._handler(*self._pending)
