import json
import subprocess
import sys
from pathlib import Path

import pytest

PACKAGE = {
    "tools__init": "",
    "tools__settings": "BATCH = 2",
    "tools__batches": """
        import settings
        def count(size):
            return size / settings.BATCH
        if __name__ == "__main__":
            print count(9)
        """,
}


def test_a_script_gets_its_arguments_and_a_traceback_of_its_own_lines(write, start):
    write(
        main="import sys\nprint(__name__, sys.argv)\nimport helper",
        helper="\n\nraise KeyError('lost')",
    )
    done = start("main.py", "--help", "-q", "--", "x", status=1)
    assert done.stdout == "__main__ ['main.py', '--help', '-q', '--', 'x']\n"
    assert done.stderr.startswith("regrad: assuming Python 3, NumPy 1.")
    places = [
        x.rpartition("/")[2] for x in done.stderr.replace("\\", "/").splitlines() if "File" in x
    ]
    assert places == ['main.py", line 3, in <module>', 'helper.py", line 1, in <module>']


def test_the_status_is_the_programs_and_nothing_heavy_is_loaded(write, start):
    heavy = {"typer", "rich", "jax", "numpy", "fissix"}
    write(main=f"import sys\nprint(set(sys.modules) & {heavy})\nsys.exit(7)")
    done = start("-q", "main.py", status=7)
    assert (done.stdout, done.stderr) == ("set()\n", "")


def test_one_file_in_python_2_decides_for_all_and_no_file_appears(write, start):
    write(main="from tools.batches import count\nprint([count(7), 1 / 2])", **PACKAGE)
    before = sorted(Path().rglob("*"))
    done = start("main.py")
    assert done.stdout == "[3, 0]\n" and "Python 2 (its syntax at batches.py:5)" in done.stderr
    assert start("-m", "tools.batches").stdout == "4\n"
    assert sorted(Path().rglob("*")) == before


def test_options_override_and_an_edit_is_seen(write, start):
    write(main="print(7 / 2)")
    assert [start(*x, "main.py").stdout for x in ([], ["--python", "2"])] == ["3.5\n", "3\n"]
    write(main="print(9 / 2)")
    assert start("main.py").stdout == "4.5\n"


@pytest.mark.parametrize("method", ["spawn", "forkserver"])
def test_workers_have_the_same_surroundings(write, start, method):
    if method == "forkserver" and sys.platform == "win32":
        pytest.skip("Windows has no fork")
    main = f"""
        import multiprocessing
        from tools.batches import count
        def half(size):
            return count(size), round(size / 2.0)
        if __name__ == "__main__":
            print multiprocessing.get_context("{method}").Pool(1).map(half, [5])
        """
    write(main=main, **PACKAGE)
    assert start("main.py").stdout == "[(2, 3.0)]\n"


def test_installed_libraries_are_left_alone_unless_they_are_named(write, start, monkeypatch):
    Path("site-packages").mkdir()
    Path("site-packages/library.py").write_text("import time\nold = hasattr(time, 'clock')")
    write(main="import sys, time, library\nprint(library.old, time.clock() > 0)")
    monkeypatch.setenv(
        "PYTHONPATH", "site-packages", prepend=":" if sys.platform != "win32" else ";"
    )
    assert start("main.py").stdout == "False True\n"
    assert start("--own", "library", "main.py").stdout == "True True\n"


def test_a_copy_of_cudamat_gives_way_to_ours(write, start):
    write(
        cudamat__init="from cudamat import *",
        cudamat__cudamat="import ctypes\nctypes.cdll.LoadLibrary('libcudamat.so')",
        main="import cudamat as cm\nprint cm.empty((7 / 2, 1)).shape",
    )
    assert start("main.py").stdout == "(3, 1)\n"


def test_a_module_from_an_old_protoc_gives_its_messages(write, start):
    from google.protobuf.descriptor_pb2 import FileDescriptorProto

    field = {"name": "size", "number": 200, "type": "TYPE_INT32", "label": "LABEL_OPTIONAL"}
    schema = FileDescriptorProto(name="a.proto", message_type=[{"name": "Net", "field": [field]}])
    main = """
        import a_pb2
        open("net", "wb").write(a_pb2.Net(size=300).SerializeToString())
        net = a_pb2.Net()
        net.ParseFromString(open("net", "rb").read())
        print net.size
        """
    literal = repr(schema.SerializeToString())[1:]
    write(main=main, a_pb2=f"DESCRIPTOR = descriptor.FileDescriptor(serialized_pb={literal})")
    assert start("main.py").stdout == "300\n"


def test_a_notebook_runs_cell_by_cell(start):
    texts = ["%matplotlib inline\nx = 7", "!touch ran\nprint x / 2", "\n1 / 0"]
    cells = [{"cell_type": "code", "source": x} for x in texts]
    Path("old.ipynb").write_text(json.dumps({"cells": cells}))
    done = start("old.ipynb", status=1)
    assert done.stdout == "3\n" and 'cell 3", line 2' in done.stderr and "1 / 0" in done.stderr


def test_the_extension_does_the_same_in_ipython(write):
    write(**PACKAGE)
    cells = [
        "%load_ext regrad",
        "import collections\nprint(7 / 2, collections.Sized.__name__)",
        "from tools.batches import count\nprint count(7), 7 / 2",
        "%regrad --python 3",
        "print(7 / 2)",
        "%unload_ext regrad",
        "import collections\nprint(hasattr(collections, 'Sized'))",
    ]
    program = (
        "from IPython import InteractiveShell\n"
        "from traitlets.config import Config\n"
        "config = Config(HistoryManager={'enabled': False})\n"
        "shell = InteractiveShell(ipython_dir='.', config=config)\n"
        f"for cell in {cells}: shell.run_cell(cell).raise_error()"
    )
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert done.stdout == "3.5 Sized\n3 3\n3.5\nFalse\n", done.stderr


def test_mistakes_are_named(regrad, write, start, monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    assert "There is no script" in regrad("run", "missing.py").err
    assert "There is no module 'missing'" in regrad("run", "-m", "missing").err
    assert regrad("run").status == 2
    write(main="import gnumpy", slip="print 'a'\nx = (1,\n2 3)")
    assert "write np.array for garray" in start("main.py", status=1).stderr
    assert 'slip.py", line 3' in start("--python", "2", "slip.py", status=1).stderr


def test_the_older_releases_of_neupy_and_cntk_are_given_to_every_file(write, start):
    write(
        main="import helper, neupy, cntk\nprint(neupy.__version__, cntk.__name__)",
        helper="from neupy import estimators\nfrom cntk import SGDParams",
    )
    assert start("main.py").stdout == "0.6.5 cntk.v1\n"


def test_a_cell_may_import_the_future_late(start):
    cell = "import math\nfrom __future__ import print_function\nprint(math.floor(2.5))"
    Path("book.ipynb").write_text(json.dumps({"cells": [{"cell_type": "code", "source": cell}]}))
    assert start("book.ipynb").stdout == "2\n"
