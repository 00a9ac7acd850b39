"""What machine code depends on."""

import functools
import hashlib
import platform
import sys
from pathlib import Path

import jax
import jaxlib
from numpy._core._multiarray_umath import __cpu_features__  # type: ignore[import-not-found]


def has(*features: str) -> bool:
    return all(__cpu_features__.get(name) for name in features)


@functools.cache
def fingerprint() -> str:
    """The processor, the libraries and the engine's own source."""
    features = sorted(filter(has, __cpu_features__))
    versions = jax.__version__, jaxlib.__version__, sys.version_info[:2]
    engine = hashlib.sha256()
    for file in sorted(Path(__file__).parents[1].rglob("*")):
        if file.suffix in (".py", ".c", ".h"):
            engine.update(file.read_bytes())
    return repr((versions, engine.hexdigest(), platform.machine(), features))
