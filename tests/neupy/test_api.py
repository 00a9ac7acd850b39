"""Every public name of the original is here, with its options and members."""

import importlib
import re
from pathlib import Path

LISTING = Path(__file__).parents[2] / "conformance" / "neupy_api.txt"


def test_no_name_is_missing():
    missing, module, owner = [], None, None
    for line in LISTING.read_text().splitlines():
        if line.startswith("[neupy"):
            module = importlib.import_module(line.strip("[]"))
        elif line.startswith("    options:"):
            names = re.findall(r"(?:: |, )(\w+)[=!{]", re.sub(r"\(.*?\)", "", line))
            missing += [f"{owner}: {name}" for name in names if name not in owner.options]
        elif line.startswith("    ."):
            known = {name for base in owner.__mro__ for name in vars(base)}
            missing += [f"{owner}.{x}" for x in re.findall(r"  \.(\w+)", line) if x not in known]
        elif found := re.match(r"(?:class )?(?:([\w.]+)\.)?(\w+)", line):
            owner = getattr(importlib.import_module(found[1]) if found[1] else module, found[2])
    assert not missing
