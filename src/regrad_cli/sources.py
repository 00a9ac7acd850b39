"""The data of `regrad predict`, in batches."""

import itertools
import math
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from cntk import io
from regrad.io.arrays import read_npy, read_npz
from regrad.io.text import open_text
from regrad_cli import images
from regrad_cli.images import Pixels
from regrad_cli.models import Batch, Slot
from regrad_cli.tables import Dialect, Table

_NOT_TEXT = (".xlsx", ".xls", ".ods", ".numbers", ".parquet", ".mat", ".pkl", ".h5", ".gz", ".zip")


class Source(NamedTuple):
    """`batches(size)` gives the data. The `total` may be unknown, and `files` has one per sample.

    A source is `plain` if no sample has steps, also for inputs with a time axis.
    """

    batches: Callable[[int], Iterator[Batch]]
    total: int | None = None
    files: Sequence[Path] = ()
    plain: bool = True


def open_data(
    paths: list[Path], inputs: list[Slot], fields: list[str], pixels: Pixels, dialect: Dialect
) -> Source:
    for path in paths:
        if not path.exists():
            raise ValueError(f"There is no file or folder {str(path)!r}.")
        if not (path.is_file() or path.is_dir()):
            raise ValueError(f"{path} is a pipe, and the data is read twice. Save it to a file.")
    if not inputs or any(x.shape[:1] != ("batch",) for x in inputs):
        raise ValueError("The model's inputs have no batch axis. Call its eval() from Python.")
    path, chosen = paths[0], _chosen(fields, inputs)
    kind, names = path.suffix.lower(), ", ".join(x.name for x in inputs)
    pictures = all(x.is_dir() or x.suffix.lower() in images.ENDINGS for x in paths)
    if not pictures and (paths[1:] or pixels != Pixels()):
        raise ValueError("Several files, --rgb, --mean and --std are for images only.")
    if not pictures and kind in _NOT_TEXT:
        raise ValueError(f"Cannot read {path}. Save the data as CSV, .npy or .npz.")
    found = {}
    if not pictures and kind not in (".npy", ".npz") and not (found := _ctf_fields(path)):
        return _table(path, inputs, chosen, dialect)
    if dialect != Dialect():
        raise ValueError("--header and --decimal are for CSV files only.")
    if found:
        return _ctf(path, inputs, _keys(path, inputs, chosen, list(found)), found)
    if not pictures and kind == ".npz":
        return _archive(path, inputs, chosen)
    if inputs[1:] or chosen:
        raise ValueError(f"Only .npz, CSV and CTF files name their data. The inputs are: {names}.")
    if pictures:
        return _images(images.listed(paths), inputs[0], pixels)
    return _arrays(path, {inputs[0]: read_npy(path, mapped=True)}, {})


def _chosen(fields: Sequence[str], inputs: Sequence[Slot]) -> dict[str, str]:
    chosen, names = dict[str, str](), [x.name for x in inputs]
    for field in fields:
        name, _, key = field.partition("=")
        if name not in names or name in chosen or not key:
            raise ValueError(
                f"Cannot use --field {field}. Give INPUT=NAME once per input: {', '.join(names)}."
            )
        chosen[name] = key
    return chosen


def _shaped(array: Any, lead: int, slot: Slot) -> Any:
    """The array with samples after `lead` axes, or None. They may be given flat."""
    have, sample = array.shape[lead:], slot.sample
    if array.dtype.kind not in "biuf" or array.ndim < lead or not array.size:
        return None
    if len(have) == len(sample) and all(isinstance(a, str) or a == b for a, b in zip(sample, have)):
        return array
    if len(have) <= 1 and math.prod(have) == _width(slot):
        return array.reshape(*array.shape[:lead], *sample)
    return None


def _stepped(slot: Slot, samples: Any) -> Any:
    """A plain sample is a sequence of one step. BrainScript gave every input a time axis."""
    return samples[:, None] if slot.is_sequence else samples


def _width(slot: Slot) -> int | None:
    fixed = [n for n in slot.sample if isinstance(n, int)]
    return math.prod(fixed) if len(fixed) == len(slot.sample) else None


