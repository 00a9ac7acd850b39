"""Labelled images, listed in a map file or held in one as base64."""

from __future__ import annotations

import base64
import functools
import io
import os
import re
import zipfile
import zlib
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
from scipy import sparse

from cntk._graph.types import as_shape
from cntk.io import _chunks
from cntk.io._chunks import Chunk, Deserializer, Indices, Stored, check_stream_options
from cntk.io._streams import StreamInformation
from cntk.io._text import MAX_DATA_LINE, TextFile
from regrad.extras import require_extra

Entry = tuple[str, int, str, Callable[[], bytes]]  # key, label, where it is listed, its bytes
MAX_IMAGE_BYTES = 256 << 20
_LABEL = re.compile(r"\d{1,15}(\.\d*)?([eE]\+?\d\d?)?")  # NumPy and pandas may write 3 as 3.0
# What Pillow and zipfile raise for damaged or unsupported files.
_UNREADABLE = (
    OSError,
    EOFError,
    KeyError,
    ValueError,
    SyntaxError,
    RuntimeError,
    zipfile.BadZipFile,
    zlib.error,
)


def ImageDeserializer(filename: Any, streams: Mapping[str, Any]) -> Deserializer:
    """Read images from a map file with lines of `path<TAB>label`, or `key<TAB>path<TAB>label`.

    The fields are "image" and "label". An image is (channels, height, width), in the order blue,
    green, red, from 0 to 255. A path may be `archive.zip@/member`, and may begin with `...` for
    the map file's folder.
    """
    return _deserializer("ImageDeserializer", _Listed, filename, streams)


def Base64ImageDeserializer(filename: Any, streams: Mapping[str, Any]) -> Deserializer:
    """Like `ImageDeserializer`, for lines of `[key<TAB>]label<TAB>image in base64`."""
    return _deserializer("Base64ImageDeserializer", _Embedded, filename, streams)


def _deserializer(
    kind: str, reader: type[_Images], filename: Any, streams: Mapping[str, Any]
) -> Deserializer:
    check_stream_options(kind, streams, ("transforms",))
    names = {x.stream_alias: name for name, x in streams.items()}
    if not names.keys() <= {"image", "label"} or len(names) < len(streams) or "image" not in names:
        raise ValueError(f"{kind} takes a stream with field='image', and one with field='label'.")
    steps = list(streams[names["image"]].get("transforms", ()))
    described: dict[str, Any] = {names["image"]: {"transforms": [*steps, {"type": "Transpose"}]}}
    classes = 0
    if "label" in names:
        (classes,) = as_shape(streams[names["label"]].dim)
        described[names["label"]] = {"labelDim": classes}
    return Deserializer(
        lambda _: reader(filename, names, steps, classes), type=kind, file=filename, input=described
    )


