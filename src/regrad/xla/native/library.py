"""Building the kernels for this processor, once, and calling them from XLA."""

import contextlib
import ctypes
import functools
import hashlib
import os
import shlex
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from regrad import machine
from regrad.io import caches
from regrad.io.files import replacing
from regrad.xla import target

SUFFIX = ".kernels"
_SOURCE = Path(__file__).with_name("c") / "library.c"
_KERNELS = "product", "column_sums", "convolve", "kernel_slope", "max_pool", "to_maxima", "blank"
_FLAGS = "-O2", "-ffp-contract=off", "-shared", "-fPIC"
_SMALLEST_TASK = 2**20  # multiply-adds that are worth waking a thread for


class Sizes(NamedTuple):
    """In floats."""

    lanes: int  # a vector
    panel: int  # the columns that one pass of the inner loop computes
    scratch: int  # a thread's own memory


def is_loaded() -> bool:
    return isinstance(_loaded(), Sizes)


def sizes() -> Sizes:
    found = _loaded()
    assert isinstance(found, Sizes)
    return found


def describe() -> str:
    found = _loaded()
    return f"off: {found}" if isinstance(found, str) else f"native, {found.lanes} floats at a time"


@functools.cache
def _loaded() -> Sizes | str:
    """The sizes that the kernels work in, or the reason why there are no kernels."""
    compiler = os.environ.get("REGRAD_CC") or "cc"
    if compiler == "none":
        return "REGRAD_CC is none"
    if sys.platform != "linux" or not target.has("AVX2", "FMA3"):
        return "they need Linux and a processor with AVX2"
    try:
        with tempfile.TemporaryDirectory() as temporary:
            library = ctypes.CDLL(str(_built(shlex.split(compiler), Path(temporary))))
    except subprocess.CalledProcessError as error:
        return f"{compiler} failed: {error.stderr.strip()[:300]}"
    except (OSError, ValueError) as error:
        return f"they could not be built with {compiler} ({error}). REGRAD_CC names the C compiler"
    for name in _KERNELS:
        handler = jax.ffi.pycapsule(getattr(library, f"regrad_{name}"))
        jax.ffi.register_ffi_target(f"regrad_{name}", handler, platform="cpu")
    return Sizes(*(ctypes.c_int64 * len(Sizes._fields)).in_dll(library, "regrad_sizes"))


def _built(compiler: list[str], temporary: Path) -> Path:
    """The library, from the cache if that has it whole. Its hash follows its last byte."""
    family = "skylake-avx512" if target.has("AVX512_SKX") else "haswell"
    command = [*compiler, *_FLAGS, f"-march={family}"]
    name = hashlib.sha256(repr((target.fingerprint(), command)).encode()).hexdigest() + SUFFIX
    kept, fresh = (caches.folder() or temporary) / name, temporary / "kernels.so"
    with contextlib.suppress(OSError):
        data = kept.read_bytes()
        if hashlib.sha256(data[:-32]).digest() == data[-32:]:
            os.utime(kept)
            return kept.absolute()
    command += ["-I", jax.ffi.include_dir(), str(_SOURCE), "-o", str(fresh)]
    subprocess.run(command, check=True, capture_output=True, text=True, errors="replace")
    with contextlib.suppress(OSError):
        data = fresh.read_bytes()
        with replacing(kept, durable=False) as stream:
            stream.write(data + hashlib.sha256(data).digest())
        return kept.absolute()
    return fresh


def blocks(count: int, each: int) -> int:
    return -(-count // each)


def tasks_for(work: int) -> int:
    """A few for each core, so that one that starts late or is shared holds little up."""
    cores = len(machine.cores())
    return max(min(work // _SMALLEST_TASK, cores), min(work // (8 * _SMALLEST_TASK), 4 * cores), 1)


def blank(types: Sequence[jax.ShapeDtypeStruct], after: Sequence[Array]) -> list[Array]:
    """Arrays that hold anything. They take no memory until `after` are ready."""
    return list(jax.ffi.ffi_call("regrad_blank", types)(*after))


def call(
    name: str,
    operands: Sequence[Array | None],
    shape: Sequence[int],
    *,
    tasks: int,
    work: int,
    settings: Sequence[int],
) -> Array:
    """Run a kernel. `settings` are the fields of its struct, and None is a null pointer."""
    arrays = [jnp.zeros(0, np.float32) if x is None else x for x in operands]
    function = jax.ffi.ffi_call(f"regrad_{name}", jax.ShapeDtypeStruct(shape, np.float32))
    threads = min(tasks, tasks_for(work))
    return function(*arrays, plan=np.array([tasks, threads, *settings], np.int64))
