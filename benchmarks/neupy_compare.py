"""Time the NeuPy workloads under regrad and under the original, in turn, and print a table.

    python3.6 -m venv old && old/bin/pip install -U pip && old/bin/pip install neupy==0.8.2
    python benchmarks/neupy_compare.py old/bin/python [NAME ...] [--rounds 3]

Each figure is the median over the rounds. Run it on an otherwise idle machine.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
from pathlib import Path

from neupy_workloads import WORKLOADS

COLUMNS = {"step_ms": "Step, ms", "first_step_s": "First step, s", "loss_last": "Last loss"}


def ours(name):
    """The first step as a script meets it, and the step of a long job."""
    steady = run(sys.executable, name, Path(__file__).with_name("settled.py"))
    return run(sys.executable, name) | {"step_ms": steady["step_ms"]}


def run(python, name, *before):
    command = [
        python,
        "-W",
        "ignore",
        *before,
        Path(__file__).with_name("neupy_workloads.py"),
        name,
    ]
    environment = dict(os.environ, REGRAD_CACHE_MB="0")
    done = subprocess.run(command, capture_output=True, text=True, env=environment)
    if done.returncode:
        sys.exit(done.stderr)
    return json.loads(done.stdout.splitlines()[-1])


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("original", help="a Python that has neupy 0.8.2")
    parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(WORKLOADS))
    parser.add_argument("--rounds", type=int, default=3)
    args = parser.parse_args()
    if unknown := set(args.names) - set(WORKLOADS):
        parser.error(f"there is no workload {min(unknown)}")
    titles = ["Workload", "Speed-up", *(f"{title} (regrad / NeuPy)" for title in COLUMNS.values())]
    print("| " + " | ".join(titles) + " |\n" + "|---" * len(titles) + "|")
    for name in args.names or WORKLOADS:
        runs = [[ours(name), run(args.original, name)] for _ in range(args.rounds)]
        pairs = [
            [statistics.median(x[key] for x in side) for side in zip(*runs)] for key in COLUMNS
        ]
        cells = [" / ".join(f"{float(f'{x:.3g}'):g}" for x in pair) for pair in pairs]
        print(f"| {name} | {pairs[0][1] / pairs[0][0]:.1f} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
