"""`regrad predict`."""

import contextlib
import csv
import io
import json
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import IO, Any

import numpy as np
from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress

from regrad.io.files import replacing
from regrad_cli.models import Model
from regrad_cli.sources import Source
from regrad_cli.terminal import inert, note, print_json

Sample = dict[str, Any]


def run(model: Model, source: Source, out: Path | None, batch_size: int, as_json: bool) -> None:
    kind = out.suffix.lower() if out else ".csv"
    if kind not in (".npy", ".csv"):
        raise ValueError(f"Cannot write {out}. End its name in .npy or .csv.")
    names = ", ".join(x.name for x in model.outputs)
    if any(x.shape[:1] != ("batch",) for x in model.outputs):
        raise ValueError(f"Not all of {names} have a value for each sample. Choose with --output.")
    sequences = {x.is_sequence for x in model.outputs}
    if (kind == ".npy" and model.outputs[1:]) or (len(sequences) > 1 and (out or not as_json)):
        raise ValueError(f"The outputs {names} do not fit one {kind} file. Choose with --output.")
    count = 0

    def samples() -> Iterator[Sample]:
        nonlocal count
        shown = sys.stderr.isatty() and (out is not None or not sys.stdout.isatty())
        columns = *Progress.get_default_columns(), MofNCompleteColumn()
        with Progress(
            *columns, console=Console(stderr=True), redirect_stdout=False, disable=not shown
        ) as bar:
            task = bar.add_task("Predicting", total=source.total)
            for batch in source.batches(batch_size):
                results = model.run(batch)
                for values in zip(*results.values(), strict=True):
                    count += 1
                    yield dict(zip(results, values))
                bar.update(task, completed=count)

    if not out and as_json:
        return _write_json(samples(), source)
    with contextlib.ExitStack() as stack:
        stream = stack.enter_context(replacing(out)) if out else None
        if stream and out and kind == ".npy":
            _write_array(stream, out, [y for x in samples() for y in x.values()], True in sequences)
        else:
            text: Any = io.TextIOWrapper(stream, "utf-8", newline="") if stream else sys.stdout
            _write_table(text, samples(), source, True in sequences)
            if stream:
                text.detach()
    if as_json:
        print_json({"file": str(out), "samples": count})
    elif out:
        note(f"Wrote {count} results to {out}.")


def _write_json(samples: Iterable[Sample], source: Source) -> None:
    for index, sample in enumerate(samples):
        entry = {"file": source.names[index]} if source.names else {}
        values = {name: y.tolist() for name, y in sample.items()}
        print("," if index else "[", json.dumps(entry | {"outputs": values}))
    print("]")


def _write_array(stream: IO[bytes], out: Path, values: list[Any], sequences: bool) -> None:
    if len({x.shape[sequences:] for x in values}) > 1:
        raise ValueError("The results differ in shape, so one array cannot hold them. Use --json.")
    lengths = np.array([len(x) if sequences else 1 for x in values])
    if len(set(lengths)) > 1:
        rest = [(0, 0)] * (values[0].ndim - 1)
        values = [np.pad(x, [(0, lengths.max() - len(x)), *rest]) for x in values]
        with replacing(beside := out.with_suffix(".lengths.npy")) as other:
            np.save(other, lengths)
        note(f"The sequences are padded with zeros. Their lengths are in {beside}.")
    np.save(stream, np.array(values))


def _as_text(name: str) -> str:
    """A spreadsheet would run a cell that begins like a formula."""
    return "'" * name.lstrip().startswith(("=", "+", "-", "@")) + inert(name)


def _write_table(text: IO[str], samples: Iterable[Sample], source: Source, sequences: bool) -> None:
    writer, widths = csv.writer(text, lineterminator="\n"), None
    for index, sample in enumerate(samples):
        steps = {len(y) if sequences else 1 for y in sample.values()}
        parts = [np.reshape(y, (len(y) if sequences else 1, -1)) for y in sample.values()]
        if widths is None:
            widths = [x.shape[1] for x in parts]
            titles = [k if n == 1 else f"{k}_{i}" for k, n in zip(sample, widths) for i in range(n)]
            keys = ["file"] * bool(source.names) + ["sequence", "step"] * sequences
            writer.writerow(keys + list(map(_as_text, titles)))
        if len(steps) > 1 or widths != [x.shape[1] for x in parts]:
            raise ValueError(
                "The results differ in shape, so one table cannot hold them. Use --json."
            )
        name = [_as_text(source.names[index])] if source.names else []
        for step, values in enumerate(zip(*parts)):
            writer.writerow([*name, *[index, step] * sequences, *(x for y in values for x in y)])
