"""Functions of Python 2's standard library that take or give something else today."""

import functools
import math
import operator
import random
import struct
from collections.abc import Callable
from typing import Any

from regrad_cli.run.old.arithmetic import divided
from regrad_cli.run.old.files2 import as_bytes, as_text

__all__ = ["ImmutableSet", "Set"]
Set, ImmutableSet = set, frozenset


def floor(x: Any) -> float:
    return float(math.floor(x)) if math.isfinite(x) else float(x)


def ceil(x: Any) -> float:
    return float(math.ceil(x)) if math.isfinite(x) else float(x)


def div(a: Any, b: Any) -> Any:
    return operator.call(*divided(a, b, True))


def divide(x1: Any, x2: Any, *arguments: Any, **options: Any) -> Any:
    """NumPy's was whole division too."""
    import numpy as np

    whole = all(np.asarray(x).dtype.kind in "biu" for x in (x1, x2))
    whole = whole and np.dtype(options.get("dtype") or int).kind in "iu"
    return (np.floor_divide if whole else np.divide)(x1, x2, *arguments, **options)


def join(words: Any, sep: str = " ") -> str:
    return sep.join(words)


def setdefaultencoding(encoding: str) -> None:
    if encoding.lower().replace("-", "") != "utf8":
        raise NotImplementedError(
            f"Text is UTF-8 here, not {encoding}. Decode it where it is read."
        )


def exc_clear() -> None:
    """Python 3 forgets an exception by itself."""


# With a seed, these give Python 2's draws: each scales one number of random.random().


def _below(count: int) -> int:
    return int(random.random() * count) if count < 2**53 else random.randrange(count)


def randrange(*bounds: Any) -> int:
    if any(x != int(x) for x in bounds):
        raise ValueError("non-integer argument for randrange()")
    numbers = range(*map(int, bounds))
    if not numbers:
        raise ValueError(f"empty range for randrange{bounds}")
    return numbers[_below((numbers[-1] - numbers[0]) // numbers.step + 1)]


def randint(a: Any, b: Any) -> int:
    return randrange(a, b + 1)


def choice(seq: Any) -> Any:
    return seq[_below(len(seq))]


def shuffle(x: Any, random: Callable[[], float] = random.random) -> None:
    for last in range(len(x) - 1, 0, -1):
        other = int(random() * (last + 1))
        x[last], x[other] = x[other], x[last]


def sample(population: Any, k: int) -> list[Any]:
    count = len(population)
    if not 0 <= k <= count:
        raise ValueError("sample larger than population")
    small = 21 + (4 ** math.ceil(math.log(3 * k, 4)) if k > 5 else 0)
    if count <= small or hasattr(population, "keys"):
        left, drawn = list(population), []
        for _ in range(k):
            place = _below(len(left))
            left[place], left[-1] = left[-1], left[place]
            drawn.append(left.pop())
        return drawn
    places: dict[int, None] = {}
    while len(places) < k:
        places[_below(count)] = None
    items = population if hasattr(population, "__getitem__") else tuple(population)
    return [items[x] for x in places]


def pack(layout: str, *values: Any) -> str:
    return as_text(struct.pack(layout, *map(as_bytes, values)))


def _texts(values: tuple[Any, ...]) -> tuple[Any, ...]:
    return tuple(as_text(x) if isinstance(x, bytes) else x for x in values)


def unpack(layout: str, data: Any) -> tuple[Any, ...]:
    return _texts(struct.unpack(layout, as_bytes(data)))


def unpack_from(layout: str, buffer: Any, offset: int = 0) -> tuple[Any, ...]:
    return _texts(struct.unpack_from(layout, _whole_buffer(buffer), offset))


@functools.lru_cache(1)
def _encoded(text: str) -> bytes:
    return as_bytes(text)


def _whole_buffer(buffer: Any) -> Any:
    """Programs step through one long string, which is encoded once."""
    return _encoded(buffer) if isinstance(buffer, str) else buffer


def frombuffer(buffer: Any, *arguments: Any, **options: Any) -> Any:
    import numpy as np

    return np.frombuffer(_whole_buffer(buffer), *arguments, **options)


class _Hash:
    def __init__(self, name: str, data: Any = b"") -> None:
        import hashlib

        self._hash = hashlib.new(name, as_bytes(data))

    def update(self, data: Any) -> None:
        self._hash.update(as_bytes(data))

    def __getattr__(self, name: str) -> Any:
        return getattr(self._hash, name)


md5, sha1, sha256 = (functools.partial(_Hash, name) for name in ("md5", "sha1", "sha256"))


def check_output(*arguments: Any, **options: Any) -> Any:
    import subprocess

    output = subprocess.check_output(*arguments, **options)
    return as_text(output, "utf-8") if isinstance(output, bytes) else output
