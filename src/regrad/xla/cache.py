"""Executables on disk by their graph, so that the next process neither traces nor compiles.

The cache is only ever a shortcut: an entry that cannot be read or written is compiled instead.
"""

import contextlib
import functools
import hashlib
import json
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import jax
import numpy as np
from jax.experimental import serialize_executable

from regrad import machine, ops
from regrad.graph import Graph, Type
from regrad.io import caches
from regrad.io.files import replacing
from regrad.xla import target, tuning
from regrad.xla.native import library
from regrad.xla.settings import numerics

_SUFFIX = ".executable"


def entry(graph: Graph, donated: int, device: jax.Device) -> Path | None:
    """Where the executable of a graph is kept."""
    folder = caches.folder()
    if folder is None:
        return None
    place = device.id, device.device_kind, device.client.platform_version, jax.process_count()
    native = device.platform == "cpu" and tuning.has_native_kernels(graph)
    host = target.fingerprint(), len(machine.cores()), os.environ.get("XLA_FLAGS"), native
    key = host, place, jax.default_matmul_precision.value, donated, graph.digest
    return folder / (hashlib.sha256(repr(key).encode()).hexdigest() + _SUFFIX)


def load(path: Path, graph: Graph, device: jax.Device) -> tuple[Any, list[Type]] | None:
    """The executable and the types of its workspace, or None."""
    try:
        data = path.read_bytes()
        if hashlib.sha256(data[32:]).digest() != data[:32]:
            return None
        header, program = data[32:].split(b"\n", 1)
        workspace = [Type(tuple(shape), np.dtype(name)) for shape, name in json.loads(header)]
        takes, gives = ([0] * (len(x) + len(workspace)) for x in (graph.parameters, graph.outputs))
        trees = jax.tree.structure((tuple(takes), {})), jax.tree.structure(gives)
        with numerics():
            if any(x.op in ("transform", ops.solve) for x in graph.walk()):
                _bind_lapack()
            found = serialize_executable.deserialize_and_load(
                program, *trees, device.client, [device]
            )
    except Exception:  # whatever XLA makes of an entry from another machine
        return None
    with contextlib.suppress(OSError):
        os.utime(path)
    return found, workspace


@functools.cache
def _bind_lapack() -> None:
    """JAX finds LAPACK's functions when it first lowers one, and a call before that crashes."""
    jax.jit(jax.lax.linalg.cholesky).lower(np.eye(2, dtype=np.float32))


def store(path: Path, executable: Any, workspace: Sequence[Type]) -> None:
    with contextlib.suppress(OSError, ValueError, RuntimeError, MemoryError):
        header = json.dumps([(x.shape, x.dtype.name) for x in workspace]).encode()
        data = header + b"\n" + serialize_executable.serialize(executable)[0]
        with replacing(path, durable=False) as stream:
            stream.write(hashlib.sha256(data).digest() + data)
        room = caches.limit()
        for _, size, old in sorted(_entries(path.parent), reverse=True):
            room -= size
            if room < 0:
                Path(old).unlink(missing_ok=True)


def _entries(folder: Path) -> list[tuple[float, int, str]]:
    """The time of last use, size and path of each. Another process may be removing them."""
    found = []
    for file in os.scandir(folder):
        with contextlib.suppress(FileNotFoundError):
            if file.name.endswith((_SUFFIX, library.SUFFIX)):
                found.append((file.stat().st_mtime, file.stat().st_size, file.path))
    return found


def describe() -> str:
    folder = caches.folder()
    if folder is None:
        return f"off: {caches.location()} is not a private folder" if caches.limit() else "off"
    sizes = [size for _, size, _ in _entries(folder)]
    return (
        f"{folder}: {len(sizes)} programs, {sum(sizes) / 1e6:.0f} of {caches.limit() // 10**6} MB"
    )
