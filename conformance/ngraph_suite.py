#!/usr/bin/env python3
"""Run ngraph-python's own tests of public behaviour against whichever `ngraph` is importable.

    ngraph_suite.py CHECKOUT [--min SHARE] [--only WORD ...] [--verbose]

CHECKOUT is a source folder of ngraph-python. Only test files and their reference
implementations are taken from it, into a temporary folder; its library code is never imported.
A test counts if ngraph_expected.txt lists it. One that is not collected, is skipped, or is not
reached before a crash or the timeout counts as failed. EXPECTED_FAILURES are counted apart.
Python 3.6 can run this.
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

EXPECTED = Path(__file__).resolve().with_name("ngraph_expected.txt")

# First part of a test id: (folder in the checkout, support files that its tests need).
GROUPS = {
    "graph": ("tests", ()),
    "execution": ("tests/transformer_dependent", ()),
    "neon": ("ngraph/frontends/neon/tests", ("conftest.py", "lstm_ref.py", "recurrent_ref.py")),
    "common": ("ngraph/frontends/common/tests", ()),
}

WORDING = "it gets its ValueError, and then compares the text word for word"
MISSPELT = "its cost is ng.sum(..., out_axis=()), and needs that misspelt keyword to be ignored"
ONE_MASK = "it needs one dropout mask for the whole batch"
# A test function that is known to fail here, and why.
EXPECTED_FAILURES = {
    "test_conv.py::test_wrong_filters_shape_length": WORDING,
    "test_conv.py::test_wrong_input_shape_length": WORDING,
    "test_conv.py::test_first_axes_not_same": WORDING,
    "test_pool.py::test_wrong_input_shape_length": WORDING,
    "test_pool.py::test_wrong_op_name": WORDING,
    "test_optimizer.py::test_gdm": MISSPELT,
    "test_optimizer.py::test_rmsprop": MISSPELT,
    "test_optimizer.py::test_adam": MISSPELT,
    "test_optimizer.py::test_adagrad": MISSPELT,
    "test_optimizer.py::test_weight_clipping": MISSPELT,
    "test_dropout.py::test_dropout_train": ONE_MASK,
    "test_dropout.py::test_dropout_bprop_single_comp": ONE_MASK,
}
# These files run again with the reliance on the fault taken out. Then all their tests must pass.
REPAIRS = {
    "neon/test_optimizer.py": (", out_axis=()", ""),
    "neon/test_dropout.py": ("mask[:, None]", "mask"),
}

PYTEST_INI = """\
[pytest]
markers =
    transformer_dependent
    separate_execution
    other_backend
