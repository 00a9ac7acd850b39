"""`regrad convert`."""

import tempfile
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from regrad.extras import require_extra
from regrad.io.arrays import write_npz
from regrad.io.files import is_stream, write_bytes
from regrad_cli.models import Model, Slot
from regrad_cli.progress import Progress
from regrad_cli.terminal import in_bytes, inert, note, print_json

_CNTK = (".model", ".dnn", ".cmf")
WEIGHTS = (".npz", ".safetensors")


class Form(NamedTuple):
    """The options of `regrad.to_onnx`."""

    lengths: bool = True
    time: bool = True
    opset: int | None = None


class Trial(NamedTuple):
    """How to compare an export with its source."""

    size: int = 64
    tolerance: float = 1e-4


def written(out: Path) -> list[Path]:
    """The files that a conversion may replace or remove."""
    if out.suffix.lower() not in (".onnx", *_CNTK, *WEIGHTS):
        raise ValueError(
            f"Cannot write {out.name!r}. End its name in .onnx, .model, .npz or .safetensors, "
            "or pass --to torch."
        )
    return [out, Path(f"{out}.data")] if out.suffix.lower() == ".onnx" else [out]


def run(
    model: Model, out: Path, form: Form, trial: Trial | None, as_json: bool, progress: Progress
) -> bool:
    """Returns whether the result passed its check, without which nothing is written."""
    kind = out.suffix.lower()
    result: dict[str, Any] = {"file": str(out), "outputs": [x.name for x in model.outputs]}
    if kind == ".onnx":
        result |= _write_onnx(model, out, form, trial, progress)
    else:
        with progress.stage(f"Writing {out}"):
            if kind in _CNTK:
                model.as_function().save(out)
            else:
                result["weights"] = _write_weights(model, out)
    agrees = result.get("agrees", True)
    if as_json:
        print_json(result if agrees else result | {"file": None})
    else:
        if agrees:
            size = "" if is_stream(out) else f" ({in_bytes(out.stat().st_size)})"
            print(inert(f"Wrote {out}{size}."))
        if "largest_difference" in result:
            print(f"Largest difference in onnxruntime: {result['largest_difference']:.3g}")
    if not agrees:
        note(
            f"regrad: the difference is over the tolerance, so {out} was not written. To try the "
            "file on real data, pass a larger --tolerance or --no-check."
        )
    return bool(agrees)


def _write_weights(model: Model, out: Path) -> list[str]:
    weights = model.weights()
    if out.suffix.lower() == ".npz":
        write_npz(out, weights)
    else:
        write_bytes(out, require_extra("safetensors.numpy", "safetensors").save(weights))
    return list(weights)


def _write_onnx(
    model: Model, out: Path, form: Form, trial: Trial | None, progress: Progress
) -> dict[str, Any]:
    from regrad.export import blueprint_of, onnx

    with progress.stage("Translating to ONNX"):
        blueprint, verdict = blueprint_of(model.blueprint, form.time), {}
        proto = onnx.translate(blueprint, lengths=form.lengths, opset=form.opset)
    if trial and any(node.op_type.startswith("Random") for node in proto.graph.node):
        note("The model draws random numbers, so its results are not compared.")
    elif trial:
        with progress.stage("Comparing with onnxruntime"), tempfile.TemporaryDirectory() as folder:
            onnx.write(proto, draft := Path(folder, "draft.onnx"))
            verdict = _compared(model, draft, form, trial)
    if verdict.get("agrees", True):
        with progress.stage(f"Writing {out}"):
            onnx.write(proto, out)
    return verdict


def _compared(model: Model, file: Path, form: Form, trial: Trial) -> dict[str, Any]:
    runtime = require_extra("onnxruntime", "onnx")
    worst, agrees = 0.0, True
    try:
        session = runtime.InferenceSession(str(file), providers=["CPUExecutionProvider"])
        for count, size in ((2, trial.size), (3, 2 * trial.size)):
            for got, want in _results(model, session, count, size, form):
                if got.shape != want.shape:
                    raise ValueError(f"a result has the shape {got.shape}, not {want.shape}")
                same = (got == want) | (np.isnan(got) & np.isnan(want))
                gaps = np.abs(got[~same].astype(float) - want[~same])
                gap = float(np.where(np.isnan(gaps), np.inf, gaps).max(initial=0))
                scale = float(np.abs(want[np.isfinite(want)]).max(initial=1))
                rounding = 8 * float(np.finfo(np.float16).eps) * (want.dtype == np.float16)
                allowed = max(trial.tolerance, rounding) * scale
                worst, agrees = max(worst, gap), agrees and gap <= allowed
    except Exception as error:  # onnxruntime's errors share no base class
        raise ValueError(
            f"The result could not be checked on random data, so it was not written: {error}\n"
            "Pass a --size that the model takes, or --no-check."
        ) from None
    return {"largest_difference": worst, "agrees": agrees}


def _noise(slot: Slot, count: int, size: int, random: np.random.Generator) -> Any:
    """Values under 1 also serve as indices, and sparse inputs get one-hot vectors."""
    shape = [count if n == "batch" else size if isinstance(n, str) else n for n in slot.shape]
    if slot.sparse:
        return (random.integers(shape[-1], size=[*shape[:-1], 1]) == np.arange(shape[-1])).astype(
            slot.dtype
        )
    return random.uniform(0, 0.99, shape).astype(slot.dtype)


def _results(model: Model, session: Any, count: int, size: int, form: Form) -> list[Any]:
    """Pairs of onnxruntime's result and regrad's."""
    random, ragged = np.random.default_rng(count), form.lengths
    lengths = np.array([size - index * ragged * (size // 4) for index in range(count)], np.int64)
    arrays = {x.name: _noise(x, count, size, random) for x in model.inputs}
    # 1 serves as an index, a length and a mask.
    arrays |= {name: np.ones_like(arrays[name]) for name in model.whole_inputs()}
    feeds = {x.name: arrays.get(x.name, lengths) for x in session.get_inputs()}
    if not form.time:
        feeds |= {x.name: arrays[x.name][:, 0] for x in model.inputs if x.is_sequence}
        lengths = np.ones_like(lengths)
    found = dict(zip((x.name for x in session.get_outputs()), session.run(None, feeds)))
    for x in model.inputs:
        if x.is_sequence:
            arrays[x.name] = [steps[:n] for steps, n in zip(arrays[x.name], lengths)]
    pairs = []
    for name, want in model.run(arrays).items():
        if not form.time and name in model.stepwise_outputs():
            pairs.append((found[name], np.concatenate(want)))
        elif isinstance(want, list):
            pairs += [(got[: len(steps)], steps) for got, steps in zip(found[name], want)]
        else:
            pairs.append((found[name], want))
    return pairs
