"""Optional dependencies."""

import importlib
from typing import Any


def require_extra(module: str, extra: str) -> Any:
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise ImportError(
            f"This needs {module}, from regrad's extra {extra!r}. "
            f'In a clone of regrad, run: pip install ".[{extra}]"'
        ) from error
