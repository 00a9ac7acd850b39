#!/usr/bin/env python3
"""Run parity cases against whichever library is importable, and compare with the original.

    parity.py PATH...            compare with the recordings (files or folders)
    parity.py --record PATH...   write the recordings; run this with the original library

A case file is an ordinary program for the original API. It holds two kinds of function:

  case_NAME()   returns a dict of arrays, numbers, strings and lists of them. The original's
                answer is stored beside the file as FILE.json and must be reproduced.
                Set ``case_NAME.tolerance = (rtol, atol)`` to replace the default.
  check_NAME()  asserts for itself. Used where the original is wrong or cannot run.

Each file runs in a process of its own, in an empty temporary folder. Python 3.6 can run this.
"""

import argparse
import json
import os
import runpy
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

TOLERANCE = (1e-4, 1e-5)


def plain(value):
    """Turn a result into JSON, keeping each array's shape and dtype."""
    if isinstance(value, dict):
        return {str(key): plain(item) for key, item in value.items()}
    if isinstance(value, (list, tuple)):
        return [plain(item) for item in value]
    if isinstance(value, np.ndarray):
        items = value.ravel().tolist()
        if value.dtype == np.float32:
            items = [float("%.8g" % item) for item in items]
        return {"dtype": value.dtype.name, "shape": list(value.shape), "items": items}
    return value.item() if isinstance(value, np.generic) else value


def compare(got, want, tolerance, where="result"):
    if isinstance(want, dict):
        assert isinstance(got, dict) and set(got) == set(want), "%s: other keys or type" % where
        for key in sorted(want, key=lambda key: key == "items"):
            compare(got[key], want[key], tolerance, "%s.%s" % (where, key))
    elif isinstance(want, list) and not where.endswith(".shape"):
        assert isinstance(got, list) and len(got) == len(want), "%s: other length" % where
        for index, (left, right) in enumerate(zip(got, want)):
            compare(left, right, tolerance, "%s[%d]" % (where, index))
    elif isinstance(want, float):
        close = np.isclose(got, want, *tolerance, equal_nan=True)
        assert close, "%s: %r, expected %r" % (where, got, want)
    else:
        assert got == want, "%s: %r, expected %r" % (where, got, want)


def judge(function, recorded):
    """A case whose attribute `mended` gives a reason must differ from the original's answer."""
    result = plain(function())
    try:
        compare(result, recorded, getattr(function, "tolerance", TOLERANCE))
    except AssertionError:
        if not hasattr(function, "mended"):
            raise
    else:
        assert not hasattr(function, "mended"), "it repeats the fault: " + function.mended


def names_in(path):
    lines = path.read_text(encoding="utf-8").splitlines()
    return [
        line[4:].split("(")[0] for line in lines if line.startswith(("def case_", "def check_"))
    ]


def run_file(path, record, report):
    sys.path[0] = str(path.parent)  # case files import their helpers
    functions = runpy.run_path(str(path))
    recording = path.with_suffix(".json")
    answers = {} if record or not recording.exists() else json.loads(recording.read_text())
    for name in names_in(path):
        function, error = functions[name], ""
        try:
            if name.startswith("check_"):
                if not record:
                    function()
            elif record:
                answers[name] = plain(function())
                assert answers[name], "the case returns nothing"
            else:
                judge(function, answers[name])
        except Exception as failure:
            error = "%s: %s" % (type(failure).__name__, " ".join(str(failure).split())[:300])
        with open(report, "a") as out:
            print(json.dumps([name, error]), file=out)
    if answers and record:
        recording.write_text(json.dumps(answers, sort_keys=True, separators=(",", ":")) + "\n")


def outcomes(path, args):
    """Yield (name, error) for every function of a file; a crash fails those not reached."""
    with tempfile.TemporaryDirectory() as folder:
        report = Path(folder, "report")
        report.touch()
        command = [
            sys.executable,
            "-B",
            os.path.abspath(__file__),
            "--report",
            str(report),
            str(path),
        ]
        try:
            done = subprocess.run(
                command + ["--record"] * args.record,
                cwd=folder,
                timeout=args.timeout,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
            )
            last = (done.stdout.decode(errors="replace").strip().splitlines() or ["crashed"])[-1]
        except subprocess.TimeoutExpired:
            last = "no answer in %d s" % args.timeout
        seen = dict(json.loads(line) for line in report.read_text().splitlines())
    for name in names_in(path):
        yield name, seen.get(name, "not reached: " + last[:300])


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("paths", nargs="+", type=Path)
    parser.add_argument("--record", action="store_true")
    parser.add_argument("--timeout", type=int, default=900, help="seconds for one file")
    parser.add_argument("--report", help=argparse.SUPPRESS)
    args = parser.parse_args()
    if args.report:
        return run_file(args.paths[0], args.record, args.report)
    files = [f for p in args.paths for f in (sorted(p.rglob("*.py")) if p.is_dir() else [p])]
    passed = failed = 0
    for path in filter(names_in, files):
        for name, error in outcomes(path.resolve(), args):
            passed, failed = passed + (not error), failed + bool(error)
            if error:
                print("FAIL %s::%s  %s" % (path, name, error))
    print("%d passed, %d failed" % (passed, failed))
    return 1 if failed or not passed else 0


if __name__ == "__main__":
    sys.exit(main())
