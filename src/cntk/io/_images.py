"""Labelled images, listed in a map file or held in one as base64."""

from __future__ import annotations

import base64
import functools
import os
import re
import warnings
import zipfile
import zlib
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from cntk._base import sparse
from cntk._base.types import as_shape
from cntk.io import _chunks
from cntk.io._chunks import (
    BadSequence,
    Chunk,
    Deserializer,
    Indices,
    Settings,
    Stored,
    check_stream_options,
)
from cntk.io._streams import StreamInformation
from cntk.io._text import TextFile, beside, if_garbled, listed
from regrad.io.images import Pixels, decode

MAX_IMAGE_BYTES = 256 << 20
_LABEL = re.compile(r"\d{1,15}(\.\d*)?([eE]\+?\d\d?)?")  # NumPy and pandas may write 3 as 3.0
_JPEG_START, _JPEG_END = b"\xff\xd8", b"\xff\xd9"
_MOST_LOST = 0.25  # of a JPEG file that is cut short
# What zipfile and the decoder raise for damaged or unsupported files.
_UNREADABLE = OSError, EOFError, KeyError, ValueError, RuntimeError, zipfile.BadZipFile, zlib.error


class Entry(NamedTuple):
    key: str
    label: int
    where: str
    cell: str  # a path, or base64


def ImageDeserializer(filename: Any, streams: Mapping[str, Any]) -> Deserializer:
    """Read images from a map file with lines of `path<TAB>label`, or `key<TAB>path<TAB>label`.

    The fields are "image" and "label". An image is (channels, height, width), in the order blue,
    green, red, from 0 to 255. A path may be `archive.zip@/member`, and may begin with `...` for
    the map file's folder. Setting `["grayscale"] = True` on the result gives one channel, and
    `["multiViewCrop"] = True` ten samples for each image.
    """
    return _deserializer("ImageDeserializer", _Listed, filename, streams)


def Base64ImageDeserializer(filename: Any, streams: Mapping[str, Any]) -> Deserializer:
    """Like `ImageDeserializer`, for lines of `[key<TAB>]label<TAB>image in base64`."""
    return _deserializer("Base64ImageDeserializer", _Embedded, filename, streams)


def _deserializer(
    kind: str, reader: type[_Images], filename: Any, streams: Mapping[str, Any]
) -> Deserializer:
    check_stream_options(kind, streams, ("stream_alias", "is_sparse", "transforms"))
    names = {x.stream_alias: name for name, x in streams.items()}
    if not names.keys() <= {"image", "label"} or len(names) < len(streams) or "image" not in names:
        raise ValueError(f"{kind} takes a stream with field='image', and one with field='label'.")
    image, label = (streams.get(names.get(x, ""), {}) for x in ("image", "label"))
    if image.get("is_sparse") or label.get("transforms") or (label and "dim" not in label):
        raise ValueError(
            "The image stream is dense. The label stream has a shape, and no transforms."
        )
    transforms = [*image.get("transforms", ()), {"type": "Transpose"}]
    described: dict[str, Any] = {names["image"]: {"transforms": transforms}}
    if label:
        (classes,) = as_shape(label["dim"])
        described[names["label"]] = {"labelDim": classes}
    return Deserializer(
        functools.partial(reader, streams),
        streams,
        ("grayscale", "multiViewCrop"),
        type=kind,
        file=filename,
        input=described,
    )


def _colours_before_the_mean(steps: Sequence[Any]) -> list[Any]:
    """`color` keeps values from 0 to 255, which would wipe out all that lies under the mean."""
    first = next((i for i, x in enumerate(steps) if x["type"] == "Mean"), len(steps))
    return [*steps[:first], *sorted(steps[first:], key=lambda x: x["type"] != "Color")]