class _Decoded:
    """A column whose images are read and transformed only when a minibatch needs them."""

    def __init__(self, entries: Sequence[Entry], views: int, prepare: Callable[..., Any]) -> None:
        self._entries, self._views, self._prepare = entries, views, prepare
        self.lengths = np.ones(len(entries) * views, np.int64)

    def take(self, rows: Indices, seed: Sequence[int]) -> Any:
        images = [
            self._prepare(
                self._entries[row // self._views],
                np.random.default_rng([*seed, row]),
                row % self._views,
            )
            for row in rows.tolist()
        ]
        if len({image.shape for image in images}) > 1:
            raise RuntimeError("The images differ in size. Add transforms.scale to their stream.")
        return np.stack(images)


class _Images:
    chunk_count: int

    def __init__(
        self, filename: Any, names: dict[str, str], steps: list[Any], classes: int
    ) -> None:
        self._file, self._names, self._steps, self._classes = (
            TextFile(filename),
            names,
            steps,
            classes,
        )
        self._views = (
            10 if any(x.get("cropType", "").lower() == "multiview10" for x in steps) else 1
        )
        scale = next((x for x in reversed(steps) if x["type"] == "Scale"), None)
        self._grey = bool(scale and scale["channels"] == 1)
        self._index()
        shape = self._prepare(self._entries(0)[0], np.random.default_rng(0), 0).shape
        self.streams = [StreamInformation(names["image"], 0, "dense", np.float32, shape)]
        if classes:
            self.streams.append(StreamInformation(names["label"], 0, "sparse", np.float32, classes))

    def _index(self) -> None:
        raise NotImplementedError("A subclass cuts its file into chunks.")

    def _entries(self, index: int) -> list[Entry]:
        raise NotImplementedError("A subclass lists the images of a chunk.")

    def _split(
        self, number: int, position: int, line: str, label_at: int, form: str
    ) -> tuple[str, int, str, str]:
        """The key, the label, the place for messages, and the remaining column."""
        where = f"{self._file.name}, line {number}"
        columns = [x.strip().strip('"') for x in line.split("\t")]
        text = columns.pop(label_at) if len(columns) in (2, 3) else ""
        if not (_LABEL.fullmatch(text) and float(text).is_integer()):
            raise RuntimeError(f"{where}: expected {form}, with a whole number as the label.")
        label = int(float(text))
        if self._classes and label >= self._classes:
            raise RuntimeError(f"{where}: the label {label} is outside 0 to {self._classes - 1}.")
        return columns[0] if columns[1:] else str(position), label, where, columns[-1]

    def _prepare(self, entry: Entry, random: np.random.Generator, view: int) -> Any:
        pillow = require_extra("PIL.Image", "images")
        try:
            with pillow.open(io.BytesIO(entry[3]())) as image:
                pixels = np.atleast_3d(image.convert("L" if self._grey else "RGB"))[..., ::-1]
        except (*_UNREADABLE, pillow.DecompressionBombError) as error:
            raise RuntimeError(f"{entry[2]}: cannot read the image: {error}") from None
        for step in self._steps:
            pixels = step.apply(pixels, random, view)
        return pixels.transpose(2, 0, 1).astype(np.float32)

    def load(self, index: int) -> Chunk:
        entries, views = self._entries(index), self._views
        columns: dict[str, Any] = {self._names["image"]: _Decoded(entries, views, self._prepare)}
        if self._classes:
            labels = np.repeat([entry[1] for entry in entries], views)
            parts = np.ones(len(labels), np.float32), labels, np.arange(len(labels) + 1)
            matrix = sparse.csr_matrix(parts, (len(labels), self._classes))
            columns[self._names["label"]] = Stored(matrix, np.ones(len(labels)))
        return Chunk(columns, lambda: [entry[0] for entry in entries for _ in range(views)])


class _Listed(_Images):
    def _index(self) -> None:
        self.chunk_count, self._archive = 1, functools.lru_cache(16)(zipfile.ZipFile)
        self._listed: list[Entry] = []
        for position, (number, line) in enumerate(self._file.lines()):
            key, label, where, path = self._split(number, position, line, -1, "path<TAB>label")
            self._listed.append((key, label, where, functools.partial(self._bytes, path)))
        if not self._listed:
            raise RuntimeError(f"{self._file.name} lists no images.")

    def _bytes(self, path: str) -> bytes:
        archive, at, member = path.replace("@\\", "@/").partition("@/")
        found = self._file.beside(archive if at else path)
        entry = self._archive(found).getinfo(member.replace("\\", "/")) if at else None
        size = entry.file_size if entry else os.path.getsize(found)
        if size > MAX_IMAGE_BYTES:
            raise ValueError(f"it is over {MAX_IMAGE_BYTES >> 20} MB long")
        with self._archive(found).open(entry) if entry else open(found, "rb") as stream:
            return stream.read(size)

    def _entries(self, index: int) -> list[Entry]:
        return self._listed


class _Embedded(_Images):
    def _index(self) -> None:
        self._cuts: list[tuple[int, int, int]] = []  # offset, line, images before
        offset, count = self._file.start, 0
        for number, line in self._file.raw_lines(MAX_DATA_LINE):
            if line.strip():
                if not self._cuts or offset - self._cuts[-1][0] >= _chunks.CHUNK_BYTES:
                    self._cuts.append((offset, number, count))
                count += 1
            offset += len(line)
        if not count:
            raise RuntimeError(f"{self._file.name} holds no images.")
        self.chunk_count = len(self._cuts)
        self._cuts.append((offset, 0, count))

    def _entries(self, index: int) -> list[Entry]:
        (start, first, before), (end, _, _) = self._cuts[index : index + 2]
        entries: list[Entry] = []
        for number, line in enumerate(self._file.read(start, end).split(b"\n"), first):
            if row := line.strip().decode(errors="replace"):
                key, label, where, text = self._split(
                    number, before + len(entries), row, -2, "label<TAB>base64"
                )
                entries.append((key, label, where, functools.partial(base64.b64decode, text)))
        return entries
