"""The array module, and the few calls in which NumPy and CuPy differ."""

import importlib
import math
import threading
from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

Array = Any
Shape = tuple[int, ...]
Result = TypeVar("Result")


class _Cpu:
    """Every BLAS call goes to SciPy's library: NumPy's has rival threads of its own."""

    xp: Any = np
    scipy = "scipy"
    on_gpu = False

    def __init__(self) -> None:
        self._blas = importlib.import_module("scipy.linalg.blas")

    def count(self) -> int:
        return 1

    def select(self, index: int) -> None:
        """There is one device, and it is selected."""

    def synchronize(self) -> None:
        """Each call has finished when it returns."""

    def upload(self, host: NDArray[Any], out: Array) -> None:
        out[...] = host

    def download(self, values: Array, host: NDArray[Any]) -> None:
        host[...] = values

    def gemm(
        self, a: Array, turn_a: bool, b: Array, turn_b: bool, out: Array, alpha: float, beta: float
    ) -> None:
        self._blas.sgemm(alpha, a, b, beta, out, turn_a, turn_b, True)

    def gemv(self, a: Array, turn: bool, x: Array, out: Array, alpha: float, beta: float) -> None:
        self._blas.sgemv(alpha, a, x, beta, out, 0, 1, 0, 1, turn, True)

    def axpy(self, alpha: float, x: Array, y: Array) -> None:
        self._blas.saxpy(x, y, x.size, alpha)

    def inner(self, x: Array, y: Array) -> float:
        return self._blas.sdot(x, y)

    def norm(self, x: Array) -> float:
        return self._blas.snrm2(x)

    def take_rows(self, table: Array, indices: Array, out: Array) -> None:
        # The default mode would go through a temporary copy of `out`.
        table.take(indices, 0, out, "wrap")


class _Gpu:
    scipy = "cupyx.scipy"
    on_gpu = True

    def __init__(self) -> None:
        self.xp = importlib.import_module("cupy")
        self._blas = importlib.import_module("cupy.cublas")

    def count(self) -> int:
        return self.xp.cuda.runtime.getDeviceCount()

    def select(self, index: int) -> None:
        self.xp.cuda.Device(index).use()

    def synchronize(self) -> None:
        self.xp.cuda.Device().synchronize()

    def upload(self, host: NDArray[Any], out: Array) -> None:
        out[...] = self.xp.asarray(host)

    def download(self, values: Array, host: NDArray[Any]) -> None:
        host[...] = self.xp.asnumpy(values, order="F")

    def gemm(
        self, a: Array, turn_a: bool, b: Array, turn_b: bool, out: Array, alpha: float, beta: float
    ) -> None:
        self._blas.gemm("NT"[turn_a], "NT"[turn_b], a, b, out, alpha, beta)

    def gemv(self, a: Array, turn: bool, x: Array, out: Array, alpha: float, beta: float) -> None:
        self._blas.gemv("NT"[turn], alpha, a, x, beta, out)

    def axpy(self, alpha: float, x: Array, y: Array) -> None:
        self._blas.axpy(alpha, x, y)

    def inner(self, x: Array, y: Array) -> float:
        return float(self.xp.dot(x, y))

    def norm(self, x: Array) -> float:
        return float(self.xp.linalg.norm(x))

    def take_rows(self, table: Array, indices: Array, out: Array) -> None:
        table.take(indices, 0, out)


def _choose() -> _Cpu | _Gpu:
    try:
        gpu = _Gpu()
        if gpu.count():
            return gpu
    except (ImportError, RuntimeError):
        pass  # CuPy is missing, or finds no driver or no card.
    return _Cpu()


device = _choose()
xp: Any = device.xp

# A GPU gives infinities and NaNs without a word, and old programs count on that.
quiet = np.errstate(all="ignore")


def named(call: Callable[..., Result], name: str, doc: str) -> Callable[..., Result]:
    """A call that a factory made, as a quiet function of this name."""
    call.__name__ = call.__qualname__ = name
    call.__doc__ = doc
    return quiet(call)


def from_scipy(module: str, name: str) -> Any:
    return getattr(importlib.import_module(f"{device.scipy}.{module}"), name)


class _Workspace(threading.local):
    def __init__(self) -> None:
        self.buffers: dict[Any, Array] = {}


_workspace = _Workspace()


def scratch(shape: Shape, place: int = 0, dtype: Any = np.float32) -> Array:
    """Column-major room for a temporary, valid until the same place and type are asked for."""
    size, buffer = math.prod(shape), _workspace.buffers.get((place, dtype))
    if buffer is None or buffer.size < size:
        buffer = _workspace.buffers[place, dtype] = xp.empty(size, dtype)
    return buffer[:size].reshape(shape, order="F")


def positions(size: int) -> Array:
    """0, 1, ..., size - 1. Callers only read it."""
    buffer = _workspace.buffers.get("positions")
    if buffer is None or buffer.size < size:
        buffer = _workspace.buffers["positions"] = xp.arange(size, dtype=np.intp)
    return buffer[:size]


def release_workspace() -> None:
    _workspace.buffers.clear()
