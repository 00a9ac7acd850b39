import os
import subprocess
import sys

import cntk as C

SCRIPT = """
import sys
before = set(sys.modules)
from cntk import *
x = sequence.input_variable(3, is_sparse=True)
z = layers.Dense(2)(x)
Trainer(z, reduce_sum(z), sgd(z.parameters, 0.1)).train_minibatch(Value.one_hot([[0, 2], [1]], 3))
print(*set(sys.modules) - before)
"""
UNUSED = ("scipy", "google", "chardet", "onnx", "jax", "pdb", "xml", "PIL", "cv2")
UNUSED += ("cntk._onnx", "cntk._format.v1", "cntk.io._ctf", "cntk.io._source")


def test_a_short_script_loads_no_compiler_readers_or_file_formats():
    environment = os.environ | {"PYTHONPATH": os.path.dirname(C.__path__[0])}
    loaded = subprocess.check_output([sys.executable, "-c", SCRIPT], env=environment, text=True)
    assert "cntk.layers" in loaded.split()
    assert not [name for name in loaded.split() if name.startswith(UNUSED)]


def test_names_that_load_on_use_are_listed():
    space = {}
    exec("from cntk.io import *", space)
    assert space["MinibatchSource"] is C.io.MinibatchSource
    assert {"CTFDeserializer", "StreamDef", "np"} <= space.keys() & set(dir(C.io))
    assert not hasattr(C.io, "Nothing")
    assert C.sparse.csr_matrix([[0, 2]]).nnz == 1
