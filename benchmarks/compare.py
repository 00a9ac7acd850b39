"""Time the workloads under regrad, the original CNTK and PyTorch, in turn.

    python benchmarks/compare.py [NAME ...] [--rounds 3] [--torch PYTHON]

Each figure is the median over the rounds. With no names, the tables in docs/speed.md and the chart
are rewritten. Run it on an otherwise idle Linux x86-64 machine. It needs matplotlib, and an
interpreter that has the CPU build of torch: importing the CUDA build takes 350 MB more.
"""

import argparse
import json
import os
import re
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from workloads import STEPS

HERE = Path(__file__).resolve().parent
DOCS = HERE.parent / "docs"
ENGINES = ("regrad", "CNTK", "PyTorch")
KEYS = ("step_ms", "first_step_s", "total_s", "peak_rss_mb")
OUTLIER = "capsule"  # CNTK is so slow at it that it would carry the mean
ARITHMETIC = "mlp convnet resnet20 resnet20_eval transformer unet language_model".split()


def run(python, script, *arguments, **variables):
    command = [python, str(HERE / script), *arguments]
    output = subprocess.check_output(command, text=True, env=os.environ | variables)
    return json.loads(output.splitlines()[-1])


def one_round(name, torch):
    with tempfile.TemporaryDirectory() as cache:
        cold = run(sys.executable, "workloads.py", name, "--seconds=0", REGRAD_CACHE_DIR=cache)
        steady = run(
            sys.executable, "settled.py", HERE / "workloads.py", name, REGRAD_CACHE_DIR=cache
        )
    return {
        "regrad": cold | {"step_ms": steady["step_ms"]},
        "early": cold,
        "CNTK": run(str(HERE.parent / "conformance" / "oracle.sh"), "workloads.py", name),
        "PyTorch": run(torch, "torch_workloads.py", name),
    }


def measure(name, rounds, torch):
    runs = [one_round(name, torch) for _ in range(rounds)]
    found = {
        who: {key: statistics.median(x[who][key] for x in runs) for key in KEYS} for who in runs[0]
    }
    print(name, found, file=sys.stderr, flush=True)
    return found


def gain(row, other):
    return row[other]["step_ms"] / row["regrad"]["step_ms"]


def table(titles, rows):
    def cell(x):
        return x if isinstance(x, str) else f"{float(f'{x:.3g}'):g}"

    lines = [titles, ["---"] * len(titles), *rows]
    return "".join("| " + " | ".join(map(cell, line)) + " |\n" for line in lines)


def tables(results):
    def each(row, key):
        return [row[who][key] for who in ENGINES]

    def line(name, row):
        gains = (f"{gain(row, who):.2f}" for who in ENGINES[1:])
        return [name, row["early"]["step_ms"], *each(row, "step_ms"), *gains]

    usual = {name: row for name, row in results.items() if name != OUTLIER}
    steps = [line(*pair) for pair in usual.items()]
    if usual:
        means = [statistics.geometric_mean(gain(x, y) for x in usual.values()) for y in ENGINES[1:]]
        steps.append(["Geometric mean", "", "", "", "", *(f"{x:.2f}" for x in means)])
    if OUTLIER in results:
        steps.append(line(OUTLIER, results[OUTLIER]))
    titles = ["Step, ms", "regrad, at first", "regrad, steady", *ENGINES[1:]]
    return table([*titles, "CNTK / regrad", "PyTorch / regrad"], steps)


def shares(results, torch):
    """How much of the machine's matrix rate the workloads that are bound by arithmetic reach."""
    found = run(torch, "arithmetic.py", *(name for name in ARITHMETIC if name in results))
    rows = []
    for name, count in found["operations"].items():
        rates = [count / results[name][who]["step_ms"] * 1e3 for who in ENGINES]
        rows.append([name, count / 1e9, *(f"{x / found['rate']:.0%}" for x in rates)])
    return table([f"Share of {found['rate'] / 1e9:.0f} GFLOPS", "GFLOP in a step", *ENGINES], rows)


def draw(results, path):
    import matplotlib.pyplot as plt

    plt.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "regrad"})
    figure, axes = plt.subplots(figsize=(7.5, 5.6), layout="constrained")
    for shift, who in ((-0.2, "CNTK"), (0.2, "PyTorch")):
        gains = [gain(row, who) for row in results.values()]
        places = [index + shift for index in range(len(gains))]
        bars = axes.barh(places, [x - 1 for x in gains], 0.4, left=1, label=f"against {who}")
        axes.bar_label(bars, [f"{x:.1f}" for x in gains], padding=2, fontsize=8)
    axes.set(xscale="log", yticks=range(len(results)), yticklabels=list(results))
    axes.set(xlabel="Times as fast per steady step (under 1 is slower)", xlim=(0.3, None))
    axes.xaxis.set_major_formatter("{x:g}")
    axes.axvline(1, color="black", linewidth=0.8)
    axes.invert_yaxis()
    axes.legend()
    figure.savefig(path, metadata={"Date": None, "Creator": None})


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(STEPS))
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--torch", default=sys.executable, metavar="PYTHON")
    args = parser.parse_args()
    if unknown := set(args.names) - set(STEPS):
        parser.error(f"there is no workload {min(unknown)}")
    results = {name: measure(name, args.rounds, args.torch) for name in args.names or STEPS}
    text = tables(results) + "\n" + shares(results, args.torch)
    print(text)
    if not args.names:
        page = DOCS / "speed.md"
        marked = r"(?s)(?<=<!-- figures -->\n).*(?=<!-- end -->)"
        page.write_text(re.sub(marked, text + "\n", page.read_text()))
        draw(results, DOCS / "speed.svg")


if __name__ == "__main__":
    main()
