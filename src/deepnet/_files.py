"""Paths and contents of files, from whichever system wrote them."""

import glob
import gzip
import io
import os
from typing import Any

from regrad.io.text import MOST_BYTES


def joined(*parts: str) -> str:
    """A path or pattern. Its backslashes separate folders, unless there is a file of that name."""
    path = os.path.join(*parts)
    return path if "\\" not in path or glob.glob(path) else path.replace("\\", os.sep)


def keep_apart(output: Any, source: Any) -> None:
    if os.path.exists(output) and os.path.exists(source) and os.path.samefile(output, source):
        raise ValueError(f"{output} would replace the file that it is made from. Name another.")


def unpacked(data: bytes, path: str) -> bytes:
    """Without its gzip compression, if it has any."""
    if not data.startswith(b"\x1f\x8b"):
        return data
    with gzip.GzipFile(fileobj=io.BytesIO(data)) as stream:
        # Weights hardly compress. What grows much is measured before it is kept.
        whole = stream.read(usual := 2 * len(data))
        if len(whole) < usual:
            return whole
        while stream.read(2**20):
            if stream.tell() > MOST_BYTES:
                raise ValueError(f"{path} holds more than 2 GB, which is the limit.")
    return gzip.decompress(data)
