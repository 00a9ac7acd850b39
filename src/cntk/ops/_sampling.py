"""Operators that draw random numbers. Each evaluation draws anew, and a seed repeats the run."""

from typing import Any

from cntk._base.state import AUTO_SEED, pick_seed
from cntk.ops._build import call
from cntk.ops._function import Function


def seeded(seed: int) -> dict[str, Any]:
    return {"rngSeed": pick_seed(seed), "rngOffset": 0}


def dropout(x: Any, dropout_rate: float = 0.0, seed: int = AUTO_SEED, name: str = "") -> Function:
    """In training, zero each element with this chance and scale up the others to compensate."""
    if not 0 <= dropout_rate < 1:
        raise ValueError(f"The dropout rate is {dropout_rate}. Pass one from 0 up to 1.")
    return call("Dropout", x, name=name, dropoutRate=float(dropout_rate), **seeded(seed))


def _sampler(op: str, weights: Any, count: int, duplicates: bool, seed: int, name: str) -> Function:
    if count < 1:
        raise ValueError(f"num_samples is {count}. Pass 1 or more.")
    settings = {"numSamples": int(count), "allowDuplicates": bool(duplicates)}
    return call(op, weights, name=name, **settings, **seeded(seed))


def random_sample(
    weights: Any, num_samples: int, allow_duplicates: bool, seed: int = AUTO_SEED, name: str = ""
) -> Function:
    """Classes drawn in proportion to their weights, as the sparse one-hot rows of a matrix."""
    return _sampler("RandomSample", weights, num_samples, allow_duplicates, seed, name)


def random_sample_inclusion_frequency(
    weights: Any, num_samples: int, allow_duplicates: bool, seed: int = AUTO_SEED, name: str = ""
) -> Function:
    """How often `random_sample` draws each class on average. An estimate without duplicates."""
    return _sampler(
        "RandomSampleInclusionFrequency", weights, num_samples, allow_duplicates, seed, name
    )
