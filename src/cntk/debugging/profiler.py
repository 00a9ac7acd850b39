"""Where time goes: compilations and their causes, and runs of each program."""

import os
from typing import Any

from cntk._run import timing
from regrad.io.files import replacing

_folder: str | None = None
_wanted: dict[str, bool] = {}


def _want(purpose: str, on: bool) -> None:
    _wanted[purpose] = on
    timing.recording = any(_wanted.values())


def start_profiler(
    dir: Any = "profiler", sync_gpu: bool = True, reserve_mem: int = 33554432
) -> None:
    """Prepare a report in this folder. Recording begins with `enable_profiler`.

    The last two arguments are hints: every run is waited for, and the report is small.
    """
    global _folder
    _folder = os.fspath(dir)
    timing.records.clear()


def enable_profiler() -> None:
    """Begin or resume recording."""
    _want("report", _folder is not None)


def disable_profiler() -> None:
    """Pause recording."""
    _want("report", False)


def stop_profiler() -> None:
    """Write the report to `summary.txt` in the folder."""
    global _folder
    disable_profiler()
    if _folder is not None:
        with replacing(os.path.join(_folder, "summary.txt")) as stream:
            stream.write(timing.report().encode())
    _folder = None
