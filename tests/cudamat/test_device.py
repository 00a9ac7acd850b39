"""The CuPy path, on a stand-in that computes with NumPy. It does not show that a GPU works."""

import runpy
import sys
import types
from pathlib import Path

import numpy as np
import pytest

PARITY = Path(__file__).parents[1] / "parity" / "cudamat"


def stand_in(cards, calls):
    def turned(flag, x):
        return {"N": x, "T": x.T}[flag]

    def store(name, out, alpha, product, beta):
        calls.add(name)
        out[...] = alpha * product + (beta * out if beta else 0)

    def count():
        if not cards:
            raise RuntimeError("cudaErrorNoDevice")
        return cards

    cupy, blas = types.ModuleType("cupy"), types.ModuleType("cupy.cublas")
    cupy.__getattr__ = lambda name: getattr(np, name)
    cupy.asnumpy = np.array
    cupy.cuda = types.SimpleNamespace(runtime=types.SimpleNamespace(getDeviceCount=count))
    blas.axpy = lambda a, x, y: store("axpy", y, a, x, 1)
    blas.gemv = lambda t, alpha, a, x, beta, y: store("gemv", y, alpha, turned(t, a) @ x, beta)
    blas.gemm = lambda ta, tb, a, b, out, alpha, beta: store(
        "gemm", out, alpha, turned(ta, a) @ turned(tb, b), beta
    )
    return {"cupy": cupy, "cupy.cublas": blas}


@pytest.mark.parametrize("cards", [0, 1])
def test_cupy_is_used_if_it_finds_a_card(cards, monkeypatch):
    calls = set()
    for name in [x for x in sys.modules if x.split(".")[0] == "cudamat"]:
        monkeypatch.delitem(sys.modules, name)
    for name, module in stand_in(cards, calls).items():
        monkeypatch.setitem(sys.modules, name, module)
    try:
        for path in PARITY.glob("*.py"):
            for name, check in runpy.run_path(str(path)).items():
                if name.startswith("check_"):
                    check()
        cm = sys.modules["cudamat"]
        assert cm.dot(cm.CUDAMatrix([[1, 2]]), cm.CUDAMatrix([[3], [4]])).sum() == 11
    finally:
        for name in [x for x in sys.modules if x.split(".")[0] == "cudamat"]:
            del sys.modules[name]
    assert calls == ({"gemm", "gemv", "axpy"} if cards else set())
