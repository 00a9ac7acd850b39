"""Recipes for the first values of a parameter.

A parameter's fan-out is the size of its last `output_rank` axes (one by default), and its fan-in
that of the others. The last `filter_rank` axes count towards both.
"""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cntk._base.state import AUTO_SEED

DefaultParamInitScale = 1
SentinelValueForAutoSelectRandomSeed = AUTO_SEED
SentinelValueForInferParamInitRank = _ANY_RANK = 2**31 - 1


class Initializer(dict[str, Any]):
    """The settings of a recipe."""

    def draw(self, shape: tuple[int, ...], seed: int) -> NDArray[Any]:
        """Values for a parameter of this shape."""
        kind = self["initializerType"]
        if kind == "constant":
            return np.full(shape, self["value"])
        if kind == "bilinear":
            return _bilinear(shape, self["kernelWidth"], self["kernelHeight"])
        random = np.random.default_rng(seed)
        if kind == "truncated_normal":
            values = random.standard_normal(shape)
            while (outside := np.abs(values) > 2).any():
                values = np.where(outside, random.standard_normal(shape), values)
            return values * self["scale"]
        spread = self["scale"]
        if kind not in ("uniform", "normal"):
            fan_in, fan_out = self._fans(shape)
            gain = {"xavier": 3, "glorotUniform": 6, "heUniform": 6}.get(kind, 2)
            spread *= math.sqrt(gain / (fan_in + fan_out * kind.startswith("glorot")))
        if kind.lower().endswith("normal"):
            return random.normal(0, spread, shape)
        return random.uniform(-spread, spread, shape)

    def _fans(self, shape: tuple[int, ...]) -> tuple[int, int]:
        outputs = 1 if self["outputRank"] == _ANY_RANK else self["outputRank"]
        filters = 0 if self["filterRank"] == _ANY_RANK else self["filterRank"]
        if filters + abs(outputs) > max(len(shape), 1):
            raise ValueError(
                f"An output rank of {outputs} and a filter rank of {filters} do not fit a "
                f"parameter of shape {shape}. Lower them in the initializer."
            )
        rest, window = shape[: len(shape) - filters], math.prod(shape[len(shape) - filters :])
        fan_out = math.prod(rest[:-outputs] if outputs < 0 else rest[len(rest) - outputs :])
        return math.prod(shape) // fan_out, fan_out * window


def _bilinear(shape: tuple[int, ...], width: int, height: int) -> NDArray[Any]:
    if width != height or shape[-2:] != (height, width):
        raise RuntimeError(
            f"A bilinear filter is square and fills the last two axes. "
            f"{height} by {width} does not fit the shape {shape}."
        )
    half = (width + 1) // 2
    ramp = 1 - np.abs(np.arange(width) - (width - 1) / 2) / half
    channels = np.eye(shape[0], math.prod(shape[1:-2])) if len(shape) > 2 else np.ones(())
    return np.multiply.outer(channels, np.outer(ramp, ramp)).reshape(shape)


def _recipe(kind: str, scale: float, outputs: int, filters: int, seed: int | None) -> Initializer:
    if scale <= 0:
        raise ValueError(f"The scale of the {kind} initializer is {scale}. Pass a positive one.")
    return Initializer(
        initializerType=kind,
        scale=float(scale),
        outputRank=outputs,
        filterRank=filters,
        randomSeed=AUTO_SEED if seed is None else seed,
    )


def constant_initializer(value: float = 0.0) -> Initializer:
    """The same value everywhere."""
    return Initializer(initializerType="constant", value=float(value))


def uniform(scale: float, seed: int | None = None) -> Initializer:
    """Uniform between `-scale` and `scale`."""
    return _recipe("uniform", scale, _ANY_RANK, _ANY_RANK, seed)


def truncated_normal(stdev: float, seed: int | None = None) -> Initializer:
    """Normal, with values beyond two standard deviations drawn again."""
    return _recipe("truncated_normal", stdev, _ANY_RANK, _ANY_RANK, seed)


def normal(
    scale: float,
    output_rank: int = _ANY_RANK,
    filter_rank: int = _ANY_RANK,
    seed: int | None = None,
) -> Initializer:
    """Normal, with the standard deviation `scale`."""
    return _recipe("normal", scale, output_rank, filter_rank, seed)


def xavier(
    scale: float = 1,
    output_rank: int = _ANY_RANK,
    filter_rank: int = _ANY_RANK,
    seed: int | None = None,
) -> Initializer:
    """Uniform, with the variance `scale**2 / fan_in`."""
    return _recipe("xavier", scale, output_rank, filter_rank, seed)


def glorot_uniform(
    scale: float = 1,
    output_rank: int = _ANY_RANK,
    filter_rank: int = _ANY_RANK,
    seed: int | None = None,
) -> Initializer:
    """Uniform, with the variance `2 * scale**2 / (fan_in + fan_out)`."""
    return _recipe("glorotUniform", scale, output_rank, filter_rank, seed)


def glorot_normal(
    scale: float = 1,
    output_rank: int = _ANY_RANK,
    filter_rank: int = _ANY_RANK,
    seed: int | None = None,
) -> Initializer:
    """Normal, with the variance `2 * scale**2 / (fan_in + fan_out)`."""
    return _recipe("glorotNormal", scale, output_rank, filter_rank, seed)


def he_uniform(
    scale: float = 1,
    output_rank: int = _ANY_RANK,
    filter_rank: int = _ANY_RANK,
    seed: int | None = None,
) -> Initializer:
    """Uniform, with the variance `2 * scale**2 / fan_in`."""
    return _recipe("heUniform", scale, output_rank, filter_rank, seed)


def he_normal(
    scale: float = 1,
    output_rank: int = _ANY_RANK,
    filter_rank: int = _ANY_RANK,
    seed: int | None = None,
) -> Initializer:
    """Normal, with the variance `2 * scale**2 / fan_in`."""
    return _recipe("heNormal", scale, output_rank, filter_rank, seed)


def bilinear(kernel_width: int, kernel_height: int) -> Initializer:
    """A kernel with which a transposed convolution enlarges each channel by interpolation."""
    return Initializer(
        initializerType="bilinear", kernelWidth=kernel_width, kernelHeight=kernel_height
    )


def initializer_with_rank(
    initializer: Initializer, output_rank: int | None = None, filter_rank: int | None = None
) -> Initializer:
    """A copy in which the ranks that were left open are filled in."""
    result = Initializer(initializer)
    for key, rank in (("outputRank", output_rank), ("filterRank", filter_rank)):
        if rank is not None and result.get(key) == _ANY_RANK:
            result[key] = rank
    return result
