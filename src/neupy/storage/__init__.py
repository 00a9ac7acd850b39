"""Saving a network's weights, and loading them into a network that is already built."""

from neupy.storage.files import (
    load,
    load_hdf5,
    load_json,
    load_pickle,
    save_hdf5,
    save_json,
    save_pickle,
)
from neupy.storage.files import save_hdf5 as save
from neupy.storage.pickles import load_model
from neupy.storage.structure import (
    InvalidFormat,
    ParameterLoaderError,
    extract_network,
    load_dict,
    load_layer_parameter,
    save_dict,
    validate_data_structure,
)
