"""Public names that are imported on first use, so that `import cntk` stays quick."""

import importlib
import sys
from typing import Any


def import_on_use(package: str, **homes: str) -> None:
    """Give the package the names that each of these submodules defines, also for `*` and `dir`."""
    space = vars(sys.modules[package])
    found = {name: f"{package}.{home}" for home, names in homes.items() for name in names.split()}

    def names() -> list[str]:
        return sorted({*space, *found})

    def find(name: str) -> Any:
        if name == "__all__":
            return [name for name in names() if not name.startswith("_")]
        if name not in found:
            raise AttributeError(f"module {package!r} has no attribute {name!r}")
        return space.setdefault(name, getattr(importlib.import_module(found[name]), name))

    space.update(__getattr__=find, __dir__=names)
