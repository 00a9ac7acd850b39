"""The files of 0.6. They have the structure of 0.8's, and `save` writes a pickle."""

from typing import Any

from neupy import storage
from neupy.storage import InvalidFormat, ParameterLoaderError, load_model, validate_data_structure  # noqa: F401
from neupy.v06.layers.connections import extract_connection

__all__ = """InvalidFormat ParameterLoaderError load load_dict load_hdf5 load_json load_model
load_pickle save save_dict save_hdf5 save_json save_pickle validate_data_structure""".split()


def save_dict(connection: Any) -> dict[str, Any]:
    return storage.save_dict(extract_connection(connection))


def save_pickle(connection: Any, filepath: Any, python_compatible: bool = True) -> None:
    storage.save_pickle(extract_connection(connection), filepath, python_compatible)


def save_json(connection: Any, filepath: Any, indent: int | None = None) -> None:
    storage.save_json(extract_connection(connection), filepath, indent)


def save_hdf5(connection: Any, filepath: Any) -> None:
    storage.save_hdf5(extract_connection(connection), filepath)


def load_dict(
    connection: Any, data: Any, ignore_missed: bool = False, load_by: str = "names_or_order"
) -> None:
    storage.load_dict(extract_connection(connection), data, ignore_missed, load_by, False)


def _loader(newer: Any) -> Any:
    def load(
        connection: Any, filepath: Any, ignore_missed: bool = False, load_by: str = "names_or_order"
    ) -> None:
        newer(extract_connection(connection), filepath, ignore_missed, load_by)

    return load


load, load_pickle = _loader(storage.load), _loader(storage.load_pickle)
load_json, load_hdf5 = _loader(storage.load_json), _loader(storage.load_hdf5)
save = save_pickle
