"""A record of compilations and runs, for the profiler."""

import sys
from dataclasses import dataclass

recording = False
tracing = False


@dataclass
class Record:
    preparing: float = 0.0
    cause: str = ""  # of its compilation
    runs: int = 0
    running: float = 0.0
    tier: str = ""


records: dict[str, Record] = {}


def note(description: str, seconds: float, tier: str, first: bool, cause: str) -> None:
    """Count a run. The first includes translating, and one with a `cause` includes compiling."""
    if (first or cause) and tracing:
        done = f"compiled ({cause})" if cause else "prepared"
        print(f"regrad: {done} in {seconds:.3f} s: {description}", file=sys.stderr)
    if recording:
        record = records.setdefault(description, Record())
        record.tier, record.cause = tier, cause or record.cause
        if first or cause:
            record.preparing += seconds
        else:
            record.runs, record.running = record.runs + 1, record.running + seconds


def report() -> str:
    lines = [
        f"{'preparing (s)':>14} {'later runs':>11} {'each (ms)':>10} {'all (s)':>9}  "
        f"{'runs in':7}  {'compiled for':14}  program"
    ]
    for text, x in sorted(records.items(), key=lambda item: -item[1].preparing - item[1].running):
        each = 1000 * x.running / max(x.runs, 1)
        lines.append(
            f"{x.preparing:14.3f} {x.runs:11d} {each:10.3f} {x.running:9.3f}  "
            f"{x.tier:7}  {x.cause or '-':14}  {text}"
        )
    return "\n".join(lines) + "\n"
