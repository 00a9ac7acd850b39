"""`regrad inspect`."""

from pathlib import Path
from typing import Any

from cntk.logging import graph
from cntk.logging.summary import shape_text
from regrad_cli import models
from regrad_cli.overwriting import spare
from regrad_cli.terminal import in_bytes, inert, print_json, print_table


def _described(slot: models.Slot) -> dict[str, Any]:
    return slot._asdict() | {"dtype": slot.dtype.name}


def run(path: Path, plot: Path | None, batch_size: int, size: int, as_json: bool) -> None:
    model = models.load(path, for_data=False)
    if plot:
        spare(models.files(path), [plot])
        graph.plot(model.as_function(), plot)
    layers = model.layers()
    memory: dict[str, Any] = {"batch_size": batch_size, "size": size, "bytes": None}
    try:
        memory["bytes"] = model.peak_memory(batch_size, size)
    except (ValueError, RuntimeError) as error:  # the rest is still worth showing
        memory["unknown_because"] = str(error).splitlines()[0]
    total = sum(layer.parameters for layer in layers)
    if as_json:
        return print_json(
            {
                "inputs": list(map(_described, model.inputs)),
                "outputs": list(map(_described, model.outputs)),
                "layers": [layer._asdict() for layer in layers],
                "parameters": total,
                "peak_memory": memory,
            }
        )
    for title, slots in (("Input", model.inputs), ("Output", model.outputs)):
        rows = [(x.name, shape_text(x.shape), "sparse " * x.sparse + x.dtype.name) for x in slots]
        print_table((title, "Shape", "Type"), rows)
    print_table(
        ("Layer", "Operation", "Shape", "Parameters"),
        [
            (x.name, x.kind, ", ".join(map(shape_text, x.shapes)), x.parameters or "")
            for x in layers
        ],
    )
    print(f"Parameters: {total:,}")
    free = any(isinstance(n, str) for x in model.inputs for n in x.shape if n != "batch")
    case = f"a batch of {batch_size}" + f", with {size} for time and free sizes" * free
    if memory["bytes"] is None:
        print(inert(f"Peak memory for {case}: unknown. {memory['unknown_because']}"))
    else:
        print(f"Peak memory for {case}: {in_bytes(memory['bytes'])}")
