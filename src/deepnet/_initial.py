"""The first values of a parameter: saved, drawn or pretrained."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from deepnet import util
from deepnet._files import joined
from deepnet._places import Place, choices
from deepnet._tables import DAMAGE
from deepnet.deepnet_pb2 import Parameter
from regrad.io import arrays

Values = NDArray[Any]


def transpose(param: Any) -> None:
    """Turn a Parameter's shape, and its saved values if it has any."""
    if param.mat:
        param.mat = util.NumpyAsParameter(util.ParameterAsNumpy(param).T)
    param.dimensions.reverse()


def drawn(param: Any, place: Place) -> Values:
    """These come from numpy.random's global stream, so a seed gives the original's weights."""
    shape, kind, sigma = tuple(param.dimensions), param.initialization, param.sigma
    if kind == Parameter.CONSTANT:
        return np.full(shape, param.constant)
    place.at("initialization").require(
        kind != Parameter.SPARSE_GAUSSIAN,
        "the original never implemented SPARSE_GAUSSIAN. Use DENSE_GAUSSIAN or PRETRAINED.",
    )
    if kind in (Parameter.DENSE_GAUSSIAN_SQRT_FAN_IN, Parameter.DENSE_UNIFORM_SQRT_FAN_IN):
        # Despite its name, this is the number of outputs.
        sigma /= math.sqrt(shape[0 if param.conv or param.local else 1])
    if kind in (Parameter.DENSE_UNIFORM, Parameter.DENSE_UNIFORM_SQRT_FAN_IN):
        return sigma * (2 * np.random.rand(*shape) - 1)
    return sigma * np.random.randn(*shape)


def _from_statistics(path: str, name: str) -> Values:
    stats = arrays.read_npz(path)
    if name not in ("bias", "precision") or not {"mean", "std"} <= set(stats):
        raise ValueError("an .npz file gives a bias or a precision, from its mean and std.")
    with np.errstate(all="ignore"):
        return np.nan_to_num((stats["mean"] if name == "bias" else 1) / stats["std"])


def saved(holder: Any, param: Any) -> Values:
    """The values that a checkpoint's layer or edge has for this parameter."""
    name = param.pretrained_model_param_name or param.name
    known = {p.name: p for p in holder.param}
    if name not in known:
        raise ValueError(f'it has no parameter "{name}" there. {choices(name, known)}')
    return util.ParameterAsNumpy(known[name])


def pretrained(
    param: Any, prefix: str, place: Place, from_model: Callable[[Any], Values], transpose: bool
) -> Values:
    """The mean over the parameter's files. `from_model` finds its values in a checkpoint."""
    place.at("pretrained_model").require(param.pretrained_model, "PRETRAINED needs a file here.")
    shape, found = tuple(param.dimensions), []
    for index, name in enumerate(param.pretrained_model):
        path, here = joined(prefix, name), place.at("pretrained_model", index)
        try:
            if name.endswith(".npz"):
                values = _from_statistics(path, param.name)
            elif name.endswith(".npy"):
                values = arrays.read_npy(path)
            else:
                values = from_model(util.ReadModel(path))
        except OSError as error:
            raise type(error)(here.describe(f"cannot read {path}: {error.strerror}.")) from None
        except DAMAGE as error:
            raise here.error(f"cannot use {path}: {error}") from None
        values = values.T if transpose else values
        values = values.reshape(-1, 1) if values.ndim == 1 else values
        fix = " Change transpose_pretrained." if values.shape[::-1] == shape else ""
        here.require(values.shape == shape, f"{path} gives shape {values.shape}, not {shape}.{fix}")
        found.append(values)
    return param.mult_factor * sum(found[1:], found[0]) / len(found)
