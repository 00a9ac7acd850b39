"""Giving BLAS its threads for large products alone.

They gain little on a small product, and they wait for each other by spinning. On cores that
another process also uses, a step of small products then takes up to eight times as long.
"""

import functools
import os
from collections.abc import Callable, Sequence
from contextvars import ContextVar
from typing import Any

import numpy as np
from numpy.typing import NDArray

TINY, LARGE = 450_000, 2**25  # multiplications. OpenBLAS itself gives a tiny product one thread
_SET_ON_IMPORT = "KMP_DUPLICATE_LIB_OK"  # by threadpoolctl; the process is not ours to change

_limited: ContextVar[Sequence[tuple[Any, int]]] = ContextVar("limited", default=())


@functools.cache
def _libraries() -> list[Any]:
    had = _SET_ON_IMPORT in os.environ
    from threadpoolctl import ThreadpoolController

    if not had:
        os.environ.pop(_SET_ON_IMPORT, None)
    return ThreadpoolController().select(user_api="blas").lib_controllers


def on_one_thread(function: Callable[..., Any], *arguments: Any) -> Any:
    """The number of threads belongs to the process, so the caller holds `STATE_LOCK`."""
    before = [(library, library.get_num_threads()) for library in _libraries()]
    token = _limited.set(before)
    try:
        for library, _ in before:
            library.set_num_threads(1)
        return function(*arguments)
    finally:
        for library, count in before:
            library.set_num_threads(count)
        _limited.reset(token)


def product(a: NDArray[Any], b: NDArray[Any], out: NDArray[Any] | None = None) -> Any:
    """`matmul`, on all threads if its matrices are large."""
    limited = _limited.get() if a.shape[-2] * a.shape[-1] * b.shape[-1] >= LARGE else ()
    for library, count in limited:
        library.set_num_threads(count)
    y = np.matmul(a, b, out)
    for library, _ in limited:
        library.set_num_threads(1)
    return y
