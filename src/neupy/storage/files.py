"""The three file formats."""

import contextlib
import io
import json
import pickle
from typing import Any

import numpy as np

from neupy.storage import pickles
from neupy.storage.heaps import HeapCheckingReader
from neupy.storage.structure import InvalidFormat, load_dict, save_dict
from regrad.extras import require_extra
from regrad.io.files import replacing, write_bytes


def _plain(value: Any) -> Any:
    return value.tolist() if isinstance(value, np.ndarray | np.generic) else repr(value)


def _text(value: Any, indent: int | None = None) -> str:
    return json.dumps(value, indent=indent, default=_plain)


def _picklable(value: Any) -> Any:
    try:
        pickle.dumps(value)
    except (pickle.PicklingError, AttributeError, TypeError):
        return repr(value)  # a lambda, say: options are only a record
    return value


def save_pickle(network: Any, filepath: Any, python_compatible: bool = False) -> None:
    """`python_compatible` picks the pickle protocol of Python 2."""
    data = save_dict(network)
    for layer in data["layers"]:
        layer["configs"] = {name: _picklable(value) for name, value in layer["configs"].items()}
    with replacing(filepath) as stream:
        pickle.dump(data, stream, 2 if python_compatible else 4)


def load_pickle(
    network: Any,
    filepath: Any,
    ignore_missing: bool = False,
    load_by: str = "names_or_order",
    skip_validation: bool = True,
) -> None:
    data = pickles.read_weights(filepath)
    load_dict(network, data, ignore_missing, load_by, skip_validation)


def save_json(network: Any, filepath: Any, indent: int | None = None) -> None:
    write_bytes(filepath, _text(save_dict(network), indent).encode())


def load_json(
    network: Any,
    filepath: Any,
    ignore_missing: bool = False,
    load_by: str = "names_or_order",
    skip_validation: bool = True,
) -> None:
    with open(filepath, "rb") as stream:
        try:
            data = json.loads(stream.read())
        except (ValueError, RecursionError) as error:
            raise InvalidFormat(f"{filepath} is not a whole JSON file: {error}") from None
    load_dict(network, data, ignore_missing, load_by, skip_validation)


def save_hdf5(network: Any, filepath: Any) -> None:
    h5py, data = require_extra("h5py", "hdf5"), save_dict(network)
    names = [layer["name"] for layer in data["layers"]]
    if len(set(names)) < len(names):
        raise ValueError("HDF5 needs a name of its own for each layer. Rename them, or save JSON.")
    with replacing(filepath) as stream, h5py.File(stream, "w") as file:
        file.attrs.update(metadata=_text(data["metadata"]), graph=_text(data["graph"]))
        file.attrs["layer_names"] = _text(names)
        for layer in data["layers"]:
            group = file.require_group(layer["name"])
            group.attrs.update({key: _text(x) for key, x in layer.items() if key != "parameters"})
            for name, parameter in layer["parameters"].items():
                dataset = group.create_dataset(name, data=parameter["value"])
                dataset.attrs["trainable"] = parameter["trainable"]


def load_hdf5(
    network: Any,
    filepath: Any,
    ignore_missing: bool = False,
    load_by: str = "names_or_order",
    skip_validation: bool = True,
) -> None:
    h5py = require_extra("h5py", "hdf5")

    def parameters(group: Any) -> dict[str, Any]:
        found = {}
        for name in group:  # `items` would pass over an entry that cannot be opened
            linked = isinstance(group.get(name, getlink=True), h5py.ExternalLink)
            if not linked and not isinstance(x := group[name], h5py.Dataset):
                continue
            if linked or x.external or x.is_virtual:
                raise ValueError(f"the values of {group.name}/{name} lie in other files")
            found[name] = {"value": x}  # read only once its shape is known to fit
        return found

    with HeapCheckingReader(io.FileIO(filepath)) as stream, contextlib.ExitStack() as opened:
        try:
            file = opened.enter_context(h5py.File(stream, "r"))
            names = json.loads(file.attrs["layer_names"])
            stored = [{"name": name, "parameters": parameters(file[name])} for name in names]
        except Exception as error:  # HDF5 reports damage under many types
            raise InvalidFormat(f"{filepath} is not a whole NeuPy HDF5 file: {error}") from None
        load_dict(network, {"layers": stored}, ignore_missing, load_by, skip_validation)


def load(network: Any, filepath: Any, *args: Any, **kwargs: Any) -> None:
    """Read what `save` wrote: HDF5 since NeuPy 0.7, and a pickle before."""
    with open(filepath, "rb") as stream:
        pickled = stream.read(1) == pickle.PROTO
    (load_pickle if pickled else load_hdf5)(network, filepath, *args, **kwargs)
