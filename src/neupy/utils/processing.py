"""Bringing the user's data into the form that models take."""

from typing import Any

import numpy as np

from neupy import tf
from neupy.tf.values import is_sparse


def asfloat(value: Any) -> Any:
    """A number, array or tensor as float32. A sparse matrix stays as it is."""
    if isinstance(value, tf.Tensor):
        return tf.cast(value, tf.float32)
    if is_sparse(value):
        return value
    return (
        value.astype(np.float32, copy=False) if isinstance(value, np.ndarray) else np.float32(value)
    )


def format_data(
    data: Any, is_feature1d: bool = True, copy: bool = False, make_float: bool = True
) -> Any:
    """An array with at least two axes. A vector is one feature, or else one sample."""
    if data is None or is_sparse(data):
        return data
    array = np.array(data, np.float32 if make_float else None, copy=copy or None)
    if array.ndim == 1:
        return array[:, None] if is_feature1d else array[None]
    return array


def format_table(
    data: Any, n_features: int | None = None, copy: bool = False, dtype: Any = np.float32
) -> np.ndarray:
    """A dense table with a row for each sample, and `n_features` columns if given."""
    dense = np.asarray(data.toarray() if is_sparse(data) else data, dtype)
    table = format_data(dense, n_features in (1, None), copy, make_float=False)
    if np.ndim(table) != 2:
        raise ValueError(
            "Only 2D inputs are allowed: there is no use for a single number or for more than 2 "
            f"dimensions. Reshape the data from {np.shape(table)} to (samples, features)."
        )
    if n_features not in (None, table.shape[1]):
        raise ValueError(
            f"The data are expected to have {n_features} features, but got {table.shape[1]}."
        )
    return table
