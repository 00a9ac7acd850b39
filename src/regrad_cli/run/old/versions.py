"""The parts of distutils that programs used for their options and their tests of versions."""

import functools
import re
from typing import Any

__all__ = ["LooseVersion", "StrictVersion", "strtobool"]


def strtobool(val: str) -> int:
    for answer, words in enumerate(("n no f false off 0", "y yes t true on 1")):
        if val.lower() in words.split():
            return answer
    raise ValueError(f"{val!r} is neither yes nor no.")


@functools.total_ordering
class LooseVersion:
    def __init__(self, vstring: str) -> None:
        self.vstring = vstring
        self.version = [int(x) if x.isdigit() else x for x in re.findall(r"\d+|[a-z]+", vstring)]

    def _key(self, other: Any) -> list[Any]:
        return LooseVersion(str(other)).version

    def __eq__(self, other: object) -> bool:
        return self._key(self) == self._key(other)

    def __lt__(self, other: object) -> bool:
        return self._key(self) < self._key(other)

    def __str__(self) -> str:
        return self.vstring


class StrictVersion(LooseVersion):
    def _key(self, other: Any) -> list[Any]:
        """1.0 is 1.0.0, and comes after 1.0b1."""
        if not (found := re.fullmatch(r"(\d+)\.(\d+)(?:\.(\d+))?(?:([ab])(\d+))?", str(other))):
            raise ValueError(f"{str(other)!r} is not a version such as 1.2.3.")
        return [int(x or 0) for x in found.group(1, 2, 3)] + [found[4] or "c", int(found[5] or 0)]
