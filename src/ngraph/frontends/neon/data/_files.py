"""Finding and reading the files of a data set."""

import gzip
import os
import tarfile
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import IO, Any

from ngraph.util.persist import fetch_file, valid_path_append
from regrad.io.pickles import load


def unpickle(file: IO[bytes] | gzip.GzipFile) -> Any:
    """For use inside `reading`, which names the file."""
    return load(file, "it")


@contextmanager
def reading(path: str) -> Iterator[None]:
    """Name the file in whatever goes wrong with its contents."""
    damage = EOFError, gzip.BadGzipFile, tarfile.TarError, zlib.error
    try:
        yield
    except (*damage, ValueError, LookupError, TypeError, AttributeError, OverflowError) as error:
        cause = str(error).partition(". ")[0].rstrip(".")
        raise ValueError(
            f"Cannot read {path}: {cause}. Replace the file with a whole one."
        ) from error


def located(folder: str, name: str, url: str) -> str:
    """The path of a file, which is downloaded if it is not there."""
    path = valid_path_append(folder, name)
    if not os.path.exists(path):
        fetch_file(url, name, path)
    return path


def pickles(folder: str, names: Sequence[str], archive: str, url: str) -> list[Any]:
    """The contents of these files, from the folder or else straight from the archive."""
    paths = [os.path.join(os.path.expanduser(folder), name) for name in names]
    found = {}
    if all(map(os.path.exists, paths)):
        for name, path in zip(names, paths):
            with reading(path), open(path, "rb") as file:
                found[name] = unpickle(file)
        return list(found.values())
    with reading(path := located(folder, archive, url)), tarfile.open(path) as packed:
        for member in packed:
            name = member.name.removeprefix("./")
            if name in names and (content := packed.extractfile(member)):
                found[name] = unpickle(content)
        return [found[name] for name in names]


def labelled(key: str, data: Any, axes: tuple[str, ...], labels: Any) -> dict[str, Any]:
    """A data set as `ArrayIterator` takes it."""
    return {key: {"data": data, "axes": axes}, "label": {"data": labels, "axes": ("N",)}}
