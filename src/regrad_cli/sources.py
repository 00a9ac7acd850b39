"""The data of `regrad predict`, in batches."""

import itertools
import math
import re
import zipfile
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from cntk import io
from cntk.io._text import TextFile
from regrad.extras import require_extra
from regrad_cli import tables
from regrad_cli.models import Batch, Slot
from regrad_cli.terminal import note

_IMAGES = (".png", ".jpg", ".jpeg", ".bmp", ".gif", ".tif", ".tiff", ".webp", ".ppm", ".pgm")


class Pixels(NamedTuple):
    rgb: bool = False
    mean: str = "0"
    std: str = "1"


class Source(NamedTuple):
    """`batches(size)` gives the data. The `total` and the samples' `names` may be unknown."""

    batches: Callable[[int], Iterator[Batch]]
    total: int | None = None
    names: Sequence[str] = ()


def open_data(paths: list[Path], inputs: list[Slot], fields: list[str], pixels: Pixels) -> Source:
    for path in paths:
        if not path.exists():
            raise ValueError(f"There is no file or folder {str(path)!r}.")
    if not inputs or any(x.shape[:1] != ("batch",) for x in inputs):
        raise ValueError("The model's inputs have no batch axis. Call its eval() from Python.")
    path, renamed = paths[0], dict(field.partition("=")[::2] for field in fields)
    keys = {x.name: renamed.pop(x.name, x.name) for x in inputs}
    if renamed:
        raise ValueError(f"The model has no input {min(renamed)!r}. It has: {', '.join(keys)}.")
    images = all(x.is_dir() or x.suffix.lower() in _IMAGES for x in paths)
    if not images and (paths[1:] or pixels != Pixels()):
        raise ValueError("Several files, --rgb, --mean and --std are for images only.")
    if not images and path.suffix.lower() == ".npz":
        return _archive(path, inputs, keys, bool(fields))
    if not images and path.suffix.lower() != ".npy" and (found := _ctf_fields(path)):
        return _ctf(path, inputs, keys, found, bool(fields))
    if inputs[1:] or fields:
        raise ValueError(
            f"Only .npz and CTF files name their data. The inputs are: {', '.join(keys)}."
        )
    if images:
        return _images(paths, inputs[0], pixels)
    if path.suffix.lower() == ".npy":
        return _arrays(path, {inputs[0]: _loaded(path, mmap_mode="r")}, {})
    return _table(path, inputs[0])


def _loaded(path: Path, **options: Any) -> Any:
    try:
        found = np.load(path, **options)
        return found if isinstance(found, np.ndarray) else dict(found)
    except (ValueError, EOFError, zipfile.BadZipFile) as error:
        raise ValueError(f"{path} does not hold plain NumPy arrays: {error}") from None


def _fitted(path: Path, slot: Slot, array: Any) -> Any:
    """Rows may be flat, as long as they have the right number of values."""
    lead, sample = len(slot.shape) - len(slot.sample), slot.sample
    if array.dtype.kind in "biuf" and array.ndim >= lead and len(array):
        have = array.shape[lead:]
        if len(have) == len(sample) and all(
            isinstance(a, str) or a == b for a, b in zip(sample, have)
        ):
            return array
        if len(have) <= 1 and math.prod(have) == _width(slot):
            return array.reshape(*array.shape[:lead], *sample)
    wanted = ", ".join(map(str, slot.shape))
    raise ValueError(
        f"{path} has {array.dtype} data of shape {array.shape}, and {slot.name} takes numbers of "
        f"shape ({wanted}). Save an array of that shape."
    )


def _width(slot: Slot) -> int | None:
    fixed = [n for n in slot.sample if isinstance(n, int)]
    return math.prod(fixed) if len(fixed) == len(slot.sample) else None


def _arrays(path: Path, given: dict[Slot, Any], lengths: dict[Slot, Any]) -> Source:
    arrays = {slot: _fitted(path, slot, array) for slot, array in given.items()}
    count = len(next(iter(arrays.values())))
    if any(len(x) != count for x in arrays.values()):
        raise ValueError(f"The arrays in {path} differ in their number of samples.")
    for slot, sizes in lengths.items():
        steps = arrays[slot].shape[1]
        if (
            sizes.shape != (count,)
            or sizes.dtype.kind not in "iu"
            or not 0 < sizes.min() <= sizes.max() <= steps
        ):
            raise ValueError(f"{path}: {slot.name} needs {count} whole lengths from 1 to {steps}.")

    def part(slot: Slot, rows: slice) -> Any:
        data = np.asarray(arrays[slot][rows], slot.dtype)
        return [x[:n] for x, n in zip(data, lengths[slot][rows])] if slot in lengths else data

    def batches(size: int) -> Iterator[Batch]:
        for start in range(0, count, size):
            yield {slot.name: part(slot, slice(start, start + size)) for slot in arrays}

    return Source(batches, count)


def _keys(path: Path, wanted: dict[str, str], found: Sequence[str], chosen: bool) -> dict[str, str]:
    if len(wanted) == len(found) == 1 and not chosen:
        return dict(zip(wanted, found))
    for name, key in wanted.items():
        if key not in found:
            raise ValueError(
                f"{path} has no {key!r}, only {', '.join(found)}. Pass --field {name}=ONE_OF_THOSE."
            )
    return wanted


