"""`regrad predict`."""

import codecs
import csv
import re
import shutil
import sys
import tempfile
from collections.abc import Generator, Iterable
from contextlib import closing, nullcontext
from pathlib import Path
from typing import Any

import numpy as np

from regrad.io.files import is_stream, replacing
from regrad_cli.models import Model
from regrad_cli.progress import Progress
from regrad_cli.sources import Source
from regrad_cli.terminal import inert, note, print_json, to_json

Sample = dict[str, Any]


def written(out: Path | None) -> list[Path]:
    """The results' file, and after an array the one for its lengths. A pipe may have any name."""
    if out and out.suffix.lower() == ".npy":
        return [out, out.with_suffix(".lengths.npy")]
    if out and out.suffix.lower() != ".csv" and not is_stream(out):
        raise ValueError(f"Cannot write {out}. End its name in .npy or .csv.")
    return [out] if out else []


def run(
    model: Model,
    source: Source,
    out: Path | None,
    batch_size: int,
    as_json: bool,
    progress: Progress,
) -> None:
    files = written(out)
    names = ", ".join(x.name for x in model.outputs)
    if any(x.shape[:1] != ("batch",) for x in model.outputs):
        raise ValueError(f"Not all of {names} have a value for each sample. Choose with --output.")
    single = model.stepwise_outputs() if source.plain else ()
    sequences = {x.is_sequence and x.name not in single for x in model.outputs}
    if (files[1:] and model.outputs[1:]) or (len(sequences) > 1 and (out or not as_json)):
        raise ValueError(f"The outputs {names} do not fit one file. Choose with --output.")
    if source.plain and any(x.is_sequence for x in model.inputs):
        note("The model has a time axis. Each sample is taken as a sequence of one step.")
    count = 0

    def predicted() -> Generator[Sample, None, None]:
        nonlocal count
        stage = progress.stage("Predicting", source.total)
        # Rows that appear in a terminal show the progress themselves, and a bar would garble them.
        visible = not out and not as_json and sys.stdout.isatty()
        with nullcontext(lambda done: None) if visible else stage as advance:
            for batch in source.batches(batch_size):
                results = model.run(batch)
                for values in zip(*results.values(), strict=True):
                    count += 1
                    yield {k: y[0] if k in single else y for k, y in zip(results, values)}
                advance(count)

    with closing(predicted()) as samples:
        if not out and as_json:
            return _write_json(samples, source)
        if not out:
            return _write_table(sys.stdout, samples, source, True in sequences)
        if files[1:]:
            _write_array(out, files[1], [y for x in samples for y in x.values()], True in sequences)
        else:
            with replacing(out) as stream:
                _write_table(codecs.getwriter("utf-8")(stream), samples, source, True in sequences)
    if as_json:
        print_json({"file": str(out), "samples": count})
    else:
        note(f"Wrote {count} results to {out}.")


def _write_json(samples: Iterable[Sample], source: Source) -> None:
    # Nothing is printed before the end, because half of a list is no JSON.
    with tempfile.SpooledTemporaryFile(1 << 24, "w+") as text:
        text.write("[")
        for index, sample in enumerate(samples):
            entry = {"file": str(source.files[index])} if source.files else {}
            values = {name: y.tolist() for name, y in sample.items()}
            text.write("," * bool(index) + "\n  " + to_json(entry | {"outputs": values}))
        text.write("\n]\n")
        text.seek(0)
        shutil.copyfileobj(text, sys.stdout)


def _write_array(out: Path, beside: Path, values: list[Any], sequences: bool) -> None:
    if len({x.shape[sequences:] for x in values}) > 1:
        raise ValueError("The results differ in shape, so one array cannot hold them. Use --json.")
    lengths = np.array([len(x) if sequences else 1 for x in values])
    if ragged := len(set(lengths)) > 1:
        rest = [(0, 0)] * (values[0].ndim - 1)
        values = [np.pad(x, [(0, lengths.max() - len(x)), *rest]) for x in values]
    with replacing(out) as stream:
        np.save(stream, np.array(values))
        stream.flush()
        if ragged:
            with replacing(beside, like=out) as other:
                np.save(other, lengths)
            note(f"The sequences are padded with zeros. Their lengths are in {beside}.")
        else:
            beside.unlink(missing_ok=True)


def _as_text(name: object) -> str:
    """A spreadsheet would run a cell that begins like a formula. Some end cells at semicolons."""
    return re.sub(r"""(^|[;\n])(?=[ "]*[-+=@])""", r"\1'", inert(name))


def _write_table(text: Any, samples: Iterable[Sample], source: Source, sequences: bool) -> None:
    writer, widths = csv.writer(text, lineterminator="\n"), None
    for index, sample in enumerate(samples):
        steps = {len(y) if sequences else 1 for y in sample.values()}
        parts = [np.reshape(y, (len(y) if sequences else 1, -1)) for y in sample.values()]
        if widths is None:
            widths = [x.shape[1] for x in parts]
            titles = [k if n == 1 else f"{k}_{i}" for k, n in zip(sample, widths) for i in range(n)]
            keys = ["file"] * bool(source.files) + ["sequence", "step"] * sequences
            writer.writerow(keys + list(map(_as_text, titles)))
        if len(steps) > 1 or widths != [x.shape[1] for x in parts]:
            raise ValueError(
                "The results differ in shape, so one table cannot hold them. Use --json."
            )
        name = [_as_text(source.files[index])] if source.files else []
        for step, values in enumerate(zip(*parts)):
            writer.writerow([*name, *[index, step] * sequences, *(x for y in values for x in y)])
