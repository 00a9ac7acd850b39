"""`scipy.sparse`, imported once a sparse matrix is made. It takes longer than all of cntk."""

import importlib
import sys
from typing import Any


def issparse(value: Any) -> bool:
    module = sys.modules.get("scipy.sparse")  # without it, no sparse matrix can exist
    return module is not None and module.issparse(value)


def __getattr__(name: str) -> Any:
    if name.startswith("_"):
        raise AttributeError(name)
    return getattr(importlib.import_module("scipy.sparse"), name)
