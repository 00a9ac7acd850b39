"""Time the workloads under regrad and under the original CNTK, in turn, and print a table.

    python benchmarks/compare.py [NAME ...] [--rounds 3]

Each figure is the median over the rounds. Run it on an otherwise idle Linux x86-64 machine.
"""

import argparse
import json
import statistics
import subprocess
import sys
from pathlib import Path

from workloads import STEPS

HERE = Path(__file__).resolve().parent
PYTHONS = {"regrad": sys.executable, "CNTK": str(HERE.parent / "conformance" / "oracle.sh")}
COLUMNS = {"step_ms": "Step, ms", "first_step_s": "First step, s", "peak_rss_mb": "Memory, MB"}


def run(python, name):
    output = subprocess.check_output([python, str(HERE / "workloads.py"), name], text=True)
    return json.loads(output.splitlines()[-1])


def row(name, rounds):
    runs = [{who: run(python, name) for who, python in PYTHONS.items()} for _ in range(rounds)]
    medians = {
        key: [statistics.median(x[who][key] for x in runs) for who in PYTHONS] for key in COLUMNS
    }
    ours, theirs = medians["step_ms"]
    cells = [" / ".join(f"{float(f'{x:.3g}'):g}" for x in pair) for pair in medians.values()]
    return [name, f"{theirs / ours:.1f}", *cells]


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(STEPS))
    parser.add_argument("--rounds", type=int, default=3)
    args = parser.parse_args()
    if unknown := set(args.names) - set(STEPS):
        parser.error(f"there is no workload {min(unknown)}")
    titles = ["Workload", "Speed-up", *(f"{title} (regrad / CNTK)" for title in COLUMNS.values())]
    print("| " + " | ".join(titles) + " |\n" + "|---" * len(titles) + "|")
    for name in args.names or STEPS:
        print("| " + " | ".join(row(name, args.rounds)) + " |", flush=True)


if __name__ == "__main__":
    main()
