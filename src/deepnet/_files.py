"""Paths and contents of files, from whichever system wrote them."""

import glob
import gzip
import io
import json
import os

# Protobuf's own limit, which serves for plain text too.
MOST_BYTES = 2**31 - 1


def joined(*parts: str) -> str:
    """A path or pattern. Its backslashes separate folders, unless there is a file of that name."""
    path = os.path.join(*parts)
    return path if "\\" not in path or glob.glob(path) else path.replace("\\", os.sep)


def _too_large(path: str) -> ValueError:
    return ValueError(f"{path} holds more than 2 GB, which is the limit. Keep large data in .npy.")


def contents(path: str) -> bytes:
    if os.path.getsize(path) > MOST_BYTES:
        raise _too_large(path)
    with open(path, "rb") as stream:
        return stream.read()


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
                raise _too_large(path)
    return gzip.decompress(data)


def text_of(path: str) -> str:
    """UTF-8 or UTF-16, with or without a byte order mark. Each line ends in a line feed."""
    data = contents(path)
    try:
        text = data.decode(json.detect_encoding(data))
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise ValueError(f"{path}:{line}: this is not UTF-8. Save the file as UTF-8.") from None
    return text.replace("\r\n", "\n").replace("\r", "\n")
