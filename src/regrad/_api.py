"""The public functions. They import the engine on use, so `import regrad` does not load JAX."""

import importlib
from typing import Any


def to_jax(model: Any, *, training: bool = False) -> tuple[Any, ...]:
    """A pure function `apply(parameters, *inputs, **inputs_by_name)`, and the parameters.

    It computes a model of any front end in inference mode, and works under `jax.jit`, `grad` and
    `vmap`. One output gives an array, and several give a dictionary. Sequences are
    (batch, time, ...), with their lengths, if they differ, in an argument `<name>_lengths`.
    Data that the model refuses raises its error. Where JAX traces the data, the outputs are NaN.

    With `training`, dropout and batch statistics are on. The running statistics come as a third
    result, and `apply(parameters, statistics, key, *inputs)` gives the outputs and the new ones.
    """
    from regrad.export import jax

    return jax.to_jax(model, training)


def to_onnx(
    model: Any,
    path: Any,
    *,
    opset: int | None = None,
    time: bool = True,
    lengths: bool = True,
    external_data: bool = False,
) -> None:
    """Write a model of any front end, in inference mode, as an ONNX file.

    Batch, time and free sizes stay dynamic. Sequences are (batch, time, ...), and come with an
    int64 input `<name>_lengths` unless `lengths` is False. With `external_data`, and for weights
    of about 2 GiB or more, the weights go to `<path>.data`.

    The opset is the lowest that the graph needs, unless `opset` gives another. `time=False` drops
    the sequence axis of a CNTK model that does not work along it.
    """
    from regrad.export import blueprint_of, onnx

    proto = onnx.translate(blueprint_of(model, time), lengths=lengths, opset=opset)
    onnx.write(proto, path, external_data=external_data)


def to_torch(model: Any, folder: Any, *, time: bool = True) -> None:
    """Write a model of any front end as PyTorch source: `model.py` and `weights.safetensors`.

    `model.load()` gives an `nn.Module` that can go on training. Its `forward` takes the inputs of
    the ONNX export as keywords. Writing needs no PyTorch, and replaces no source that was edited.
    `time=False` drops the sequence axis of a CNTK model that does not work along it.

    A CNTK `Trainer` also gives `train.py`, with its loss, its learners and their state.
    """
    from regrad.export import blueprint_of, torch
    from regrad.export.course import Trainable
    from regrad.export.torch.training import training_files

    if not isinstance(model, Trainable):
        torch.write(torch.files(torch.translate(blueprint_of(model, time))), folder)
    elif time:
        torch.write(training_files(model._regrad_course_()), folder)
    else:
        raise ValueError("A trainer keeps its time axis. Leave out `time`, or port trainer.model.")


def load_ipython_extension(shell: Any) -> None:
    """`%load_ext regrad`: the cells that follow run as they would under `regrad run`."""
    _notebook().load(shell)


def unload_ipython_extension(shell: Any) -> None:
    _notebook().unload(shell)


def _notebook() -> Any:
    # IPython looks for its hooks in this package. The engine itself needs nothing of the command.
    return importlib.import_module("regrad_cli.run.notebook")
