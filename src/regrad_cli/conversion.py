"""`regrad convert`."""

import zipfile
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from regrad.extras import require_extra
from regrad.io.files import replacing
from regrad_cli.models import Model, Slot
from regrad_cli.terminal import in_bytes, inert, note, print_json

_CNTK = (".model", ".dnn", ".cmf")
_WEIGHTS = (".npz", ".safetensors")


class Trial(NamedTuple):
    """How to compare an ONNX file with its source."""

    size: int
    tolerance: float


def run(model: Model, out: Path, lengths: bool, trial: Trial | None, as_json: bool) -> bool:
    """Returns whether the result passed its check."""
    kind = out.suffix.lower()
    result: dict[str, Any] = {"file": str(out), "outputs": [x.name for x in model.outputs]}
    if kind == ".onnx":
        result |= _write_onnx(model, out, lengths, trial)
    elif kind in _CNTK:
        model.as_function().save(out)
    elif kind in _WEIGHTS:
        result["weights"] = _write_weights(model, out)
    else:
        raise ValueError(
            f"Cannot write {out.name!r}. End its name in .onnx, .model, .npz or .safetensors."
        )
    if as_json:
        print_json(result)
    else:
        print(inert(f"Wrote {out} ({in_bytes(out.stat().st_size)})."))
        if "largest_difference" in result:
            print(f"Largest difference in onnxruntime: {result['largest_difference']:.3g}")
    if result.get("agrees") is False:
        note("regrad: that is over the tolerance. Try the file on real data before you trust it.")
    return bool(result.get("agrees", True))


def _write_weights(model: Model, out: Path) -> list[str]:
    weights = model.weights()
    with replacing(out) as stream:
        if out.suffix.lower() == ".npz":
            _save_arrays(stream, weights)
        else:
            stream.write(require_extra("safetensors.numpy", "safetensors").save(weights))
    return list(weights)


def _save_arrays(stream: Any, arrays: dict[str, Any]) -> None:
    # np.savez would take a weight called "file" or "allow_pickle" for its own argument.
    with zipfile.ZipFile(stream, "w") as archive:
        for name, array in arrays.items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                np.save(member, array)


def _write_onnx(model: Model, out: Path, lengths: bool, trial: Trial | None) -> dict[str, Any]:
    from regrad.export import onnx

    runtime = trial and require_extra("onnxruntime", "onnx")
    proto = onnx.translate(model.blueprint, lengths=lengths)
    random = any(node.op_type.startswith("Random") for node in proto.graph.node)
    onnx.write(proto, out)
    del proto
    if random:
        note("The model draws random numbers, so its results are not compared.")
    if not trial or not runtime or random:
        return {}
    worst, agrees = 0.0, True
    try:
        session = runtime.InferenceSession(str(out), providers=["CPUExecutionProvider"])
        for count, size in ((2, trial.size), (3, 2 * trial.size)):
            for got, want in _results(model, session, count, size, lengths):
                if got.shape != want.shape:
                    raise ValueError(f"a result has the shape {got.shape}, not {want.shape}")
                same = (got == want) | (np.isnan(got) & np.isnan(want))
                gap = float(
                    np.nan_to_num(np.abs(got[~same] - want[~same]), nan=np.inf).max(initial=0)
                )
                scale = float(np.abs(want[np.isfinite(want)]).max(initial=1))
                allowed = max(
                    trial.tolerance, 8 * float(np.finfo(want.dtype).eps) * (want.itemsize < 4)
                )
                worst, agrees = max(worst, gap), agrees and gap <= allowed * scale
    except Exception as error:  # onnxruntime's errors share no base class
        raise ValueError(
            f"{out} was written, but could not be checked on random data: {error}\n"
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


def _results(model: Model, session: Any, count: int, size: int, ragged: bool) -> list[Any]:
    """Pairs of onnxruntime's result and regrad's."""
    random = np.random.default_rng(count)
    lengths = np.array([size - index * ragged * (size // 4) for index in range(count)], np.int64)
    arrays = {x.name: _noise(x, count, size, random) for x in model.inputs}
    feeds = {x.name: arrays.get(x.name, lengths) for x in session.get_inputs()}
    found = dict(zip((x.name for x in session.get_outputs()), session.run(None, feeds)))
    for x in model.inputs:
        if x.is_sequence:
            arrays[x.name] = [steps[:n] for steps, n in zip(arrays[x.name], lengths)]
    pairs = []
    for name, want in model.run(arrays).items():
        if isinstance(want, list):
            pairs += [(got[: len(steps)], steps) for got, steps in zip(found[name], want)]
        else:
            pairs.append((found[name], want))
    return pairs
