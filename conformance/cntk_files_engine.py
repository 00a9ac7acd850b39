"""Evaluate a version 1 file in the original's BrainScript engine. Runs under oracle.sh.

The wheel has no BrainScript program, and its Python loader refuses many nodes. Its library does
hold the whole engine, which is called here by its C++ symbols. The offsets are those of the
2.7.post2 wheel. Each sample is a sequence of one step.
"""

import ctypes as c
import glob
import os

import numpy as np

import cntk

_FOLDER = os.path.join(os.path.dirname(cntk.__file__), "libs")
_CORE = c.CDLL(glob.glob(os.path.join(_FOLDER, "libCntk.Core*"))[0])
_TEXT = "RKNSt7__cxx1112basic_stringIwSt11char_traitsIwESaIwEEE"
_NODES = "RKSt6vectorISt10shared_ptrINS1_19ComputationNodeBaseEESaIS6_EE"
_DEVICE_OFFSET, _LAYOUT_OFFSET = 0x48, 0x200
_alive = []


def _call(symbol, *arguments, const=False):
    function = getattr(_CORE, ("_ZNK" if const else "_ZN") + "9Microsoft3MSR4CNTK" + symbol)
    function.restype, function.argtypes = c.c_size_t, [c.c_ssize_t] * len(arguments)
    return function(*arguments)


def _words(*values):
    _alive.append((c.c_size_t * len(values))(*values))
    return c.addressof(_alive[-1])


def _string(text):
    _alive.append(c.create_unicode_buffer(text))
    return _words(c.addressof(_alive[-1]), len(text), len(text), 0)


def _vector(nodes):
    start = _words(*[word for node in nodes for word in (node, 0)])
    return _words(start, start + 16 * len(nodes), start + 16 * len(nodes))


def evaluate(path, feeds, outputs):
    """The flat values of the named outputs. `feeds` maps names to arrays with a sample per row."""
    network = _words(*[0] * 1024)
    _call("18ComputationNetworkC1Ev", network)
    c.c_int.from_address(network + _DEVICE_OFFSET).value = -1
    _call("18ComputationNetwork4ReadIfEEv" + _TEXT, network, _string(path))
    _call("18ComputationNetwork14CompileNetworkEv", network)

    def find(name):
        found = _words(0, 0)
        symbol = "18ComputationNetwork15GetNodeFromNameE" + _TEXT
        _call(symbol, found, network, _string(name), const=True)
        return c.c_size_t.from_address(found).value

    roots, inputs = [find(name) for name in outputs], [find(name) for name in feeds]
    symbol = "18ComputationNetwork19AllocateAllMatricesE" + _NODES + "SA_S6_"
    _call(symbol, network, _vector([]), _vector(roots), _words(0, 0))
    _call("18ComputationNetwork19ResetEvalTimeStampsEv", network)
    for node, data in zip(inputs, feeds.values()):
        rows = np.ascontiguousarray(data, np.float32).reshape(len(data), -1)
        layout = c.c_size_t.from_address(node + _LAYOUT_OFFSET).value
        _call("8MBLayout15InitAsFrameModeEm", layout, len(rows))
        matrix = _call("15ComputationNodeIfE5ValueEv", node)
        symbol = "6MatrixIfE8SetValueEmmiPfmPNS1_14DataTransfererE"
        _call(symbol, matrix, rows.shape[1], len(rows), -1, rows.ctypes.data, 0, 0)
    _call("18ComputationNetwork17BumpEvalTimeStampE" + _NODES, _vector(inputs))

    values = {}
    for name, node in zip(outputs, roots):
        symbol = "18ComputationNetwork11ForwardPropESt10shared_ptrINS1_19ComputationNodeBaseEE"
        _call(symbol, network, _words(node, 0))
        matrix = _call("15ComputationNodeIfE5ValueEv", node)
        rows, columns, data = (
            _call("6MatrixIfE" + method, matrix, const=True)
            for method in ("10GetNumRowsEv", "10GetNumColsEv", "4DataEv")
        )
        values[name] = list((c.c_float * (rows * columns)).from_address(data))
    return values
