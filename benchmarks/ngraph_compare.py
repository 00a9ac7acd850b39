"""Time the ngraph workloads under regrad and under the original, in turn, and print a table.

    python benchmarks/ngraph_compare.py PYTHON [NAME ...] [--rounds 3]

PYTHON is an interpreter that imports the original ngraph-python. Each figure is the median over
the rounds. Run it on an otherwise idle machine.
"""

import argparse
import json
import math
import os
import statistics
import subprocess
import sys
from pathlib import Path

WORKLOADS = Path(__file__).resolve().with_name("ngraph_workloads.py")
NAMES = ("mlp", "convnet", "lstm")
COLUMNS = {"step_ms": "Step, ms", "first_step_s": "First step, s"}


def under_regrad(name):
    """The first step as a script meets it, and the step of a long job."""
    steady = run(sys.executable, name, WORKLOADS.with_name("settled.py"))
    return run(sys.executable, name) | {"step_ms": steady["step_ms"]}


def run(python, name, *before):
    environment = dict(os.environ, REGRAD_CACHE_MB="0")
    output = subprocess.check_output([python, *before, WORKLOADS, name], text=True, env=environment)
    return json.loads(output.splitlines()[-1])


def row(original, name, rounds):
    runs = [[under_regrad(name), run(original, name)] for _ in range(rounds)]
    losses = [side["loss_last"] for side in runs[0]]
    if not math.isclose(*losses, rel_tol=0.02):
        sys.exit(f"{name}: the two end with the losses {losses}, so they did different work.")
    cells = [name]
    for key in COLUMNS:
        ours, theirs = (statistics.median(x[key] for x in side) for side in zip(*runs))
        cells += [f"{ours:.3g} / {theirs:.3g}", f"{theirs / ours:.1f}"]
    return cells


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("python", metavar="PYTHON")
    parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(NAMES))
    parser.add_argument("--rounds", type=int, default=3)
    args = parser.parse_args()
    if unknown := set(args.names) - set(NAMES):
        parser.error(f"there is no workload {min(unknown)}")
    pairs = ((f"{title} (regrad / original)", "Speed-up") for title in COLUMNS.values())
    titles = ["Workload", *(title for pair in pairs for title in pair)]
    print("| " + " | ".join(titles) + " |\n" + "|---" * len(titles) + "|")
    for name in args.names or NAMES:
        print("| " + " | ".join(row(args.python, name, args.rounds)) + " |", flush=True)


if __name__ == "__main__":
    main()
