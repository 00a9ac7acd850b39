"""The class that a model of 0.8 turns into when its options are those of 0.6."""

from neupy.v06 import algorithms
from neupy.v06.algorithms.base import BaseNetwork
from neupy.v06.algorithms.constructor import ConstructibleNetwork

_BASES = {"BaseOptimizer": ConstructibleNetwork, "LeastSquares": ConstructibleNetwork}


def namesake(name: str) -> type:
    return getattr(algorithms, name, None) or _BASES.get(name, BaseNetwork)
