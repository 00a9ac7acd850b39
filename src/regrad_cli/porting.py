"""`regrad convert --to torch`."""

import importlib.util
from pathlib import Path
from typing import Any

from regrad.export import blueprint_of
from regrad.export import torch as porting
from regrad.export.torch import check
from regrad_cli.conversion import Trial
from regrad_cli.models import Model
from regrad_cli.progress import Progress
from regrad_cli.terminal import inert, note, print_json


def written(folder: Path) -> list[Path]:
    return [folder / "model.py", folder / "weights.safetensors"]


def run(
    model: Model, folder: Path, time: bool, trial: Trial | None, as_json: bool, progress: Progress
) -> bool:
    """Returns whether the result passed its check, without which nothing is written."""
    with progress.stage("Translating to PyTorch"):
        blueprint = blueprint_of(model.blueprint, time)
        module = porting.translate(blueprint)
        contents = porting.files(module)
    porting.require_room(contents, folder)
    result: dict[str, Any] = {"folder": str(folder), "outputs": module.outputs}
    if trial and not importlib.util.find_spec("torch"):
        note("PyTorch is not installed here, so the written model is not checked.")
    elif trial and check.is_random(blueprint):
        note("The model draws random numbers, so its results are not compared.")
    elif trial:
        try:
            with progress.stage("Comparing outputs and gradients with PyTorch"):
                found = check.compare(blueprint, module, contents, trial.size, model.whole_inputs())
        except (ValueError, RuntimeError, IndexError) as error:
            raise ValueError(
                f"The result could not be checked on random data, so it was not written: {error}\n"
                "Pass a --size that the model takes, or --no-check."
            ) from None
        result |= {
            "largest_difference": found.outputs,
            "largest_gradient_difference": found.gradients,
            "agrees": found.within(trial.tolerance),
        }
    if agrees := result.get("agrees", True):
        with progress.stage(f"Writing {folder}"):
            porting.write(contents, folder)
    if as_json:
        print_json(result if agrees else result | {"folder": None})
    else:
        if agrees:
            lines = contents["model.py"].count(b"\n")
            print(inert(f"Wrote {folder / 'model.py'} ({lines} lines) and its weights."))
        if "agrees" in result:
            print(
                f"Largest difference in PyTorch: {found.outputs:.3g} in the outputs, "
                f"{found.gradients:.3g} in the gradients"
            )
    if not agrees:
        note(
            f"regrad: the difference is over the tolerance, so {folder} was not written. To try "
            "the model on real data, pass a larger --tolerance or --no-check."
        )
    return bool(agrees)