def _arrays(path: Path, given: dict[Slot, Any], lengths: dict[Slot, Any]) -> Source:
    arrays, plain = {}, True
    for slot, array in given.items():
        if slot.is_sequence and (fitted := _shaped(array, 2, slot)) is not None:
            arrays[slot], plain = fitted, False
        elif (fitted := _shaped(array, 1, slot)) is not None:
            arrays[slot] = _stepped(slot, fitted)
        else:
            raise ValueError(
                f"{path} has {array.dtype} data of shape {array.shape}, and {slot.name} takes "
                f"numbers of shape ({', '.join(map(str, slot.shape))}). Save an array like that."
            )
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

    return Source(batches, count, plain=plain)


def _keys(
    path: Path, inputs: Sequence[Slot], chosen: Mapping[str, str], found: Sequence[str]
) -> dict[str, str]:
    if len(inputs) == len(found) == 1 and not chosen:
        return {inputs[0].name: found[0]}
    keys = {x.name: chosen.get(x.name, x.name) for x in inputs}
    for name, key in keys.items():
        if key not in found:
            raise ValueError(
                f"{path} has no {key!r}, only {', '.join(found)}. Pass --field {name}=ONE_OF_THOSE."
            )
    return keys


def _archive(path: Path, inputs: list[Slot], chosen: Mapping[str, str]) -> Source:
    stored = read_npz(path)
    beside = {f"{key}_lengths" for key in stored} - {x.name for x in inputs} - {*chosen.values()}
    keys = _keys(path, inputs, chosen, [key for key in stored if key not in beside])
    lengths = {x: stored.get(f"{keys[x.name]}_lengths") for x in inputs if x.is_sequence}
    given = {x: stored[keys[x.name]] for x in inputs}
    return _arrays(path, given, {x: sizes for x, sizes in lengths.items() if sizes is not None})


def _chunks(items: Iterator[Any], size: int) -> Iterator[list[Any]]:
    while chunk := list(itertools.islice(items, size)):
        yield chunk


def _widths(inputs: Sequence[Slot], form: str) -> dict[str, int]:
    widths = {}
    for slot in inputs:
        if (width := _width(slot)) is None:
            raise ValueError(f"A {form} cannot hold {slot.name}, whose size varies. Use .npz.")
        widths[slot.name] = width
    return widths


def _table(path: Path, inputs: list[Slot], chosen: Mapping[str, str], dialect: Dialect) -> Source:
    widths = _widths(inputs, "CSV row")
    table = Table(path, widths, chosen, dialect)

    def batches(size: int) -> Iterator[Batch]:
        for chunk in _chunks(iter(table), size):
            (lines, rows), batch = zip(*chunk), {}
            for slot, part in zip(inputs, np.hsplit(np.array(rows), np.cumsum([*widths.values()]))):
                with np.errstate(over="ignore"):
                    samples = part.astype(slot.dtype)
                if not (finite := np.isfinite(samples).all(1)).all():
                    where = f"{path}, line {lines[finite.argmin()]}"
                    raise ValueError(f"{where}: a number is too large for {slot.dtype}. Mend it.")
                batch[slot.name] = _stepped(slot, _shaped(samples, 1, slot))
            yield batch

    return Source(batches, table.count)


def _ctf_fields(path: Path) -> dict[str, bool]:
    """The fields of the first lines, and whether each is sparse. Other text files have none."""
    found: dict[str, bool] = {}
    with open_text(path, "replace") as stream:
        for line in itertools.islice(stream, 1000):
            if not re.match(r"\d*\s*(\|(?![-+.\d\s])|$)", line.lstrip()):
                break
            for name, values in re.findall(r"\|([^\s#|][^\s|]*)([^|]*)", line):
                found[name] = found.get(name, False) or ":" in values
    return found


def _ctf(path: Path, inputs: list[Slot], keys: dict[str, str], found: dict[str, bool]) -> Source:
    streams = {
        name: io.StreamDef(keys[name], width, is_sparse=found[keys[name]])
        for name, width in _widths(inputs, "CTF field").items()
    }

    def batches(size: int) -> Iterator[Batch]:
        source = io.MinibatchSource(
            io.CTFDeserializer(path, streams), randomize=False, max_sweeps=1
        )
        while batch := source.next_minibatch(size, {x.name: source[x.name] for x in inputs}):
            yield batch

    return Source(batches, plain=False)


def _images(files: list[Path], slot: Slot, pixels: Pixels) -> Source:
    read = images.reader(slot, pixels)

    def batches(size: int) -> Iterator[Batch]:
        for chunk in _chunks(iter(files), size if _width(slot) else 1):
            yield {slot.name: _stepped(slot, np.stack(list(map(read, chunk))))}

    return Source(batches, len(files), files)