filterwarnings = ignore
"""

CONFTEST = '''\
import collections
import collections.abc
import json
import os
import random
import types

import numpy as np
import pytest

# Names that the tests use and that Python, NumPy and pytest have since dropped.
for name in ("Iterable", "Sequence"):
    setattr(collections, name, getattr(collections.abc, name))
for name, value in (("float", float), ("int", int), ("bool", bool), ("product", np.prod)):
    vars(np).setdefault(name, value)


def other_backend(*marked, **options):
    """The tests mark functions, and also single parameters, as unfit for other backends."""
    return marked[0] if marked else pytest.mark.other_backend


pytest.config = types.SimpleNamespace(getvalue={"transformer": "cpu"}.get)
for name in ("argon_disabled", "argon_skip", "argon_skip_now", "flex_disabled", "flex_skip",
             "flex_skip_now", "flex_and_argon_disabled", "hetr_and_cpu_enabled_only"):
    setattr(pytest.config, name, other_backend)


def reseed():
    random.seed(0)
    np.random.seed(0)


def pytest_addoption(parser):
    parser.addoption("--batch_size", type=int, default=8)


def pytest_sessionstart():
    import ngraph.op_graph.axes

    # Two files import this compiler class, and no listed test uses it.
    vars(ngraph.op_graph.axes).setdefault("TensorDescription", None)
    reseed()


def pytest_runtest_setup():
    reseed()


def pytest_collection_modifyitems(items):
    with open(os.environ["SUITE_WANTED"]) as source:
        wanted = set(json.load(source))
    items[:] = [item for item in items if item.nodeid.split("[")[0] in wanted]


def pytest_runtest_logreport(report):
    if report.when == "call" or not report.passed:
        with open(os.environ["SUITE_REPORT"], "a") as out:
            print(json.dumps([report.nodeid, report.passed]), file=out)


@pytest.fixture(scope="module", autouse=True)
def transformer_factory():
    import ngraph.transformers as ngt

    factory = ngt.make_transformer_factory("cpu")
    ngt.set_transformer_factory(factory)
    return factory
'''


def expected_by_file():
    files = {}
    for test in EXPECTED.read_text(encoding="utf-8").splitlines():
        files.setdefault(test.split("::")[0], []).append(test)
    return files


def stage(checkout, files, folder):
    """Copy the test files and their support files into folder."""
    (folder / "pytest.ini").write_text(PYTEST_INI)
    (folder / "conftest.py").write_text(CONFTEST)
    for file in files:
        group, name = file.split("/")
        source, support = GROUPS[group]
        (folder / group).mkdir(exist_ok=True)
        for each in (name,) + support:
            shutil.copyfile(str(checkout / source / each), str(folder / group / each))


def unordered(test):
    """A test's id without the order of its parameters, which depends on pytest's version."""
    function, _, parameters = test.partition("[")
    return function, tuple(sorted(parameters[:-1].split("-")))


def reason(test):
    return EXPECTED_FAILURES.get(unordered(test)[0].split("/")[1])


def run_file(file, tests, folder, timeout):
    """Return the ids that passed, and what pytest printed."""
    wanted, report = folder / "wanted.json", folder / "report.jsonl"
    wanted.write_text(json.dumps([unordered(test)[0] for test in tests]))
    report.write_text("")
    env = dict(
        os.environ,
        SUITE_WANTED=str(wanted),
        SUITE_REPORT=str(report),
        PYTHONHASHSEED="0",
        PYTEST_DISABLE_PLUGIN_AUTOLOAD="1",
    )
    if env.get("PYTHONPATH"):
        paths = env["PYTHONPATH"].split(os.pathsep)
        env["PYTHONPATH"] = os.pathsep.join(map(os.path.abspath, paths))
    command = [
        sys.executable,
        "-B",
        "-m",
        "pytest",
        "-q",
        "--tb=short",
        "-p",
        "no:cacheprovider",
        file,
    ]
    try:
        output = subprocess.run(
            command,
            cwd=str(folder),
            env=env,
            timeout=timeout,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
        ).stdout
    except subprocess.TimeoutExpired:
        output = b"no answer in %d s" % timeout
    outcomes = dict(json.loads(line) for line in report.read_text().splitlines())
    passes, good = Counter(unordered(test) for test in outcomes if outcomes[test]), set()
    for test in tests:
        if passes[unordered(test)]:
            passes[unordered(test)] -= 1
            good.add(test)
    return good, output.decode(errors="replace")


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("checkout", type=Path)
    parser.add_argument("--min", type=float, default=1.0, help="share that must pass")
    parser.add_argument(
        "--only",
        nargs="+",
        default=[""],
        metavar="WORD",
        help="run the files whose name holds one of these words",
    )
    parser.add_argument("--timeout", type=int, default=900, help="seconds for one file")
    parser.add_argument("--verbose", action="store_true", help="show why tests failed")
    args = parser.parse_args()
    files = {
        file: tests
        for file, tests in expected_by_file().items()
        if any(word in file for word in args.only)
    }
    passed = failed = excused = 0
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name).resolve()
        try:
            stage(args.checkout, files, folder)
        except FileNotFoundError as error:
            parser.error("not a checkout of ngraph-python: %s is missing" % error.filename)
        for file, tests in files.items():
            good, output = run_file(file, tests, folder, args.timeout)
            known = {x for x in tests if reason(x)}
            bad = set(tests) - good - known
            passed, excused = passed + len(good), excused + len(known - good)
            print("%-58s %4d of %4d" % (file, len(good), len(tests)), flush=True)
            if file in REPAIRS:
                source = (folder / file).read_text(encoding="utf-8")
                (folder / file).write_text(source.replace(*REPAIRS[file]), encoding="utf-8")
                good, output = run_file(file, tests, folder, args.timeout)
                bad |= set(tests) - good
                print("%-58s %4d of %4d" % ("  repaired", len(good), len(tests)), flush=True)
            failed += len(bad)
            if args.verbose:
                for function in sorted({unordered(x)[0] for x in known}):
                    print("  expected to fail: %s: %s" % (function, reason(function)))
                if bad:
                    print(output, *("FAIL " + test for test in sorted(bad)), sep="\n")
    print("%d passed, %d failed, %d failed as expected" % (passed, failed, excused))
    return 0 if passed and passed / (passed + failed) >= args.min else 1


if __name__ == "__main__":
    sys.exit(main())
