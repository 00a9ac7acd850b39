"""No command writes over a file that it reads."""

from collections.abc import Iterable
from pathlib import Path


def spare(read: Iterable[Path], written: Iterable[Path]) -> None:
    """Refuse if a file is on both sides, under any name or link."""
    targets = [x for x in written if x.is_file()]
    for source in read if targets else ():
        for target in targets:
            if source.exists() and source.samefile(target):
                raise ValueError(
                    f"Writing {target} would replace {source}, which this command needs. "
                    "It would be lost, so pass another name for the result."
                )