def _archive(path: Path, inputs: list[Slot], keys: dict[str, str], chosen: bool) -> Source:
    stored = _loaded(path)
    keys = _keys(path, keys, [key for key in stored if not key.endswith("_lengths")], chosen)
    lengths = {x: stored.get(f"{keys[x.name]}_lengths") for x in inputs if x.is_sequence}
    given = {x: stored[keys[x.name]] for x in inputs}
    return _arrays(path, given, {x: sizes for x, sizes in lengths.items() if sizes is not None})


def _chunks(items: Iterator[Any], size: int) -> Iterator[list[Any]]:
    while chunk := list(itertools.islice(items, size)):
        yield chunk


def _table(path: Path, slot: Slot) -> Source:
    width = _width(slot)
    if width is None or slot.is_sequence:
        raise ValueError(f"A CSV row cannot hold {slot.name}, whose size varies. Use .npz or CTF.")
    # A first pass finds any fault before a result is written.
    count = sum(1 for _ in tables.rows(path, width))
    if not count:
        raise ValueError(f"{path} has no rows of numbers.")

    def batches(size: int) -> Iterator[Batch]:
        for chunk in _chunks(tables.rows(path, width, quiet=True), size):
            yield {slot.name: _fitted(path, slot, np.array(chunk, slot.dtype))}

    return Source(batches, count)


def _ctf_fields(path: Path) -> dict[str, bool]:
    """The fields of the first lines, and whether each is sparse. Other text files have none."""
    found: dict[str, bool] = {}
    for _, line in itertools.islice(TextFile(path).stream(), 1000):
        if not re.match(r"\s*\d*\s*(\|(?![-+.\d\s])|$)", line):
            return found
        for name, values in re.findall(r"\|([^\s#|][^\s|]*)([^|]*)", line):
            found[name] = found.get(name, False) or ":" in values
    return found


def _ctf(
    path: Path, inputs: list[Slot], keys: dict[str, str], found: dict[str, bool], chosen: bool
) -> Source:
    keys = _keys(path, keys, list(found), chosen)
    if any(_width(x) is None for x in inputs):
        raise ValueError("A CTF field has a fixed size, and the model's input has not. Use .npz.")
    streams = {
        x.name: io.StreamDef(keys[x.name], _width(x), is_sparse=found[keys[x.name]]) for x in inputs
    }

    def batches(size: int) -> Iterator[Batch]:
        source = io.MinibatchSource(
            io.CTFDeserializer(path, streams), randomize=False, max_sweeps=1
        )
        while batch := source.next_minibatch(size, {x.name: source[x.name] for x in inputs}):
            yield batch

    return Source(batches)


def _per_channel(option: str, text: str, channels: int) -> Any:
    try:
        values = np.array(text.split(","), np.float32).reshape(-1, 1, 1)
    except ValueError:
        values = np.zeros((0, 1, 1), np.float32)
    if len(values) not in (1, channels) or (option == "--std" and not values.all()):
        raise ValueError(
            f"{option} is {text!r}. Pass one number, or {channels} with commas between."
        )
    return values


def _images(paths: list[Path], slot: Slot, pixels: Pixels) -> Source:
    pillow = require_extra("PIL.Image", "images")
    listed = [x for path in paths for x in (sorted(path.rglob("*")) if path.is_dir() else [path])]
    files = [x for x in listed if x.is_file() and x.suffix.lower() in _IMAGES]
    if others := sum(x.is_file() for x in listed) - len(files):
        note(f"Passing over {others} files that are not images.")
    shape: Any = (1, *slot.sample)[-3:]
    if not files or len(slot.sample) not in (2, 3) or shape[0] not in (1, 3) or slot.is_sequence:
        raise ValueError(
            f"{slot.name} has the shape {slot.sample}, and images need (1 or 3, height, width)."
            if files
            else f"There are no images in {paths[0]}."
        )
    mean, std = (_per_channel(f"--{k}", getattr(pixels, k), shape[0]) for k in ("mean", "std"))
    fixed = _width(slot) is not None

    def read(file: Path) -> Any:
        try:
            with pillow.open(file) as image:
                size = [
                    n if isinstance(n, int) else own for n, own in zip(shape[:0:-1], image.size)
                ]
                fitted = image.convert("L" if shape[0] == 1 else "RGB").resize(
                    size, pillow.BILINEAR
                )
        except (OSError, ValueError, pillow.DecompressionBombError) as error:
            raise ValueError(f"Cannot read the image {file}: {error}") from None
        planes = np.atleast_3d(fitted).transpose(2, 0, 1)[:: 1 if pixels.rgb else -1]
        return ((planes - mean) / std).astype(slot.dtype).reshape(planes.shape[-len(slot.sample) :])

    def batches(size: int) -> Iterator[Batch]:
        for chunk in _chunks(iter(files), size if fixed else 1):
            yield {slot.name: np.stack(list(map(read, chunk)))}

    return Source(batches, len(files), list(map(str, files)))
