#!/usr/bin/env python3
"""Run NeuPy 0.8.2's own tests against whichever ``neupy`` is importable.

    neupy_suite.py CHECKOUT [--min SHARE] [--only TEXT] [--verbose]

CHECKOUT is a folder holding NeuPy's ``tests``. They are copied to a temporary folder, where names
that Python has since dropped are respelled and TensorFlow is replaced by a stand-in that refuses
all real work. Nothing else of the checkout is used. The tests to run are listed in
neupy_expected.txt; each file gets a process of its own.

Needs pytest, scipy, scikit-learn, pandas, matplotlib and dill. Python 3.6 can run this.
"""

import argparse
import os
import re
import shutil
import subprocess
import sys
import tempfile
from collections import OrderedDict
from pathlib import Path

EXPECTED = Path(__file__).resolve().with_name("neupy_expected.txt")
KNOWN_FAILURES = {
    "algorithms/associative/test_instar.py::HebbRuleTestCase::test_multiple_outputs": (
        "it expects silent units to learn"
    ),
    "layers/test_basic.py::LayerNameTestCase::test_new_layer_init_exception": (
        "it expects the wording of Python 3.6"
    ),
}

# The copied tests are edited, and the interpreter is not, so the library gains no removed names.
RESPELLINGS = [
    (r"^import tensorflow as tf$", "from stand_ins import tf"),
    (r"^from tensorflow\S* import (\w+)$", r"from stand_ins import TensorFlowNeeded as \1"),
    (r"^import (six|progressbar|graphviz)$", r"from stand_ins import \1"),
    (r"^from six\.moves import cPickle as pickle$", "import pickle"),
    (r"^import mock$", "from unittest import mock"),
    (r"^from mock import", "from unittest.mock import"),
    (r"\bassertRaisesRegexp\b", "assertRaisesRegex"),
    (r"\bassertRegexpMatches\b", "assertRegex"),
    (r"\binspect\.getargspec\b", "inspect.getfullargspec"),
]

STAND_INS = '''
import io
import sys
from types import SimpleNamespace


class TensorFlowNeeded(BaseException):
    """Not an Exception, so that no assertRaises can mistake it for the error it awaits."""


class Housekeeping:
    """Only what base.py calls between tests; passed on if the library has loaded TensorFlow."""

    def __getattr__(self, name):
        if name in ("reset_default_graph", "ConfigProto", "Session"):
            return getattr(sys.modules.get("tensorflow"), name, lambda *args, **kwargs: None)
        raise (AttributeError if name.startswith("_") else TensorFlowNeeded)("tf." + name)


tf = Housekeeping()
six = SimpleNamespace(PY2=False, PY3=True, StringIO=io.StringIO)
progressbar = graphviz = SimpleNamespace(Digraph=object)
'''

CONFTEST = """
from pathlib import Path

HERE = Path(__file__).parent


def pytest_collection_modifyitems(items):
    wanted = set((HERE / "wanted").read_text().split())
    items[:] = [item for item in items if item.nodeid in wanted]


def pytest_runtest_logreport(report):
    if report.failed or report.when == "call":
        with open(str(HERE / "outcomes"), "a") as out:
            print(report.outcome, report.nodeid, file=out)
"""


def prepare(checkout, folder):
    shutil.copytree(
        str(checkout / "tests"), str(folder), ignore=shutil.ignore_patterns("__pycache__")
    )
    for path in folder.rglob("*.py"):
        text = path.read_text(encoding="utf-8")
        for old, new in RESPELLINGS:
            text = re.sub(old, new, text, flags=re.MULTILINE)
        path.write_text(text, encoding="utf-8")
    (folder / "stand_ins.py").write_text(STAND_INS)
    (folder / "conftest.py").write_text(CONFTEST)
    (folder / "pytest.ini").write_text("[pytest]\nfilterwarnings = ignore\n")


def run_file(folder, name, wanted, timeout):
    """Return the ids that passed, and what pytest printed."""
    (folder / "wanted").write_text("\n".join(wanted))
    (folder / "outcomes").write_text("")
    search_path = [
        os.path.abspath(p) for p in os.environ.get("PYTHONPATH", "").split(os.pathsep) if p
    ]
    environment = dict(os.environ, MPLBACKEND="Agg", PYTHONPATH=os.pathsep.join(search_path))
    command = [
        sys.executable,
        "-B",
        "-m",
        "pytest",
        "-q",
        "--tb=short",
        "-p",
        "no:cacheprovider",
        name,
    ]
    try:
        output = subprocess.run(
            command,
            cwd=str(folder),
            env=environment,
            timeout=timeout,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
        ).stdout.decode(errors="replace")
    except subprocess.TimeoutExpired:
        output = "no answer in %d s" % timeout
    seen = [line.split(" ", 1) for line in (folder / "outcomes").read_text().splitlines()]
    passed = {test for outcome, test in seen if outcome == "passed"}
    return passed - {test for outcome, test in seen if outcome != "passed"}, output


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("checkout", type=Path)
    parser.add_argument("--min", type=float, default=1.0, help="share of the tests that must pass")
    parser.add_argument("--only", default="", help="run the ids that contain this text")
    parser.add_argument("--expected", type=Path, default=EXPECTED, help="another list of ids")
    parser.add_argument("--timeout", type=int, default=600, help="seconds for one file")
    parser.add_argument(
        "--verbose", action="store_true", help="show pytest's output for files with failures"
    )
    args = parser.parse_args()
    if not (args.checkout / "tests" / "base.py").is_file():
        parser.error("%s does not hold NeuPy's tests" % args.checkout)

    files = OrderedDict()
    for test in args.expected.read_text().split():
        if args.only in test:
            files.setdefault(test.split("::")[0], []).append(test)

    n_passed = n_failed = n_known = 0
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch, "tests")
        prepare(args.checkout, folder)
        for name, wanted in files.items():
            passed, output = run_file(folder, name, wanted, args.timeout)
            failed = [test for test in wanted if test not in passed]
            n_passed, n_failed = n_passed + len(wanted) - len(failed), n_failed + len(failed)
            print("%-55s %3d of %3d" % (name, len(wanted) - len(failed), len(wanted)), flush=True)
            for test in failed:
                reason = KNOWN_FAILURES.get(test)
                n_known += bool(reason)
                print("  KNOWN %s: %s" % (test, reason) if reason else "  FAIL " + test)
            if failed and args.verbose:
                print(output)
    print("%d passed, %d failed, %d of them as known" % (n_passed, n_failed, n_known))
    counted = n_passed + n_failed - n_known
    return 0 if counted and n_passed >= args.min * counted else 1


if __name__ == "__main__":
    sys.exit(main())
