"""Put other people's CNTK models through every job, beside the original CNTK 2.7.

    python conformance/public_models.py CHECKOUT_OR_FILE... [--skip JOB]

Models are found by their contents, whatever their names, and equal files count once. The data are
random. The original runs through oracle.sh, and the port needs PyTorch.

| Job      | What must hold                                                                 |
|----------|--------------------------------------------------------------------------------|
| evaluate | All outputs, losses included, are the original's                               |
| save     | The original gives them again from the file that regrad saves                  |
| predict  | `regrad predict` gives the original's predictions                              |
| onnx     | `regrad convert` passes its comparison with onnxruntime                        |
| torch    | `regrad convert --to torch` passes its comparison of outputs and gradients     |
"""

import argparse
import collections
import contextlib
import hashlib
import io
import json
import sys
import tempfile
from pathlib import Path

import cntk_files
import numpy as np

import cntk as C
from cntk.logging import summary
from regrad_cli.app import app


class Unanswered(Exception):
    """There is nothing to compare with."""


def models(places):
    found = {}
    for path in (x for place in places for x in [place, *sorted(place.rglob("*"))] if x.is_file()):
        with path.open("rb") as stream:
            start = stream.read(6)
        first = start == "BCN".encode("utf-16-le")
        if first or start.startswith(b"\x08"):
            data = path.read_bytes()
            if first or b"primitive_functions" in data:
                found.setdefault(hashlib.sha256(data).digest(), path)
    return list(found.values())


def command(*arguments):
    with (
        contextlib.redirect_stdout(io.StringIO()) as out,
        contextlib.redirect_stderr(io.StringIO()),
    ):
        app([*map(str, arguments), "--json"], standalone_mode=False)
    return json.loads(out.getvalue())


def original(path):
    (answer,) = cntk_files.original([["evaluate", str(path)]])
    if isinstance(answer, dict):
        raise Unanswered("the original fails: " + answer["error"])
    return cntk_files.values(answer)


def require_equal(found, expected):
    """Within 1e-4 of each output's largest value, or of 1."""
    for a, b in zip(found, expected, strict=True):
        assert np.isfinite(b).all(), "the result is not finite"
        np.testing.assert_allclose(a, b, 0, 1e-4 * np.abs(b).max(initial=1))


def evaluate(path, folder):
    require_equal(cntk_files.values(cntk_files.evaluate(str(path))), original(path))


def save(path, folder):
    C.load_model(path).save(folder / "again.model")
    found = cntk_files.values(cntk_files.evaluate(str(path)))
    require_equal(found, original(folder / "again.model"))


def predict(path, folder):
    model = C.combine(summary.predictions(cntk_files.loaded(str(path))))
    (inputs, outputs), arrays = summary.titles(model), {}
    for x, samples in cntk_files.feed(model).items():
        if x.is_sparse:
            samples = [rows.toarray().reshape(-1, *x.shape) for rows in samples.as_sequences(x)]
        if x.has_sequence_axis():
            arrays[inputs[x] + "_lengths"] = lengths = [len(rows) for rows in samples]
            samples = [np.resize(rows, (max(lengths), *rows.shape[1:])) for rows in samples]
        arrays[inputs[x]] = samples
    np.savez(folder / "data.npz", **arrays)
    rows = [x["outputs"] for x in command("predict", path, folder / "data.npz")]
    model.save(folder / "predictions.model")
    found = [cntk_files.flat([row[name] for row in rows]) for name in outputs.values()]
    require_equal(found, original(folder / "predictions.model"))


def converted(*arguments):
    result = command("convert", *arguments)
    if "agrees" not in result:
        raise Unanswered("it was written, but not compared")
    assert result["agrees"], result


def onnx(path, folder):
    converted(path, folder / "model.onnx")


def torch(path, folder):
    converted(path, folder / "ported", "--to", "torch")


def main():
    jobs = {job.__name__: job for job in (evaluate, save, predict, onnx, torch)}
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("places", nargs="+", type=Path, metavar="CHECKOUT_OR_FILE")
    parser.add_argument("--skip", action="append", default=[], choices=jobs)
    options = parser.parse_args()
    if not (paths := models(options.places)):
        parser.error("there is no CNTK model there")
    counts = {name: collections.Counter() for name in jobs if name not in options.skip}
    for path in paths:
        print(path, flush=True)
        with tempfile.TemporaryDirectory() as folder:
            for name, count in counts.items():
                try:
                    jobs[name](path, Path(folder))
                    count["pass"] += 1
                except Exception as error:
                    verdict = "not compared" if isinstance(error, Unanswered) else "FAILED"
                    count[verdict] += 1
                    print(f"  {name} {verdict}: {type(error).__name__}: {error!s:.600}", flush=True)
    for name, count in counts.items():
        print(f"{name}, of {len(paths)}:", ", ".join(f"{n} {word}" for word, n in count.items()))
    return any(count["FAILED"] for count in counts.values())


if __name__ == "__main__":
    sys.exit(main())
