"""How messages refer to a path, a stream or bytes."""

import os
from typing import Any


def label(source: Any) -> str:
    if isinstance(source, str | os.PathLike):
        return repr(os.fspath(source))
    return repr(source.name) if hasattr(source, "name") else "The data"
