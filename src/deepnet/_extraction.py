"""Writing layers' states as a new data set."""

import glob
import os
from collections.abc import Callable, Sequence
from typing import Any

from deepnet import _files, _places, deepnet_pb2, trainer, util
from deepnet._net import loaded


def prepare(model: Any, op: Any, data_proto: str | None = None) -> Any:
    """A loaded net that goes through all of its data, in order."""
    given = loaded(op, util.ReadOperation)
    op = util.CopyOperation(given)
    _places.remember(op, _places.origin(given))
    op.randomize, op.get_last_piece, op.verbose = False, True, False
    if data_proto:
        op.data_proto = data_proto
    model = loaded(model, util.ReadModel)
    net = trainer.CreateDeepnet(model, op, op)
    net.LoadModelOnGPU()
    net._source_name = model.name
    return net


def write_data_set(
    net: Any,
    layernames: Sequence[str],
    folder: str,
    datasets: Sequence[str],
    write: Callable[[str, str], Any],
    memory: tuple[str, str],
    relative: bool = False,
) -> None:
    """Call `write(dataset, its folder)` for each data set, and list the files in data.pbtxt.

    With `relative`, the folder is the list's prefix and not a part of each pattern.
    """
    folder, layers = os.fspath(folder), net._layers_called(layernames)
    output, op = os.path.join(folder, "data.pbtxt"), net.t_op
    _files.keep_apart(output, _files.joined(op.data_proto_prefix, op.data_proto))
    listing = deepnet_pb2.Dataset(
        name=net._source_name, gpu_memory=memory[0], main_memory=memory[1]
    )
    if relative:
        listing.prefix = folder
    for dataset in datasets:
        if net._handler(dataset) is None:
            continue
        place = os.path.join(folder, dataset)
        print(f"Writing to {place}")
        write(dataset, place)
        for layer in layers:
            files = f"{glob.escape(layer.name)}-?????-of-?????.npy"
            listing.data.add(
                name=f"{layer.name}_{dataset}",
                file_pattern=os.path.join(dataset if relative else glob.escape(place), files),
                size=net._handler(dataset).size,
                dimensions=[layer._units],
            )
    if not listing.data:
        raise ValueError(f"The model's layers name no {' or '.join(datasets)} data in data_field.")
    util.WritePbtxt(output, listing)
