import json
from pathlib import Path

OLD = """\
import cntk as C, numpy as np, cPickle
from cntk.layers import Dense, Dens
print "training"
for i in xrange(3):
    x = np.zeros(3, np.float)
C.layers.Convolution(3, 4, sharing=False)
C.device.set_default_device(C.cpu())
open("ran", "w")
try:
    from urllib import urlretrieve
except ImportError:
    from urllib.request import urlretrieve
"""


def findings(regrad, path):
    return json.loads(regrad("check", path, "--json").out)["findings"]


def test_each_problem_is_listed_by_line_and_nothing_is_run(regrad):
    Path("old.py").write_text(OLD)
    found = findings(regrad, ".")
    assert [x["line"] for x in found] == [1, 2, 3, 4, 5, 6, 7]
    words = ["pickle", "Dense", "Python 3", "range", "float", "times()", "try_set_default_device"]
    assert all(word in x["fix"] for word, x in zip(words, found))
    assert [x["line"] for x in found if not x["handled"]] == [2, 6]
    result = regrad("check", "old.py")
    handled, edits = result.out.split("You must edit this")
    assert result.status == 1 and "old.py:4: Python 3 has no xrange." in handled and "Dens" in edits
    assert not Path("ran").exists()


def test_names_are_followed_through_stars_assignments_and_the_programs_files(regrad):
    Path("common.py").write_text("import cntk as C\nfrom cntk.device import *\nC.twice = abs\n")
    lines = [
        "from common import *",
        "C.twice(cpu())",
        "set_default_device(cpu())",
        "layers = C.layers",
        "layers.Dens",
        "nowhere()",
        "from cntk.utils import ProgressPrinter",
        "float(C.relu(1).eval({}))",
        "from cntk.layers.sequence import Fold",
    ]
    Path("main.py").write_text("\n".join(lines))
    found = [(x["line"], x["handled"]) for x in findings(regrad, "main.py")]
    assert found == [(3, True), (5, False), (6, False), (8, True)]


def test_absent_libraries_need_an_edit_unless_the_program_brings_them(regrad):
    Path("main.py").write_text("import gnumpy\nfrom cudamat import cudamat_conv_gemm\n")
    assert [x["handled"] for x in findings(regrad, "main.py")] == [False, False]
    Path("gnumpy.py").write_text("")
    assert [x["line"] for x in findings(regrad, "main.py")] == [2]


def test_a_notebooks_cells_share_their_imports(regrad):
    cells = [
        ("markdown", "xrange"),
        ("code", "%matplotlib inline\nimport numpy"),
        ("code", "\nnumpy.int"),
    ]
    notebook = {"cells": [{"cell_type": kind, "source": [text]} for kind, text in cells]}
    Path("OLD.IPYNB").write_text(json.dumps(notebook))
    assert [(x["cell"], x["line"]) for x in findings(regrad, ".")] == [(3, 2)]


def test_neupy_code_is_told_to_change_its_tensorflow_import(regrad):
    Path("layer.py").write_text("import tensorflow as tf\nfrom neupy import layers\ntf.nn.relu\n")
    assert [x["fix"] for x in findings(regrad, "layer.py")] == [
        "Change the line to: from neupy import tf"
    ]


def test_the_examples_are_clean(regrad):
    result = regrad("check", Path(__file__).parents[2] / "examples")
    assert result.status == 0, result.out


def test_only_native_functions_that_are_not_built_in_are_reported(regrad):
    calls = (
        f"C.register_native_user_function('op', 'lib', '{x}')"
        for x in ("CreateUserTimesFunction", "Mine")
    )
    Path("native.py").write_text("\n".join(["import cntk as C", *calls]))
    assert [x["line"] for x in findings(regrad, "native.py")] == [3]


def test_only_version_tests_that_refuse_ours_are_reported(regrad):
    refusing = [
        'if not C.__version__ == "2.5.1": raise Exception("made for 2.5.1")',
        'assert C.__version__.startswith(("2.0", "2.1"))',
        "if float(C.__version__[:3]) > 2.4: sys.exit(1)",
        "assert tuple(map(int, C.__version__.split('.'))) < (2, 3)",
        'assert LooseVersion(__version__) >= LooseVersion("2.10")',
    ]
    passing = [
        'if C.__version__ < "2.2": raise Exception("too old")',
        'if C.__version__ != "2.0": print("made for 2.0")',
        'assert C.__version__ in ["2.6", "2.7"]',
        "assert C.__version__ == open('ran', 'w')",
    ]
    imports = "import cntk as C; from cntk import __version__"
    Path("guards.py").write_text("\n".join([*refusing, *passing, imports]))
    assert [x["line"] for x in findings(regrad, "guards.py")] == [1, 2, 3, 4, 5]
    assert not Path("ran").exists()


def test_a_missing_gpu_is_reported_unless_the_code_has_another_way(regrad, monkeypatch):
    lines = [
        "C.try_set_default_device(C.device.gpu(0))",
        "if __name__ == '__main__': gpu(1)",
        "if input(): C.gpu(0)",
        "try: C.gpu(0)\nexcept ValueError: pass",
        "import cntk as C; from cntk.device import *",
    ]
    Path("devices.py").write_text("\n".join(lines))
    for count, reported in (0, [1, 2]), (1, [2]):
        monkeypatch.setattr("regrad.runtime.accelerators", lambda count=count: [None] * count)
        assert [x["line"] for x in findings(regrad, "devices.py")] == reported


def test_each_neupy_program_is_held_to_its_own_release(regrad):
    lines = [
        "import theano, theano.tensor as T",
        "from neupy import algorithms, estimators",
        "algorithms.MinibatchGradientDescent(theano.config.floatX)",
        "T.dot(1, 2)",
    ]
    Path("older.py").write_text("\n".join(lines))
    Path("recent.py").write_text("from neupy import algorithms\nalgorithms.l2(1)")
    found = [(x["file"], x["line"], x["handled"]) for x in findings(regrad, ".")]
    assert found == [("older.py", 1, True), ("older.py", 4, False)]
