"""A record of compilations and runs, for the profiler."""

import sys
from dataclasses import dataclass

recording = False
tracing = False


@dataclass
class Record:
    preparing: float = 0.0
    runs: int = 0
    running: float = 0.0


records: dict[str, Record] = {}


def note(description: str, seconds: float, first: bool) -> None:
    """Count a run of a program. Its first run includes translating and compiling it."""
    if first and tracing:
        print(f"regrad: prepared in {seconds:.3f} s: {description}", file=sys.stderr)
    if recording:
        record = records.setdefault(description, Record())
        if first:
            record.preparing += seconds
        else:
            record.runs, record.running = record.runs + 1, record.running + seconds


def report() -> str:
    lines = [f"{'first run (s)':>14} {'later runs':>11} {'each (ms)':>10} {'all (s)':>9}  program"]
    for text, x in sorted(records.items(), key=lambda item: -item[1].preparing - item[1].running):
        each = 1000 * x.running / max(x.runs, 1)
        lines.append(f"{x.preparing:14.3f} {x.runs:11d} {each:10.3f} {x.running:9.3f}  {text}")
    return "\n".join(lines) + "\n"