class _Decoded:
    """A column whose images are read and transformed only when a minibatch needs them."""

    def __init__(self, reader: _Images, entries: Sequence[Entry]) -> None:
        self._reader, self._entries = reader, entries
        self.lengths = np.ones(len(entries) * reader.views, np.int64)

    def take(self, rows: Indices, seed: Sequence[int]) -> Any:
        reader = self._reader
        batch = np.empty((len(rows), *reader.shape), np.float32)

        def fill(places: Indices) -> None:
            for place, row in zip(places.tolist(), rows[places].tolist()):
                entry = self._entries[row // reader.views]
                image = reader.prepared(entry, seed, row % reader.views)
                if image.shape != reader.shape:
                    raise RuntimeError(
                        f"{entry.where}: the image has the shape {image.shape}, and the first "
                        f"{reader.shape}. Add transforms.scale to their stream."
                    )
                batch[place] = image

        parts = min(len(rows), 8) if reader.worth_threads else 1
        reader.settings.map(fill, np.array_split(np.arange(len(rows)), parts))
        return batch


class _Images:
    chunk_count: int
    _reads_cut_files = True

    def __init__(
        self, streams: Mapping[str, Any], options: Deserializer, settings: Settings
    ) -> None:
        self.settings, self._name = settings, os.fspath(options["file"])
        fields = {x.stream_alias: (name, x) for name, x in streams.items()}
        name, image = fields["image"]
        self._steps = _colours_before_the_mean(list(image.get("transforms", ())))
        self._set_up(options)
        self._classes = as_shape(fields["label"][1].dim)[0] if "label" in fields else 0
        self._index()
        self.shape = self._first_shape()
        if np.prod(image.get("dim", self.shape)) != np.prod(self.shape):
            raise ValueError(
                f"The images of {name!r} have the shape {self.shape}, not {image.dim}."
            )
        kinds = {"image": ("dense", self.shape), "label": ("sparse", self._classes)}
        self.streams = [
            StreamInformation(
                fields[x][0], 0, kind, np.float32, shape, fields[x][1].defines_mb_size
            )
            for x, (kind, shape) in kinds.items()
            if x in fields
        ]

    def _set_up(self, options: Deserializer) -> None:
        self.views, grey = 10 if options.get("multiViewCrop") else 1, options.get("grayscale")
        if self.views == 1 and any(
            x.get("cropType", "").lower() == "multiview10" for x in self._steps
        ):
            warnings.warn(
                "multiview10 gives the top left view alone, as in CNTK. For all ten, set "
                "deserializer['multiViewCrop'] = True.",
                stacklevel=2,
            )
        scales = [x["channels"] for x in self._steps if x["type"] == "Scale"]
        self._channels = scales[-1] if scales else 1 if grey else 3
        self._grey = bool(grey) or self._channels == 1
        if self._grey and not grey:
            warnings.warn(
                "channels=1 gives grey images. CNTK gave the colour bytes of each image's top "
                "third instead, so a model that it trained this way needs training again. Set "
                "deserializer['grayscale'] = True, which gives grey in both, to end this warning.",
                stacklevel=2,
            )

    def _first_shape(self) -> tuple[int, ...]:
        for entry in (x for index in range(self.chunk_count) for x in self._entries(index)):
            try:
                # Small images are done before a thread has waited its turn at the interpreter.
                self.worth_threads = self._pixels(entry).size > 1 << 14
                return self.prepared(entry, (), 0).shape
            except BadSequence as error:
                self.settings.bad_data(str(error))
        raise RuntimeError(f"{self._name} has no usable image.")

    def _index(self) -> None:
        raise NotImplementedError("A subclass cuts its file into chunks.")

    def _entries(self, index: int) -> list[Entry]:
        raise NotImplementedError("A subclass lists the images of a chunk.")

    def _bytes(self, cell: str) -> bytes:
        raise NotImplementedError("A subclass finds an image's bytes.")

    def _parsed(
        self, lines: Iterable[tuple[str, str]], before: int, label_at: int, form: str
    ) -> list[Entry]:
        entries = []
        for position, (where, line) in enumerate(lines, before):
            cells = [x for cell in line.split("\t") if (x := cell.strip().strip('"'))]
            text = cells.pop(label_at) if len(cells) in (2, 3) else ""
            if not (_LABEL.fullmatch(text) and float(text).is_integer()):
                self.settings.bad_data(
                    f"{where}: expected {form}, with a whole number as the label, and found "
                    f"{line[:60]!r}."
                )
            elif (label := int(float(text))) >= self._classes > 0:
                self.settings.bad_data(
                    f"{where}: the label {label} is outside 0 to {self._classes - 1}."
                )
            else:
                key = cells[0] if cells[1:] else str(position)
                entries.append(Entry(key, label, where, cells[-1]))
        return entries

    def _pixels(self, entry: Entry) -> Pixels:
        try:
            data = self._bytes(entry.cell)
            try:
                return decode(data, self._grey)
            except ValueError:
                if not (self._reads_cut_files and data.startswith(_JPEG_START)):
                    raise
                # Downloaded collections have such files. What they lack comes out as 128.
                pixels = decode(data + _JPEG_END, self._grey)
                if (pixels == 128).all(2).mean() > _MOST_LOST:
                    raise
                self.settings.warn(f"{entry.where}: the JPEG file's end is missing, and is grey.")
                return pixels
        except _UNREADABLE as error:
            hint = if_garbled(entry.cell) * isinstance(error, FileNotFoundError | KeyError)
            raise BadSequence(f"{entry.where}: cannot read the image: {error}.{hint}") from None

    def prepared(self, entry: Entry, seed: Sequence[int], view: int) -> Pixels:
        # By key, so that an image and its mask in another deserializer are cropped alike.
        random = np.random.default_rng([*seed, zlib.crc32(entry.key.encode()), view])
        pixels = self._pixels(entry)
        if pixels.shape[2] < self._channels:
            pixels = pixels.repeat(self._channels, 2)
        for step in self._steps:
            pixels = step.apply(pixels, random, view)
        return pixels.transpose(2, 0, 1)

    def load(self, index: int) -> Chunk:
        entries, views = self._entries(index), self.views
        columns: dict[str, Any] = {self.streams[0].name: _Decoded(self, entries)}
        if self._classes:
            labels = np.repeat([entry.label for entry in entries], views)
            parts = np.ones(len(labels), np.float32), labels, np.arange(len(labels) + 1)
            matrix = sparse.csr_matrix(parts, (len(labels), self._classes))
            columns[self.streams[1].name] = Stored(matrix, np.ones(len(labels)))
        return Chunk(columns, lambda: [entry.key for entry in entries for _ in range(views)])


class _Listed(_Images):
    def _index(self) -> None:
        self.chunk_count, self._folder = 1, os.path.dirname(os.path.abspath(self._name))
        # A forked child would share the place in an open archive with its parent.
        self._archive = functools.lru_cache(16)(lambda path, process: zipfile.ZipFile(path))
        self._listed = self._parsed(listed(self._name), 0, -1, "path<TAB>label")

    def _bytes(self, cell: str) -> bytes:
        outer, at, member = cell.replace("@\\", "@/").partition("@/")
        found = beside(self._folder, outer if at else cell)
        archive = self._archive(found, os.getpid()) if at else None
        entry = archive and archive.getinfo(member.replace("\\", "/"))
        size = entry.file_size if entry else os.path.getsize(found)
        if size > MAX_IMAGE_BYTES:
            raise ValueError(f"it is over {MAX_IMAGE_BYTES >> 20} MB long")
        with archive.open(entry) if archive and entry else open(found, "rb") as stream:
            return stream.read(size)

    def _entries(self, index: int) -> list[Entry]:
        return self._listed


class _Embedded(_Images):
    _reads_cut_files = False  # here it is the line that has been cut

    def _index(self) -> None:
        self._file = TextFile(self._name)
        self._cuts: list[tuple[int, int, int]] = []  # offset, line, images before
        offset, count = self._file.start, 0
        for number, line in self._file.lines():
            if line.strip():
                if not self._cuts or offset - self._cuts[-1][0] >= _chunks.CHUNK_BYTES:
                    self._cuts.append((offset, number, count))
                count += 1
            offset += len(line)
        self.chunk_count = len(self._cuts)
        self._cuts.append((offset, 0, count))

    def _bytes(self, cell: str) -> bytes:
        return base64.b64decode(cell)

    def _entries(self, index: int) -> list[Entry]:
        (start, first, before), (end, _, _) = self._cuts[index : index + 2]
        lines = (
            (f"{self._name}, line {number}", line.strip().decode(self._file.encoding, "replace"))
            for number, line in enumerate(self._file.read(start, end).split(b"\n"), first)
            if line.strip()
        )
        return self._parsed(lines, before, -2, "label<TAB>base64")
