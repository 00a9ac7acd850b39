"""Second-order solvers and line searches. They are JAX functions, loaded on first use."""

import importlib
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from regrad.solvers._names import *
else:

    def __getattr__(name):
        return getattr(importlib.import_module("regrad.solvers._names"), name)
