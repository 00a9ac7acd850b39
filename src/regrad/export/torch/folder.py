"""The files of a ported model."""

import ast
import contextlib
import hashlib
import json
import os
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from regrad.export.torch.model import Module
from regrad.export.torch.text import helpers
from regrad.extras import require_extra
from regrad.io.files import replacing

WEIGHTS = "weights.safetensors"
_IMPORTS = (
    {"math": "import math", "Path": "from pathlib import Path"},
    {
        "torch": "import torch",
        "F": "import torch.nn.functional as F",
        "load_file": "from safetensors.torch import load_file",
        "nn": "from torch import nn",
    },
)
_LOAD = '''def load(path=WEIGHTS):
    """The model with its trained weights, in eval mode."""
    model = Model()
    model.load_state_dict(load_file(path))
    return model.eval()'''


def source(summary: str, definitions: Iterable[str], constants: Sequence[str] = ()) -> str:
    """A file of these definitions, after the imports and helpers that they refer to."""
    parts = list(definitions)
    own = _names([*constants, *parts])
    parts[:0] = [text for name, text in helpers().items() if name in own]
    used = _names([*constants, *parts])
    imports = (
        "\n".join(line for name, line in group.items() if name in used) for group in _IMPORTS
    )
    head = "\n\n".join(filter(None, [f'"""{summary}"""', *imports, "\n".join(constants)]))
    return "\n\n\n".join([head, *parts]) + "\n"


def _names(parts: Sequence[str]) -> set[str]:
    return {x.id for x in ast.walk(ast.parse("\n".join(parts))) if isinstance(x, ast.Name)}


def files(module: Module, others: Mapping[str, bytes] | None = None) -> dict[str, bytes]:
    """The contents of `model.py` and the weights, with `others` that go beside them."""
    place = f'WEIGHTS = Path(__file__).with_name("{WEIGHTS}")'
    summary = "A trained model, ported to PyTorch by regrad."
    found = {"model.py": source(summary, [*module.definitions, _LOAD], [place]).encode()}
    found |= others or {}
    arrays = {name: x.value for name, x in module.weights.items()}
    # The digests tell a later export whether the source has been edited since.
    digests = {name: _digest(data) for name, data in found.items() if name.endswith(".py")}
    library = require_extra("safetensors.numpy", "safetensors")
    return found | {WEIGHTS: library.save(arrays, {"source": json.dumps(digests)})}


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def require_room(contents: Mapping[str, bytes], folder: Any) -> None:
    """Refuse to replace source that somebody wrote or changed."""
    home, known = Path(os.fsdecode(folder)), {}
    if home.exists() and not home.is_dir():
        raise NotADirectoryError(f"{home} is a file. Name a folder for the ported model.")
    opened = require_extra("safetensors", "safetensors").safe_open
    with contextlib.suppress(Exception), opened(home / WEIGHTS, "numpy") as old:
        known = dict(json.loads(old.metadata()["source"]))
    for name, data in contents.items():
        if not (name.endswith(".py") and (path := home / name).is_file()):
            continue
        if _digest(path.read_bytes()) not in (known.get(name), _digest(data)):
            raise FileExistsError(
                f"{path} has text that regrad did not write, which would be lost. "
                "Name another folder, or move that file away."
            )


def write(contents: Mapping[str, bytes], folder: Any) -> None:
    """No file is replaced until all are written."""
    require_room(contents, folder)
    with contextlib.ExitStack() as stack:
        for name, data in contents.items():
            stream = stack.enter_context(replacing(os.path.join(os.fsdecode(folder), name)))
            stream.write(data)
            stream.flush()
